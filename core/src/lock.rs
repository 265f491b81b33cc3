//! One owner for each session. The lock is the operating system's, so it dies with its process.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::store::create_private_folder;
use crate::{Error, Result, SessionId};

const FOLDER: &str = "locks";
/// [`is_owned`] holds a free lock for an instant, which must not make an opener take itself for the second.
const GLANCE: Duration = Duration::from_millis(2);

/// Whether some process owns the session just now. `state_dir` is the folder of the store.
pub fn is_owned(state_dir: &Path, session: &SessionId) -> bool {
    File::open(state_dir.join(FOLDER).join(&session.0)).is_ok_and(|file| file.try_lock_shared().is_err())
}

pub(crate) struct SessionLock {
    path: PathBuf,
    _file: File,
}

impl SessionLock {
    /// `None` while another process holds it.
    pub(crate) fn try_take(state_dir: &Path, session: &SessionId) -> Result<Option<Self>> {
        let folder = state_dir.join(FOLDER);
        create_private_folder(&folder)?;
        let path = folder.join(&session.0);
        loop {
            let file = File::create(&path).map_err(Error::file("create", &path))?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) if is_owned(state_dir, session) => return Ok(None),
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(GLANCE);
                    continue;
                }
                Err(TryLockError::Error(error)) => return Err(Error::file("lock", &path)(error)),
            }
            // The last owner may have removed the file between our opening and locking it.
            if file.metadata().map_err(Error::file("inspect", &path))?.nlink() > 0 {
                return Ok(Some(Self { path, _file: file }));
            }
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        // A file left behind is harmless: the next owner reuses it.
        let _ = fs::remove_file(&self.path);
    }
}
