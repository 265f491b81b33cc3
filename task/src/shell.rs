//! A shell job: its processes, and where its output goes.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use reins_core::background::Conclusion;
use reins_core::process::Job;
use reins_core::{Error, ErrorKind, Result};
use tokio::process::Command;

use crate::log::Log;
use crate::supervise::{Ran, Watch};

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// The file at `output_path`, which gets the output byte for byte.
pub(crate) struct Copy {
    path: PathBuf,
    file: File,
    written: u64,
    fault: Option<Error>,
}

impl Copy {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let file = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| File::create(path));
        Ok(Self { path: path.into(), file: file.map_err(Error::file("write", path))?, written: 0, fault: None })
    }

    fn append(&mut self, bytes: &[u8], cap: u64) {
        if self.fault.is_none() {
            self.fault = self.write(bytes, cap).err();
        }
    }

    fn write(&mut self, bytes: &[u8], cap: u64) -> Result<()> {
        let kept = &bytes[..(cap - self.written).min(bytes.len() as u64) as usize];
        self.written += kept.len() as u64;
        self.file.write_all(kept).map_err(Error::file("write", &self.path))?;
        if kept.len() == bytes.len() {
            return Ok(());
        }
        let cut = format!("was cut at {} MiB (task.max_output_mb)", cap >> 20);
        writeln!(self.file, "\n[reins: this file {cut}]").map_err(Error::file("write", &self.path))?;
        Err(Error::new(ErrorKind::Storage, format!("{} {cut}", self.path.display())))
    }
}

pub(crate) async fn run(
    Watch { harness, folder, cap, stop }: Watch,
    command: String,
    mut copy: Option<Copy>,
) -> Result<Ran> {
    let mut log = Log::open(&folder, cap)?;
    let mut sink = |bytes: &[u8]| {
        log.append(bytes);
        copy.iter_mut().for_each(|copy| copy.append(bytes, cap));
    };
    let mut shell = Command::new(which::which("bash").unwrap_or_else(|_| "sh".into()));
    shell.arg("-c").arg(command).current_dir(harness.cwd());
    let mut job = Job::start(shell, &folder).map_err(Error::file("start a shell in", harness.cwd()))?;
    let exited = tokio::select! { biased;
        status = job.follow(&mut sink) => Some(status),
        () = stop.cancelled() => None,
        () = harness.closing().cancelled() => None,
    };
    if exited.is_none() {
        tokio::select! {
            () = harness.clock().sleep(GRACE) => {}
            () = job.terminate(&mut sink) => {}
        }
    }
    job.end(&mut sink).await;
    let conclusion = match exited {
        Some(status) => Some(conclusion(status.map_err(Error::file("wait for the shell in", harness.cwd()))?)),
        None => stop.is_cancelled().then(|| Conclusion::Aborted { reason: "stopped".into() }),
    };
    harness.warn_once(log.fault().map_or(Ok(()), Err));
    Ok(Ran { conclusion, losses: log.fault().into_iter().chain(copy.and_then(|copy| copy.fault)).collect() })
}

fn conclusion(status: ExitStatus) -> Conclusion {
    let reason = match (status.code(), status.signal()) {
        (Some(0), _) => return Conclusion::Completed,
        (Some(code), _) => format!("exited with status {code}"),
        (None, signal) => format!("killed by signal {}", signal.unwrap_or_default()),
    };
    Conclusion::Failed { error: reason.clone(), reason }
}
