//! A harness with no agent behind it, for testing modules on a virtual clock. The test plays the main session.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Notify;

use crate::branch::Pointers;
use crate::clock::Clock;
use crate::*;

/// How a fake worker behaves: it gets its seat and spec, and each prompt.
pub type WorkerScript =
    Arc<dyn Fn(Arc<Seat>, WorkerSpec, String) -> std::pin::Pin<Box<dyn Future<Output = Reply> + Send>> + Send + Sync>;

pub type ShellScript = Arc<dyn Fn(&str) -> ShellOutcome + Send + Sync>;

/// What the fake has seen, and how it will answer.
#[derive(Default)]
pub struct Record {
    pub has_ui: bool,
    /// For the next dialogs, in order; `None` declines. With none left, a dialog stays open.
    pub answers: VecDeque<Option<String>>,
    pub questions: Vec<Question>,
    pub notices: Vec<String>,
    /// Each as `title: text`.
    pub alerts: Vec<String>,
    pub terminal: Option<Arc<dyn terminal::Terminal>>,
    pub status: BTreeMap<String, String>,
    /// The messages of each turn that a wake started, until [`Fake::next_turn`] takes them.
    pub turns: VecDeque<Vec<Message>>,
    pub context: Vec<Message>,
    /// The instructions of each compaction that reins asked for. Each succeeds unless `compaction_fails`.
    pub compactions: Vec<String>,
    pub compaction_fails: bool,
    pub interrupts: u32,
    pub emitted: Vec<(String, Value)>,
    pub lendable_tools: Vec<String>,
    pub forked_from: Option<SessionId>,
    pub quits: u32,
    pub reopenings: u32,
    pub tools_added: Vec<String>,
    pub pointers: Pointers,
    pub peer_entries: BTreeMap<String, Value>,
    pub delivered: Vec<String>,
    /// Given each shell command. By default they all succeed.
    pub shell: Option<ShellScript>,
    pub worker: Option<WorkerScript>,
    harness: Option<Harness>,
}

/// Both the host and the main session.
pub struct Fake {
    folder: tempfile::TempDir,
    record: Mutex<Record>,
    woken: Notify,
    clock: Clock,
}

impl Fake {
    /// With a UI, an empty project, and one priced model.
    pub fn new() -> Arc<Self> {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let record = Mutex::new(Record { has_ui: true, ..Record::default() });
        let fake = Self { folder, record, woken: Notify::new(), clock: Clock::default() };
        for folder in [fake.cwd(), fake.agent_dir()] {
            std::fs::create_dir(folder).expect("a temporary folder can be written");
        }
        Arc::new(fake)
    }

    pub fn model() -> ModelId {
        ModelId { provider: "fake".into(), id: "model".into() }
    }

    pub fn cwd(&self) -> PathBuf {
        self.root().join("project")
    }

    pub fn agent_dir(&self) -> PathBuf {
        self.root().join("agent")
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shuts down the harness before, if any, and starts one on the same store and branch.
    /// Under another `session` name, that makes a fork.
    pub async fn open(self: &Arc<Self>, session: &str, reason: StartReason, modules: Vec<Arc<dyn Module>>) -> Harness {
        let before = self.record().harness.take();
        if let Some(before) = before {
            before.shut_down().await;
        }
        let pointers = self.record().pointers.clone();
        let forked_from = self.record().forked_from.clone();
        let harness = Harness::start(Setup {
            session: SessionId(session.into()),
            cwd: self.cwd(),
            agent_dir: self.agent_dir(),
            session_file: None,
            reason,
            is_new: reason == StartReason::Opened && pointers.is_empty(),
            forked_from,
            title: String::new(),
            trust: Trust::Undecided,
            main: MainState::default(),
            pointers,
            clock: self.clock.clone(),
            host: Arc::new(Handle(Arc::downgrade(self))),
            frontend: Arc::new(Handle(Arc::downgrade(self))),
            modules,
        });
        let harness = harness.await.expect("the harness starts");
        self.record().harness = Some(harness.clone());
        harness
    }

    /// Waits for a wake to start a turn. The session is then running, until the test has it settle.
    pub async fn next_turn(&self) -> Vec<Message> {
        loop {
            let woken = self.woken.notified();
            if let Some(turn) = self.record().turns.pop_front() {
                return turn;
            }
            woken.await;
        }
    }

    fn root(&self) -> PathBuf {
        self.folder.path().canonicalize().expect("the temporary folder exists")
    }

    fn idle_harness(&self) -> Option<Harness> {
        self.record().harness.clone().filter(|harness| harness.main_state().is_idle())
    }
}

/// Weak, so that the scratch folder goes when the test drops its [`Fake`].
struct Handle(std::sync::Weak<Fake>);

impl Handle {
    fn fake(&self) -> Result<Arc<Fake>> {
        self.0.upgrade().ok_or_else(|| Error::host("the test is over"))
    }

    fn edit(&self, edit: impl FnOnce(&mut Record)) {
        self.0.upgrade().inspect(|fake| edit(&mut fake.record()));
    }
}

#[async_trait]
impl Session for Handle {
    async fn prompt(&self, _text: &str) -> Result<Reply> {
        Err(Error::host("the test plays the main session itself"))
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.prompt(text).await.map(drop)
    }
}

#[async_trait]
impl Frontend for Handle {
    fn notify(&self, _level: Level, text: &str) {
        self.edit(|record| record.notices.push(text.into()));
    }

    fn set_status(&self, key: &str, text: Option<&str>) {
        self.edit(|record| match text {
            Some(text) => drop(record.status.insert(key.into(), text.into())),
            None => drop(record.status.remove(key)),
        });
    }

    fn show_progress(&self, key: &str, text: &str) {
        self.set_status(key, Some(text));
    }

    fn has_ui(&self) -> bool {
        self.fake().is_ok_and(|fake| fake.record().has_ui)
    }

    fn terminal(&self) -> Option<Arc<dyn terminal::Terminal>> {
        self.fake().ok()?.record().terminal.clone()
    }

    fn alert(&self, title: &str, text: &str) {
        self.edit(|record| record.alerts.push(format!("{title}: {text}")));
    }

    async fn ask(&self, question: Question) -> Result<Option<String>> {
        if !self.has_ui() {
            return Ok(None);
        }
        self.edit(|record| record.questions.push(question));
        let answer = self.fake()?.record().answers.pop_front();
        match answer {
            Some(answer) => Ok(answer),
            None => std::future::pending().await,
        }
    }

    async fn wake(&self, ids: Vec<String>, messages: Vec<Message>) -> Result<bool> {
        let fake = self.fake()?;
        let Some(harness) = fake.idle_harness() else { return Ok(false) };
        harness.observe(&SessionEvent::RunStarted { automatic: true });
        fake.record().delivered.extend(ids);
        fake.record().turns.push_back(messages);
        fake.woken.notify_waiters();
        Ok(true)
    }

    async fn delivered(&self, mut ids: Vec<String>) -> Result<Vec<String>> {
        self.edit(|record| ids.retain(|id| record.delivered.contains(id)));
        Ok(ids)
    }

    async fn compact(&self, instructions: &str) -> Result<bool> {
        let fake = self.fake()?;
        let Some(harness) = fake.idle_harness() else { return Ok(false) };
        fake.record().compactions.push(instructions.into());
        let succeeded = !fake.record().compaction_fails;
        harness.observe(&SessionEvent::CompactionStarted);
        let restatement = if succeeded { harness.restatement().await } else { None };
        fake.record().context.extend(restatement);
        harness.observe(&SessionEvent::CompactionEnded { succeeded });
        Ok(true)
    }

    fn add_context(&self, message: Message) {
        self.edit(|record| record.context.push(message));
    }

    fn interrupt(&self) {
        self.edit(|record| record.interrupts += 1);
    }

    fn emit(&self, channel: &str, data: &Value) {
        self.edit(|record| record.emitted.push((channel.into(), data.clone())));
    }

    fn quit(&self) {
        self.edit(|record| record.quits += 1);
    }

    fn reopen(&self) {
        self.edit(|record| record.reopenings += 1);
    }

    fn point(&self, topic: &str, revision: &str) {
        self.edit(|record| drop(record.pointers.insert(topic.into(), revision.into())));
        self.edit(|record| record.delivered.push(revision.into()));
    }

    async fn peer_entry(&self, entry_type: &str) -> Result<Option<Value>> {
        Ok(self.fake()?.record().peer_entries.get(entry_type).cloned())
    }

    fn add_tools(&self, names: &[&str]) {
        self.edit(|record| record.tools_added.extend(names.iter().map(|&name| name.into())));
    }

    fn add_usage(&self, _agent: &AgentId, _model: &ModelId, _usage: Usage) {}
}

#[async_trait]
impl Host for Handle {
    async fn catalog(&self) -> Result<Catalog> {
        let only = ModelInfo { model: Fake::model(), context_window: 1e6, takes_images: true, price: 1.0 };
        Ok(Catalog { primary: Some(ModelChoice { model: Fake::model(), thinking: None }), available: vec![only] })
    }

    async fn lendable_tools(&self) -> Result<Vec<String>> {
        Ok(self.fake()?.record().lendable_tools.clone())
    }

    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)> {
        let script =
            self.fake()?.record().worker.clone().ok_or_else(|| Error::host("the test has scripted no worker"))?;
        Ok((Arc::new(ScriptedWorker { script, spec, seat }), History::default()))
    }

    fn resolve(&self, path: &str) -> PathBuf {
        let path = files::normalise(&self.fake().map(|fake| fake.cwd()).unwrap_or_default().join(path));
        path.canonicalize().unwrap_or(path)
    }

    async fn shell(&self, command: &str, _transcript: &Path) -> Result<ShellOutcome> {
        let shell = self.fake()?.record().shell.clone();
        Ok(shell.map_or(ShellOutcome { exit_code: Some(0), output: String::new() }, |shell| shell(command)))
    }

    async fn end_processes(&self, _transcripts: Vec<PathBuf>) {}
}

struct ScriptedWorker {
    script: WorkerScript,
    spec: WorkerSpec,
    seat: Arc<Seat>,
}

#[async_trait]
impl Session for ScriptedWorker {
    async fn prompt(&self, text: &str) -> Result<Reply> {
        Ok((self.script)(self.seat.clone(), self.spec.clone(), text.into()).await)
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.seat.harness().frontend().notify(Level::Info, &format!("steered {}: {text}", self.seat.agent().id));
        Ok(())
    }
}

#[async_trait]
impl Worker for ScriptedWorker {
    async fn close(&self) -> Result<String> {
        Ok(String::new())
    }
}
