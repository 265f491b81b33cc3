//! `reins pi`, `reins install` and `reins uninstall`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use reins_core::{Error, Result};
use reins_cron::daemon::Service;
use reins_pi::{Pi, agent_dir, bridge, data_dir};

use super::{own_program, print};

/// The user's Pi, with the bridge loaded.
pub fn command(arguments: &[OsString]) -> Result<Command> {
    let pi = Pi::find(&data_dir()?)?;
    Ok(pi.with_bridge(&bridge::unpack(&agent_dir()?, Some(&own_program()?))?, arguments))
}

/// Becomes Pi, so that signals, the terminal and the exit status are Pi's own.
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let mut pi = command(arguments)?;
    let error = pi.exec();
    Err(Error::host(format!("cannot run {}: {error}", pi.get_program().display()))
        .help("reinstall Pi, or set REINS_PI to a working one"))
}

pub fn install() -> Result<ExitCode> {
    let program = own_program()?;
    let folder = bridge::install(&agent_dir()?, &program)?;
    print(&format!("Installed in {}. Plain `pi` now loads reins.", folder.display()))?;
    print(&format!("It runs {}, so install again after moving or upgrading that.", program.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall() -> Result<ExitCode> {
    let agent_dir = agent_dir()?;
    let removed = bridge::uninstall(&agent_dir)?;
    print(&removed.map_or("reins was not installed.".into(), |folder| format!("Removed {}.", folder.display())))?;
    let state = agent_dir.join("reins");
    if state.exists() {
        print(&format!("Your stored work is kept in {}, which Pi does not read.", state.display()))?;
    }
    if Service::of_user()?.path.exists() {
        print("The daemon still starts at login; `reins daemon uninstall` ends that.")?;
    }
    Ok(ExitCode::SUCCESS)
}
