//! What one module may ask of another, which it knows only by these traits.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::glance::SwarmGlance;
use crate::{Agent, AgentId, Error, Harness, Result};

/// How much the agent may do unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Mode {
    #[default]
    Manual,
    Yolo,
    Auto,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl std::str::FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mode = [Self::Manual, Self::Yolo, Self::Auto]
            .into_iter()
            .find(|mode| mode.to_string().eq_ignore_ascii_case(name.trim()));
        mode.ok_or_else(|| Error::usage(format!("there is no mode {name:?}")).help("use manual, yolo or auto"))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse().map_err(|error: Error| format!("{}: use manual, yolo or auto", error.cause))
    }
}

/// Work that is about to go on with nobody watching.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Departure {
    /// Such as "Goal: make the tests pass".
    pub title: String,
    /// The limits in force, a line each.
    pub limits: Vec<String>,
    /// Paths that the work says it needs. Grants are offered for the sensitive ones.
    pub paths: Vec<String>,
}

#[async_trait]
pub trait Permissions: Send + Sync {
    fn mode(&self, harness: &Harness) -> Mode;

    /// Shows the limits, mode and grants, and settles how calls will be approved. False if the user backs out.
    async fn before_leaving(&self, harness: &Harness, departure: Departure) -> Result<bool>;

    /// Lets the call with this [`key`](crate::bus::Fact::AskUnanswered) through once, in place of asking.
    /// `answer` numbers the user's approval: giving the same one again adds nothing.
    fn approve_once(&self, _harness: &Harness, _key: &str, _answer: i64) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
pub trait Workers: Send + Sync {
    fn running(&self) -> Vec<Agent>;

    /// Whether agents of this type can change nothing.
    fn is_read_only(&self, harness: &Harness, kind: &str) -> bool;

    /// The type of an agent that this session has had.
    fn kind_of(&self, harness: &Harness, agent: &AgentId) -> Option<String>;

    /// Aborts every member, recording `why`.
    fn abort_all(&self, why: &str);

    /// Starts the members that wait for a quota again. Their report reaches the main agent as a wake.
    /// Returns whether there were any.
    fn resume_parked(&self, harness: &Harness) -> Result<bool>;

    /// The swarms that run, oldest first, at most a quarter of a second behind. It reads nothing from the disk.
    fn live_swarms(&self) -> Vec<SwarmGlance>;

    /// The session's latest swarms, newest first.
    fn swarms(&self, harness: &Harness, limit: u32) -> Result<Vec<SwarmGlance>>;

    /// Changes when a swarm starts or ends.
    fn changes(&self) -> watch::Receiver<()>;

    /// Aborts one member of a running swarm, even before it starts. False if no swarm is running it.
    fn stop_member(&self, harness: &Harness, agent: &AgentId) -> bool;

    /// Gives a running member a message before its next request.
    async fn steer(&self, agent: &AgentId, message: &str) -> Result<()>;
}

#[async_trait]
pub trait Snapshots: Send + Sync {
    /// Records the working tree as it is before `what`, such as "the goal". Outside git it does nothing.
    async fn take(&self, harness: &Harness, what: &str) -> Result<()>;
}

/// A goal, as much as other modules need of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoalStanding {
    pub id: String,
    pub objective: String,
    /// `active`, `paused`, `blocked`, `usage_limited`, `budget_limited` or `complete`.
    pub state: String,
    pub waiting: bool,
    /// Another goal is queued behind it.
    pub has_next: bool,
    pub continuations: u32,
    pub turns: u32,
    pub tokens: u64,
    pub token_budget: Option<u64>,
}

pub trait Goals: Send + Sync {
    fn standing(&self, harness: &Harness) -> Option<GoalStanding>;

    /// Something from outside, such as a loop tick, has woken the agent: a waiting or reopened goal goes on.
    fn rouse(&self, harness: &Harness) -> Result<()>;

    /// The user has handed the session over: a reopened goal goes on, and any wait of its own runs its course.
    fn hand_over(&self, harness: &Harness) -> Result<()> {
        self.rouse(harness)
    }

    /// Something outside the goal keeps it from ending: if it is going, it waits for the user.
    fn pause(&self, harness: &Harness, reason: &str) -> Result<()>;
}

/// A limit that one module posts and the permission chain enforces, on every agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restriction {
    /// Such as "plan mode".
    pub name: String,
    /// Tells a refused model what to do instead.
    pub advice: String,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing may change but one file.
    Exploring {
        /// As [`Host::resolve`](crate::Host::resolve) gives it.
        writable: PathBuf,
        /// Shell commands that are not read-only are put to the user instead of refused.
        shell_asks: bool,
        /// More tools that pass.
        tools: Vec<String>,
        /// Prefixes of more commands that count as read-only.
        commands: Vec<String>,
    },
    /// No other tool passes.
    Only(Vec<String>),
}

#[derive(Default)]
pub(crate) struct Board(Mutex<BTreeMap<&'static str, Restriction>>);

impl Board {
    fn posted(&self) -> MutexGuard<'_, BTreeMap<&'static str, Restriction>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Harness {
    pub fn permissions(&self) -> Option<&dyn Permissions> {
        self.modules().iter().find_map(|module| module.permissions())
    }

    pub fn workers(&self) -> Option<&dyn Workers> {
        self.modules().iter().find_map(|module| module.workers())
    }

    pub fn tasks(&self) -> Option<&dyn crate::background::Tasks> {
        self.modules().iter().find_map(|module| module.tasks())
    }

    pub fn launcher(&self) -> Option<&dyn crate::background::Launcher> {
        self.modules().iter().find_map(|module| module.launcher())
    }

    pub fn goals(&self) -> Option<&dyn Goals> {
        self.modules().iter().find_map(|module| module.goals())
    }

    /// As [`Snapshots::take`], if a module takes snapshots.
    pub async fn snapshot(&self, what: &str) -> Result<()> {
        match self.modules().iter().find_map(|module| module.snapshots()) {
            Some(snapshots) => snapshots.take(self, what).await,
            None => Ok(()),
        }
    }

    /// Posts the restriction under `key`, or with `None` lifts it.
    pub fn restrict(&self, key: &'static str, restriction: Option<Restriction>) {
        match restriction {
            Some(restriction) => self.board().posted().insert(key, restriction),
            None => self.board().posted().remove(key),
        };
        self.wakes().reconsider();
    }

    pub fn restrictions(&self) -> Vec<Restriction> {
        self.board().posted().values().cloned().collect()
    }

    /// In plan mode, or while goals are drafted.
    pub fn is_exploring(&self) -> bool {
        self.board().posted().values().any(|restriction| matches!(restriction.scope, Scope::Exploring { .. }))
    }

    /// Nobody typed the run under way, or a goal will carry it on after they have left.
    pub fn is_unattended(&self) -> bool {
        let goal = || self.goals().and_then(|goals| goals.standing(self));
        self.main_state().automatic || goal().is_some_and(|goal| goal.state == "active")
    }
}
