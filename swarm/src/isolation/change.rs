//! What an isolated member has changed, and what became of it. A stored format, as members are.

use std::path::PathBuf;

use reins_core::text::list;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub branch: String,
    /// The commit that it started from.
    pub base: String,
    /// The commit that its branch was last seen at.
    pub tip: String,
    pub fate: Fate,
    /// From the repository's root.
    pub files: Vec<String>,
    /// Those that kept it from being applied.
    pub conflicts: Vec<String>,
    /// Its worktree, while there is one.
    pub worktree: Option<PathBuf>,
    /// Why it could not be applied, or why its worktree could not be removed.
    pub hindrance: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It has not started, or has changed nothing.
    #[default]
    Empty,
    /// It will be applied once its member is done and its swarm ends.
    Waiting,
    Applied,
    Conflicted,
}

impl Change {
    /// Whether the user's tree lacks it.
    pub fn is_unapplied(&self) -> bool {
        matches!(self.fate, Fate::Waiting | Fate::Conflicted)
    }

    /// What the parent or the user should know of it.
    pub fn summary(&self) -> String {
        let branch = &self.branch;
        let fate = match self.fate {
            Fate::Empty if self.worktree.is_some() => "Nothing to apply.".into(),
            Fate::Empty => "It changed no file.".into(),
            Fate::Applied => format!("Applied: {}.", list(&self.files)),
            Fate::Waiting if self.files.is_empty() => "Not applied.".into(),
            Fate::Waiting => format!("Not applied; it is on the branch {branch}."),
            Fate::Conflicted => format!(
                "Not applied: it conflicts in {}. The whole change is on a branch: git show {branch}",
                list(&self.conflicts)
            ),
        };
        let worktree = self.worktree.iter().map(|folder| format!("\nIts worktree is kept: {}", folder.display()));
        let why = self.hindrance.iter().map(|why| format!("\nReason: {why}"));
        [fate].into_iter().chain(worktree).chain(why).collect()
    }
}
