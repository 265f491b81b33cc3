//! Which files on disk may enter a commit.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use reins_core::{Error, Result};

/// A larger file is left out of snapshots and, unless it is tracked, out of every commit.
const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_UNTRACKED_BYTES: u64 = 2 << 30;

/// Whether the file at this path from the root holds secrets.
pub(crate) fn is_sensitive(path: &Path) -> bool {
    reins_shell::is_sensitive(&path.to_string_lossy())
}

pub(crate) struct Disk<'a> {
    root: &'a Path,
    is_real: HashMap<PathBuf, bool>,
    untracked_bytes: u64,
}

impl<'a> Disk<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self { root, is_real: HashMap::new(), untracked_bytes: 0 }
    }

    /// What is at `path`. To git, nothing is beyond a link.
    pub(crate) fn entry(&mut self, path: &Path) -> Option<Metadata> {
        let path = self.root.join(path);
        let is_real = |folder: &PathBuf| folder.canonicalize().is_ok_and(|real| real == *folder);
        let is_reached = *self.is_real.entry(path.parent()?.into()).or_insert_with_key(is_real);
        path.symlink_metadata().ok().filter(|_| is_reached)
    }

    /// The size of a link, or of a file that can be read and is neither sensitive nor too large.
    pub(crate) fn admit(&mut self, path: &Path) -> Option<u64> {
        let entry = self.entry(path).filter(|entry| entry.len() <= MAX_FILE_BYTES && !is_sensitive(path))?;
        (entry.is_symlink() || (entry.is_file() && File::open(self.root.join(path)).is_ok())).then_some(entry.len())
    }

    /// As [`admit`](Self::admit). It fails before a folder of data, or a whole home, is copied into the repository.
    pub(crate) fn admit_untracked(&mut self, path: &Path) -> Result<bool> {
        let size = self.admit(path);
        self.untracked_bytes += size.unwrap_or(0);
        if self.untracked_bytes <= MAX_UNTRACKED_BYTES {
            return Ok(size.is_some());
        }
        Err(Error::refused(format!("{} has over 2 GiB of untracked files, such as {path:?}", self.root.display()))
            .help("list those that are not source in .gitignore or .git/info/exclude"))
    }
}
