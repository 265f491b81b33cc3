//! Whether the user has really decided to trust the project, going by what Pi knows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use reins_core::Trust;
use reins_core::files::Source;

use crate::wire::PiTrust;

pub(crate) fn of(pi: &PiTrust, agent_dir: &Path, cwd: &Path) -> Trust {
    let saved = || {
        let entries: HashMap<PathBuf, Option<bool>> =
            Source::read(&agent_dir.join("trust.json")).ok()?.json().ok()??;
        cwd.canonicalize().ok()?.ancestors().find_map(|folder| *entries.get(folder)?)
    };
    match pi.default.as_deref() {
        _ if !pi.flag => Trust::Untrusted,
        _ if pi.has_protected_files || pi.approve_given || saved() == Some(true) => Trust::Trusted,
        Some("always") => Trust::Trusted,
        Some("never") => Trust::Untrusted,
        _ => Trust::Undecided,
    }
}
