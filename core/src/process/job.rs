//! A command that runs for long, is read as it goes, and never outlives this process.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use super::{DRAIN_LIMIT, Group, JOB_MARK, kill_marked, marked, spawn};

/// Leads the group, and kills it once its input closes, which happens however this process ends.
const LIFELINE: &str = "trap '' TERM INT HUP; read _; kill -s KILL 0";
const LOOK_EVERY: Duration = Duration::from_millis(50);
const CHUNK: usize = 64 * 1024;

/// Dropping it kills its process group.
pub struct Job {
    // Dropped first: the group's id is ours only until its leader is reaped.
    group: Group,
    _lifeline: Child,
    child: Child,
    output: pipe::Receiver,
    mark: PathBuf,
}

impl Job {
    /// Whatever `command` starts carries `mark`, by which [`kill_marked`] finds it.
    pub fn start(mut command: Command, mark: &Path) -> io::Result<Self> {
        let mut lifeline = Command::new("/bin/sh");
        lifeline.args(["-c", LIFELINE]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let lifeline = lifeline.process_group(0).spawn()?;
        let group = Group::led_by(&lifeline);
        command.env(JOB_MARK, mark);
        let (child, output) = spawn(command, lifeline.id().map_or(0, u32::cast_signed))?;
        Ok(Self { group, _lifeline: lifeline, child, output, mark: mark.into() })
    }

    /// Gives `sink` the output until the command exits. Safe to cancel.
    pub async fn follow(&mut self, sink: &mut (impl FnMut(&[u8]) + Send)) -> io::Result<ExitStatus> {
        tokio::select! {
            status = self.child.wait() => status,
            () = drain(&mut self.output, sink) => self.child.wait().await,
        }
    }

    /// Sends SIGTERM to the group, and follows the output until all its processes have ended. Safe to cancel.
    pub async fn terminate(&mut self, sink: &mut (impl FnMut(&[u8]) + Send)) {
        // It fails only if the group has already ended.
        let _ = self.group.0.map(|leader| kill_process_group(leader, Signal::TERM));
        let _ = self.follow(sink).await;
        // A shell dies at once, while its children may still be tidying up.
        let all_ended = async {
            loop {
                let mark = self.mark.clone();
                if !spawn_blocking(|| marked(&[JOB_MARK], &[mark])).await.is_ok_and(|left| !left.is_empty()) {
                    return;
                }
                tokio::time::sleep(LOOK_EVERY).await;
            }
        };
        let drained = async {
            drain(&mut self.output, sink).await;
            std::future::pending().await
        };
        tokio::select! {
            () = all_ended => {}
            () = drained => {}
        }
    }

    /// Kills all that is left of it, even outside its group, and gives `sink` the last of the output.
    pub async fn end(mut self, sink: &mut (impl FnMut(&[u8]) + Send)) {
        drop(self.group);
        if let Err(error) = spawn_blocking(move || kill_marked(JOB_MARK, &[self.mark])).await {
            tracing::error!("a job's processes may remain: {error}");
        }
        let _ = tokio::time::timeout(DRAIN_LIMIT, drain(&mut self.output, sink)).await;
    }
}

async fn drain(output: &mut pipe::Receiver, sink: &mut impl FnMut(&[u8])) {
    let mut chunk = vec![0; CHUNK];
    while let Ok(read @ 1..) = output.read(&mut chunk).await {
        sink(&chunk[..read]);
        // A flood is always ready to be read, and would keep the runtime from all else.
        tokio::task::yield_now().await;
    }
}
