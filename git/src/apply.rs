//! Merges changes into the working tree one after another, each whole or not at all.

use std::fs::File;
use std::path::PathBuf;

use reins_core::{Error, ErrorKind, Result};

use crate::Repo;
use crate::program::{fields, path_of};

pub struct Applier<'a> {
    repo: &'a Repo,
    /// The working tree as it now is.
    tree: String,
    _turn: File,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Applied,
    /// Nothing was changed, because of these files.
    Conflicted(Vec<PathBuf>),
}

impl Repo {
    pub fn applier(&self) -> Result<Applier<'_>> {
        let _turn = self.lock()?;
        Ok(Applier { repo: self, tree: self.tree_of(&self.commit_working_tree()?)?, _turn })
    }
}

impl Applier<'_> {
    /// Merges in what `commit` has changed since its ancestor `base`. A second time, that changes nothing.
    pub fn apply(&mut self, base: &str, commit: &str) -> Result<Verdict> {
        let repo = self.repo;
        let ours = repo.commit(&self.tree, Some(base), "The working tree")?;
        let merge = repo.git(&["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &ours, commit]);
        let (is_clean, output) = merge.answer()?;
        let mut fields = fields(&output);
        let unmerged = || Error::new(ErrorKind::Storage, format!("git cannot merge {commit}")).help("run git fsck");
        let merged = String::from_utf8_lossy(fields.next().ok_or_else(unmerged)?).into_owned();
        if !is_clean {
            return Ok(Verdict::Conflicted(fields.map(|name| path_of(name).into()).collect()));
        }
        let changes = repo.changes(&self.tree, &merged)?;
        let obstacles = repo.obstacles(&changes)?;
        if !obstacles.is_empty() {
            return Ok(Verdict::Conflicted(obstacles));
        }
        repo.rewrite(&changes)?;
        self.tree = merged;
        Ok(Verdict::Applied)
    }
}
