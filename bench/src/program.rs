//! A program under test: talking to it in Pi's RPC protocol, and weighing its process tree.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(900);
const WEIGH_EVERY: Duration = Duration::from_millis(100);
/// Long enough for the work that follows a start or a turn to end.
const REST: Duration = Duration::from_secs(1);

/// It is killed if dropped.
pub struct Program {
    pub started: Instant,
    pid: u32,
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    complaints: NamedTempFile,
}

impl Program {
    pub fn start(command: std::process::Command) -> Result<Self> {
        let (complaints, mut command) = (NamedTempFile::new()?, Command::from(command));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.reopen()?).kill_on_drop(true);
        let started = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot run {:?}", command.as_std().get_program()))?;
        let output = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
        Ok(Self { started, pid: child.id().expect("it has not been waited for"), child, output, complaints })
    }

    /// Waits until the program answers, and then until it is at rest.
    pub async fn ready(&mut self) -> Result<()> {
        self.command(json!({ "type": "get_state" })).await?;
        // Reading on, since Pi stands still while its output is not taken.
        timeout(REST, self.next("no such record")).await.map_or(Ok(()), |ended| ended.map(drop))
    }

    /// Waits until the command has been handled, or the turn that the prompt starts has settled.
    pub async fn prompt(&mut self, text: &str) -> Result<()> {
        let response = self.command(json!({ "type": "prompt", "message": text })).await?;
        if response["data"]["disposition"] != "handled" {
            self.next("agent_settled").await?;
        }
        Ok(())
    }

    async fn command(&mut self, command: Value) -> Result<Value> {
        self.send(&command).await?;
        let response = self.next("response").await?;
        ensure!(response["success"] == true, "{command} was refused: {response}");
        Ok(response)
    }

    async fn send(&mut self, record: &Value) -> Result<()> {
        Ok(self.child.stdin.as_mut().expect("stdin is piped").write_all(format!("{record}\n").as_bytes()).await?)
    }

    /// The next record of this kind. A question on the way gets its first option.
    async fn next(&mut self, kind: &str) -> Result<Value> {
        let quoted = format!("\"{kind}\"");
        loop {
            let line = timeout(PATIENCE, self.output.next_line()).await.context("it fell silent")??;
            let line = line.with_context(|| format!("it exited early: {}", self.complaints()))?;
            if line.contains(r#""method":"select""#) {
                let asked: Value = serde_json::from_str(&line)?;
                self.send(&json!({ "type": "extension_ui_response", "id": asked["id"], "value": asked["options"][0] }))
                    .await?;
            }
            // Parsing every event would take processor time from the program.
            if line.contains(&quoted)
                && let Ok(record) = serde_json::from_str::<Value>(&line)
                && record["type"] == kind
            {
                return Ok(record);
            }
        }
    }

    /// Closes its input, and waits for it to exit.
    pub async fn finish(&mut self) -> Result<()> {
        let mut nowhere = tokio::io::sink();
        let end = async { tokio::try_join!(self.child.wait(), tokio::io::copy(self.output.get_mut(), &mut nowhere)) };
        timeout(PATIENCE, end).await.context("it did not exit")??;
        Ok(())
    }

    pub fn complaints(&self) -> String {
        std::fs::read_to_string(&self.complaints).unwrap_or_default()
    }

    /// In MiB, once it is at rest.
    pub async fn resting_memory(&self) -> f64 {
        tokio::time::sleep(REST).await;
        weigh(self.pid)
    }

    pub fn watch_memory(&self) -> Peak {
        let (pid, (most, peak)) = (self.pid, watch::channel(0.0));
        std::thread::spawn(move || {
            while !most.is_closed() {
                let now = weigh(pid);
                most.send_modify(|most| *most = now.max(*most));
                std::thread::sleep(WEIGH_EVERY);
            }
        });
        Peak { pid, peak }
    }
}

/// Samples a program's memory until dropped.
pub struct Peak {
    pid: u32,
    peak: watch::Receiver<f64>,
}

impl Peak {
    pub fn mebibytes(&self) -> f64 {
        weigh(self.pid).max(*self.peak.borrow())
    }
}

/// The proportional set size of a process and its descendants, in MiB. A page that several share counts once.
fn weigh(root: u32) -> f64 {
    let mut system = System::new().expect("Linux is supported");
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let is_in_tree = |pid: &&Pid| {
        std::iter::successors(Some(**pid), |pid| system.process(*pid)?.parent()).any(|pid| pid.as_u32() == root)
    };
    let kibibytes = |pid: &Pid| {
        let sums = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        sums.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse::<f64>().ok())
    };
    system.processes().keys().filter(is_in_tree).filter_map(kibibytes).sum::<f64>() / 1024.0
}
