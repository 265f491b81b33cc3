//! Leaving and coming back: status and control from any terminal, the inbox, the brief, and being told when it is over.
//!
//! None of it asks a model anything. The inbox and the brief are made from the facts on the bus, so they can be read
//! through [`Records`] with no session open.

pub mod brief;
mod commands;
pub mod control;
pub mod inbox;
mod news;
mod question;
mod recall;
mod records;
mod retention;
mod show;
mod status;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    AgentId, CommandSpec, Harness, Invocation, Module, Result, Seat, SessionEvent, StartReason, ToolCall, ToolOutput,
    ToolSpec,
};

pub use self::records::{Records, SessionInfo};
pub use self::status::{NextWake, State, Status};

const NAME: &str = "inbox";

/// The module. Clones share everything.
#[derive(Clone, Default)]
pub struct Away {
    watch: Arc<Mutex<watch::Watch>>,
    /// Orders and answers are carried out one at a time.
    turn: Arc<tokio::sync::Mutex<()>>,
    is_unreachable: bool,
}

impl Away {
    /// One that opens no socket, so that no other terminal can see or steer its session.
    pub fn unreachable() -> Self {
        Self { is_unreachable: true, ..Self::default() }
    }

    fn watch(&self) -> MutexGuard<'_, watch::Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Module for Away {
    fn name(&self) -> &'static str {
        NAME
    }

    fn migrations(&self) -> &'static [&'static str] {
        records::MIGRATIONS
    }

    fn tools(&self) -> Vec<ToolSpec> {
        vec![question::spec()]
    }

    fn worker_tools(&self) -> Vec<ToolSpec> {
        self.tools()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        commands::specs()
    }

    fn completions(&self, harness: &Harness, command: &str) -> Result<Vec<String>> {
        if command == NAME { commands::item_completions(harness) } else { Ok(Vec::new()) }
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.start_watching(harness)?;
        control::restore_hold(harness, reason)?;
        if !self.is_unreachable {
            harness.warn_once(self.listen(harness));
        }
        retention::start(harness);
        self.carry_out_answers(harness).await
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        question::ask(harness, &AgentId::main(), &invocation.call).map(Into::into)
    }

    async fn run_worker_tool(&self, seat: &Seat, call: &ToolCall) -> Result<String> {
        question::ask(seat.harness(), &seat.agent().id, call)
    }

    async fn run_command(&self, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
        commands::run(self, harness, name, arguments).await
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if let SessionEvent::Titled(title) = event {
            self.watch().title.clone_from(title);
        }
        if harness.require_ownership().is_ok() { self.record(harness, event) } else { Ok(()) }
    }

    fn run_context(&self, harness: &Harness) -> Option<String> {
        harness.require_ownership().ok()?;
        harness.warn_once(inbox::delivery::take_asides(harness)).flatten()
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        // A headless swarm has no main agent to tell, and must not start one.
        let has_main_agent = !harness.is_new() || self.watch().has_run;
        if has_main_agent { inbox::delivery::compose(harness, wake) } else { Ok(Delivery::Hold) }
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        inbox::delivery::delivered(harness, wake)
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        control::stop_listening(harness);
        Records::of(harness).file_new_items()
    }
}
