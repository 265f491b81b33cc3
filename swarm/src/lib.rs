//! Swarms of subagents: the `agent`, `agent_swarm` and `agent_steer` tools, and the commands that go with them.
//!
//! From Rust, describe the work as a [`Launch`], store it with [`Launch::prepare`], and give it to [`Swarms::run`].

mod attempt;
mod background;
mod check;
mod claims;
mod commands;
mod controls;
mod glance;
mod isolation;
mod kinds;
mod launch;
mod member;
mod records;
mod report;
mod resumption;
mod routing;
mod run;
mod settings;
mod tools;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::background::Launcher;
use reins_core::clock::Uptime;
use reins_core::config::TableSpec;
use reins_core::services::Workers;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    AgentId, CommandSpec, Error, Harness, Invocation, Module, Result, Seat, StartReason, ToolCall, ToolOutput,
    ToolSpec, Verdict, Worker,
};

pub use isolation::{Change, Fate, Isolation};
pub use launch::{Launch, MAX_MEMBERS, Work};
pub use member::{Member, Reason, State, Status, Stop, Swarm, Tally};
pub use records::latest_unfinished;
pub use routing::Tier;
pub use run::{OnQuota, Supervision};

const NAME: &str = "swarm";

/// The swarm module. Clones share everything.
#[derive(Clone, Default)]
pub struct Swarms(Arc<Mutex<Live>>);

/// What is going on just now. All that must outlast the process is in the store.
#[derive(Default)]
struct Live {
    /// By swarm number.
    runs: BTreeMap<u32, Arc<controls::Controls>>,
    /// Those of the runs that are background tasks.
    in_background: HashMap<u32, background::Followed>,
    /// How many members of each run the footer counts.
    counted: HashMap<u32, usize>,
    workers: HashMap<AgentId, (Arc<Seat>, Arc<dyn Worker>)>,
    changes: tokio::sync::watch::Sender<()>,
    claims: claims::Claims,
    /// The root of the repository, once a member has been isolated from it.
    users_tree: Option<std::path::PathBuf>,
    cancel_armed_until: Option<Uptime>,
}

impl Swarms {
    fn live(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Module for Swarms {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<settings::Settings>()]
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        settings::Settings::faults(harness).await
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

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        resumption::recover(self, harness, reason).await
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        tools::run(self, harness, invocation).await
    }

    async fn run_command(&self, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
        commands::run(self, harness, name, arguments).await
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        self.note_call(&seat.agent().id, call);
        let users_tree = self.live().users_tree.clone().filter(|_| !seat.is_in_users_tree());
        if let Some(denial @ Verdict::Deny { .. }) = users_tree.map(|tree| isolation::fence::check(seat, call, &tree)) {
            return Ok(denial);
        }
        Ok(match call.text("path").filter(|_| matches!(call.tool.as_str(), "write" | "edit")) {
            Some(path) => self.live().claims.claim(&seat.agent().id, &call.id, seat.host().resolve(path)),
            None => Verdict::Allow,
        })
    }

    fn call_ended(&self, seat: &Seat, call_id: &str, succeeded: bool, _output: &str) {
        self.live().claims.settle(&seat.agent().id, call_id, succeeded);
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        resumption::compose_report(harness, wake)
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        resumption::report_delivered(harness, wake)
    }

    fn workers(&self) -> Option<&dyn Workers> {
        Some(self)
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}
