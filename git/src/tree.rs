//! Trees, commits and branches. None of this reads or writes a working tree.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use reins_core::Result;

use crate::index::Index;
use crate::program::{fields, path_of};
use crate::{Repo, is_sensitive};

pub(crate) const SUBMODULE: &str = "160000";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// In octal, as git writes it.
    pub mode: String,
    pub id: String,
}

/// One path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    /// Reads git's raw diff format, under `-z`.
    pub(crate) fn parse(output: &[u8]) -> Vec<Self> {
        let fields: Vec<_> = fields(output).collect();
        let change = |&[head, path]: &[&[u8]; 2]| {
            let words: Vec<_> = str::from_utf8(head).ok()?.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, ..] = words[..] else { return None };
            let entry = |mode: &str, id: &str| (mode != "000000").then(|| Entry { mode: mode.into(), id: id.into() });
            Some(Self { path: path_of(path).into(), old: entry(old_mode, old_id), new: entry(new_mode, new_id) })
        };
        fields.as_chunks().0.iter().filter_map(change).collect()
    }

    pub(crate) fn before(&self) -> (&Path, Option<&Entry>) {
        (&self.path, self.old.as_ref())
    }

    pub(crate) fn after(&self) -> (&Path, Option<&Entry>) {
        (&self.path, self.new.as_ref())
    }
}

impl Repo {
    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).line()
    }

    pub(crate) fn empty_tree(&self) -> Result<String> {
        self.git(&["mktree"]).line()
    }

    /// Here and below, a commit may stand for its tree.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let diff = self.git(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--"]);
        Ok(Change::parse(&diff.bytes()?))
    }

    pub fn files_of(&self, tree: &str) -> Result<HashSet<PathBuf>> {
        Ok(self.git(&["ls-tree", "-z", "-r", "--name-only", tree]).paths()?.into_iter().collect())
    }

    /// The tree `onto`, with each changed file put in whole.
    pub fn overlay(&self, onto: &str, changes: &[Change]) -> Result<String> {
        let index = Index::empty(self)?;
        index.git(&["read-tree", onto]).run()?;
        index.set(changes.iter().map(Change::after))?;
        index.tree()
    }

    pub fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        let parent = parent.map_or(Vec::new(), |parent| vec!["-p", parent]);
        let arguments = [&["commit-tree", "--no-gpg-sign", tree][..], &parent].concat();
        self.git(&arguments).input(message.replace('\0', "") + "\n").line()
    }

    /// A commit that may leave the machine: the tree of `commit` with no history and no sensitive file, tracked or not.
    pub fn export(&self, commit: &str) -> Result<String> {
        let mut removals = self.changes(commit, &self.empty_tree()?)?;
        removals.retain(|removal| is_sensitive(&removal.path));
        self.commit(&self.overlay(commit, &removals)?, None, "The working tree")
    }

    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// Makes `branch` at `base`, unless it exists. Returns its tip.
    pub fn ensure_branch(&self, branch: &str, base: &str) -> Result<String> {
        match self.tip(branch)? {
            Some(tip) => Ok(tip),
            None => self.move_branch(branch, base).map(|()| base.into()),
        }
    }

    /// Makes `branch` one commit of `tree` on top of `base`, so that `git show` has the whole change.
    /// What it held before stays in its reflog.
    pub fn put_on_branch(&self, branch: &str, base: &str, tree: &str, message: &str) -> Result<()> {
        let is_empty = self.tree_of(base)? == tree;
        self.move_branch(branch, &if is_empty { base.into() } else { self.commit(tree, Some(base), message)? })
    }

    fn move_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.git(&["update-ref", "--create-reflog", &format!("refs/heads/{branch}"), commit]).run()
    }

    /// Fails if it is checked out anywhere, and leaves it if it has moved on from `tip`.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let _turn = self.lock_worktree_list()?;
        if self.tip(branch)?.as_deref() == Some(tip) { self.git(&["branch", "-q", "-D", branch]).run() } else { Ok(()) }
    }
}
