//! Where an agent's tools act, when that is a copy of the user's tree, and how the gate looks at a disk.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Bounds how much of a disk one [`Look`] reads.
const MOST_ENTRIES: usize = 2000;

/// A copy of the user's tree. All paths are real: links are resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub root: PathBuf,
    /// What `root` is a copy of.
    pub origin: PathBuf,
    /// At or below `root`.
    pub cwd: PathBuf,
}

impl Site {
    /// The user's own file that `path` stands for, if it is in the copy.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        Some(self.origin.components().chain(path.strip_prefix(&self.root).ok()?.components()).collect())
    }
}

/// A question about several files, which only the machine that holds them can answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Look {
    /// What this absolute glob matches.
    Matches(String),
    /// The files below this folder, shallowest first, but for those in `.git` and `node_modules`.
    Below(PathBuf),
    /// This path, if it is a file.
    File(PathBuf),
}

impl Look {
    pub fn here(&self) -> Vec<PathBuf> {
        match self {
            Self::Matches(pattern) => glob::glob(pattern).into_iter().flatten().flatten().take(MOST_ENTRIES).collect(),
            Self::Below(folder) => files_below(folder),
            Self::File(path) => path.is_file().then(|| path.clone()).into_iter().collect(),
        }
    }
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let (mut folders, mut files, mut seen) = (VecDeque::from([folder.to_path_buf()]), Vec::new(), 0);
    while let Some(folder) = folders.pop_front().filter(|_| seen < MOST_ENTRIES) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES) {
            seen += 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push(entry.path());
            } else if entry.file_name() != ".git" && entry.file_name() != "node_modules" {
                folders.push_back(entry.path());
            }
        }
    }
    files
}
