//! Joins the modules to one session, and owns what they share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::bus::Bus;
use crate::clock::Clock;
use crate::config::{Config, Table};
use crate::ledger::Ledger;
use crate::limiter::{Limiters, Limits};
use crate::lock::SessionLock;
use crate::store::Store;
use crate::{CommandSpec, Error, Frontend, Host, Invocation, Level, Module, Result, SessionId, ToolOutput, ToolSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum StartReason {
    /// The user opened this session, new or old. Unfinished work waits for their word.
    Opened,
    /// The session stayed open while the engine was reloaded or restarted. Work resumes unasked.
    Restarted,
}

pub struct Setup {
    pub session: SessionId,
    pub cwd: PathBuf,
    /// Holds `reins.toml`, and the folder `reins` with all state.
    pub agent_dir: PathBuf,
    pub reason: StartReason,
    pub clock: Clock,
    pub host: Arc<dyn Host>,
    pub frontend: Arc<dyn Frontend>,
    pub modules: Vec<Arc<dyn Module>>,
}

/// A cheap handle; clones share everything.
#[derive(Clone)]
pub struct Harness(Arc<Shared>);

struct Shared {
    setup: Setup,
    config: Config,
    bus: Bus,
    ledger: Ledger,
    limiters: Limiters,
    ownership: tokio::sync::Mutex<Option<SessionLock>>,
    closing: CancellationToken,
    work: watch::Sender<BTreeMap<u64, String>>,
    next_work: AtomicU64,
    warned: Mutex<Vec<Error>>,
}

/// Keeps its label on the list of running work until dropped.
pub struct Work(Harness, u64);

impl Drop for Work {
    fn drop(&mut self) {
        self.0.0.work.send_modify(|work| drop(work.remove(&self.1)));
    }
}

impl Harness {
    /// Opens the store and, unless another process owns the session, takes up its unfinished work.
    pub async fn start(mut setup: Setup) -> Result<Self> {
        if setup.session.0.starts_with('.') || setup.session.0.contains('/') || setup.session.0.is_empty() {
            return Err(Error::usage(format!("{:?} is not a session id", setup.session.0))
                .help("use letters, digits and dashes"));
        }
        setup.modules.sort_by_key(|module| module.stage());
        let store = Store::open(&setup.agent_dir.join("reins"))?;
        setup.modules.iter().try_for_each(|module| store.migrate(module.name(), module.migrations()))?;
        let bus = Bus::new(store, setup.session.clone(), setup.clock.clone());
        let harness = Self(Arc::new(Shared {
            config: Config::new(&setup.agent_dir),
            ledger: Ledger::new(bus.clone()),
            limiters: Limiters::new(setup.clock.clone()),
            bus,
            setup,
            ownership: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
            work: watch::Sender::default(),
            next_work: AtomicU64::new(0),
            warned: Mutex::default(),
        }));
        let tables: Vec<_> = harness.modules().iter().map(|module| module.name()).chain([Limits::NAME]).collect();
        harness.warn_once(harness.config().check_names(&tables));
        harness.warn_once(harness.own().await);
        Ok(harness)
    }

    /// Succeeds if this process owns the session, or can now. Only the owner runs workers.
    pub async fn own(&self) -> Result<()> {
        let mut ownership = self.0.ownership.lock().await;
        if self.closing().is_cancelled() {
            return Err(Error::refused("the session is closing").help("open it again to carry on"));
        }
        if ownership.is_none() {
            let lock = SessionLock::try_take(&self.state_dir().join("locks"), self.session())?.ok_or_else(|| {
                Error::refused("this session is open in another process, and only that one runs its agents")
                    .help("close it there, or start a new session here")
            })?;
            for module in self.modules() {
                module.recover(self, self.0.setup.reason).await?;
            }
            self.credit_workers()?;
            *ownership = Some(lock);
        }
        Ok(())
    }

    /// Parks all work, ends what workers left running, and gives up the session.
    pub async fn shut_down(&self) {
        self.0.closing.cancel();
        self.quiet().await;
        let mut ownership = self.0.ownership.lock().await;
        if ownership.is_some() && self.transcripts().exists() {
            self.host().end_processes(vec![self.transcripts()]).await;
        }
        *ownership = None;
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.modules().iter().flat_map(|module| module.tools()).collect()
    }

    pub fn commands(&self) -> Vec<CommandSpec> {
        self.modules().iter().flat_map(|module| module.commands()).collect()
    }

    pub async fn run_tool(&self, invocation: Invocation) -> Result<ToolOutput> {
        let name = &invocation.call.tool;
        let module = self.modules().iter().find(|module| module.tools().iter().any(|tool| tool.name == *name));
        module.ok_or_else(|| Error::usage(format!("no module has the tool {name}")))?.run_tool(self, invocation).await
    }

    pub async fn run_command(&self, name: &str, arguments: &str) -> Result<()> {
        let module = self.modules().iter().find(|module| module.commands().iter().any(|command| command.name == name));
        let module = module.ok_or_else(|| Error::usage(format!("no module has the command /{name}")))?;
        module.run_command(self, name, arguments.trim()).await
    }

    /// Marks work that shutdown and print mode wait for. It must end soon after [`closing`](Self::closing) fires.
    #[must_use = "the work counts as over once this is dropped"]
    pub fn begin_work(&self, label: impl Into<String>) -> Work {
        let id = self.0.next_work.fetch_add(1, Ordering::Relaxed);
        self.0.work.send_modify(|work| drop(work.insert(id, label.into())));
        Work(self.clone(), id)
    }

    /// Runs work that no caller waits for. If it fails, the user is told.
    pub fn spawn(&self, label: impl Into<String>, task: impl Future<Output = Result<()>> + Send + 'static) {
        let work = self.begin_work(label);
        tokio::spawn(async move {
            if let Err(error) = task.await {
                work.0.frontend().notify(Level::Error, &error.to_string());
            }
        });
    }

    /// Whether the user may switch away from this session. While work runs, they are asked.
    pub async fn may_leave(&self) -> Result<bool> {
        let running: Vec<_> = self.0.work.borrow().values().cloned().collect();
        if running.is_empty() {
            return Ok(true);
        }
        let title = format!("Still running: {}", running.join("; "));
        Ok(self.frontend().select(&title, &["Stay", "Stop it and leave (it can be resumed here)"]).await? == Some(1))
    }

    /// Waits until no work runs.
    pub async fn quiet(&self) {
        self.0.work.subscribe().wait_for(BTreeMap::is_empty).await.map(drop).expect("the harness holds the sender");
    }

    /// Adds to the main session's totals whatever workers have spent since the last call.
    pub fn credit_workers(&self) -> Result<()> {
        // A closing session may be gone already; its next owner does this instead.
        if !self.closing().is_cancelled() {
            for (agent, model, usage) in self.ledger().take_uncredited()? {
                self.frontend().add_usage(&agent, &model, usage);
            }
        }
        Ok(())
    }

    /// For faults that should not stop work: tells the user, but not each time the same one recurs.
    pub fn warn_once<T>(&self, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let mut warned = self.0.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if !warned.contains(&error) {
            self.frontend().notify(Level::Warning, &format!("reins: {error}"));
            warned.push(error);
        }
        None
    }

    /// The folder of this session's worker transcripts and reports.
    pub fn transcripts(&self) -> PathBuf {
        self.state_dir().join("sessions").join(&self.session().0)
    }

    fn state_dir(&self) -> PathBuf {
        self.0.setup.agent_dir.join("reins")
    }

    pub fn session(&self) -> &SessionId {
        &self.0.setup.session
    }

    pub fn cwd(&self) -> &std::path::Path {
        &self.0.setup.cwd
    }

    pub fn clock(&self) -> &Clock {
        &self.0.setup.clock
    }

    pub fn host(&self) -> &dyn Host {
        &*self.0.setup.host
    }

    pub fn frontend(&self) -> &dyn Frontend {
        &*self.0.setup.frontend
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn store(&self) -> &Store {
        &self.0.bus.store
    }

    pub fn bus(&self) -> &Bus {
        &self.0.bus
    }

    pub fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// Fires at shutdown.
    pub fn closing(&self) -> &CancellationToken {
        &self.0.closing
    }

    pub(crate) fn modules(&self) -> &[Arc<dyn Module>] {
        &self.0.setup.modules
    }

    pub(crate) fn limiters(&self) -> &Limiters {
        &self.0.limiters
    }
}
