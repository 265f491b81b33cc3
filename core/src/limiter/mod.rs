//! One limiter for each provider, shared by every agent. This file drives it; [`queue`] decides.

mod estimate;
mod queue;
#[cfg(test)]
mod simulation;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

pub(crate) use self::queue::Place;
use self::queue::{Outcome, Queue};
use crate::clock::{Clock, Uptime};
use crate::config::Table;
use crate::{Failure, FailureKind};

/// Ceilings for one provider. Without them, its limits are learnt from its refusals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ceilings {
    /// The most requests in a minute.
    requests_per_minute: Option<NonZeroU32>,
    /// The most requests at once.
    concurrent: Option<NonZeroU32>,
}

/// A table for each provider, such as `[limits.anthropic]`.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Limits(HashMap<String, Ceilings>);

impl Table for Limits {
    const NAME: &'static str = "limits";
}

pub(crate) struct Limiters {
    clock: Clock,
    next_ticket: AtomicU64,
    providers: Mutex<HashMap<String, Limiter>>,
}

impl Limiters {
    pub(crate) fn new(clock: Clock) -> Self {
        Self { clock, next_ticket: AtomicU64::new(0), providers: Mutex::default() }
    }

    /// A place at the back of the queue, or for the main agent at the front.
    pub(crate) fn place(&self, is_main: bool) -> Place {
        Place {
            is_worker: !is_main,
            ticket: self.next_ticket.fetch_add(1, Ordering::Relaxed),
            not_before: Uptime::ZERO,
        }
    }

    /// With no `limits`, as while the config file is broken, the last ceilings stay.
    pub(crate) async fn acquire(&self, provider: &str, limits: Option<&Limits>, place: Place) -> Permit {
        let limiter = {
            let mut providers = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
            let new = || Limiter { clock: self.clock.clone(), state: Arc::default() };
            providers.entry(provider.to_owned()).or_insert_with(new).clone()
        };
        let (grant, granted) = oneshot::channel();
        limiter.update(|state, now| {
            if let Some(Limits(limits)) = limits {
                let ours = limits.iter().find(|(name, _)| name.eq_ignore_ascii_case(provider));
                state.queue.set_ceilings(ours.map(|(_, ceilings)| *ceilings).unwrap_or_default());
            }
            state.queue.join(place, now);
            state.grants.insert(place.ticket, grant);
        });
        // Made before the wait, so that a cancelled wait leaves the queue.
        let permit = Permit { limiter: Some(limiter), place };
        granted.await.expect("a grant is kept until it is sent or its permit is dropped");
        permit
    }
}

#[derive(Clone)]
struct Limiter {
    clock: Clock,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    queue: Queue,
    grants: HashMap<u64, oneshot::Sender<()>>,
    timer: Option<AbortHandle>,
}

impl Limiter {
    fn tick(&self) {
        self.update(|_, _| {});
    }

    fn update(&self, change: impl FnOnce(&mut State, Uptime)) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let now = self.clock.uptime();
        change(&mut state, now);
        let (admitted, look_again) = state.queue.admit(now);
        for grant in admitted.iter().filter_map(|ticket| state.grants.remove(ticket)) {
            // A waiter that has gone releases its slot as its permit drops.
            let _ = grant.send(());
        }
        // A permit can be dropped while the runtime shuts down, when no timer is needed.
        let timer = look_again.zip(tokio::runtime::Handle::try_current().ok()).map(|(deadline, runtime)| {
            let limiter = self.clone();
            let wake = async move {
                limiter.clock.sleep_until(deadline).await;
                limiter.tick();
            };
            runtime.spawn(wake).abort_handle()
        });
        if let Some(old) = std::mem::replace(&mut state.timer, timer) {
            old.abort();
        }
    }
}

pub(crate) struct Permit {
    limiter: Option<Limiter>,
    place: Place,
}

impl Permit {
    /// A retry keeps its place, so it does not start again at the back.
    pub(crate) fn place(&self) -> Place {
        self.place
    }

    pub(crate) fn release(&mut self, failure: Option<&Failure>) {
        self.leave(match failure {
            None => Outcome::Answered,
            Some(Failure { kind: FailureKind::RateLimit, retry_after, .. }) => {
                Outcome::Refused { retry_after: *retry_after }
            }
            Some(_) => Outcome::Other,
        });
    }

    fn leave(&mut self, outcome: Outcome) {
        if let Some(limiter) = self.limiter.take() {
            limiter.update(|state, now| {
                state.grants.remove(&self.place.ticket);
                state.queue.leave(self.place, outcome, now);
            });
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.leave(Outcome::Other);
    }
}
