//! Putting files back. Only what a snapshot of the present holds is ever deleted or overwritten.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use reins_core::text::{count, list};
use reins_core::{Error, Result};
use reins_git::Change;
use serde::Serialize;

use crate::history::short;
use crate::{History, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Restored {
    pub snapshot: Snapshot,
    /// Taken just before, so that the restore can be taken back.
    pub present: Snapshot,
    /// Here and below, from the repository's root.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// Left as they are, since something that `present` lacks is in their place.
    pub skipped: Vec<String>,
}

impl History {
    /// Restores the files at or below `paths`, or with none, all.
    pub fn restore(&self, snapshot: Snapshot, paths: &[PathBuf], now: Timestamp) -> Result<Restored> {
        let (_turn, exact, paths) = (self.repo.lock()?, self.repo.exact()?, self.rooted(paths)?);
        if !paths.is_empty() {
            let held = self.repo.files_of(&snapshot.commit)?;
            let is_known = |path: &PathBuf| {
                self.repo.root().join(path).symlink_metadata().is_ok() || held.iter().any(|file| file.starts_with(path))
            };
            if let Some(path) = paths.iter().find(|path| !is_known(path)) {
                return Err(Error::usage(format!(
                    "neither {} nor the working tree has {}",
                    snapshot.id,
                    path.display()
                ))
                .help(format!("`reins undo diff {}` names the files that differ", snapshot.id)));
            }
        }
        let present = self.take(&format!("restoring {}", snapshot.id), now)?;
        let mut changes = self.repo.changes(&present.commit, &snapshot.commit)?;
        changes.retain(|change| paths.is_empty() || paths.iter().any(|path| change.path.starts_with(path)));
        // The old ignore rules come back first. A file that they hide was never in the snapshot, so its absence
        // there does not mean that it is new.
        let is_rule = |change: &mut Change| change.new.is_some() && change.path.ends_with(".gitignore");
        let (mut made, retried) = exact.rewrite(changes.extract_if(.., is_rule).collect())?;
        let listed = exact.listed(changes.iter().map(|change| change.path.as_path()))?;
        changes.retain(|change| change.new.is_some() || listed.contains(&change.path));
        let (more, skipped) = exact.rewrite([changes, retried].concat())?;
        made.extend(more);
        let (written, removed) = made.into_iter().partition(|change| change.new.is_some());
        let [written, removed, skipped] = [written, removed, skipped].map(|changes: Vec<Change>| {
            changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect()
        });
        Ok(Restored { snapshot, present, written, removed, skipped })
    }
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { snapshot, present, written, removed, skipped } = self;
        if written.is_empty() && removed.is_empty() {
            write!(f, "No file was changed.")?;
        } else {
            write!(f, "Restored {}, from before {}.", snapshot.id, snapshot.before)?;
            for (verb, files) in [("Wrote", written), ("Removed", removed)] {
                if !files.is_empty() {
                    write!(f, "\n{verb} {}: {}", count(files.len(), "file"), list(files))?;
                }
            }
            write!(f, "\nTo take this back: reins undo restore {}", present.id)?;
        }
        if !skipped.is_empty() {
            write!(f, "\nNot restored, because a file that no snapshot holds is in the way: {}", list(skipped))?;
        }
        match snapshot.head.as_deref().filter(|_| snapshot.head != present.head).map(short) {
            Some(head) => write!(f, "\nHEAD has moved since, and was left alone. To move it back: git reset {head}"),
            None => Ok(()),
        }
    }
}
