//! Keeps a member's branch and transcript up with its checkpoints, so that any worker can carry on from them.

use std::fs::OpenOptions;
use std::io::Write;

use reins_core::files::write_atomically;
use reins_core::workplace::Posting;
use reins_core::{Error, Result};
use reins_git::{Change, Repo};
use tokio::sync::Mutex;

use crate::parcel;
use crate::wire::Checkpoint;

pub(super) struct Keeper {
    repo: Repo,
    posting: Posting,
    /// The worker's commit whose files the branch has. Workers' commits lack the history and the sensitive files.
    latest: Mutex<String>,
}

impl Keeper {
    /// `sent` is the commit that was made of the posting's base.
    pub(super) fn new(repo: Repo, posting: Posting, sent: String) -> Self {
        Self { repo, posting, latest: Mutex::new(sent) }
    }

    /// The commit that the worker is to start from, and a pack with what that adds to the tree that was sent.
    pub(super) async fn start(&self) -> Result<(String, Vec<u8>)> {
        let mut latest = self.latest.lock().await;
        let (sent, posting) = (latest.clone(), self.posting.clone());
        let start = move |repo: &Repo| {
            let done = harmless_changes(repo, &posting.base, &branch_ref(&posting))?;
            if done.is_empty() {
                return Ok((sent, Vec::new()));
            }
            let commit = repo.commit(&repo.overlay(&sent, &done)?, Some(&sent), "The work so far")?;
            parcel::pack(repo, &sent, &commit).map(|pack| (commit, pack))
        };
        self.repo.with(start).await.inspect(|(commit, _)| latest.clone_from(commit))
    }

    /// The files go first, so the transcript never tells of a change that the branch lacks.
    pub(super) async fn keep(&self, checkpoint: Checkpoint, parcel: Vec<u8>) -> Result<()> {
        let mut latest = self.latest.lock().await;
        let (before, posting) = (latest.clone(), self.posting.clone());
        let keep = move |repo: &Repo| {
            let damaged = || Error::host("a checkpoint is damaged");
            let (text, pack) = parcel.split_at_checked(checkpoint.text_bytes).ok_or_else(damaged)?;
            if let Some(commit) = &checkpoint.commit {
                commit.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(()).ok_or_else(damaged)?;
                parcel::unpack(repo, pack)?;
                let tree = repo.overlay(&branch_ref(&posting), &harmless_changes(repo, &before, commit)?)?;
                repo.put_on_branch(&posting.branch, &posting.base, &tree, &posting.title())?;
            }
            let path = &posting.transcript;
            match checkpoint.text_at {
                _ if text.is_empty() => Ok(()),
                0 => write_atomically(path, text),
                at => (OpenOptions::new().append(true).open(path))
                    .and_then(|mut file| file.set_len(at).and_then(|()| file.write_all(text)))
                    .map_err(Error::file("write", path)),
            }?;
            Ok(checkpoint.commit.unwrap_or(before))
        };
        self.repo.with(keep).await.map(|commit| *latest = commit)
    }

    /// Waits for a checkpoint that is being kept.
    pub(super) async fn settled(&self) {
        drop(self.latest.lock().await);
    }
}

fn branch_ref(posting: &Posting) -> String {
    format!("refs/heads/{}", posting.branch)
}

/// Sensitive files travel neither way.
fn harmless_changes(repo: &Repo, from: &str, to: &str) -> Result<Vec<Change>> {
    Ok(repo
        .changes(from, to)?
        .into_iter()
        .filter(|change| !reins_shell::is_sensitive(&change.path.to_string_lossy()))
        .collect())
}
