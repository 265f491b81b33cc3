//! Whether the user has really decided to trust the project, going by what Pi knows.

use std::path::Path;

use reins_core::files::Source;
use reins_core::store::Store;
use reins_core::{Result, Trust};
use serde_json::Value;

use crate::wire::PiTrust;

pub(crate) fn of(pi: &PiTrust, agent_dir: &Path, cwd: &Path) -> Trust {
    match (pi.flag, pi.has_protected_files || pi.approve_given) {
        (false, _) => Trust::Untrusted,
        (true, true) => Trust::Trusted,
        (true, false) => from_pis_files(agent_dir, cwd),
    }
}

/// The decisions on record, Pi's and then ours, for a program that has no Pi to ask.
pub fn saved_trust(agent_dir: &Path, cwd: &Path) -> Result<Trust> {
    let state = agent_dir.join("reins");
    match from_pis_files(agent_dir, cwd) {
        Trust::Undecided if state.exists() => Trust::remembered(&Store::open(&state)?, &crate::resolve(".", cwd)),
        trust => Ok(trust),
    }
}

/// A file that cannot be read holds no decision. Pi reports it.
fn from_pis_files(agent_dir: &Path, cwd: &Path) -> Trust {
    let read = |name: &str| {
        Source::read(&agent_dir.join(name)).and_then(|source| source.json::<Value>()).ok().flatten().unwrap_or_default()
    };
    let entries = read("trust.json");
    let saved = crate::resolve(".", cwd).ancestors().find_map(|folder| entries[&*folder.to_string_lossy()].as_bool());
    match (saved, read("settings.json")["defaultProjectTrust"].as_str()) {
        (Some(true), _) | (None, Some("always")) => Trust::Trusted,
        (Some(false), _) | (None, Some("never")) => Trust::Untrusted,
        (None, _) => Trust::Undecided,
    }
}
