//! Plan mode: the agent explores, writes one plan file, and may change nothing else until the plan is approved.
//!
//! This module keeps the mode and holds the review. It posts a [`Restriction`], which the permission chain enforces.

mod briefing;
mod command;
mod file;
mod options;
mod review;
mod run;
mod state;
mod tools;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::branch::Revision;
use reins_core::config::{Table, TableSpec};
use reins_core::services::{Restriction, Scope};
use reins_core::text::one_line;
use reins_core::{
    Agent, CommandSpec, Error, Harness, Invocation, Level, ModelId, Module, Purpose, Result, Seat, Section,
    SessionEvent, Stage, ToolCall, ToolOutput, ToolSpec, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

use crate::file::PlanFile;
use crate::run::Run;
use crate::state::{Event, Phase, Plan};

const NAME: &str = "plan";

/// Plan mode.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Whether a new session starts in plan mode. Default: false.
    default: bool,
    /// More tools that may be used while planning.
    allow_tools: Vec<String>,
    /// More shell commands that may be run while planning.
    allow_commands: Vec<String>,
}

impl Table for Settings {
    const NAME: &'static str = NAME;
}

impl Settings {
    /// A broken table allows nothing extra.
    fn of(harness: &Harness) -> Arc<Self> {
        harness.warn_once(harness.config().get()).unwrap_or_default()
    }
}

/// The plan mode module. Clones share everything.
#[derive(Clone, Default)]
pub struct Plans {
    plan: watch::Sender<Plan>,
    run: Arc<Mutex<Run>>,
    ignores_default: bool,
}

impl Plans {
    /// For a session that nobody sits at. Starting it in plan mode, as `plan.default` asks, would hold its work for good.
    pub fn unattended() -> Self {
        Self { ignores_default: true, ..Self::default() }
    }

    fn plan(&self) -> Plan {
        self.plan.borrow().clone()
    }

    fn active_file(&self) -> Option<PlanFile> {
        self.plan.borrow().active_file().cloned()
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the event changed anything.
    fn advance(&self, harness: &Harness, event: Event) -> Result<bool> {
        let mut saved = Ok(());
        let changed = self.plan.send_if_modified(|plan| {
            let next = plan.clone().after(event);
            if next == *plan {
                return false;
            }
            saved = harness.branch().save(NAME, &next);
            // A review is over even if that could not be stored, and then writes stay locked.
            *plan = if saved.is_ok() { next } else { plan.clone().after(Event::Returned) };
            true
        });
        self.announce(harness);
        saved.map(|()| changed)
    }

    fn enter(&self, harness: &Harness) -> Result<PlanFile> {
        if let Some(file) = self.active_file() {
            return Ok(file);
        }
        // Each would forbid the other's file.
        if harness.is_exploring() {
            return Err(Error::refused(
                "goals are being drafted, which already keeps the agent from changing anything",
            )
            .help("finish with /goals review, or leave with /goals clear"));
        }
        let file = PlanFile::fresh(harness);
        self.advance(harness, Event::Enter(file.clone()))?;
        warn_of_writers(harness);
        Ok(file)
    }

    /// Takes up the plan of the current branch. False if it has none.
    fn restore(&self, harness: &Harness) -> Result<bool> {
        let revision = harness.branch().load::<Plan>(NAME)?;
        let found = revision.is_some();
        let Revision { value: mut plan, inherited } =
            revision.unwrap_or(Revision { value: Plan::default(), inherited: false });
        if let Some(original) = plan.file.take_if(|_| inherited) {
            harness.warn_once(plan.file.insert(original.in_fork(harness)).copy_from(&original));
            harness.warn_once(harness.branch().save(NAME, &plan));
        }
        self.plan.send_replace(plan);
        self.announce(harness);
        Ok(found)
    }

    fn announce(&self, harness: &Harness) {
        self.post_restriction(harness);
        harness.frontend().set_status(NAME, self.active_file().map(|_| NAME));
        if self.plan.borrow().file.is_some() {
            harness.frontend().add_tools(&[tools::EXIT]);
        }
    }

    fn post_restriction(&self, harness: &Harness) {
        // Held until it is posted, so that a restriction that was lifted meanwhile cannot come back.
        let plan = self.plan.borrow();
        let restriction = plan.active_file().map(|file| {
            let settings = Settings::of(harness);
            let scope = Scope::Exploring {
                writable: file.path().into(),
                shell_asks: false,
                tools: settings.allow_tools.clone(),
                commands: settings.allow_commands.clone(),
            };
            Restriction { name: "plan mode".into(), advice: briefing::advice(file), scope }
        });
        harness.restrict(NAME, restriction);
    }
}

fn warn_of_writers(harness: &Harness) {
    let Some(workers) = harness.workers() else { return };
    let writers = workers.running().into_iter().filter(|agent| !workers.is_read_only(harness, &agent.kind));
    let names: Vec<_> = writers.map(|agent| format!("{} ({})", agent.id, one_line(&agent.label, 40))).collect();
    if !names.is_empty() {
        let effect = "Their further changes are refused, but commands already started go on. /cancel stops them.";
        harness.frontend().notify(Level::Warning, &format!("Coders still running: {}. {effect}", names.join(", ")));
    }
}

#[async_trait]
impl Module for Plans {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<Settings>()]
    }

    fn tools(&self) -> Vec<ToolSpec> {
        tools::specs()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![command::spec()]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        if !self.restore(harness)? && harness.is_new() && !self.ignores_default && Settings::of(harness).default {
            self.advance(harness, Event::Enter(PlanFile::fresh(harness)))?;
        }
        Ok(())
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        match invocation.call.tool.as_str() {
            tools::ENTER => tools::enter(self, harness),
            _ => tools::exit(self, harness, &invocation).await,
        }
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        command::run(self, harness, arguments)
    }

    /// Ahead of the permission chain, so that it judges each call by the settings as they are now.
    fn stage(&self) -> Stage {
        Stage::Hooks
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        if !seat.agent().id.is_main() && matches!(call.tool.as_str(), tools::ENTER | tools::EXIT) {
            return Ok(Verdict::Deny { reason: "only the main agent can enter or leave plan mode".into() });
        }
        if self.active_file().is_some() {
            self.post_restriction(seat.harness());
        }
        Ok(Verdict::Allow)
    }

    fn check_request(&self, seat: &Seat, _model: &ModelId, purpose: Purpose) -> Result<()> {
        if seat.agent().id.is_main() && purpose == Purpose::Turn { self.run().may_go_on() } else { Ok(()) }
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.run().observe(event);
        let is_first_written = || {
            let plan = self.plan.borrow();
            plan.phase == Phase::Exploring && plan.active_file().is_some_and(|file| file.path().exists())
        };
        match event {
            SessionEvent::BranchChanged => self.restore(harness).map(drop),
            SessionEvent::CallFinished { .. } if is_first_written() => self.advance(harness, Event::Written).map(drop),
            _ => Ok(()),
        }
    }

    fn section(&self, _harness: &Harness, agent: &Agent) -> Option<Section> {
        let file = self.active_file().filter(|_| agent.id.is_main())?;
        Some(Section { name: "plan_mode".into(), text: briefing::rules(&file) })
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        let draft = self.active_file().and_then(|file| harness.warn_once(file.read()).flatten());
        Ok(briefing::restatement(&self.plan(), draft.as_deref()))
    }

    fn status(&self, _harness: &Harness) -> Vec<String> {
        self.active_file().map(|_| command::status(self)).into_iter().collect()
    }
}
