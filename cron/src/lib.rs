//! Cron jobs: prompts that reach the main agent on a schedule, through the wake arbiter.
//!
//! Whichever process owns a session fires its jobs. The [`daemon`] only opens sessions that nobody has open.

mod adding;
mod book;
mod command;
pub mod daemon;
mod fields;
mod firing;
mod job;
mod schedule;
mod tools;
mod view;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::config::{Config, Table, TableSpec};
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    CommandSpec, Error, Exit, Harness, Invocation, Level, ModelId, Module, Purpose, Result, Seat, SessionEvent,
    StartReason, ToolOutput, ToolSpec,
};
use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::adding::{Detachment, add};
pub use crate::book::{Book, Fire, Scope};
use crate::firing::{Turn, align_wakes};
pub use crate::job::{Draft, Job, Launch};
pub use crate::schedule::Schedule;
pub use crate::view::listing;

const NAME: &str = "cron";
const OFF_SWITCH: &str = "KIMI_DISABLE_CRON";

/// Scheduled prompts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Whether jobs can be made and fire. Default: true.
    enabled: Option<bool>,
}

impl Table for Settings {
    const NAME: &'static str = NAME;
}

impl Settings {
    fn require_enabled(config: &Config) -> Result<()> {
        let off = |remedy: String| Err(Error::refused("cron is turned off").help(remedy));
        if std::env::var(OFF_SWITCH).is_ok_and(|value| ["1", "true"].contains(&value.trim().to_lowercase().as_str())) {
            return off(format!("unset {OFF_SWITCH}"));
        }
        if config.get::<Self>()?.enabled == Some(false) { off("set cron.enabled in reins.toml".into()) } else { Ok(()) }
    }
}

/// The cron module. Clones share everything.
#[derive(Clone, Default)]
pub struct Cron {
    only: Option<Launch>,
    /// Cron was off when the session opened, so its tools are not worth their tokens.
    hidden: Arc<AtomicBool>,
    turn: Arc<Mutex<Turn>>,
}

impl Cron {
    /// For a session that was opened to fire the detached jobs saved with `launch`. Its other jobs are held.
    pub fn only_for(launch: Launch) -> Self {
        Self { only: Some(launch), ..Self::default() }
    }

    fn turn(&self) -> MutexGuard<'_, Turn> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn book(harness: &Harness) -> Book {
    Book(harness.store().clone())
}

fn jobs(harness: &Harness) -> Result<Vec<Job>> {
    book(harness).jobs(Scope::Session(harness.session()), |fault| harness.warn_once(Err(fault)).unwrap_or(()))
}

async fn delete(harness: &Harness, id: &str) -> Result<String> {
    let id = book(harness).delete(Scope::Session(harness.session()), id)?;
    // If another process owns the session, it drops the wake when it finds the job gone.
    if harness.require_ownership().is_ok() {
        align_wakes(harness)?;
    }
    Ok(format!("Deleted cron job {id}."))
}

#[async_trait]
impl Module for Cron {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<Settings>()]
    }

    fn migrations(&self) -> &'static [&'static str] {
        book::MIGRATIONS
    }

    fn tools(&self) -> Vec<ToolSpec> {
        if self.hidden.load(Ordering::Relaxed) { Vec::new() } else { tools::specs() }
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![command::spec()]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        let is_readable = harness.warn_once(harness.config().get::<Settings>()).is_some();
        self.hidden.store(is_readable && Settings::require_enabled(harness.config()).is_err(), Ordering::Relaxed);
        Ok(())
    }

    async fn recover(&self, harness: &Harness, _reason: StartReason) -> Result<()> {
        harness.warn_once(adding::inherit(harness));
        book(harness).conclude(harness.session(), "interrupted", "")?;
        align_wakes(harness)?;
        if !(jobs(harness)?.is_empty() && book(harness).fires(Some(harness.session()), None)?.is_empty()) {
            tools::declare_rest(harness);
        }
        firing::catch_up(harness);
        Ok(())
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        tools::run(harness, &invocation).await.map(Into::into)
    }

    fn completions(&self, harness: &Harness, _command: &str) -> Result<Vec<String>> {
        let for_job = |job: &Job| ["pause", "resume", "delete", "history"].map(|word| format!("{word} {}", job.id));
        Ok(jobs(harness)?.iter().flat_map(for_job).collect())
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        command::run(harness, arguments).await.map(|said| harness.frontend().notify(Level::Info, &said))
    }

    fn check_request(&self, seat: &Seat, _model: &ModelId, _purpose: Purpose) -> Result<()> {
        self.check_budgets(seat.harness())
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.follow(harness, event)
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        let jobs = jobs(harness)?;
        Ok((!jobs.is_empty()).then(|| format!("Cron jobs:\n{}", listing(&jobs, &[], harness.clock().now()))))
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        self.compose(harness, wake)
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        self.delivered(harness, wake)
    }

    fn status(&self, harness: &Harness) -> Vec<String> {
        let jobs = harness.warn_once(jobs(harness)).unwrap_or_default();
        let next = jobs.first().map(|job| job.next_fire().map_or("paused".into(), |next| format!("next at {next}")));
        next.map(|next| format!("{}, {next}", reins_core::text::count(jobs.len(), "cron job"))).into_iter().collect()
    }

    async fn before_close(&self, harness: &Harness, exit: Exit) -> Result<()> {
        // A session that was never saved cannot be opened again.
        if exit != Exit::Reload && !harness.session_file().is_some_and(std::path::Path::exists) {
            jobs(harness)?.iter().try_for_each(|job| book(harness).delete(Scope::All, &job.id).map(drop))?;
        }
        align_wakes(harness)
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        book(harness).conclude(harness.session(), "interrupted", "")
    }
}
