//! The commands of the `reins` program, a file each.

mod allowance;
pub mod away;
pub mod check;
pub mod completions;
pub mod cron;
pub mod daemon;
mod daemon_pi;
pub mod demo;
pub mod doctor;
pub mod engine;
pub mod find;
pub mod goal;
mod headless;
pub mod log;
pub mod pi;
#[cfg(feature = "remote")]
pub mod remote;
pub mod swarm;
mod swarm_output;
pub mod undo;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use reins_core::{Error, Result};

/// One thread is quickest here: the engine's work comes in steps of microseconds.
pub fn block_on(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::host(format!("cannot start: {error}")))?.block_on(command)
}

fn own_program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Error::host(format!("cannot find the reins program: {error}")))
}

/// A reader that has had enough, such as `head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::file("write to", "stdout".as_ref())(error))
        }
        _ => Ok(()),
    }
}
