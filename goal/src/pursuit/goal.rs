//! A goal, as it is stored.

use jiff::Timestamp;
use reins_core::budget::{Budget, Used};
use reins_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::progress::Progress;
use crate::meter::Meter;

const LONGEST_TEXT: usize = 4000;
const MOST_CORRECTION_BYTES: usize = 24_000;

/// Who made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    User,
    Model,
    /// A budget, a timer or the provider.
    Runtime,
    /// The breaker that finds no progress, or a fork.
    System,
}

/// What a goal asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub objective: String,
    /// Completion then needs evidence, and the judge's accept.
    pub criterion: Option<String>,
    /// A shell command that must exit 0 before the goal is complete.
    pub check: Option<String>,
    pub budget: Budget,
}

impl Terms {
    pub fn validate(&self) -> Result<()> {
        check_text("objective", &self.objective)?;
        self.criterion.iter().try_for_each(|criterion| check_text("criterion", criterion))?;
        self.check.iter().try_for_each(|check| check_text("check", check))
    }
}

pub(super) fn check_text(name: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::usage(format!("the {name} is empty")).help("say what has to be true at the end"));
    }
    if text.chars().nth(LONGEST_TEXT).is_some() {
        return Err(Error::usage(format!("the {name} is over {LONGEST_TEXT} characters"))
            .help("put the detail in a file, and name the file"));
    }
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Active,
    /// Still `active` to the outside.
    Waiting(Wait),
    Paused,
    Blocked,
    UsageLimited {
        resume_at: Option<Timestamp>,
    },
    BudgetLimited(WrapUp),
    Complete,
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Active | Self::Waiting(_) => "active",
            Self::Paused => "paused",
            Self::Blocked => "blocked",
            Self::UsageLimited { .. } => "usage_limited",
            Self::BudgetLimited(_) => "budget_limited",
            Self::Complete => "complete",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Wait {
    pub cause: WaitCause,
    pub deadline: Timestamp,
    /// A shell command that ends the wait early by exiting 0.
    pub until: Option<String>,
    /// The end of the back-off, which `until` cannot cut short.
    pub not_before: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WaitCause {
    /// By `goal_wait`.
    Asked,
    /// As `Asked`, and `until` has now exited 0.
    Met,
    /// The model says that it is blocked.
    Strike,
    Stalled,
    Outage,
}

/// How far the one reply after a spent budget has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WrapUp {
    Owed,
    Replying,
    /// It has called `get_goal`, and may answer once more.
    Informed,
    /// Nothing more is sent until the user is back.
    Given,
    Over,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Goal {
    pub id: String,
    /// Its id before the model replaced it. The tally stays under that one, so that no rewind refunds anything.
    #[serde(default)]
    pub first_id: Option<String>,
    pub terms: Terms,
    pub creator: Actor,
    /// The limits that the user gave, which the model cannot loosen.
    pub ceiling: Budget,
    pub state: State,
    pub reason: String,
    pub actor: Actor,
    /// What the user has said since it began, for after a compaction.
    pub corrections: Vec<String>,
    #[serde(skip)]
    pub tally: Tally,
}

/// What ignores branches: rewinding the conversation undoes none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub meter: Meter,
    pub continuations: u32,
    pub progress: Progress,
    /// It was found in a reopened session or on another branch, and waits for a word.
    pub dormant: bool,
    pub cancelled: bool,
}

impl Goal {
    pub fn new(id: String, terms: Terms, creator: Actor, ceiling: Budget) -> Self {
        let (state, reason, corrections, tally) = (State::Active, String::new(), Vec::new(), Tally::default());
        Self { id, first_id: None, terms, creator, ceiling, state, reason, actor: creator, corrections, tally }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, State::Active | State::Waiting(_))
    }

    pub fn is_unfinished(&self) -> bool {
        self.state != State::Complete
    }

    /// It will start turns with nobody asking.
    pub fn is_going(&self) -> bool {
        self.is_active() || matches!(self.state, State::UsageLimited { resume_at: Some(_) })
    }

    /// It has stopped with no user there, and none has come since. What it set going is still held to the budget.
    pub fn is_left_running(&self) -> bool {
        matches!(self.state, State::Paused | State::Blocked)
            && self.actor != Actor::User
            && self.tally.meter.is_counting()
    }

    pub fn is_winding_down(&self) -> bool {
        matches!(self.state, State::BudgetLimited(stage) if stage != WrapUp::Over)
    }

    pub fn wait(&self) -> Option<&Wait> {
        if let State::Waiting(wait) = &self.state { Some(wait) } else { None }
    }

    pub fn used(&self) -> &Used {
        &self.tally.meter.used
    }

    /// Keeps the latest whole, and as many before it as fit.
    pub fn note_correction(&mut self, text: &str) {
        self.corrections.push(text[..text.floor_char_boundary(MOST_CORRECTION_BYTES)].into());
        while self.corrections.iter().map(String::len).sum::<usize>() > MOST_CORRECTION_BYTES {
            self.corrections.remove(0);
        }
    }
}
