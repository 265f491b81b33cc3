//! Commands that run to an end, and the processes that a test has caused.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::io::AsyncWriteExt;
use tokio::process::Child;

use super::{Signal, Value, within};

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    /// As a shell gives it: 128 and the number for a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Asserts the exit status, and shows the output if it differs.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON ({error}): {self:?}"))
    }
}

/// A command that has started. It is killed if dropped.
pub struct Running(Child);

impl Running {
    pub fn start(command: Command) -> Self {
        Self(spawn(command, Stdio::piped()))
    }

    pub fn pid(&self) -> u32 {
        self.0.id().unwrap()
    }

    pub async fn feed(mut self, input: impl AsRef<[u8]>) -> Self {
        self.0.stdin.as_mut().unwrap().write_all(input.as_ref()).await.unwrap();
        self
    }

    /// Closes its input, and waits for it.
    pub async fn finish(self) -> Ran {
        let output = within("the command to exit", self.0.wait_with_output()).await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: code_of(output.status), stdout, stderr }
    }
}

pub(super) fn spawn(command: Command, stderr: Stdio) -> Child {
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).kill_on_drop(true).spawn().unwrap()
}

pub(super) fn code_of(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
}

pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// A process that has ended but was not yet waited for is not alive.
pub fn is_alive(pid: u32) -> bool {
    let pid = Pid::from_u32(pid);
    processes(ProcessesToUpdate::Some(&[pid])).process(pid).is_some_and(|found| found.status() != ProcessStatus::Zombie)
}

/// The children of `parent` with a word on their command line that meets `condition`.
pub fn children(parent: u32, condition: impl Fn(&OsStr) -> bool) -> Vec<u32> {
    let all = processes(ProcessesToUpdate::All);
    let children = all.processes().values().filter(|process| process.parent() == Some(Pid::from_u32(parent)));
    children.filter(|child| child.cmd().iter().any(|word| condition(word))).map(|child| child.pid().as_u32()).collect()
}

fn processes(which: ProcessesToUpdate<'_>) -> System {
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(which, true, details);
    system
}

pub async fn all_end(pids: &[u32]) {
    super::until(&format!("processes {pids:?} to end"), || !pids.iter().any(|&pid| is_alive(pid))).await;
}
