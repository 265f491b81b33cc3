//! The daemon: it sleeps until a session has detached work due, then has that session opened with nobody at it.
//!
//! It schedules nothing itself. The opened session's own modules do the work, and its lock decides who owns it.

mod client;
mod detach;
mod handover;
mod platform;
mod server;

use std::path::{Path, PathBuf};

use reins_core::{Error, Harness, Result};

pub use self::client::{Client, Reply, Request, Status, Trouble};
pub use self::detach::Detach;
pub use self::handover::Handovers;
pub use self::platform::Service;
pub use self::server::{Errand, Opener, serve};
use crate::Launch;

const NAME: &str = "daemon";

/// Where the daemon writes its messages.
pub fn log_file(agent_dir: &Path) -> PathBuf {
    agent_dir.join("reins/daemon.log")
}

fn socket(agent_dir: &Path) -> PathBuf {
    agent_dir.join("reins/daemon.sock")
}

/// This program, unless it is another one that uses reins as a library.
fn reins_program() -> Result<PathBuf> {
    let own = std::env::current_exe().ok().filter(|program| program.ends_with("reins"));
    let missing = || Error::host("the reins program is not on PATH").help("start `reins daemon` yourself");
    own.or_else(|| which::which("reins").ok()).ok_or_else(missing)
}

/// How the daemon would open this session as it now is.
pub(crate) fn launch_of(harness: &Harness) -> Result<Launch> {
    let file = harness.session_file().filter(|file| file.exists()).ok_or_else(|| {
        Error::refused("this session is not saved, so the daemon could not open it").help(
            "Pi saves a session at its first message, unless it runs with --no-session; `reins cron add` needs none",
        )
    })?;
    let mode = harness.permissions().map(|permissions| permissions.mode(harness)).unwrap_or_default();
    Ok(Launch { file: file.into(), cwd: harness.cwd().into(), mode, ..Launch::default() })
}
