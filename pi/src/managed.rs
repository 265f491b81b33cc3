//! reins' own copies of Pi and of a runtime for it, installed with npm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use reins_core::{Error, Result};

use crate::program::{PACKAGE, TESTED_VERSION};

const BUN_VERSION: &str = "1.5.0";

pub(crate) fn pi(data_dir: &Path) -> Result<PathBuf> {
    let why = "Pi is not installed";
    Ok(install(data_dir, &format!("pi-{TESTED_VERSION}"), &format!("{PACKAGE}@{TESTED_VERSION}"), why)?.join(".bin/pi"))
}

pub(crate) fn bun(data_dir: &Path) -> Result<PathBuf> {
    let why = "Pi needs Node 22.19 or newer, which this machine lacks";
    let builds = install(data_dir, &format!("bun-{BUN_VERSION}"), &format!("bun@{BUN_VERSION}"), why)?.join("@oven");
    // npm has picked the builds for this platform. The plainest name is the usual one.
    let programs = fs::read_dir(&builds).into_iter().flatten().flatten().map(|build| build.path().join("bin/bun"));
    programs.filter(|program| program.exists()).min_by_key(|program| program.as_os_str().len()).ok_or_else(|| {
        Error::host("bun has no build for this platform").help("install Node 22.19 or newer, and put it on PATH")
    })
}

/// Returns the installation's `node_modules`.
fn install(data_dir: &Path, name: &str, package: &str, why: &str) -> Result<PathBuf> {
    let folder = data_dir.join(name);
    if !folder.exists() {
        fs::create_dir_all(data_dir).map_err(Error::file("create", data_dir))?;
        let turn = File::open(data_dir).map_err(Error::file("open", data_dir))?;
        turn.lock().map_err(Error::file("lock", data_dir))?;
        if !folder.exists() {
            eprintln!("reins: {why}. Installing {package} with npm into {}", folder.display());
            // It is moved into place whole, so an interrupted download is never taken for an installation.
            let draft = tempfile::tempdir_in(data_dir).map_err(Error::file("write in", data_dir))?;
            npm_install(draft.path(), package).map_err(|problem| {
                Error::host(format!("{why}, and installing {package} failed: {problem}"))
                    .help(format!("install Node 22.19 or newer with npm, then run `npm install -g {PACKAGE}`"))
            })?;
            fs::rename(draft.path(), &folder).map_err(Error::file("create", &folder))?;
        }
    }
    Ok(folder.join("node_modules"))
}

fn npm_install(folder: &Path, package: &str) -> Result<(), String> {
    let mut npm = Command::new("npm");
    npm.args([
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--no-engine-strict",
        "--loglevel=error",
        "--prefix",
    ]);
    let output = npm.arg(folder).arg(package).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run npm: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}
