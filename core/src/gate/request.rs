//! A model request's way through the gate, and through its retries.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Seat;
use super::retry::{Next, Retries};
use crate::limiter::{Limits, Permit, Place};
use crate::{ModelId, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The agent's next response.
    Turn,
    /// Compaction, or the summary of a branch.
    Summary,
    /// Keeping the provider's cache warm.
    Warming,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// Too many requests just now.
    RateLimit,
    /// The account's quota or credit is spent.
    Quota,
    /// A server or network fault, or a silent stream.
    Transient,
    /// Sending it again would not help.
    Lasting,
}

/// Why a provider did not answer a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// Why a request will not be sent, or sent again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A module, such as a budget, said no.
    #[error("{0}")]
    Denied(String),
    /// The provider takes nothing more for now.
    #[error("{message}")]
    Quota { message: String, resets_at: Option<Timestamp> },
    #[error("{0}")]
    Failed(String),
}

/// A request that may be sent now. Dropping it frees its slot at the limiter.
pub struct Request {
    seat: Arc<Seat>,
    model: ModelId,
    purpose: Purpose,
    permit: Permit,
    retries: Retries,
}

impl Seat {
    /// Waits until a request to `model` may be sent. Safe to cancel.
    pub async fn request(self: &Arc<Self>, model: ModelId, purpose: Purpose) -> Result<Request, Refusal> {
        let place = self.harness.limiters().place(self.agent.id.is_main());
        self.admit(model, purpose, place, Retries::default()).await
    }

    /// Records a request that the host made by itself, such as one that keeps a cache warm.
    pub fn record(&self, model: &ModelId, usage: Usage) {
        self.harness.warn_once(self.harness.ledger().record(&self.agent.id, model, usage, false));
    }

    async fn admit(
        self: &Arc<Self>,
        model: ModelId,
        purpose: Purpose,
        place: Place,
        retries: Retries,
    ) -> Result<Request, Refusal> {
        self.check_request(&model, purpose)?;
        let limits = self.harness.warn_once(self.harness.config().get::<Limits>());
        let waiting = (self.wait(), self.harness.delay_request());
        self.harness.unpaused(self.agent.id.is_main()).await;
        let permit = self.harness.limiters().acquire(&model.provider, limits.as_deref(), place).await;
        self.harness.unpaused(self.agent.id.is_main()).await;
        loop {
            // With no ledger, no budget would hold.
            self.harness.outage_over().await;
            // The budget may have run out while this request queued. Checking it may find the disk full.
            self.check_request(&model, purpose)?;
            if self.harness.store().fault().is_none() {
                break;
            }
        }
        drop(waiting);
        self.take_refusal();
        Ok(Request { seat: self.clone(), model, purpose, permit, retries })
    }

    fn check_request(&self, model: &ModelId, purpose: Purpose) -> Result<(), Refusal> {
        let checked = self.harness.modules().iter().try_for_each(|module| module.check_request(self, model, purpose));
        let denied = checked.map_err(|error| Refusal::Denied(error.to_string()));
        // No run depends on a warming request.
        if purpose == Purpose::Warming { denied } else { denied.map_err(|refusal| self.refuse(refusal)) }
    }

    /// Why its latest request did not go ahead, if it did not. Asking forgets it.
    pub fn take_refusal(&self) -> Option<Refusal> {
        let mut refusal = None;
        self.activity.send_modify(|activity| refusal = activity.refusal.take());
        refusal
    }

    fn refuse(&self, refusal: Refusal) -> Refusal {
        self.activity.send_modify(|activity| activity.refusal = Some(refusal.clone()));
        refusal
    }
}

impl Request {
    /// Records how the request went, and frees its slot.
    pub fn finish(mut self, usage: Usage, failure: Option<&Failure>) {
        self.record(usage, failure);
    }

    /// Records a failure, and waits until the request may be sent again, if it should be.
    pub async fn retry(mut self, usage: Usage, failure: &Failure) -> Result<Self, Refusal> {
        self.record(usage, Some(failure));
        let Self { seat, model, purpose, permit, mut retries } = self;
        let clock = seat.harness.clock();
        let mut place = permit.place();
        drop(permit);
        match retries.after(failure, clock.uptime()) {
            Next::Queue { not_before } => place.not_before = not_before,
            Next::Pause(pause) => {
                let _delayed = seat.harness.delay_request();
                clock.sleep(pause).await;
            }
            Next::Park { message, reset_in } => {
                return Err(
                    seat.refuse(Refusal::Quota { message, resets_at: reset_in.map(|delay| clock.after(delay)) })
                );
            }
            Next::GiveUp(message) => return Err(seat.refuse(Refusal::Failed(message))),
        }
        seat.admit(model, purpose, place, retries).await
    }

    fn record(&mut self, usage: Usage, failure: Option<&Failure>) {
        self.permit.release(failure);
        if failure.is_none() || usage != Usage::default() {
            let Seat { harness, agent, .. } = &*self.seat;
            let is_turn = failure.is_none() && self.purpose == Purpose::Turn;
            harness.warn_once(harness.ledger().record(&agent.id, &self.model, usage, is_turn));
        }
    }
}
