//! A worktree that reins made, and what has been done in it since it was ready.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use reins_core::{Error, Result};

use crate::program::paths;
use crate::{Repo, Secrets, is_sensitive};

/// Holds the commit that was checked out, and the one that set-up made of it.
const READY_FILE: &str = "reins/ready";

pub struct Worktree(Repo);

impl Repo {
    /// Checks out `commit` in `folder`, on no branch. Each submodule is as it is in this working tree.
    pub fn add_worktree(&self, folder: &Path, commit: &str) -> Result<Worktree> {
        {
            let _turn = self.lock_worktree_list()?;
            // Forcing lets it take the place of one whose folder has been deleted.
            self.git(&["worktree", "add", "-q", "--force", "--detach", "--no-checkout"])
                .arg(folder)
                .arg(commit)
                .run()?;
        }
        let lost = || Error::host(format!("git made no worktree in {}", folder.display()));
        let worktree = Worktree::open(folder)?.ok_or_else(lost)?;
        worktree.0.git(&["read-tree", "-u", "--reset", "HEAD"]).run()?;
        for (path, submodule) in self.submodules()?.into_iter().filter(|(path, _)| folder.join(path).is_dir()) {
            submodule.add_worktree(&folder.join(path), &submodule.commit_working_tree()?)?;
        }
        Ok(worktree)
    }

    /// Git fails if it comes upon a worktree that another git is still adding.
    pub(crate) fn lock_worktree_list(&self) -> Result<File> {
        crate::lock(&self.common_dir.join("reins-worktrees"))
    }
}

impl Worktree {
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        Ok(Repo::rooted_at(folder)?.filter(|repo| repo.git_dir != repo.common_dir).map(Self))
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    pub fn is_ready(&self) -> bool {
        self.ready_file().exists()
    }

    /// Ends the set-up: whatever has changed so far is no part of the [`result`](Self::result).
    pub fn mark_ready(&self) -> Result<()> {
        self.submodules()?.iter().try_for_each(|(_, submodule)| submodule.mark_ready())?;
        let (checked_out, start) = (self.0.git(&["rev-parse", "HEAD"]).line()?, self.0.commit_working_tree()?);
        if start != checked_out {
            self.0.git(&["reset", "-q", &start, "--"]).run()?;
        }
        reins_core::files::write_atomically(&self.ready_file(), format!("{checked_out} {start}").as_bytes())
    }

    /// The tree that was checked out, with all that has changed since it was ready, committed or not.
    pub fn result(&self) -> Result<String> {
        self.survey().map(|(result, _)| result)
    }

    /// What would be lost with this worktree if only the tree of `saved` were kept. Ignored files count only if
    /// they are sensitive or among `written`, since the rest are what builds leave.
    pub fn unsaved(&self, saved: &str, written: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let (repo, ready) = (&self.0, self.ready_file());
        let (result, mut left_out) = self.survey()?;
        let ignored = repo.git(&["ls-files", "-z", "-o", "--ignored", "--exclude-standard", "--directory"]).bytes()?;
        left_out.extend(paths(&ignored).filter(|path| is_sensitive(path)).map(Into::into));
        let held = repo.files_of(&result)?;
        let written_here = written.iter().filter_map(|path| path.strip_prefix(&repo.root).ok());
        left_out.extend(written_here.filter(|path| !held.contains(*path)).map(Into::into));
        let changed_at = |path: &Path| path.symlink_metadata().ok().map(|entry| (entry.ctime(), entry.ctime_nsec()));
        left_out.retain(|path| changed_at(&repo.root.join(path)) >= changed_at(&ready));
        left_out.extend(repo.changes(saved, &result)?.into_iter().map(|change| change.path));
        for (folder, submodule) in repo.submodules()?.into_iter().map(|(folder, repo)| (folder, Self(repo))) {
            if submodule.is_ready() {
                let unsaved = submodule.unsaved(&submodule.commits()?.0, written)?;
                left_out.extend(unsaved.iter().map(|path| folder.join(path)));
            } else if !submodule.0.git(&["status", "--porcelain"]).bytes()?.is_empty() {
                left_out.push(folder);
            }
        }
        Ok(left_out.into_iter().collect())
    }

    /// Deletes it whatever it holds, unless the user has locked it.
    pub fn remove(&self) -> Result<()> {
        if self.0.git_dir.join("locked").exists() {
            return Err(Error::refused("it is locked").help("git worktree unlock frees it"));
        }
        self.submodules()?.iter().try_for_each(|(_, submodule)| submodule.remove())?;
        let _turn = self.0.lock_worktree_list()?;
        self.0.git(&["worktree", "remove", "--force"]).arg(&self.0.root).run()
    }

    fn survey(&self) -> Result<(String, Vec<PathBuf>)> {
        let (checked_out, start) = self.commits()?;
        let capture = self.0.capture(Secrets::KnownTo(&start))?;
        if start == checked_out {
            return Ok((capture.tree, capture.left_out));
        }
        Ok((self.0.overlay(&checked_out, &self.0.changes(&start, &capture.tree)?)?, capture.left_out))
    }

    fn commits(&self) -> Result<(String, String)> {
        let path = self.ready_file();
        let text = fs::read_to_string(&path).map_err(Error::file("read", &path))?;
        let (checked_out, start) = text.split_once(' ').unwrap_or_default();
        Ok((checked_out.into(), start.into()))
    }

    /// Those that we added, as opposed to any that were cloned here.
    fn submodules(&self) -> Result<Vec<(PathBuf, Self)>> {
        let ours = self.0.submodules()?.into_iter().filter(|(_, repo)| repo.git_dir != repo.common_dir);
        Ok(ours.map(|(path, repo)| (path, Self(repo))).collect())
    }

    fn ready_file(&self) -> PathBuf {
        self.0.git_dir.join(READY_FILE)
    }
}
