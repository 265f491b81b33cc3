//! The idle fuse: a countdown that every key starts again.

use std::time::Duration;

use reins_core::clock::Uptime;
use reins_core::view::{Line, Role};

const URGENT_SECONDS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Countdown {
    length: Duration,
    deadline: Uptime,
}

impl Countdown {
    pub fn new(length: Duration, now: Uptime) -> Self {
        Self { length, deadline: now.saturating_add(length) }
    }

    #[must_use]
    pub fn restarted(self, now: Uptime) -> Self {
        Self::new(self.length, now)
    }

    pub fn length(self) -> Duration {
        self.length
    }

    /// Rounded up, so it is 0 only once the time is over.
    pub fn seconds_left(self, now: Uptime) -> u64 {
        let left = self.deadline.saturating_sub(now);
        left.as_secs().saturating_add(u64::from(left.subsec_nanos() > 0))
    }

    /// When [`seconds_left`](Self::seconds_left) will next change.
    pub fn next_change(self, now: Uptime) -> Option<Uptime> {
        Some(self.deadline.saturating_sub(Duration::from_secs(self.seconds_left(now).checked_sub(1)?)))
    }
}

pub(crate) fn label(seconds_left: Option<u64>) -> Line {
    let role = |left| if left <= URGENT_SECONDS { Role::Warning } else { Role::Dim };
    seconds_left.map(|left| Line::new(format!("closes in {left}s"), role(left))).unwrap_or_default()
}
