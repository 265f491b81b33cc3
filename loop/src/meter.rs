//! What a loop has spent while active. It belongs to the session, so going back in the tree refunds nothing.

use reins_core::budget::Used;
use reins_core::bus::Seq;
use reins_core::clock::Uptime;
use reins_core::{AgentId, Harness, Result};
use serde::{Deserialize, Serialize};

/// A stored format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Meter {
    #[serde(skip)]
    key: String,
    before: Used,
    /// While it runs, the ledger has the rest after this fact.
    counting_after: Option<Seq>,
    /// Not stored: time passes only while the session is open.
    #[serde(skip)]
    timing_since: Option<Uptime>,
    pub(crate) stopped_by_user: bool,
}

impl Meter {
    pub(crate) fn load(harness: &Harness, loop_id: &str) -> Result<Self> {
        let key = format!("loop.{loop_id}");
        let stored = harness.store().get(harness.session(), &key)?;
        Ok(Self { key, ..stored.unwrap_or_default() })
    }

    pub(crate) fn used(&self, harness: &Harness) -> Result<Used> {
        let timed = self.timing_since.map(|since| harness.clock().uptime().saturating_sub(since));
        let mut used = Used { time: self.before.time + timed.unwrap_or_default(), ..self.before };
        if let Some(after) = self.counting_after {
            used.usage = used.usage + harness.ledger().spent(None, after)?.usage;
            used.turns += u64::from(harness.ledger().spent(Some(&AgentId::main()), after)?.turns);
        }
        Ok(used)
    }

    /// Starts or stops it, and stores the time so far.
    pub(crate) fn run(&mut self, harness: &Harness, running: bool) -> Result<()> {
        let now = harness.clock().uptime();
        self.before.time += now.saturating_sub(self.timing_since.take().unwrap_or(now));
        if running {
            self.timing_since = Some(now);
            self.counting_after = Some(self.counting_after.map_or_else(|| harness.bus().head(), Ok)?);
        } else {
            self.before = self.used(harness)?;
            self.counting_after = None;
        }
        harness.store().set(harness.session(), &self.key, self)
    }
}
