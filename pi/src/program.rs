//! Finding a Pi that reins can use.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use reins_core::{Error, Result};
use semver::Version;

use crate::managed;

pub(crate) const PACKAGE: &str = "@earendil-works/pi-coding-agent";
/// The version that reins is tested with, and the oldest it accepts.
pub const TESTED_VERSION: Version = Version::new(1, 12, 0);
pub(crate) const OLDEST_NODE: u64 = 26;
/// Pi takes these only as its first argument. None of them starts a session.
const SUBCOMMANDS: [&str; 8] = ["auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"];

/// A way to start Pi.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pi {
    /// Pi's own program.
    pub program: PathBuf,
    pub version: Version,
}

impl Pi {
    /// `REINS_PI`, then `pi` on `PATH`, then a copy in `data_dir`. Whatever must be downloaded is announced on stderr.
    pub fn find(data_dir: &Path) -> Result<Self> {
        match std::env::var_os("REINS_PI").filter(|name| !name.is_empty()) {
            Some(name) => {
                let program = which::which(&name).map_err(|_| {
                    Error::host(format!("REINS_PI is {}, which is not a program", name.display()))
                        .help("point it at Pi's executable, or unset it to let reins find or install Pi")
                })?;
                Self::at(program)
            }
            None => which::which("pi").map_or_else(|_| Self::own_copy(data_dir), Self::at),
        }
    }

    /// The tested version, installed in `data_dir` if it is not there yet.
    pub fn own_copy(data_dir: &Path) -> Result<Self> {
        Self::at(managed::pi(data_dir)?)
    }

    fn at(program: PathBuf) -> Result<Self> {
        let real = program.canonicalize().map_err(Error::file("find", &program))?;
        let script = real.extension().is_some_and(|extension| extension == "js");
        // Asking Pi takes as long as starting it, so its package is read when there is one.
        let version = script.then(|| packaged_version(&real)).flatten().or_else(|| reported_version(program.as_ref()));
        let version = version.ok_or_else(|| {
            Error::host(format!("{} does not answer `--version` as Pi would", program.display()))
                .help(format!("reinstall Pi with `npm install -g {PACKAGE}`, or set REINS_PI to a working one"))
        })?;
        check_version(&version.to_string())?;
        if script && reported_version("node".as_ref()).is_none_or(|node| node.major < OLDEST_NODE) {
            return Err(Error::host(format!(
                "reins runs Pi on Node {OLDEST_NODE} or newer, and there is none on PATH"
            ))
            .help("install it, and check `node --version`"));
        }
        Ok(Self { program, version })
    }

    /// Pi with no extension of ours.
    pub fn bare(&self) -> Command {
        Command::new(&self.program)
    }

    /// Pi with `arguments`, and with the bridge at `entry` loaded.
    pub fn with_bridge(&self, entry: &Path, arguments: &[OsString]) -> Command {
        let mut command = self.bare();
        if !arguments.first().is_some_and(|first| SUBCOMMANDS.iter().any(|name| first == name)) {
            command.arg("--extension").arg(entry);
        }
        command.args(arguments);
        command
    }
}

pub(crate) fn check_version(version: &str) -> Result<()> {
    if Version::parse(version).is_ok_and(|version| version >= TESTED_VERSION) {
        return Ok(());
    }
    Err(Error::host(format!("Pi {version} is too old: reins needs {TESTED_VERSION} or newer"))
        .help(format!("with Node {OLDEST_NODE} or newer, run `npm install -g {PACKAGE}@latest`; or remove it, and reins installs its own")))
}

fn packaged_version(script: &Path) -> Option<Version> {
    script.ancestors().skip(1).take(4).find_map(|folder| {
        let manifest: serde_json::Value =
            serde_json::from_slice(&std::fs::read(folder.join("package.json")).ok()?).ok()?;
        manifest["name"].as_str()?.ends_with("pi-coding-agent").then(|| manifest["version"].as_str()?.parse().ok())?
    })
}

fn reported_version(program: &OsStr) -> Option<Version> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    output
        .status
        .success()
        .then(|| printed.split_whitespace().find_map(|word| word.trim_start_matches('v').parse().ok()))?
}
