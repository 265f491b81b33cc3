//! A running total of what the whole tree spends, and of time, for as long as it is switched on.

use reins_core::budget::Used;
use reins_core::bus::{Fact, Seq};
use reins_core::clock::Uptime;
use reins_core::{Harness, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Meter {
    pub used: Used,
    /// The last fact counted. Stored, so that a crash loses no request.
    counted_to: Option<Seq>,
    #[serde(skip)]
    timed_to: Option<Uptime>,
}

impl Meter {
    /// Reads only what is new, so it costs the same on the last turn as on the first.
    pub fn catch_up(&mut self, harness: &Harness) -> Result<()> {
        if let Some(timed_to) = &mut self.timed_to {
            let now = harness.clock().uptime();
            self.used.time += now - std::mem::replace(timed_to, now);
        }
        let Some(counted_to) = &mut self.counted_to else { return Ok(()) };
        let mut facts = harness.bus().read_after(*counted_to);
        while let Some(event) = facts.try_next()? {
            *counted_to = event.seq;
            if let Fact::Spent { usage, .. } = event.fact {
                self.used.usage = self.used.usage + usage;
            }
        }
        Ok(())
    }

    pub fn switch(&mut self, harness: &Harness, counting: bool, timing: bool) -> Result<()> {
        self.timed_to = timing.then(|| self.timed_to.unwrap_or_else(|| harness.clock().uptime()));
        self.counted_to = counting.then(|| self.counted_to.map_or_else(|| harness.bus().head(), Ok)).transpose()?;
        Ok(())
    }

    pub fn stop(&mut self) {
        (self.counted_to, self.timed_to) = (None, None);
    }

    pub fn count_turn(&mut self) {
        self.used.turns += u64::from(self.counted_to.is_some());
    }

    pub fn is_counting(&self) -> bool {
        self.counted_to.is_some()
    }

    pub fn is_timing(&self) -> bool {
        self.timed_to.is_some()
    }
}
