//! Swarms and their members as they are stored, and the states that a member goes through.
//!
//! These types are a stored format: a released field or variant is never renamed, and a new field has a default.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use reins_core::bus::Seq;
use reins_core::resources::AgentType;
use reins_core::{AgentId, ModelChoice, Usage};
use serde::{Deserialize, Serialize};

use crate::{Change, Fate};

/// Why a member is not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Quota,
    /// The session closed.
    Shutdown,
    /// It was found running, with its owner dead.
    ProcessRestart,
    ProviderError,
    HostError,
    #[serde(rename = "timeout_30min")]
    Timeout,
    Truncated,
    EmptyAnswer,
    CheckFailed,
    /// By `/cancel`.
    Cancelled,
    /// By itself, in the task browser.
    Dismissed,
    /// By Esc or Ctrl-C.
    Interrupted,
    /// Its background task was stopped.
    TaskStopped,
    /// A module, such as a budget, refused its request.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub reason: Reason,
    pub detail: String,
    /// When a spent quota comes back, if the provider said.
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum State {
    Pending,
    Running,
    Done,
    Parked(Stop),
    Failed(Stop),
    Aborted(Stop),
}

impl State {
    /// The state that `reason` leads to.
    pub(crate) fn stopped(reason: Reason, detail: impl Into<String>) -> Self {
        use Reason::*;
        let stop = Stop { reason, detail: detail.into(), resets_at: None };
        match reason {
            Quota | Shutdown | ProcessRestart => Self::Parked(stop),
            ProviderError | HostError | Timeout | Truncated | EmptyAnswer | CheckFailed => Self::Failed(stop),
            Cancelled | Dismissed | Interrupted | TaskStopped | Refused => Self::Aborted(stop),
        }
    }

    pub(crate) fn dismissed() -> Self {
        Self::stopped(Reason::Dismissed, "the user stopped it; do not start it again unless they ask")
    }

    /// What becomes of this state when its swarm is stopped with `halt`. Outcomes are never rewritten.
    pub(crate) fn halted(&self, halt: &Self) -> Option<Self> {
        match (self, halt) {
            (Self::Pending | Self::Running, _) | (Self::Parked(_), Self::Aborted(_)) => Some(halt.clone()),
            (Self::Parked(_) | Self::Done | Self::Failed(_) | Self::Aborted(_), _) => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Done => "done",
            Self::Parked(_) => "parked",
            Self::Failed(_) => "failed",
            Self::Aborted(_) => "aborted",
        }
    }

    pub fn stop(&self) -> Option<&Stop> {
        match self {
            Self::Parked(stop) | Self::Failed(stop) | Self::Aborted(stop) => Some(stop),
            Self::Pending | Self::Running | Self::Done => None,
        }
    }

    pub fn waits_for_quota(&self) -> bool {
        self.stop().is_some_and(|stop| stop.reason == Reason::Quota)
    }
}

/// One assignment of one agent. An agent that is resumed with a new prompt is a member of another swarm too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub agent: AgentId,
    pub item: Option<String>,
    pub kind: String,
    /// The user's own type, as it was at launch.
    pub(crate) custom: Option<AgentType>,
    pub model: ModelChoice,
    pub prompt: String,
    /// A shell command, with the item already in it.
    pub check: Option<String>,
    pub(crate) fork: bool,
    /// How many prompts its transcript held before this one. Any more, and this one has been sent.
    pub(crate) earlier_prompts: Option<u32>,
    /// The agent's spend after this fact is this member's.
    pub(crate) spend_after: Seq,
    pub state: State,
    /// Whether this process has already waited out a spent quota for it.
    #[serde(skip)]
    pub(crate) awaited_reset: bool,
    /// The final message or, unless it is done, the last text that it wrote.
    pub answer: String,
    /// Whether it was told to wrap up.
    pub hurried: bool,
    /// When it first ran.
    pub started: Option<Timestamp>,
    /// When it last stopped.
    pub ended: Option<Timestamp>,
    pub tool_calls: u32,
    pub duration_ms: u64,
    pub turns: u32,
    pub usage: Usage,
    /// What it changed with `write` and `edit`.
    pub written: BTreeSet<PathBuf>,
    /// Set if it is isolated.
    pub change: Option<Change>,
}

impl Member {
    /// Its change, if it is done and yet the user's tree lacks that.
    pub fn stranded_change(&self) -> Option<&Change> {
        self.change.as_ref().filter(|change| self.state == State::Done && change.is_unapplied())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swarm {
    /// From 1, within the session.
    pub number: u32,
    pub description: String,
    pub cwd: PathBuf,
    pub concurrency: usize,
    pub output_path: Option<PathBuf>,
    /// A JSON Schema that each answer must fit.
    pub schema: Option<serde_json::Value>,
    /// Its members go to a workplace that a module supplies.
    #[serde(default)]
    pub(crate) elsewhere: bool,
    /// In input order.
    #[serde(skip)]
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Partial,
    Failed,
}

impl Swarm {
    pub fn id(&self) -> String {
        Self::id_of(self.number)
    }

    pub(crate) fn id_of(number: u32) -> String {
        format!("swarm-{number}")
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for member in &self.members {
            *match member.state {
                State::Pending => &mut tally.pending,
                State::Running => &mut tally.running,
                State::Done => &mut tally.done,
                State::Parked(_) => &mut tally.parked,
                State::Failed(_) => &mut tally.failed,
                State::Aborted(_) => &mut tally.aborted,
            } += 1;
        }
        tally
    }

    pub fn status(&self) -> Status {
        match self.tally().done {
            done if done == self.members.len() && self.stranded() == 0 => Status::Completed,
            0 => Status::Failed,
            _ => Status::Partial,
        }
    }

    /// How many members are done, with a change that is not applied.
    pub fn stranded(&self) -> usize {
        self.members.iter().filter_map(Member::stranded_change).count()
    }

    /// Whether running it again could get further. A conflict is final.
    pub fn is_resumable(&self) -> bool {
        let waits = |member: &Member| member.stranded_change().is_some_and(|change| change.fate == Fate::Waiting);
        self.members.iter().any(|member| member.state != State::Done || waits(member))
    }

    pub(crate) fn is_isolated(&self) -> bool {
        self.members.iter().any(|member| member.change.is_some())
    }

    pub(crate) fn waits_for_quota(&self) -> bool {
        self.members.iter().any(|member| member.state.waits_for_quota())
    }

    pub fn usage(&self) -> Usage {
        self.members.iter().map(|member| member.usage).sum()
    }
}

/// How many members are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub done: usize,
    pub running: usize,
    pub pending: usize,
    pub parked: usize,
    pub failed: usize,
    pub aborted: usize,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.done + self.running + self.pending + self.parked + self.failed + self.aborted
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} done", self.done, self.total())?;
        let others = [
            (self.running, "running"),
            (self.pending, "pending"),
            (self.parked, "parked"),
            (self.failed, "failed"),
            (self.aborted, "aborted"),
        ];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, state)| write!(f, ", {count} {state}"))
    }
}

/// Shown as they are stored.
macro_rules! display_as_serialized {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(Reason, Status, Fate);
