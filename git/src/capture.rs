//! The working tree as `git add -A` would take it, filters and line ends included, but for its secrets.

use std::path::{Path, PathBuf};

use reins_core::Result;

use crate::disk::Disk;
use crate::index::Index;
use crate::program::{both, paths};
use crate::{Change, Repo, is_sensitive};

/// What a capture does with sensitive files. It never has one that the named commit lacks.
#[derive(Clone, Copy, Debug)]
pub enum Secrets<'a> {
    /// They are as in this commit, whatever is on disk.
    AsIn(&'a str),
    /// Those that this commit has are taken from the disk.
    KnownTo(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    pub tree: String,
    /// What is not ignored and yet not in it: sensitive, unreadable and huge files, and nested repositories.
    pub left_out: Vec<PathBuf>,
}

impl Repo {
    /// Only the files that differ from the user's index are read.
    pub fn capture(&self, secrets: Secrets) -> Result<Capture> {
        let (Secrets::AsIn(reference) | Secrets::KnownTo(reference)) = secrets;
        let is_pinned = |path: &Path| matches!(secrets, Secrets::AsIn(_)) && is_sensitive(path);
        let index = Index::copy(self, &self.git_dir.join("index"))?;
        let (dirty, untracked) = both(
            || index.git(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"]).bytes(),
            || index.git(&["ls-files", "-z", "--others", "--exclude-standard"]).bytes(),
        )?;
        let mut disk = Disk::new(&self.root);
        let (mut present, gone): (Vec<_>, Vec<_>) = paths(&dirty).filter(|path| !is_pinned(path)).partition(|path| {
            disk.entry(path).is_some_and(|entry| !entry.is_dir() || self.root.join(path).join(".git").exists())
        });
        let mut left_out = Vec::new();
        for path in paths(&untracked) {
            if disk.admit_untracked(path)? { present.push(path) } else { left_out.push(path.to_owned()) }
        }
        index.remove(&gone)?;
        index.add(&present)?;
        // Secrets may have been staged already.
        let mut leaks = Change::parse(&index.git(&["diff-index", "-z", "--cached", reference, "--"]).bytes()?);
        leaks.retain(|change| is_pinned(&change.path) || (change.old.is_none() && is_sensitive(&change.path)));
        index.set(leaks.iter().map(Change::before))?;
        left_out.extend(leaks.into_iter().map(|leak| leak.path));
        Ok(Capture { tree: index.tree()?, left_out })
    }

    /// A commit of the working tree on top of `HEAD`, or `HEAD` itself if nothing differs. Sensitive files are as
    /// `HEAD` has them; [`export`](Self::export) drops those too, and the history.
    pub fn commit_working_tree(&self) -> Result<String> {
        let head = self.resolve("HEAD")?;
        let committed = head.as_ref().map_or_else(|| self.empty_tree(), |head| self.tree_of(head))?;
        let tree = self.capture(Secrets::AsIn(&committed))?.tree;
        match head {
            Some(head) if tree == committed => Ok(head),
            head => self.commit(&tree, head.as_deref(), "Uncommitted changes"),
        }
    }
}
