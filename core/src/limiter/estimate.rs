//! A guess at one of a provider's limits: taken from a refusal, and raised by trying more.

use std::time::Duration;

use crate::clock::Uptime;

const FIRST_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_PATIENCE: Duration = Duration::from_secs(16);

#[derive(Debug, Default)]
pub(super) struct Estimate {
    /// `None` until the provider refuses something.
    limit: Option<usize>,
    /// How much the last try added. It doubles while tries succeed.
    step: usize,
    /// How long a refused try puts off the next. It doubles while they fail.
    patience: Duration,
    pub(super) next_try: Uptime,
}

impl Estimate {
    pub(super) fn limit(&self) -> Option<usize> {
        self.limit
    }

    pub(super) fn is_reached(&self, level: usize) -> bool {
        self.limit.is_some_and(|limit| level >= limit)
    }

    pub(super) fn narrow(&mut self, accepted: usize) {
        self.limit = Some(accepted.max(1));
        self.step = 0;
    }

    pub(super) fn widen(&mut self) {
        self.step = self.step.saturating_mul(2).max(1);
        self.limit = self.limit.map(|limit| limit.saturating_add(self.step));
    }

    pub(super) fn try_failed(&mut self, now: Uptime) {
        // Several requests of one try count as one failure.
        if now >= self.next_try {
            self.patience = (self.patience * 2).clamp(FIRST_PATIENCE, LONGEST_PATIENCE);
            self.next_try = now + self.patience;
        }
    }

    /// A try of which any part was refused has failed.
    pub(super) fn try_succeeded(&mut self, began: Uptime) {
        if began >= self.next_try {
            self.patience /= 2;
        }
    }
}
