//! Child processes: running a command in a group of its own, and ending what a worker left behind.

mod job;

use std::collections::{HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

pub use self::job::Job;
use crate::ShellOutcome;

/// The variable that marks the processes of a [`Job`].
const JOB_MARK: &str = "REINS_JOB";
const KEPT_OUTPUT: usize = 16 * 1024;
/// A process that has left the group can hold the pipe open for ever.
const DRAIN_LIMIT: Duration = Duration::from_millis(200);

/// Kills a process group when dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        // It fails only if the group has already ended.
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl Group {
    fn led_by(leader: &Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id.cast_signed())))
    }
}

/// Starts `command` with no input, and with stdout and stderr in one pipe. Group 0 is a new one.
fn spawn(mut command: Command, group: i32) -> io::Result<(Child, pipe::Receiver)> {
    let (reader, writer) = io::pipe()?;
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(group).spawn()?;
    Ok((child, pipe::Receiver::from_owned_fd(reader.into())?))
}

/// Runs `command` with no input and keeps the end of its output. Its process group ends with it, or with the future.
pub async fn run(command: Command) -> io::Result<ShellOutcome> {
    let (mut child, mut reader) = spawn(command, 0)?;
    let group = Group::led_by(&child);
    let mut kept = VecDeque::new();
    let mut drain = async || {
        let mut chunk = vec![0; KEPT_OUTPUT];
        while let Ok(read @ 1..) = reader.read(&mut chunk).await {
            kept.extend(&chunk[..read]);
            kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
        }
    };
    let status = tokio::select! {
        status = child.wait() => status?,
        () = drain() => child.wait().await?,
    };
    drop(group);
    let _ = tokio::time::timeout(DRAIN_LIMIT, drain()).await;
    Ok(ShellOutcome { exit_code: status.code(), output: String::from_utf8_lossy(kept.make_contiguous()).into_owned() })
}

/// The processes whose environment sets one of `variables` to one of `paths` or to a file in one.
fn marked(variables: &[&str], paths: &[PathBuf]) -> Vec<Pid> {
    let paths: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let is_mark = |entry: &OsString| {
        let value =
            variables.iter().find_map(|name| entry.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        value.is_some_and(|value| {
            Path::new(OsStr::from_bytes(value)).ancestors().take(2).any(|path| paths.contains(path))
        })
    };
    let Ok(mut system) = System::new().inspect_err(|error| tracing::warn!("cannot list processes: {error}")) else {
        return Vec::new();
    };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let marked = system.processes().values().filter(|process| process.environ().iter().any(is_mark));
    marked.filter_map(|process| Pid::from_raw(process.pid().as_u32().cast_signed())).collect()
}

/// Kills each process, with its group, whose environment sets `variable` to one of `paths` or to a file in one.
/// The processes of a [`Job`] with such a mark go too.
///
/// The mark is inherited, so it follows a process through `nohup` and `setsid`, and unlike a recorded
/// process id it can never come to mean a stranger.
pub fn kill_marked(variable: &str, paths: &[PathBuf]) {
    // A process can fork between the listing and the kill, so look again until none is found.
    for _ in 0..20 {
        let marked = marked(&[variable, JOB_MARK], paths);
        if marked.is_empty() {
            return;
        }
        for pid in marked {
            // Either fails only if the process has just ended.
            let _ = match getpgid(Some(pid)) {
                Ok(group) if group != getpgrp() => kill_process_group(group, Signal::KILL),
                _ => kill_process(pid, Signal::KILL),
            };
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[tokio::test]
    async fn a_background_child_that_holds_the_pipe_does_not_hold_the_result() {
        let outcome = run(shell("sleep 1000 & echo out; echo err >&2; exit 3")).await.unwrap();
        assert_eq!(outcome, ShellOutcome { exit_code: Some(3), output: "out\nerr\n".into() });
    }

    #[tokio::test]
    async fn only_the_end_of_a_flood_is_kept() {
        let outcome = run(shell("seq 200000")).await.unwrap();
        assert_eq!((outcome.output.len(), outcome.output.lines().last()), (KEPT_OUTPUT, Some("200000")));
    }

    #[tokio::test]
    async fn only_processes_with_the_mark_are_killed() {
        let folder = tempfile::tempdir().unwrap();
        let start = async |transcript: &str| {
            let mut command = shell("echo ready; read line");
            command.env("REINS_TEST_MARK", folder.path().join(transcript)).process_group(0);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.as_mut().unwrap().read_u8().await.unwrap();
            child
        };
        let (mut ours, mut theirs) = (start("ours/a").await, start("ours-too/a").await);
        kill_marked("REINS_TEST_MARK", &[folder.path().join("ours")]);
        // Waiting closes the input, so a survivor exits by itself, with a code.
        assert_eq!([ours.wait().await.unwrap().code(), theirs.wait().await.unwrap().code()], [None, Some(1)]);
    }
}
