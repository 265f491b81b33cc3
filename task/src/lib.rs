//! Background tasks: subagents and shell jobs that run while the main agent goes on, and tell it once they end.

mod commands;
mod delivery;
mod foreground;
mod log;
mod records;
mod recovery;
mod settings;
mod shell;
mod start;
mod supervise;
mod task;
mod tools;
mod view;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use jiff::Timestamp;
use reins_core::config::TableSpec;
use reins_core::control::Direction;
use reins_core::glance::TaskGlance;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    CommandSpec, Harness, Invocation, Module, Result, Seat, SessionEvent, StartReason, ToolCall, ToolOutput, ToolSpec,
    Verdict, background,
};

const NAME: &str = "task";

/// The task module. Clones share everything.
#[derive(Clone, Default)]
pub struct Tasks(Arc<Mutex<Live>>);

/// What is going on just now. All that must outlast the process is in the store.
#[derive(Default)]
struct Live {
    /// By task id.
    running: HashMap<String, supervise::Handle>,
    /// Calls that hold a place under the cap, and are still being checked.
    starting: usize,
    /// When the first of the results that wait for more to join them came in.
    gathering_since: Timestamp,
    /// The session was reopened with results to tell, and has had no run since.
    awaits_user: bool,
    latest_failed: bool,
}

impl Tasks {
    fn live(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Module for Tasks {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<settings::Settings>()]
    }

    fn migrations(&self) -> &'static [&'static str] {
        records::MIGRATIONS
    }

    fn tools(&self) -> Vec<ToolSpec> {
        tools::specs()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        commands::specs()
    }

    fn completions(&self, harness: &Harness, _command: &str) -> Result<Vec<String>> {
        commands::completions(harness)
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        recovery::recover(self, harness, reason).await
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        tools::run(self, harness, &invocation).await.map(Into::into)
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        commands::run(self, harness, arguments).await
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        Ok(foreground::limit(seat, call))
    }

    fn review_result(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        foreground::advise(seat, call, text)
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        match event {
            SessionEvent::RunStarted { .. } if self.live().awaits_user => self.await_user(harness, false),
            _ if harness.require_ownership().is_err() => Ok(()),
            SessionEvent::CallFinished { id, .. } => delivery::confirm(harness, Some(id)),
            SessionEvent::Settled { .. } => delivery::confirm(harness, None),
            _ => Ok(()),
        }
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        let running = view::rows(harness, &records::running(harness)?);
        let heading = "These background tasks are still running. You will be told when each ends.";
        Ok((!running.is_empty()).then(|| format!("{heading}\n{}", running.join("\n"))))
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        self.compose(harness, &wake.key)
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        self.delivered_by_wake(harness, &wake.key)
    }

    async fn direct(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        let running: Vec<_> = self.live().running.keys().filter(|_| *direction == Direction::Halt).cloned().collect();
        running.iter().for_each(|id| self.stop(harness, id, "stopped by the user"));
        Ok(!running.is_empty())
    }

    fn status(&self, harness: &Harness) -> Vec<String> {
        view::rows(harness, &harness.warn_once(records::running(harness)).unwrap_or_default())
    }

    /// An earlier failure may have been put right by a later task, so only the last one counts.
    fn exit_code(&self, _harness: &Harness) -> Option<u8> {
        self.live().latest_failed.then_some(1)
    }

    fn tasks(&self) -> Option<&dyn background::Tasks> {
        Some(self)
    }
}

#[async_trait]
impl background::Tasks for Tasks {
    async fn start_agents(&self, harness: &Harness, invocation: &Invocation) -> Result<ToolOutput> {
        self.start(harness, invocation, start::Request::Agents).await.map(Into::into)
    }

    fn glances(&self, harness: &Harness) -> Result<Vec<TaskGlance>> {
        view::glances(harness)
    }

    fn output(&self, harness: &Harness, id: &str, bytes: usize) -> Result<String> {
        view::tail(&records::named(harness, id)?.folder(harness), bytes)
    }

    fn stop_for_user(&self, harness: &Harness, id: &str) {
        self.stop(harness, id, "stopped by the user");
    }
}
