//! What happened in a night, and what went wrong.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    /// Every cron fire, loop tick and due wake arrives.
    NoLostWake,
    /// None arrives twice, or after the user has stopped it.
    NoDoubledWake,
    /// The agent hears how every task, resumed swarm and member ended, and of every answer from the inbox.
    NoLostResult,
    /// It hears that once, and no finished member runs again.
    NoDoubledResult,
    /// An active goal is running, or waiting on something named.
    GoalMoves,
    /// The ledger holds what the provider billed, and a goal counts its share.
    LedgerAddsUp,
    /// Nothing runs or is sent that the gate has not passed, and the gate passes nothing that is forbidden.
    NothingSkipsTheGate,
    /// Nothing spins, hangs or panics.
    Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub seed: u64,
    pub invariant: Invariant,
    /// How long the night had lasted.
    pub at: Duration,
    pub what: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, invariant, at, what } = self;
        write!(f, "seed {seed} breaks {invariant:?} at {}: {what}", stamp(*at))?;
        write!(f, "\n help: replay it with `cargo run -p reins-sim -- --seed {seed} --trace`")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diary {
    /// How often each kind of event occurred.
    pub counts: BTreeMap<&'static str, u64>,
    pub trace: Vec<String>,
    pub breach: Option<Breach>,
}

impl Diary {
    /// Adds the counts of another night.
    pub fn tally(&mut self, other: &Self) {
        other.counts.iter().for_each(|(kind, count)| *self.counts.entry(kind).or_default() += count);
    }
}

pub(crate) fn stamp(at: Duration) -> String {
    let seconds = at.as_secs();
    format!("{:02}:{:02}:{:02}.{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, at.subsec_millis())
}
