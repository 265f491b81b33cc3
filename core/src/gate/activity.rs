//! What the gate has seen of one agent.

use std::time::Duration;

use super::Refusal;
use crate::clock::Uptime;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// Those that were allowed.
    pub tool_calls: u32,
    pub(super) refusal: Option<Refusal>,
    waits: u32,
    working_since: Uptime,
    worked_before: Duration,
}

impl Activity {
    pub(super) fn starting_at(now: Uptime) -> Self {
        Self { working_since: now, ..Self::default() }
    }

    pub fn is_waiting(&self) -> bool {
        self.waits > 0
    }

    pub fn worked(&self, now: Uptime) -> Duration {
        self.worked_before + if self.is_waiting() { Duration::ZERO } else { now - self.working_since }
    }

    pub(super) fn begin_wait(&mut self, now: Uptime) {
        self.worked_before = self.worked(now);
        self.waits += 1;
    }

    pub(super) fn end_wait(&mut self, now: Uptime) {
        self.waits -= 1;
        self.working_since = now;
    }
}
