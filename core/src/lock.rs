//! One owner for each session. The lock is the operating system's, so it dies with its process.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::store::create_private_folder;
use crate::{Error, Result, SessionId};

pub(crate) struct SessionLock {
    path: PathBuf,
    _file: File,
}

impl SessionLock {
    /// `None` while another process holds it.
    pub(crate) fn try_take(folder: &Path, session: &SessionId) -> Result<Option<Self>> {
        create_private_folder(folder)?;
        let path = folder.join(&session.0);
        loop {
            let file = File::create(&path).map_err(Error::file("create", &path))?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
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
