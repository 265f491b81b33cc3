//! What can be said on the daemon's control channel, and the calling end of it.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use reins_core::channel::Channel;
use reins_core::store::create_private_folder;
use reins_core::{Catalog, Error, Harness, Result, SessionId};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::{log_file, reins_program, socket};

const QUICK: Duration = Duration::from_secs(10);
/// Enough for a Pi to start, or to settle and exit.
const SLOW: Duration = Duration::from_secs(120);
const START_LOOK: Duration = Duration::from_millis(25);

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    /// Also has it look at the store again.
    Status,
    /// The models that a Pi started by the daemon in this folder has credentials for.
    Models { cwd: PathBuf },
    /// Answered once the daemon has let go of the session.
    TakeBack { session: SessionId },
    /// Answered once all its sessions are closed.
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    Status(Status),
    Models(Catalog),
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    /// The sessions that it has open.
    pub sessions: Vec<SessionId>,
    pub next: Option<Timestamp>,
    pub troubles: Vec<Trouble>,
}

/// Why a session's work is due but not done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub session: SessionId,
    pub cause: String,
    pub retry_at: Timestamp,
}

pub struct Client {
    pub(super) agent_dir: PathBuf,
}

impl Client {
    pub fn new(agent_dir: &Path) -> Self {
        Self { agent_dir: agent_dir.into() }
    }

    pub async fn ask(&self, request: &Request) -> Result<Reply> {
        let channel = Channel::connect(&socket(&self.agent_dir)).await.map_err(|_| {
            Error::host("the daemon is not running").help("run `reins daemon install`, or `reins daemon` in a terminal")
        })?;
        match timeout(if matches!(request, Request::Status) { QUICK } else { SLOW }, channel.ask(request)).await {
            Ok(Ok(Reply::Failed(why))) => Err(Error::host(format!("in the daemon: {why}"))),
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(_)) | Err(_) => Err(self.fault("did not answer")),
        }
    }

    pub async fn status(&self) -> Result<Status> {
        let Reply::Status(status) = self.ask(&Request::Status).await? else { return Err(self.fault("is confused")) };
        Ok(status)
    }

    /// Tells it that the store has changed. A daemon that misses this looks within a minute anyway.
    pub async fn nudge(&self) {
        let _ = self.status().await;
    }

    /// Starts it in the background, with this process's environment, unless it is running.
    pub async fn start(&self) -> Result<()> {
        if self.status().await.is_ok() {
            return Ok(());
        }
        let (program, path) = (reins_program()?, log_file(&self.agent_dir));
        create_private_folder(&self.agent_dir.join("reins"))?;
        let log =
            OpenOptions::new().create(true).append(true).mode(0o600).open(&path).map_err(Error::file("open", &path))?;
        let mut command = tokio::process::Command::new(&program);
        command.args(["daemon", "--background"]).env("PI_CODING_AGENT_DIR", &self.agent_dir).current_dir("/");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().map_err(Error::file("run", &program))?;
        self.until_running().await
    }

    pub(super) async fn until_running(&self) -> Result<()> {
        let running = async {
            while self.status().await.is_err() {
                sleep(START_LOOK).await;
            }
        };
        timeout(QUICK * 3, running).await.map_err(|_| self.fault("did not start"))
    }

    /// Fails unless the daemon, in its own environment, has credentials for the model that this session runs on.
    pub(crate) async fn require_model(&self, harness: &Harness) -> Result<()> {
        let Reply::Models(theirs) = self.ask(&Request::Models { cwd: harness.cwd().into() }).await? else {
            return Err(self.fault("is confused"));
        };
        let missing = match harness.host().catalog().await?.primary {
            Some(ours) if theirs.available.iter().any(|info| info.model == ours.model) => return Ok(()),
            None if theirs.primary.is_some() => return Ok(()),
            Some(ours) => ours.model.to_string(),
            None => "any model".into(),
        };
        Err(Error::refused(format!("the daemon cannot use {missing}, since it does not share this shell's variables"))
            .help("store the key with /login in Pi, or run `reins daemon stop` and start it again from this shell"))
    }

    fn fault(&self, what: &str) -> Error {
        Error::host(format!("the daemon {what}")).help(format!("see {}", log_file(&self.agent_dir).display()))
    }
}
