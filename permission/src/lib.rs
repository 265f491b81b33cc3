//! The permission chain: every tool call of every agent is allowed, refused, or put to the user.
//!
//! `levels.rs` is the policy, in one list. It is a guard rail against mistakes, not a sandbox.

mod ask;
mod card;
mod case;
mod changes;
mod commands;
mod coverage;
mod diagnosis;
mod disk;
mod guard;
mod inspector;
mod levels;
mod place;
mod records;
mod redaction;
mod restrictions;
mod rule;
mod search;
mod sources;
mod subject;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::services::{Departure, Mode, Permissions};
use reins_core::{
    CommandSpec, Error, Harness, Module, Result, Seat, SessionEvent, Stage, StartReason, ToolCall, Verdict,
};

use crate::guard::Guard;
pub use crate::inspector::{Finding, Inspector};
use crate::sources::Given;

const NAME: &str = "permission";

/// What the person who started this run said, which outranks every file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub mode: Option<Mode>,
    /// Sensitive paths and command patterns that are approved in advance.
    pub grants: Vec<String>,
}

/// The permission module. Clones share everything.
#[derive(Clone, Default)]
pub struct Permission {
    given: Given,
    guard: Arc<OnceLock<Guard>>,
}

impl Permission {
    /// Fails if a grant is malformed.
    pub fn with(overrides: Overrides) -> Result<Self> {
        Ok(Self { given: Given::parse(&overrides)?, guard: Arc::default() })
    }

    fn guard(&self) -> Result<&Guard> {
        self.guard.get().ok_or_else(|| Error::refused("the permission chain has not been opened"))
    }
}

#[async_trait]
impl Module for Permission {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::shaped::<sources::OurTable>(NAME)]
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        match self.guard() {
            Ok(guard) => diagnosis::faults(guard, harness).await,
            Err(error) => vec![error],
        }
    }

    fn migrations(&self) -> &'static [&'static str] {
        records::MIGRATIONS
    }

    fn project_files(&self, _harness: &Harness) -> Vec<PathBuf> {
        vec![sources::PROJECT_PEER_FILE.into()]
    }

    fn commands(&self) -> Vec<CommandSpec> {
        commands::specs()
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        let guard = Guard::open(harness, self.given.clone())?;
        commands::greet(self.guard.get_or_init(|| guard), harness)
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.guard()?.recover_approvals(harness, reason)
    }

    async fn run_command(&self, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
        commands::run(self.guard()?, harness, name, arguments).await
    }

    fn stage(&self) -> Stage {
        Stage::Permission
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        self.guard()?.check(seat, call).await
    }

    fn review_result(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        self.guard().map_or_else(|error| error.to_string(), |guard| guard.redact(seat, call, text))
    }

    fn call_ended(&self, seat: &Seat, call_id: &str, succeeded: bool, _output: &str) {
        self.guard.get().inspect(|guard| guard.call_ended(seat, call_id, succeeded));
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.guard().map(|guard| guard.observe(harness, event))
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        self.guard().map(|guard| ask::summarise(guard, harness))
    }

    fn permissions(&self) -> Option<&dyn Permissions> {
        Some(self)
    }
}

#[async_trait]
impl Permissions for Permission {
    fn mode(&self, harness: &Harness) -> Mode {
        self.guard().map_or(Mode::Manual, |guard| guard.rulebook(harness).mode)
    }

    async fn before_leaving(&self, harness: &Harness, departure: Departure) -> Result<bool> {
        card::show(self.guard()?, harness, departure).await
    }

    fn approve_once(&self, harness: &Harness, key: &str, answer: i64) -> Result<()> {
        records::give_pass(harness, key, answer)
    }
}
