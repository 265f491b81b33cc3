//! A harness without Pi: its workers are a program's own [`Session`]s, and it has no main agent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use reins_core::{
    AgentId, Catalog, Error, Frontend, Harness, History, Host, Level, Message, ModelChoice, ModelId, Module, Question,
    Reply, Result, Seat, Session, SessionId, Setup, ShellOutcome, StartReason, Trust, Usage, Worker, WorkerSpec,
};
use reins_pi::Notices;
use serde_json::Value;

type Open = Box<dyn Fn(Arc<Seat>, WorkerSpec) -> Box<dyn Session> + Send + Sync>;

pub(crate) async fn start(
    open: Open,
    cwd: PathBuf,
    agent_dir: PathBuf,
    modules: Vec<Arc<dyn Module>>,
    notices: Notices,
) -> Result<Harness> {
    Harness::start(Setup {
        session: SessionId(format!("own-{:016x}", fastrand::u64(..))),
        host: Arc::new(ThisProgram { open, cwd: cwd.clone() }),
        frontend: Arc::new(NoMainAgent(notices)),
        cwd,
        agent_dir,
        session_file: None,
        reason: StartReason::Opened,
        is_new: true,
        forked_from: None,
        title: String::new(),
        trust: Trust::Undecided,
        main: Default::default(),
        pointers: Default::default(),
        clock: Default::default(),
        modules,
    })
    .await
}

pub(crate) fn no_main_agent() -> Error {
    Error::refused("there is no main agent without Pi").help("give the work to a swarm, which may have one member")
}

struct ThisProgram {
    open: Open,
    cwd: PathBuf,
}

#[async_trait]
impl Host for ThisProgram {
    /// The sessions choose their own models, and name them in each request.
    async fn catalog(&self) -> Result<Catalog> {
        let model = ModelId { provider: "own".into(), id: "session".into() };
        Ok(Catalog { primary: Some(ModelChoice { model, thinking: None }), available: Vec::new() })
    }

    async fn lendable_tools(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)> {
        Ok((Arc::new(Member((self.open)(seat, spec))), History::default()))
    }

    fn resolve(&self, path: &str) -> PathBuf {
        reins_pi::resolve(path, &self.cwd)
    }

    async fn shell(&self, script: &str, _transcript: &Path) -> Result<ShellOutcome> {
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", script]).current_dir(&self.cwd);
        reins_core::process::run(command).await.map_err(|error| Error::host(format!("cannot run sh: {error}")))
    }

    /// A shell's processes end with it, and those of a session are the session's to end when it is dropped.
    async fn end_processes(&self, _transcripts: Vec<PathBuf>) {}
}

/// It is stopped by dropping its `prompt`, so closing it has nothing left to do.
struct Member(Box<dyn Session>);

#[async_trait]
impl Session for Member {
    async fn prompt(&self, text: &str) -> Result<Reply> {
        self.0.prompt(text).await
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.0.steer(text).await
    }
}

#[async_trait]
impl Worker for Member {
    async fn close(&self) -> Result<String> {
        Ok(String::new())
    }
}

/// Passes notices on. There is no conversation to record anything in, and nobody to ask.
struct NoMainAgent(Notices);

#[async_trait]
impl Session for NoMainAgent {
    async fn prompt(&self, _text: &str) -> Result<Reply> {
        Err(no_main_agent())
    }
}

#[async_trait]
impl Frontend for NoMainAgent {
    fn notify(&self, level: Level, text: &str) {
        (self.0)(level, text);
    }

    fn has_ui(&self) -> bool {
        false
    }

    async fn ask(&self, _question: Question) -> Result<Option<String>> {
        Ok(None)
    }

    async fn wake(&self, _ids: Vec<String>, _messages: Vec<Message>) -> Result<bool> {
        Err(no_main_agent())
    }

    async fn delivered(&self, _ids: Vec<String>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn compact(&self, _instructions: &str) -> Result<bool> {
        Err(no_main_agent())
    }

    async fn peer_entry(&self, _entry_type: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    fn set_status(&self, _key: &str, _text: Option<&str>) {}
    fn show_progress(&self, _key: &str, _text: &str) {}
    fn add_context(&self, _message: Message) {}
    fn interrupt(&self) {}
    fn emit(&self, _channel: &str, _data: &Value) {}
    fn quit(&self) {}
    fn reopen(&self) {}
    fn point(&self, _topic: &str, _revision: &str) {}
    fn add_tools(&self, _names: &[&str]) {}
    fn add_usage(&self, _agent: &AgentId, _model: &ModelId, _usage: Usage) {}
}
