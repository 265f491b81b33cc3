//! One session's part of the brief. `reins brief --json` prints these.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use reins_core::Usage;
use reins_core::control::Driver;
use serde::Serialize;

use crate::SessionInfo;
use crate::inbox::Item;

#[derive(Clone, Debug, Serialize)]
pub struct Chapter {
    #[serde(flatten)]
    pub info: SessionInfo,
    pub is_live: bool,
    pub from: Timestamp,
    pub until: Timestamp,
    pub outcomes: Vec<Outcome>,
    /// The start of the last thing that the main agent said.
    pub last_reply: String,
    /// Why its last run failed.
    pub last_error: Option<String>,
    pub workers: Vec<Worker>,
    /// The background tasks that ended.
    pub tasks: Vec<Task>,
    /// Those that a call named as its output, and those in applied changes.
    pub files: BTreeSet<String>,
    /// Inbox items that are closed.
    pub settled: Vec<Item>,
    /// Calls that a rule, a hook or the user refused outright.
    pub denials: Vec<Denial>,
    /// How often each was used.
    pub grants: BTreeMap<String, u32>,
    /// Ids for `reins undo`, oldest first.
    pub snapshots: Vec<String>,
    pub time: Time,
    pub spend: Spend,
    #[serde(skip)]
    pub(super) bars: Vec<Bar>,
    /// Milliseconds, and the dollars and tokens spent by then.
    #[serde(skip)]
    pub(super) curve: Vec<(i64, f64, u64)>,
}

impl Chapter {
    /// It was only opened.
    pub(super) fn is_blank(&self) -> bool {
        self.bars.is_empty()
            && self.outcomes.is_empty()
            && self.curve.is_empty()
            && self.settled.is_empty()
            && self.denials.is_empty()
            && self.files.is_empty()
            && self.last_error.is_none()
    }
}

/// How a goal, goals file, loop or cron job stands.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub driver: Driver,
    pub id: String,
    pub title: String,
    pub state: String,
    /// What its completion rests on, or why it stopped. Empty while `item` says so.
    pub reason: String,
    pub at: Timestamp,
    /// The open inbox item about it.
    pub item: Option<i64>,
    /// How often it started or went on again. For a cron job, its fires.
    pub starts: u32,
    /// Stops that it has since got past.
    pub setbacks: Vec<Setback>,
    #[serde(skip)]
    pub(super) is_setback: bool,
    #[serde(skip)]
    pub(super) spend: Share,
}

#[derive(Clone, Debug, Serialize)]
pub struct Setback {
    pub state: String,
    /// Of the latest.
    pub reason: String,
    pub count: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Worker {
    pub agent: String,
    pub kind: String,
    pub label: String,
    /// `running`, `interrupted`, or the state that it ended in.
    pub state: String,
    pub reason: Option<String>,
    /// The start of it.
    pub answer: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Task {
    pub task: String,
    pub description: String,
    pub state: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Denial {
    pub tool: String,
    pub subject: String,
    pub reason: String,
    pub count: u32,
}

/// While the session was open. Agents that work at once count once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Time {
    pub working_ms: i64,
    pub waiting_for_you_ms: i64,
    pub waiting_for_quota_ms: i64,
    pub waiting_for_wake_ms: i64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Spend {
    pub total: Share,
    /// Each list adds up to the total, and has the dearest first.
    pub by_goal: Vec<Share>,
    pub by_worker: Vec<Share>,
    pub by_model: Vec<Share>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Share {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub requests: u32,
    /// As budgets count them: without cache reads.
    pub tokens: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Share {
    pub(super) fn add(&mut self, usage: Usage, requests: u32) {
        self.usage = self.usage + usage;
        (self.tokens, self.requests) = (self.usage.tokens(), self.requests + requests);
    }
}

/// What the session as a whole is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doing {
    Working,
    /// Only workers are.
    Delegating,
    WaitingForYou,
    WaitingForQuota,
    WaitingForWake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Main(Doing),
    /// The place in [`Chapter::workers`], and whether this run of it fell short.
    Worker(usize, bool),
}

/// A stretch of the timeline, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bar {
    pub(super) lane: Lane,
    pub(super) from: i64,
    pub(super) to: i64,
}
