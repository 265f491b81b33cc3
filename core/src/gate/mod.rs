//! The one gate. Tool calls pass the modules' checks in stage order; requests pass their checks, then the limiter.

mod activity;
mod door;
mod request;
mod retry;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

pub use self::activity::Activity;
pub use self::door::{Admitted, Door, Tickets};
pub use self::request::{Failure, FailureKind, Purpose, Refusal, Request};
use crate::bus::Fact;
use crate::{AgentId, Error, Harness, Host, Module, Result, ToolCall, Verdict, WorkerSpec};

/// Who is at the gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub id: AgentId,
    /// Its `subagent_type`, or `main`.
    pub kind: String,
    /// What it works on, for people.
    pub label: String,
    /// The only tools it may call. `None` is any.
    pub tools: Option<Vec<String>>,
    /// Its shell may only read.
    pub read_only: bool,
}

impl Agent {
    pub fn main() -> Self {
        Self { id: AgentId::main(), kind: "main".into(), label: "the main agent".into(), tools: None, read_only: false }
    }
}

/// One agent's place at the gate.
pub struct Seat {
    harness: Harness,
    agent: Agent,
    host: Arc<dyn Host>,
    activity: watch::Sender<Activity>,
    reviews_results: bool,
}

/// Stops the agent's working time until dropped.
pub struct Waiting<'a>(&'a Seat);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.activity.send_modify(|activity| activity.end_wait(self.0.harness.clock().uptime()));
    }
}

impl Seat {
    pub fn new(harness: &Harness, agent: Agent) -> Arc<Self> {
        Self::at(harness, agent, harness.shared_host())
    }

    /// For an agent whose tools act somewhere else than the main agent's do.
    pub fn at(harness: &Harness, agent: Agent, host: Arc<dyn Host>) -> Arc<Self> {
        Self::with(harness, agent, host, true)
    }

    /// For what reins runs on the main agent's behalf, such as a background command.
    pub(crate) fn by_proxy(harness: &Harness) -> Arc<Self> {
        Self::with(harness, Agent::main(), harness.shared_host(), false)
    }

    fn with(harness: &Harness, agent: Agent, host: Arc<dyn Host>, reviews_results: bool) -> Arc<Self> {
        let activity = watch::Sender::new(Activity::starting_at(harness.clock().uptime()));
        Arc::new(Self { harness: harness.clone(), agent, host, activity, reviews_results })
    }

    /// If not, [`Verdict::Review`] is a plain yes, so a module that relies on it must decide beforehand.
    pub fn reviews_results(&self) -> bool {
        self.reviews_results
    }

    pub fn harness(&self) -> &Harness {
        &self.harness
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Where its tools act.
    pub fn host(&self) -> &dyn Host {
        &*self.host
    }

    pub fn is_in_users_tree(&self) -> bool {
        std::ptr::addr_eq(self.host(), self.harness.host())
    }

    /// What the modules would have the user know before approving `call`.
    pub async fn approval_notes(&self, call: &ToolCall) -> Vec<String> {
        let mut notes = Vec::new();
        for module in self.harness.modules() {
            notes.extend(module.approval_note(self, call).await);
        }
        notes
    }

    pub fn activity(&self) -> Activity {
        self.activity.borrow().clone()
    }

    pub async fn check_call(&self, call: &ToolCall) -> Verdict {
        let verdict = self.judge(call).await;
        if let Verdict::Deny { reason } = &verdict {
            let subject = crate::text::one_line(call.text("command").or(call.text("path")).unwrap_or_default(), 200);
            let (agent, tool) = (self.agent.id.clone(), call.tool.clone());
            let fact = Fact::CallDenied { agent, tool, subject, reason: reason.clone() };
            self.harness.warn_once(self.harness.bus().publish(&fact));
        } else {
            self.activity.send_modify(|activity| activity.tool_calls += 1);
        }
        verdict
    }

    async fn judge(&self, call: &ToolCall) -> Verdict {
        let is_barred = |tools: &&Vec<String>| !tools.contains(&call.tool) && self.offerer_of(&call.tool).is_none();
        if let Some(tools) = self.agent.tools.as_ref().filter(is_barred) {
            return Verdict::Deny { reason: format!("{} agents may use only {}", self.agent.kind, tools.join(", ")) };
        }
        let mut verdict = Verdict::Allow;
        for module in self.harness.modules() {
            match module.check_call(self, call).await {
                Ok(Verdict::Allow) => {}
                Ok(Verdict::Review) if verdict != Verdict::Allow => {}
                Ok(more @ (Verdict::Review | Verdict::Amend { .. })) => verdict = more,
                Ok(denial @ Verdict::Deny { .. }) => return denial,
                Err(error) => {
                    let reason = format!("the {} check failed, so the call was not run: {error}", module.name());
                    return Verdict::Deny { reason };
                }
            }
        }
        verdict
    }

    /// Adds the tools that the modules offer every worker. A host does this as it opens one.
    #[must_use]
    pub fn equip(&self, spec: WorkerSpec) -> WorkerSpec {
        let modules = self.harness.modules().iter().filter(|_| !spec.bare);
        WorkerSpec { offered: modules.flat_map(|module| module.worker_tools()).collect(), ..spec }
    }

    /// Runs a call of an [offered](WorkerSpec::offered) tool, which has passed [`check_call`](Self::check_call).
    pub async fn run_tool(&self, call: &ToolCall) -> Result<String> {
        let missing = || Error::usage(format!("no module offers workers the tool {}", call.tool));
        self.offerer_of(&call.tool).ok_or_else(missing)?.run_worker_tool(self, call).await
    }

    fn offerer_of(&self, tool: &str) -> Option<&Arc<dyn Module>> {
        self.harness.modules().iter().find(|module| module.worker_tools().iter().any(|spec| spec.name == tool))
    }

    /// The text that the model gets for a call whose verdict was [`Verdict::Review`].
    pub fn review_result(&self, call: &ToolCall, text: String) -> String {
        self.harness.modules().iter().fold(text, |text, module| module.review_result(self, call, text))
    }

    /// Must be awaited before a worker gets its first prompt.
    pub async fn starting(&self, prompt: &str) {
        for module in self.harness.modules() {
            module.worker_starting(self, prompt).await;
        }
    }

    pub fn call_ended(&self, call_id: &str, succeeded: bool, output: &str) {
        self.harness.modules().iter().for_each(|module| module.call_ended(self, call_id, succeeded, output));
    }

    /// For waits that are not the agent's doing: for the limiter, or for the user.
    #[must_use = "the wait ends when this is dropped"]
    pub fn wait(&self) -> Waiting<'_> {
        self.activity.send_modify(|activity| activity.begin_wait(self.harness.clock().uptime()));
        Waiting(self)
    }

    /// Resolves once the agent has worked for `time` in all, waits aside.
    pub async fn worked_for(&self, time: Duration) {
        let clock = self.harness.clock();
        let mut activity = self.activity.subscribe();
        loop {
            let working = activity.wait_for(|activity| !activity.is_waiting()).await;
            let worked = working.expect("the seat holds the sender").worked(clock.uptime());
            match time.checked_sub(worked).filter(|left| !left.is_zero()) {
                Some(left) => clock.sleep(left).await,
                None => return,
            }
        }
    }
}
