//! The plan on disk.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use reins_core::files::write_atomically;
use reins_core::{Error, Harness, Result, text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_KIB: u64 = 512;

/// The links in its folder are resolved. Its own name is not, so that making it a link opens no other file to writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PlanFile(PathBuf);

impl PlanFile {
    pub(crate) fn fresh(harness: &Harness) -> Self {
        Self::named(harness, &harness.clock().now().to_string())
    }

    /// Where a fork keeps its copy: the same place each time it comes to a branch with this plan.
    pub(crate) fn in_fork(&self, harness: &Harness) -> Self {
        Self::named(harness, &self.to_string())
    }

    fn named(harness: &Harness, seed: &str) -> Self {
        let digest = Sha256::digest(format!("{} {seed}", harness.session()));
        let id: String = digest.iter().take(6).map(|byte| format!("{byte:02x}")).collect();
        let folder = harness.host().resolve(&harness.session_dir().join("plans").to_string_lossy());
        Self(folder.join(format!("{id}.md")))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// `None` while it is missing or blank.
    pub(crate) fn read(&self) -> Result<Option<String>> {
        let Ok(file) = self.0.symlink_metadata() else { return Ok(None) };
        if !file.is_file() {
            return Err(Error::refused(format!("the plan file {self} is a link or some other special file"))
                .help("the user can remove it with /plan clear"));
        }
        if file.len() > MAX_KIB * 1024 {
            return Err(Error::usage(format!("the plan in {self} is over {MAX_KIB} KiB")).help("shorten it"));
        }
        Ok(Some(text::read(&self.0)?).filter(|text| !text.trim().is_empty()))
    }

    /// Leaves alone a copy that is already there.
    pub(crate) fn copy_from(&self, original: &Self) -> Result<()> {
        let text = original.read()?.filter(|_| !self.0.exists());
        text.map_or(Ok(()), |text| write_atomically(&self.0, text.as_bytes()))
    }

    pub(crate) fn clear(&self) -> Result<()> {
        match self.0.symlink_metadata() {
            Ok(file) if file.is_file() => write_atomically(&self.0, b""),
            // Writing would empty whatever the link points at.
            Ok(_) => fs::remove_file(&self.0).map_err(Error::file("remove", &self.0)),
            Err(_) => Ok(()),
        }
    }
}

impl fmt::Display for PlanFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
