//! What follows a failed request. `backoff` is unmaintained (RUSTSEC-2025-0012), so only this file uses it.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

use super::{Failure, FailureKind};
use crate::clock::Uptime;

const ATTEMPTS: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A rate limit that lasts this long is as good as a spent quota.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Next {
    Queue { not_before: Uptime },
    Pause(Duration),
    Park { message: String, reset_in: Option<Duration> },
    GiveUp(String),
}

pub(super) struct Retries {
    failures: u32,
    limited_since: Option<Uptime>,
    pauses: ExponentialBackoff,
}

impl Default for Retries {
    fn default() -> Self {
        let pauses = ExponentialBackoffBuilder::new()
            .with_initial_interval(FIRST_PAUSE)
            .with_multiplier(2.0)
            // Its own jitter cannot be seeded, and a simulation must replay.
            .with_randomization_factor(0.0)
            .with_max_interval(LONGEST_PAUSE)
            .with_max_elapsed_time(None)
            .build();
        Self { failures: 0, limited_since: None, pauses }
    }
}

impl Retries {
    pub(super) fn after(&mut self, failure: &Failure, now: Uptime) -> Next {
        let Failure { kind, message, retry_after } = failure;
        match kind {
            FailureKind::Quota => Next::Park { message: message.clone(), reset_in: *retry_after },
            FailureKind::Lasting => Next::GiveUp(message.clone()),
            FailureKind::RateLimit => {
                let limited_for = now - *self.limited_since.get_or_insert(now);
                let wait = retry_after.unwrap_or(FIRST_PAUSE);
                if wait >= RATE_LIMIT_PATIENCE {
                    Next::Park { message: message.clone(), reset_in: Some(wait) }
                } else if limited_for >= RATE_LIMIT_PATIENCE {
                    Next::Park { message: format!("nothing but rate limits for 10 minutes: {message}"), reset_in: None }
                } else {
                    Next::Queue { not_before: now + wait }
                }
            }
            FailureKind::Transient => {
                self.limited_since = None;
                self.failures += 1;
                if self.failures == ATTEMPTS {
                    return Next::GiveUp(format!("{message} (after {ATTEMPTS} attempts)"));
                }
                let jitter = 0.75 + fastrand::f64() / 2.0;
                let pause = self.pauses.next_backoff().unwrap_or(LONGEST_PAUSE).mul_f64(jitter).min(LONGEST_PAUSE);
                Next::Pause(pause.max(retry_after.unwrap_or_default().min(RATE_LIMIT_PATIENCE)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(kind: FailureKind, retry_after: Option<u64>) -> Failure {
        Failure { kind, message: "no".into(), retry_after: retry_after.map(Duration::from_secs) }
    }

    #[test]
    fn a_transient_fault_gets_ten_attempts_with_pauses_that_double_to_ten_seconds() {
        let mut retries = Retries::default();
        let mut next = || retries.after(&failure(FailureKind::Transient, None), Uptime::ZERO);
        for expected in [1.0_f64, 2.0, 4.0, 8.0, 10.0, 10.0, 10.0, 10.0, 10.0] {
            let Next::Pause(pause) = next() else { panic!("gave up early") };
            assert!((expected * 0.74..=(expected * 1.26).min(10.0)).contains(&pause.as_secs_f64()), "{pause:?}");
        }
        assert_eq!(next(), Next::GiveUp("no (after 10 attempts)".into()));
    }

    #[test]
    fn rate_limits_spend_no_attempt_but_park_after_ten_minutes() {
        let mut retries = Retries::default();
        let mut at = |second| retries.after(&failure(FailureKind::RateLimit, Some(2)), Duration::from_secs(second));
        for second in 0..600 {
            assert_eq!(at(second), Next::Queue { not_before: Duration::from_secs(second + 2) });
        }
        assert!(matches!(at(600), Next::Park { reset_in: None, .. }));
    }

    #[test]
    fn a_rate_limit_that_lasts_hours_parks_at_once() {
        let next = Retries::default().after(&failure(FailureKind::RateLimit, Some(7200)), Uptime::ZERO);
        assert_eq!(next, Next::Park { message: "no".into(), reset_in: Some(Duration::from_secs(7200)) });
    }
}
