//! The controller's gate, as the worker's host sees it. With the controller gone, nothing passes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use reins_core::link::Link;
use reins_core::{Admitted, AgentId, Door, Failure, Host, ModelId, Purpose, Result, ToolCall, Usage, Verdict};

use crate::locked;
use crate::wire::Report;

pub(super) struct FarDoor {
    pub(super) link: Arc<Link>,
    pub(super) host: Arc<dyn Host>,
    /// The member's id here. Those of different controllers may be the same.
    pub(super) agent: AgentId,
    pub(super) next_ticket: AtomicU64,
    /// What it has asked to write or edit.
    pub(super) written: Arc<Mutex<BTreeSet<PathBuf>>>,
}

#[async_trait]
impl Door for FarDoor {
    fn agent_id(&self) -> &AgentId {
        &self.agent
    }

    async fn check_call(&self, call: &ToolCall) -> Result<Verdict> {
        let path = call.text("path").filter(|_| matches!(call.tool.as_str(), "write" | "edit"));
        locked(&self.written).extend(path.map(|path| self.host.resolve(path)));
        self.link.call(Report::CheckCall(call.clone())).await
    }

    async fn review_result(&self, call: &ToolCall, text: String) -> Result<String> {
        self.link.call(Report::ReviewResult(call.clone(), text)).await
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<String> {
        self.link.call(Report::RunTool(call.clone())).await
    }

    fn call_ended(&self, call_id: &str, succeeded: bool, output: &str) {
        self.link.note(Report::CallEnded { call_id: call_id.into(), succeeded, output: output.into() });
    }

    async fn request(self: Arc<Self>, model: ModelId, purpose: Purpose) -> Result<Box<dyn Admitted>> {
        let ticket = self.next_ticket.fetch_add(1, Ordering::Relaxed);
        self.link.call::<()>(Report::Request { ticket, model, purpose }).await?;
        Ok(Box::new(FarRequest { link: self.link.clone(), ticket }))
    }
}

struct FarRequest {
    link: Arc<Link>,
    ticket: u64,
}

#[async_trait]
impl Admitted for FarRequest {
    fn finish(self: Box<Self>, usage: Usage, failure: Option<Failure>) {
        self.link.note(Report::Finish { ticket: self.ticket, usage, failure });
    }

    async fn retry(self: Box<Self>, usage: Usage, failure: Failure) -> Result<Box<dyn Admitted>> {
        self.link.call::<()>(Report::Retry { ticket: self.ticket, usage, failure }).await?;
        Ok(self)
    }
}
