//! The gate as a host sees it. The [`Seat`] behind it may be on another machine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{Failure, Purpose, Request, Seat};
use crate::{AgentId, Error, ModelId, Result, ToolCall, Usage, Verdict};

/// What one agent must ask before it acts. Each method is as on [`Seat`].
#[async_trait]
pub trait Door: Send + Sync {
    fn agent_id(&self) -> &AgentId;

    async fn check_call(&self, call: &ToolCall) -> Result<Verdict>;

    async fn review_result(&self, call: &ToolCall, text: String) -> Result<String>;

    async fn run_tool(&self, call: &ToolCall) -> Result<String>;

    fn call_ended(&self, call_id: &str, succeeded: bool, output: &str);

    async fn request(self: Arc<Self>, model: ModelId, purpose: Purpose) -> Result<Box<dyn Admitted>>;
}

/// As [`Request`].
#[async_trait]
pub trait Admitted: Send + Sync {
    fn finish(self: Box<Self>, usage: Usage, failure: Option<Failure>);

    async fn retry(self: Box<Self>, usage: Usage, failure: Failure) -> Result<Box<dyn Admitted>>;
}

#[async_trait]
impl Door for Seat {
    fn agent_id(&self) -> &AgentId {
        &self.agent.id
    }

    async fn check_call(&self, call: &ToolCall) -> Result<Verdict> {
        Ok(Seat::check_call(self, call).await)
    }

    async fn review_result(&self, call: &ToolCall, text: String) -> Result<String> {
        Ok(Seat::review_result(self, call, text))
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<String> {
        Seat::run_tool(self, call).await
    }

    fn call_ended(&self, call_id: &str, succeeded: bool, output: &str) {
        Seat::call_ended(self, call_id, succeeded, output);
    }

    async fn request(self: Arc<Self>, model: ModelId, purpose: Purpose) -> Result<Box<dyn Admitted>> {
        boxed(Seat::request(&self, model, purpose).await)
    }
}

#[async_trait]
impl Admitted for Request {
    fn finish(self: Box<Self>, usage: Usage, failure: Option<Failure>) {
        Request::finish(*self, usage, failure.as_ref());
    }

    async fn retry(self: Box<Self>, usage: Usage, failure: Failure) -> Result<Box<dyn Admitted>> {
        boxed(Request::retry(*self, usage, &failure).await)
    }
}

fn boxed(admitted: Result<Request, super::Refusal>) -> Result<Box<dyn Admitted>> {
    Ok(Box::new(admitted.map_err(|refusal| Error::refused(refusal.to_string()))?))
}

/// Requests in flight, by the numbers that the other end of a [`Link`](crate::link::Link) gave them.
#[derive(Default)]
pub struct Tickets(Mutex<HashMap<u64, Box<dyn Admitted>>>);

impl Tickets {
    /// Waits for `admission`, and keeps its request under `ticket`.
    pub async fn admit(
        &self,
        ticket: u64,
        admission: impl Future<Output = Result<Box<dyn Admitted>>>,
        cancelled: CancellationToken,
    ) -> Result<()> {
        // Polled first, so that a failed attempt is recorded even if its retry is already cancelled.
        let admitted = tokio::select! { biased;
            admitted = admission => admitted?,
            () = cancelled.cancelled() => return Err(Error::refused("interrupted")),
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(ticket, admitted);
        Ok(())
    }

    pub fn take(&self, ticket: u64) -> Result<Box<dyn Admitted>> {
        let taken = self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&ticket);
        taken.ok_or_else(|| Error::host(format!("request {ticket} was never admitted")))
    }
}
