//! The trait that a feature implements to plug into the harness.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::background::{Launcher, Tasks};
use crate::config::TableSpec;
use crate::limiter::Limits;
use crate::resources::{AgentTypes, Known, Resources};
use crate::services::{Goals, Permissions, Snapshots, Workers};
use crate::terminal::Presenter;
use crate::wake::{Delivery, Wake};
use crate::workplace::Workplace;
use crate::{
    Agent, Compaction, Error, Exit, Harness, Invocation, ModelId, Prompt, Purpose, Result, Seat, Section, SessionEvent,
    StartReason, ToolCall, ToolOutput, ToolSpec, Verdict,
};

/// A slash command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct CommandSpec {
    pub name: String,
    pub description: String,
    /// What Tab offers for the arguments. The word `*` stands for whatever was typed in its place.
    #[serde(skip)]
    pub completions: Vec<String>,
    /// A key, such as `ctrl+shift+t`, that runs it with no arguments.
    pub shortcut: Option<String>,
}

impl CommandSpec {
    pub fn new(name: &str, description: &str, completions: &[&str]) -> Self {
        let completions = completions.iter().map(|&word| word.into()).collect();
        Self { name: name.into(), description: description.into(), completions, shortcut: None }
    }

    #[must_use]
    pub fn shortcut(self, key: &str) -> Self {
        Self { shortcut: Some(key.into()), ..self }
    }
}

/// When a module sees a tool call. The first denial ends the call's way through the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Hooks,
    Permission,
    /// Sees only calls that are otherwise about to run.
    Last,
}

/// What a module makes of a message on its way to the main agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Interception {
    Continue,
    Transform {
        text: String,
    },
    /// Nothing is left for the agent.
    Handled,
}

/// One instance serves one session. Everything but the name is optional.
#[async_trait]
#[allow(unused_variables)]
pub trait Module: Send + Sync {
    fn name(&self) -> &'static str;

    /// SQL that builds its tables, a step for each format version. Released steps never change.
    fn migrations(&self) -> &'static [&'static str] {
        &[]
    }

    /// Its tables in `reins.toml`.
    fn tables(&self) -> Vec<TableSpec> {
        Vec::new()
    }

    /// Files of a project, besides `.pi/reins.toml`, that it obeys only once the project is trusted.
    fn project_files(&self, harness: &Harness) -> Vec<PathBuf> {
        Vec::new()
    }

    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        Vec::new()
    }

    /// More for Tab to offer after one of its commands, such as the ids that exist just now.
    fn completions(&self, harness: &Harness, command: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Called once, in every process that opens the session, before any call is judged.
    fn open(&self, harness: &Harness) -> Result<()> {
        Ok(())
    }

    /// This process has become the session's owner: take up what the last owner left.
    ///
    /// It is not called twice, so write with [`Store::insist`](crate::store::Store::insist): the disk may fill meanwhile.
    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        Ok(())
    }

    /// Another process owns the session. Must not wait: spawn whatever needs the user.
    fn opened_second(&self, harness: &Harness) -> Result<()> {
        Ok(())
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        Err(Error::usage(format!("{} has no tool {}", self.name(), invocation.call.tool)))
    }

    async fn run_command(&self, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
        Err(Error::usage(format!("{} has no command /{name}", self.name())))
    }

    fn stage(&self) -> Stage {
        Stage::Last
    }

    /// Judges a tool call of any agent. An error denies it.
    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// A line for the dialog in which the user is asked to approve `call`.
    async fn approval_note(&self, seat: &Seat, call: &ToolCall) -> Option<String> {
        None
    }

    /// May change the result of a call for which any module said [`Verdict::Review`].
    fn review_result(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        text
    }

    /// The call with this id has run, failed or been denied. `output` is the start of its result.
    fn call_ended(&self, seat: &Seat, call_id: &str, succeeded: bool, output: &str) {}

    /// A worker is about to get `prompt`, and waits for this.
    async fn worker_starting(&self, seat: &Seat, prompt: &str) {}

    /// Judges a model request of any agent, before the limiter and again after it. An error refuses it.
    fn check_request(&self, seat: &Seat, model: &ModelId, purpose: Purpose) -> Result<()> {
        Ok(())
    }

    /// Must not wait. An error is shown to the user, and other modules still get the event.
    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        Ok(())
    }

    async fn intercept(&self, harness: &Harness, prompt: &Prompt) -> Result<Interception> {
        Ok(Interception::Continue)
    }

    /// Its part of `agent`'s system prompt, read as each run starts.
    fn section(&self, harness: &Harness, agent: &Agent) -> Option<Section> {
        None
    }

    /// Text for the main agent that follows the message which starts a run. It is asked for once a run.
    fn run_context(&self, harness: &Harness) -> Option<String> {
        None
    }

    /// Skills and instruction files for every agent, asked for as each run starts.
    fn resources(&self, harness: &Harness, known: &Known) -> Result<Resources> {
        Ok(Resources::default())
    }

    /// Skill files for the host to load by itself, asked for as it starts and reloads.
    fn skill_files(&self, harness: &Harness, known: &Known) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The compaction waits for this.
    async fn before_compaction(&self, harness: &Harness, compaction: &Compaction) {}

    fn after_compaction(&self, harness: &Harness, compaction: &Compaction) {}

    /// What the main agent must be told again after a compaction. All modules' share one message.
    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        Ok(None)
    }

    /// A wake that it requested is due, and the session is idle. An error holds the wake.
    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        Ok(Delivery::Drop)
    }

    /// The turn has started, or the compaction has ended. After a crash this may be said twice of one wake.
    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        Ok(())
    }

    /// The user's word from outside the conversation. Returns whether it concerned this module.
    /// It may come during [`recover`](Self::recover), where [`Harness::own`] would wait for ever.
    async fn direct(&self, harness: &Harness, direction: &crate::control::Direction) -> Result<bool> {
        Ok(false)
    }

    /// Tools that every worker gets, whatever its type. They must answer at once, and change no file.
    fn worker_tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn run_worker_tool(&self, seat: &Seat, call: &ToolCall) -> Result<String> {
        Err(Error::usage(format!("{} offers workers no tool {}", self.name(), call.tool)))
    }

    /// Lines for a status screen, if it has anything going.
    fn status(&self, harness: &Harness) -> Vec<String> {
        Vec::new()
    }

    /// What is wrong with its files, beyond what its [`tables`](Self::tables) find. Changes nothing.
    /// What is allowed but would hinder an unattended run has the kind [`Refused`](crate::ErrorKind::Refused).
    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        Vec::new()
    }

    /// The exit status that a headless run should have, if it has a view.
    fn exit_code(&self, harness: &Harness) -> Option<u8> {
        None
    }

    /// The session is about to close. Work still runs, and wakes are still pending.
    async fn before_close(&self, harness: &Harness, exit: Exit) -> Result<()> {
        Ok(())
    }

    /// The session is closing, and all work has stopped.
    fn close(&self, harness: &Harness) -> Result<()> {
        Ok(())
    }

    fn permissions(&self) -> Option<&dyn Permissions> {
        None
    }

    fn workers(&self) -> Option<&dyn Workers> {
        None
    }

    fn tasks(&self) -> Option<&dyn Tasks> {
        None
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        None
    }

    fn agent_types(&self) -> Option<&dyn AgentTypes> {
        None
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        None
    }

    /// Somewhere else for a swarm's members to work, which isolates them all. It is asked as a swarm is launched,
    /// and again as it starts or resumes. An error fails that.
    async fn workplace(&self, harness: &Harness) -> Result<Option<Arc<dyn Workplace>>> {
        Ok(None)
    }

    fn presenter(&self) -> Option<&dyn Presenter> {
        None
    }

    fn goals(&self) -> Option<&dyn Goals> {
        None
    }
}

/// Every table that `reins.toml` may have with these modules.
pub fn tables_of(modules: &[Arc<dyn Module>]) -> Vec<TableSpec> {
    modules.iter().flat_map(|module| module.tables()).chain([TableSpec::of::<Limits>()]).collect()
}
