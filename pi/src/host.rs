//! The [`Host`] that runs workers inside the Pi at the other end of the link.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::link::Link;
use reins_core::site::Site;
use reins_core::{
    AgentId, Catalog, Door, Error, History, Host, Result, Seat, ShellOutcome, Worker, WorkerSpec, process,
};

use crate::paths;
use crate::session::PiWorker;
use crate::wire::Order;

/// Pi sets this for every shell command, so it marks whatever a worker starts.
const TRANSCRIPT_VARIABLE: &str = "PI_SESSION_FILE";
const INTERRUPTED_CALL: &str =
    "This call was interrupted. It may or may not have taken effect: check before repeating it.";
const FORKED_CALL: &str = "The conversation was copied here. You are the subagent; your task follows.";

/// Kills what was started by the workers with these transcripts, or with transcripts in these folders.
pub fn end_worker_processes(transcripts: &[PathBuf]) {
    process::kill_marked(TRANSCRIPT_VARIABLE, transcripts);
}

/// The seats of the open workers.
#[derive(Clone, Default)]
pub(crate) struct Seats(Arc<Mutex<HashMap<AgentId, Arc<dyn Door>>>>);

impl Seats {
    pub(crate) fn get(&self, agent: &AgentId) -> Option<Arc<dyn Door>> {
        self.all().get(agent).cloned()
    }

    pub(crate) fn all(&self) -> MutexGuard<'_, HashMap<AgentId, Arc<dyn Door>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct PiHost {
    link: Arc<Link>,
    seats: Seats,
    cwd: PathBuf,
    site: Option<Site>,
}

impl PiHost {
    pub(crate) fn new(link: Arc<Link>, seats: Seats, cwd: PathBuf) -> Self {
        Self { link, seats, cwd, site: None }
    }

    async fn start(&self, spec: WorkerSpec, door: Arc<dyn Door>, lent: bool) -> Result<(Arc<dyn Worker>, History)> {
        let agent = door.agent_id().clone();
        let worker = Arc::new(PiWorker::new(self.link.clone(), self.seats.clone(), door));
        let unanswered = if spec.fork && !spec.transcript.exists() { FORKED_CALL } else { INTERRUPTED_CALL };
        Ok((worker, self.link.call(Order::Open { agent: &agent, spec, cwd: &self.cwd, lent, unanswered }).await?))
    }
}

#[async_trait]
impl Host for PiHost {
    async fn catalog(&self) -> Result<Catalog> {
        self.link.call(Order::Catalog).await
    }

    async fn lendable_tools(&self) -> Result<Vec<String>> {
        self.link.call(Order::LendableTools).await
    }

    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)> {
        self.start(seat.equip(spec), seat, false).await
    }

    async fn lend(&self, spec: WorkerSpec, door: Arc<dyn Door>) -> Result<(Arc<dyn Worker>, History)> {
        self.start(spec, door, true).await
    }

    fn resolve(&self, path: &str) -> PathBuf {
        paths::resolve(path, &self.cwd)
    }

    fn counterpart(&self, path: &Path) -> PathBuf {
        self.site.as_ref().and_then(|site| site.counterpart(path)).unwrap_or_else(|| path.into())
    }

    fn site(&self, site: Site) -> Result<Arc<dyn Host>> {
        let (link, seats) = (self.link.clone(), self.seats.clone());
        Ok(Arc::new(Self { link, seats, cwd: site.cwd.clone(), site: Some(site) }))
    }

    async fn shell(&self, command: &str, transcript: &Path) -> Result<ShellOutcome> {
        // Pi's own order of preference, so that a check reads as a `bash` call would.
        let mut shell = tokio::process::Command::new(which::which("bash").unwrap_or_else(|_| "sh".into()));
        // The trap keeps the marked shell from replacing itself with a command that might clear the mark.
        shell
            .arg("-c")
            .arg(format!("trap : EXIT\n{command}"))
            .current_dir(&self.cwd)
            .env(TRANSCRIPT_VARIABLE, transcript);
        process::run(shell).await.map_err(|error| Error::host(format!("cannot start a shell: {error}")))
    }

    async fn end_processes(&self, transcripts: Vec<PathBuf>) {
        if let Err(error) = tokio::task::spawn_blocking(move || end_worker_processes(&transcripts)).await {
            tracing::error!("workers' processes may remain: {error}");
        }
    }
}
