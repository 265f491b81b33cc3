//! A worker's own folder. It holds a lock, by which the next worker tells whether its owner has died.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use reins_core::store::create_private_folder;
use reins_core::{Error, Host, Result};
use tempfile::TempDir;

const PREFIX: &str = "worker-";
const LOCK: &str = "lock";

/// Deleted when dropped.
pub(super) struct Folder {
    parent: PathBuf,
    own: TempDir,
    _lock: File,
}

impl Folder {
    pub(super) fn take(parent: &Path) -> Result<Self> {
        create_private_folder(parent)?;
        let take = || {
            let parent = parent.canonicalize()?;
            let own = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent)?;
            // It gets its name once it is held, so no other worker finds it free.
            let lock = tempfile::NamedTempFile::new_in(&own)?;
            lock.as_file().lock()?;
            Ok(Self { parent, _lock: lock.persist(own.path().join(LOCK))?, own })
        };
        take().map_err(Error::file("write in", parent))
    }

    pub(super) fn path(&self) -> &Path {
        self.own.path()
    }

    /// Their members' work is with their controllers.
    pub(super) async fn clear_up_after_the_dead(&self, host: &dyn Host) {
        let is_dead = |path: &PathBuf| File::open(path.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        let entries = fs::read_dir(&self.parent).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
        for dead in ours.map(|entry| entry.path()).filter(is_dead) {
            host.end_processes(vec![dead.clone()]).await;
            // Another worker may be doing the same.
            let _ = fs::remove_dir_all(dead);
        }
    }

    /// Moves a copy of the tree to where no worker deletes it.
    pub(super) fn keep(&self, copy: &Path) -> Result<PathBuf> {
        let keep = || {
            let kept = tempfile::Builder::new().prefix("kept-").tempdir_in(&self.parent)?.keep();
            fs::rename(copy, &kept).map(|()| kept)
        };
        keep().map_err(Error::file("move", copy))
    }
}
