//! reins' own copy of Pi, installed with npm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use reins_core::{Error, Result};

use crate::program::{OLDEST_NODE, PACKAGE, TESTED_VERSION};

/// Returns Pi's program.
pub(crate) fn pi(data_dir: &Path) -> Result<PathBuf> {
    let (folder, package) = (data_dir.join(format!("pi-{TESTED_VERSION}")), format!("{PACKAGE}@{TESTED_VERSION}"));
    if !folder.exists() {
        fs::create_dir_all(data_dir).map_err(Error::file("create", data_dir))?;
        let turn = File::open(data_dir).map_err(Error::file("open", data_dir))?;
        turn.lock().map_err(Error::file("lock", data_dir))?;
        if !folder.exists() {
            eprintln!("reins: Pi is not installed. Installing {package} with npm into {}", folder.display());
            // It is moved into place whole, so an interrupted download is never taken for an installation.
            let draft = tempfile::tempdir_in(data_dir).map_err(Error::file("write in", data_dir))?;
            npm_install(draft.path(), &package).map_err(|problem| {
                Error::host(format!("Pi is not installed, and installing {package} failed: {problem}"))
                    .help(format!("install Node {OLDEST_NODE} or newer with npm, then run `npm install -g {PACKAGE}`"))
            })?;
            fs::rename(draft.path(), &folder).map_err(Error::file("create", &folder))?;
        }
    }
    Ok(folder.join("node_modules/.bin/pi"))
}

fn npm_install(folder: &Path, package: &str) -> Result<(), String> {
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix"]);
    let output = npm.arg(folder).arg(package).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run npm: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}
