//! Joins the modules to one session, and owns what they share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::branch::{Branch, Head, Pointers};
use crate::bus::Bus;
use crate::clock::Clock;
use crate::config::Config;
use crate::ledger::Ledger;
use crate::limiter::Limiters;
use crate::lock::SessionLock;
use crate::services::Board;
use crate::store::Store;
use crate::wake::{Desk, Wakes, arbitrate};
use crate::{Dialog, Error, Frontend, Host, Level, MainState, Module, Result, SessionEvent, SessionId, Trust};

/// Longer than results are gathered for before they wake the agent.
const SHORTEST_LULL: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum StartReason {
    /// The user opened this session, new or old. Unfinished work waits for their word.
    Opened,
    /// The session stayed open while the engine was reloaded or restarted. Work resumes unasked.
    Restarted,
}

/// Why a session closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Quit,
    /// The terminal has gone, so nobody can be asked anything.
    Hangup,
    Reload,
    /// For a new session, another one, or a fork.
    Switch,
}

pub struct Setup {
    pub session: SessionId,
    pub cwd: PathBuf,
    /// Holds `reins.toml`, and the folder `reins` with all state.
    pub agent_dir: PathBuf,
    /// Where the host saves the session, if it does. The file may not exist yet.
    pub session_file: Option<PathBuf>,
    pub reason: StartReason,
    /// The conversation has no message yet.
    pub is_new: bool,
    pub forked_from: Option<SessionId>,
    pub title: String,
    pub trust: Trust,
    pub main: MainState,
    pub pointers: Pointers,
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
    owned: AtomicBool,
    /// The user started a run while an outage kept this process from owning the session.
    has_unseen_run: AtomicBool,
    desk: watch::Sender<Desk>,
    head: Head,
    board: Board,
    dialog_turn: tokio::sync::Mutex<()>,
    closing: CancellationToken,
    work: watch::Sender<BTreeMap<u64, String>>,
    next_work: AtomicU64,
    delayed: Arc<()>,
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
            config: Config::new(&setup.agent_dir, &setup.cwd, setup.trust),
            ledger: Ledger::new(bus.clone()),
            limiters: Limiters::new(setup.clock.clone()),
            bus,
            setup,
            ownership: tokio::sync::Mutex::default(),
            owned: AtomicBool::new(false),
            has_unseen_run: AtomicBool::new(false),
            desk: watch::Sender::default(),
            head: Head::default(),
            board: Board::default(),
            dialog_turn: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
            work: watch::Sender::default(),
            next_work: AtomicU64::new(0),
            delayed: Arc::default(),
            warned: Mutex::default(),
        }));
        harness.0.desk.send_modify(|desk| desk.main = harness.0.setup.main);
        harness.0.head.pointers().clone_from(&harness.0.setup.pointers);
        harness.warn_once(harness.branch().recover().await);
        harness.recall_trust()?;
        // Without this, a restriction such as plan mode might not be in force.
        harness.modules().iter().try_for_each(|module| module.open(&harness))?;
        harness.observe(&SessionEvent::Titled(harness.0.setup.title.clone()));
        for fault in harness.config().stray_names(&crate::tables_of(harness.modules())) {
            harness.warn_once::<()>(Err(fault));
        }
        harness.tend_store();
        harness.warn_once(harness.own().await);
        if harness.require_ownership().is_ok() {
            return Ok(harness);
        }
        if harness.store().fault().is_some() {
            tokio::spawn(harness.closing().clone().run_until_cancelled_owned(harness.clone().own_after_outage()));
        } else {
            for module in harness.modules() {
                harness.warn_once(module.opened_second(&harness));
            }
        }
        Ok(harness)
    }

    async fn own_after_outage(self) {
        while self.require_ownership().is_err() && self.store().fault().is_some() {
            self.store().usable().await;
            self.warn_once(self.own().await);
        }
    }

    /// Waits out an outage of the store, and the recovery that it may have put off.
    pub(crate) async fn outage_over(&self) {
        if self.store().fault().is_some() {
            self.store().usable().await;
            drop(self.0.ownership.lock().await);
        }
    }

    /// Succeeds if this process owns the session, or can now. Only the owner runs workers and wakes.
    pub async fn own(&self) -> Result<()> {
        let mut ownership = self.0.ownership.lock().await;
        if self.closing().is_cancelled() {
            return Err(Error::refused("the session is closing").help("open it again to carry on"));
        }
        if ownership.is_none() {
            let lock = SessionLock::try_take(&self.state_dir(), self.session())?;
            // A recovery that could store nothing would be left half done.
            if lock.is_some() && !self.is_new() {
                self.store().require_writable()?;
            }
            *ownership = lock;
            self.0.owned.store(ownership.is_some(), Ordering::Relaxed);
            self.require_ownership()?;
            let delivered = self.warn_once(self.wakes().recover().await).unwrap_or_default();
            // One module's trouble leaves the others running.
            for module in self.modules() {
                self.warn_once(module.recover(self, self.0.setup.reason).await);
            }
            delivered.iter().for_each(|pending| self.wakes().conclude(pending));
            // That run is the word for which the recovered work waits.
            if self.0.has_unseen_run.swap(false, Ordering::Relaxed) && self.main_state().running {
                self.observe(&SessionEvent::RunStarted { automatic: false });
            }
            tokio::spawn(arbitrate(self.clone()));
            self.credit_workers()?;
        }
        Ok(())
    }

    pub(crate) fn note_unseen_run(&self) {
        self.0.has_unseen_run.store(self.store().fault().is_some(), Ordering::Relaxed);
    }

    /// As [`own`](Self::own), without trying to become the owner.
    pub fn require_ownership(&self) -> Result<()> {
        if self.0.owned.load(Ordering::Relaxed) {
            return Ok(());
        }
        let elsewhere = Error::refused("this session is open in another process, and only that one runs its agents");
        Err(self.store().fault().unwrap_or(elsewhere.help("close it there, or start a new session here")))
    }

    /// Gives the modules their say, then shuts down.
    pub async fn close(&self, exit: Exit) {
        for module in self.modules().iter().filter(|_| self.require_ownership().is_ok()) {
            self.warn_once(module.before_close(self, exit).await);
        }
        self.shut_down().await;
    }

    /// Parks all work, ends what workers left running, and gives up the session.
    pub async fn shut_down(&self) {
        self.0.closing.cancel();
        self.work_ended().await;
        let mut ownership = self.0.ownership.lock().await;
        if ownership.is_some() {
            for module in self.modules() {
                self.warn_once(module.close(self));
            }
            if self.transcripts().exists() {
                self.host().end_processes(vec![self.transcripts()]).await;
            }
        }
        self.leave_store();
        self.0.owned.store(false, Ordering::Relaxed);
        *ownership = None;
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

    /// The labels of the work that runs.
    pub fn running_work(&self) -> Vec<String> {
        self.0.work.borrow().values().cloned().collect()
    }

    async fn work_ended(&self) {
        self.0.work.subscribe().wait_for(BTreeMap::is_empty).await.map(drop).expect("the harness holds the sender");
    }

    /// Waits until the session is idle with no work running and no wake to come, or is closing.
    /// Returns the exit status that the modules ask for.
    pub async fn quiet(&self) -> Option<u8> {
        let all_quiet = async {
            while !(self.0.desk.borrow().is_clear() && self.0.work.borrow().is_empty()) {
                self.work_ended().await;
                self.0.desk.subscribe().wait_for(Desk::is_clear).await.map(drop).expect("the harness holds the sender");
            }
        };
        if self.closing().run_until_cancelled(all_quiet).await.is_some() {
            // Nothing has changed, so held wakes are not looked at again.
            self.modules().iter().for_each(|module| _ = self.warn_once(module.observe(self, &SessionEvent::Quiet)));
        }
        self.modules().iter().find_map(|module| module.exit_code(self))
    }

    /// Waits until nothing runs and no turn is about to start. Unlike [`quiet`](Self::quiet), later wakes may remain.
    pub async fn lull(&self) {
        let rests = |desk: &Desk| desk.rests_until(self.clock().after(SHORTEST_LULL));
        while !(rests(&self.0.desk.borrow()) && self.0.work.borrow().is_empty()) {
            self.work_ended().await;
            self.0.desk.subscribe().wait_for(rests).await.map(drop).expect("the harness holds the sender");
        }
    }

    /// How many model requests wait at the gate: for the limiter, to be tried again, or for a pause to end.
    pub fn delayed_requests(&self) -> usize {
        Arc::strong_count(&self.0.delayed) - 1
    }

    /// Counts among the [`delayed_requests`](Self::delayed_requests) until dropped.
    pub(crate) fn delay_request(&self) -> Arc<()> {
        self.0.delayed.clone()
    }

    /// Waits for the user's attention.
    pub async fn dialog(&self) -> Dialog<'_> {
        Dialog::new(self, self.0.dialog_turn.lock().await)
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

    /// The folder of the store.
    pub fn state_dir(&self) -> PathBuf {
        self.0.setup.agent_dir.join("reins")
    }

    pub fn session(&self) -> &SessionId {
        &self.0.setup.session
    }

    pub fn cwd(&self) -> &std::path::Path {
        &self.0.setup.cwd
    }

    pub fn agent_dir(&self) -> &std::path::Path {
        &self.0.setup.agent_dir
    }

    /// Where the host keeps this session's file, or else where reins keeps its transcripts.
    pub fn session_dir(&self) -> PathBuf {
        self.session_file().and_then(std::path::Path::parent).map_or_else(|| self.transcripts(), Into::into)
    }

    pub fn session_file(&self) -> Option<&std::path::Path> {
        self.0.setup.session_file.as_deref()
    }

    /// Whether the conversation was empty when this harness started.
    pub fn is_new(&self) -> bool {
        self.0.setup.is_new
    }

    pub fn forked_from(&self) -> Option<&SessionId> {
        self.0.setup.forked_from.as_ref()
    }

    pub fn main_state(&self) -> MainState {
        self.0.desk.borrow().main
    }

    pub fn wakes(&self) -> Wakes<'_> {
        Wakes { harness: self, desk: &self.0.desk }
    }

    pub fn branch(&self) -> Branch<'_> {
        Branch(self, &self.0.head)
    }

    pub fn clock(&self) -> &Clock {
        &self.0.setup.clock
    }

    pub fn host(&self) -> &dyn Host {
        &*self.0.setup.host
    }

    pub(crate) fn shared_host(&self) -> Arc<dyn Host> {
        self.0.setup.host.clone()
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

    pub(crate) fn module(&self, name: &str) -> Option<&Arc<dyn Module>> {
        self.modules().iter().find(|module| module.name() == name)
    }

    pub(crate) fn board(&self) -> &Board {
        &self.0.board
    }

    pub(crate) fn limiters(&self) -> &Limiters {
        &self.0.limiters
    }
}
