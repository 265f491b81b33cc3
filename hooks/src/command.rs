//! Running one hook's command, so that nothing it does can hold the agent past its timeout.

use std::fmt;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use reins_core::clock::Clock;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

const KEPT_OUTPUT: u64 = 256 * 1024;
const KILL_AFTER: Duration = Duration::from_secs(1);
/// What a hook leaves in the background can hold its pipes open for ever.
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

/// How a hook's command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Unstarted(String),
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit {code}"),
            Self::Signalled(signal) => write!(f, "signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
            Self::Unstarted(why) => write!(f, "could not start: {why}"),
        }
    }
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signalled(status.signal().unwrap_or_default()), Self::Exited)
    }
}

pub struct Ran {
    pub status: Status,
    pub stdout: String,
    pub stderr: String,
}

/// Runs hooks' commands.
#[async_trait]
pub trait Shell: Send + Sync {
    /// Gives `command` the event as `input`. Dropping the future ends it.
    async fn run(&self, command: &str, input: &[u8], timeout: Duration) -> Ran;
}

/// `/bin/sh`, in the session's folder.
pub(crate) struct Sh {
    pub(crate) cwd: PathBuf,
    pub(crate) clock: Clock,
}

#[async_trait]
impl Shell for Sh {
    async fn run(&self, command: &str, input: &[u8], timeout: Duration) -> Ran {
        run(command, input, timeout, self).await
    }
}

/// Kills a process group when dropped, unless it was let go.
struct Group(Option<Pid>);

impl Group {
    fn signal(&self, signal: Signal) {
        // It fails only if the group has already ended.
        let _ = self.0.map(|leader| kill_process_group(leader, signal));
    }

    async fn terminate(self, leader: &mut Child, clock: &Clock) {
        self.signal(Signal::TERM);
        let deadline = clock.uptime() + KILL_AFTER;
        tokio::select! {
            _ = leader.wait() => {}
            () = clock.sleep_until(deadline) => {}
        }
        if self.0.is_some_and(|leader| test_kill_process_group(leader).is_ok()) {
            clock.sleep_until(deadline).await;
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// Dropping the future kills the command's group. What a command that ends in time leaves running is its own affair.
async fn run(command: &str, input: &[u8], timeout: Duration, Sh { cwd, clock }: &Sh) -> Ran {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let supervise = async {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(command).current_dir(cwd).process_group(0);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        let (Some(mut stdin), Some(out), Some(err)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        // A hook need not read its input.
        let feed = async move { drop(stdin.write_all(input).await) };
        let talk = futures::future::join3(feed, keep_start(out, &mut stdout), keep_start(err, &mut stderr));
        let mut talk = std::pin::pin!(futures::future::maybe_done(talk));
        let status = tokio::select! {
            status = child.wait() => status?,
            never = async { talk.as_mut().await; std::future::pending().await } => never,
            () = clock.sleep(timeout) => {
                group.terminate(&mut child, clock).await;
                return Ok(Status::TimedOut(timeout));
            }
        };
        group.0 = None;
        tokio::select! { biased;
            () = talk => {}
            () = clock.sleep(DRAIN_LIMIT) => {}
        }
        io::Result::Ok(status.into())
    };
    let status = supervise.await.unwrap_or_else(|error| Status::Unstarted(error.to_string()));
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    Ran { status, stdout, stderr }
}

/// The rest is read and dropped, so that the writer is never stuck.
async fn keep_start(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> io::Result<u64> {
    (&mut pipe).take(KEPT_OUTPUT).read_to_end(kept).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await
}
