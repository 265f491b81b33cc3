//! Time, from one place, so that tests can move it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

/// How long the clock has run. Unlike the time of day, it never jumps when someone sets the date.
pub type Uptime = Duration;

/// Follows tokio's clock, so it also runs virtually in a paused runtime.
#[derive(Clone)]
pub struct Clock {
    origin: Instant,
    skipped: watch::Sender<Duration>,
    /// The time of day that a test has set, and when it did.
    setting: Arc<Mutex<Option<(Timestamp, Uptime)>>>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { origin: Instant::now(), skipped: watch::Sender::new(Duration::ZERO), setting: Arc::default() }
    }
}

impl Clock {
    pub fn uptime(&self) -> Uptime {
        self.origin.elapsed() + *self.skipped.borrow()
    }

    /// The time of day, for records and for people.
    pub fn now(&self) -> Timestamp {
        if let Some((time, set_at)) = *self.setting.lock().unwrap_or_else(PoisonError::into_inner) {
            return time + (self.uptime() - set_at);
        }
        // A paused runtime runs ahead of the system clock by exactly this much.
        let virtual_lead = self.origin.elapsed().saturating_sub(self.origin.into_std().elapsed());
        Timestamp::now() + virtual_lead + *self.skipped.borrow()
    }

    /// The time of day after `delay`.
    pub fn after(&self, delay: Duration) -> Timestamp {
        self.now().saturating_add(delay).unwrap_or(Timestamp::MAX)
    }

    pub async fn sleep(&self, delay: Duration) {
        self.sleep_until(self.uptime().saturating_add(delay)).await;
    }

    pub async fn sleep_until(&self, deadline: Uptime) {
        let mut skips = self.skipped.subscribe();
        while let Some(left) = deadline.checked_sub(self.uptime()).filter(|left| !left.is_zero()) {
            // A skip only cuts this wait short; the loop decides whether the deadline has come.
            let _ = tokio::time::timeout(left, skips.changed()).await;
        }
    }

    /// Waits for a time of day. It looks again each minute, since uptime stands still while the machine sleeps.
    pub async fn sleep_until_time(&self, time: Timestamp) {
        while let Ok(left) = Duration::try_from(time.duration_since(self.now()))
            && !left.is_zero()
        {
            self.sleep(left.min(Duration::from_secs(60))).await;
        }
    }

    /// Changes the time of day for a test, as setting the date or sleeping does: uptime stands, and nobody is told.
    pub fn set(&self, time: Timestamp) {
        *self.setting.lock().unwrap_or_else(PoisonError::into_inner) = Some((time, self.uptime()));
    }

    /// Jumps ahead, for tests in which real processes keep the runtime from being paused.
    pub fn skip(&self, by: Duration) {
        self.skipped.send_modify(|skipped| *skipped += by);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn skipping_ahead_wakes_a_sleeper() {
        let clock = Clock::default();
        let hour = Duration::from_secs(3600);
        let due = clock.after(hour);
        tokio::join!(clock.sleep_until(hour), clock.sleep_until_time(due), async { clock.skip(hour) });
        assert!(clock.now() >= due);
    }
}
