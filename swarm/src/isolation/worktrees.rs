//! The workplace on this machine: a git worktree for each member.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use reins_core::site::Site;
use reins_core::store::create_private_folder;
use reins_core::text::{list, one_line};
use reins_core::workplace::{Posting, Workplace};
use reins_core::{Error, Harness, Host, Result};
use reins_git::{Repo, Worktree};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{BRANCH_PREFIX, names};

pub(super) struct Worktrees {
    repo: Repo,
    /// By branch. A step outlives a member that is stopped during it, and the next must wait for it.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

fn folder_of(harness: &Harness, branch: &str) -> PathBuf {
    harness.state_dir().join("worktrees").join(branch.trim_start_matches(BRANCH_PREFIX))
}

impl Worktrees {
    pub(super) fn new(repo: Repo) -> Self {
        Self { repo, turns: Mutex::default() }
    }

    /// Runs `work` on the folder for `branch`.
    async fn step<T: Send + 'static>(
        &self,
        harness: &Harness,
        branch: &str,
        work: impl FnOnce(&Repo, &Path) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(branch.into()).or_default().clone();
        let (turn, folder) = (turn.lock_owned().await, folder_of(harness, branch));
        let work = move |repo: &Repo| {
            let _turn = turn;
            work(repo, &folder)
        };
        self.repo.with(work).await
    }
}

#[async_trait]
impl Workplace for Worktrees {
    async fn enter(&self, harness: &Harness, posting: &Posting) -> Result<Arc<dyn Host>> {
        let wanted = posting.clone();
        let (site, is_ready) = self.step(harness, &posting.branch, move |repo, at| build(repo, at, &wanted)).await?;
        let host = harness.host().site(site)?;
        if !is_ready {
            posting.set_up(harness, &*host).await?;
            self.step(harness, &posting.branch, |_, folder| existing(folder)?.mark_ready()).await?;
        }
        Ok(host)
    }

    async fn leave(&self, harness: &Harness, posting: &Posting) -> Result<()> {
        // What it left running could still change files, and would keep the worktree in use.
        harness.host().end_processes(vec![posting.transcript.clone()]).await;
        let (Posting { base, branch, .. }, title) = (posting.clone(), posting.title());
        let save =
            move |repo: &Repo, folder: &Path| repo.put_on_branch(&branch, &base, &existing(folder)?.result()?, &title);
        self.step(harness, &posting.branch, save).await
    }

    fn folder(&self, harness: &Harness, branch: &str) -> Option<PathBuf> {
        Some(folder_of(harness, branch)).filter(|folder| folder.exists())
    }

    async fn clear(&self, harness: &Harness, branch: &str, written: &BTreeSet<PathBuf>) -> Result<()> {
        let (saved, written) = (format!("refs/heads/{branch}"), written.clone());
        let clear = move |_: &Repo, folder: &Path| {
            let Some(worktree) = Worktree::open(folder)? else { return Ok(()) };
            // No member has been in one that is not ready.
            let unsaved = if worktree.is_ready() { worktree.unsaved(&saved, &written)? } else { BTreeSet::new() };
            if !unsaved.is_empty() {
                return Err(Error::refused(format!("only the worktree has {}", list(&names(unsaved)))));
            }
            if let Some(process) = user_of(worktree.root()) {
                return Err(Error::refused(format!("process {process} is using it")));
            }
            worktree.remove()?;
            // It fails while the session has other worktrees.
            let _ = folder.parent().map(fs::remove_dir);
            Ok(())
        };
        self.step(harness, branch, clear).await
    }
}

/// Finds or makes the worktree, and says whether it has been set up.
fn build(repo: &Repo, folder: &Path, posting: &Posting) -> Result<(Site, bool)> {
    let worktree = match Worktree::open(folder)? {
        Some(worktree) if worktree.is_ready() => worktree,
        unfinished => {
            unfinished.map(|worktree| worktree.remove()).transpose()?;
            create_private_folder(folder)?;
            let worktree = repo.add_worktree(folder, &format!("refs/heads/{}", posting.branch))?;
            posting.include.iter().try_for_each(|path| copy(&repo.root().join(path), &worktree.root().join(path)))?;
            worktree
        }
    };
    let cwd: PathBuf = worktree.root().components().chain(repo.prefix().components()).collect();
    fs::create_dir_all(&cwd).map_err(Error::file("create", &cwd))?;
    Ok((Site { root: worktree.root().into(), origin: repo.root().into(), cwd }, worktree.is_ready()))
}

/// `cp` keeps links and times, which build tools go by, and shares blocks where the disk can.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    let copy = || {
        fs::create_dir_all(folder)?;
        let output = Command::new("cp").arg("-pPRf").args([from, folder]).output()?;
        let why = || std::io::Error::other(one_line(&String::from_utf8_lossy(&output.stderr), 300));
        output.status.success().then_some(()).ok_or_else(why)
    };
    copy().map_err(Error::file("copy", from))
}

fn existing(folder: &Path) -> Result<Worktree> {
    Worktree::open(folder)?.ok_or_else(|| {
        Error::host(format!("{} is no longer a git worktree", folder.display()))
            .help("take what you need from it and delete it, then resume the swarm")
    })
}

/// A process whose working folder is in `folder`.
fn user_of(folder: &Path) -> Option<sysinfo::Pid> {
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let mut processes = system.processes().values();
    processes.find(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(folder))).map(sysinfo::Process::pid)
}
