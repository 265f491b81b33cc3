//! Lifecycle hooks: shell commands that run on a session's events, as Kimi Code's `[[hooks]]` do.
//!
//! They fail open, so hard limits belong in permission rules.

mod answer;
mod calls;
mod command;
mod event;
mod facts;
mod lifetime;
mod report;
mod rule;
mod runner;
mod sources;
mod stop;
mod turns;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use async_trait::async_trait;
use reins_core::bus::Seq;
use reins_core::config::TableSpec;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    AgentId, CommandSpec, Compaction, Error, Exit, Harness, Interception, Level, Module, Prompt, Result, Seat,
    SessionEvent, Stage, StartReason, ToolCall, Verdict,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::command::Sh;
pub use self::command::{Ran, Shell, Status};
use self::event::{Event, Kind};
use self::runner::Runner;
use self::sources::Sources;

const NAME: &str = "hooks";
/// How many times in a row hooks may keep the agent from ending its work.
const MOST_BLOCKS: u32 = 3;

#[derive(Clone, Default)]
pub struct Hooks {
    kimi_home: Option<PathBuf>,
    shell: Option<Arc<dyn Shell>>,
    session: Arc<Mutex<Option<Arc<Session>>>>,
}

struct Session {
    runner: Arc<Runner>,
    calls: Mutex<calls::Calls>,
    turns: Mutex<turns::Turns>,
    stops: Mutex<stop::Stops>,
    /// Set as `SessionStart` is raised, if it ever is, and fires once its hooks have run.
    greeted: OnceLock<CancellationToken>,
    /// The `SessionStart` that the project's hooks missed.
    owed_start: Mutex<Option<Event>>,
    /// The type of each worker that has started and not ended.
    workers: watch::Sender<HashMap<AgentId, String>>,
    /// The latest fact whose event has been raised.
    followed: watch::Sender<Seq>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Hooks {
    /// Reads Kimi Code's user file from `folder`, whatever the environment says.
    pub fn with_kimi_home(folder: impl Into<PathBuf>) -> Self {
        Self { kimi_home: Some(folder.into()), ..Self::default() }
    }

    /// Runs the commands with `shell` in place of `/bin/sh`.
    #[must_use]
    pub fn run_by(self, shell: Arc<dyn Shell>) -> Self {
        Self { shell: Some(shell), ..self }
    }

    fn session(&self) -> Arc<Session> {
        locked(&self.session).clone().expect("the harness opens a module before it uses it")
    }
}

#[async_trait]
impl Module for Hooks {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::shaped::<Vec<rule::Written>>(NAME)]
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        let (session, tools) = (self.session(), harness.tool_names().await);
        let files = [session.runner.sources.in_force(harness), session.runner.sources.project()];
        let unmatched = files.iter().flatten().flat_map(|file| &file.set.rules).filter_map(|rule| rule.misses(&tools));
        files.iter().flatten().flat_map(|file| file.faults().cloned()).chain(unmatched).collect()
    }

    fn stage(&self) -> Stage {
        Stage::Hooks
    }

    fn project_files(&self, _harness: &Harness) -> Vec<PathBuf> {
        let session = self.session();
        let files = session.runner.sources.project().into_iter().filter(|file| !file.is_empty());
        files
            .filter(|file| !file.path.ends_with(reins_core::config::PROJECT_FILE))
            .map(|file| file.path.into())
            .collect()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![CommandSpec::new(NAME, "List the hooks, where each came from, and their recent runs", &[])]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        let sh = || Arc::new(Sh { cwd: harness.cwd().into(), clock: harness.clock().clone() }) as _;
        let session = Arc::new(Session {
            runner: Runner::new(
                Sources::new(harness, self.kimi_home.as_deref()),
                self.shell.clone().unwrap_or_else(sh),
            ),
            calls: Mutex::default(),
            turns: Mutex::default(),
            stops: Mutex::default(),
            greeted: OnceLock::new(),
            owed_start: Mutex::default(),
            workers: watch::Sender::default(),
            followed: watch::Sender::default(),
        });
        locked(&self.session).insert(session).watch(harness)
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        if reason == StartReason::Opened {
            self.session().greet(harness);
        }
        Ok(())
    }

    fn opened_second(&self, harness: &Harness) -> Result<()> {
        self.session().greet(harness);
        Ok(())
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        if !arguments.is_empty() {
            return Err(Error::usage("/hooks takes no arguments").help("to change a hook, edit the file that it lists"));
        }
        harness.frontend().notify(Level::Info, &self.session().report(harness));
        Ok(())
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        Ok(self.session().check_call(seat, call).await)
    }

    fn review_result(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        let context = locked(&self.session().calls).take_context(&seat.agent().id, &call.id);
        answer::followed_by(text, context)
    }

    fn call_ended(&self, seat: &Seat, call_id: &str, succeeded: bool, output: &str) {
        self.session().call_ended(seat, call_id, succeeded, output);
    }

    async fn worker_starting(&self, seat: &Seat, prompt: &str) {
        self.session().worker_starting(seat, prompt).await;
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.session().observe(harness, event)
    }

    async fn intercept(&self, harness: &Harness, prompt: &Prompt) -> Result<Interception> {
        Ok(self.session().intercept(harness, prompt).await)
    }

    fn run_context(&self, _harness: &Harness) -> Option<String> {
        locked(&self.session().turns).take_context()
    }

    async fn before_compaction(&self, harness: &Harness, compaction: &Compaction) {
        self.session().runner.ask(harness, lifetime::compaction(Kind::PreCompact, compaction, "token_count")).await;
    }

    fn after_compaction(&self, harness: &Harness, compaction: &Compaction) {
        let event = lifetime::compaction(Kind::PostCompact, compaction, "estimated_token_count");
        self.session().runner.tell(harness, event);
    }

    async fn compose_wake(&self, harness: &Harness, _wake: &Wake) -> Result<Delivery> {
        Ok(self.session().compose_stop(harness).await)
    }

    fn exit_code(&self, _harness: &Harness) -> Option<u8> {
        locked(&self.session().turns).prompt_was_blocked.then_some(1)
    }

    async fn before_close(&self, harness: &Harness, exit: Exit) -> Result<()> {
        self.session().end(harness, exit).await
    }
}
