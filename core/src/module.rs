//! The trait that a feature implements to plug into the harness.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Agent, Error, Harness, Invocation, ModelId, Result, Seat, StartReason, ToolCall, ToolOutput, ToolSpec, Verdict,
};

/// A slash command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct CommandSpec {
    pub name: String,
    pub description: String,
    /// What Tab offers for the arguments.
    pub completions: Vec<String>,
}

impl CommandSpec {
    pub fn new(name: &str, description: &str, completions: &[&str]) -> Self {
        let completions = completions.iter().map(|&word| word.into()).collect();
        Self { name: name.into(), description: description.into(), completions }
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

/// One instance serves one session. Everything but the name is optional.
#[async_trait]
#[allow(unused_variables)]
pub trait Module: Send + Sync {
    /// Also the name of its table in `reins.toml`.
    fn name(&self) -> &'static str;

    /// SQL that builds its tables, a step for each format version. Released steps never change.
    fn migrations(&self) -> &'static [&'static str] {
        &[]
    }

    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        Vec::new()
    }

    /// This process has become the session's owner: take up what the last owner left.
    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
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

    /// The call with this id has run, failed or been denied.
    fn call_ended(&self, agent: &Agent, call_id: &str, succeeded: bool) {}

    /// Judges a model request of any agent, before the limiter and again after it. An error refuses it.
    fn check_request(&self, seat: &Seat, model: &ModelId) -> Result<()> {
        Ok(())
    }
}
