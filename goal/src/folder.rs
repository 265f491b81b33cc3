//! `.pi/goals/` in the project: goals files, and the judge's reviews.

use std::path::PathBuf;

use reins_core::files::write_atomically;
use reins_core::{Harness, Result};

pub(crate) const FOLDER: &str = ".pi/goals";

pub(crate) fn path(harness: &Harness, name: &str) -> PathBuf {
    harness.cwd().join(FOLDER).join(name)
}

pub(crate) fn save(harness: &Harness, name: &str, text: &str) -> Result<()> {
    // It holds chat text. A user who wants it in git all the same empties this file.
    let ignore = path(harness, ".gitignore");
    if !ignore.exists() {
        write_atomically(&ignore, b"*\n")?;
    }
    write_atomically(&path(harness, name), text.as_bytes())
}
