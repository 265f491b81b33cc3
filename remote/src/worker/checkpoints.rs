//! Sends a member's transcript and files to its controller, both as they were at one moment.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reins_core::link::Link;
use reins_core::{Error, Result};
use reins_git::{Repo, Worktree};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::parcel::{self, Parcel};
use crate::wire::{Checkpoint, Report};

const PAUSE: Duration = Duration::from_secs(1);
/// In a large tree, checkpoints take at most about this share of the time.
const PAUSE_TO_WORK: u32 = 10;

pub(super) struct Checkpoints {
    link: Arc<Link>,
    repo: Repo,
    worktree: Arc<Worktree>,
    transcript: PathBuf,
    sent: Mutex<Sent>,
}

/// What the controller has.
#[derive(Clone)]
struct Sent {
    text_bytes: u64,
    commit: String,
    tree: String,
}

impl Checkpoints {
    /// Ends the set-up of `worktree`, in which `commit` is checked out.
    pub(super) async fn begin(
        link: Arc<Link>,
        repo: Repo,
        worktree: Arc<Worktree>,
        commit: String,
        transcript: PathBuf,
    ) -> Result<Self> {
        let copy = worktree.clone();
        let begin = move |repo: &Repo| {
            copy.mark_ready()?;
            Ok(Sent { text_bytes: 0, tree: repo.tree_of(&commit)?, commit })
        };
        Ok(Self { sent: Mutex::new(repo.with(begin).await?), link, repo, worktree, transcript })
    }

    /// The commit that the controller has.
    pub(super) async fn latest(&self) -> String {
        self.sent.lock().await.commit.clone()
    }

    /// One that fails is made up for by the next.
    pub(super) async fn send_as_it_works(&self) {
        let mut pause = PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let started = Instant::now();
            if length(&self.transcript) != self.sent.lock().await.text_bytes {
                self.try_to_send().await.inspect_err(|error| tracing::warn!("no checkpoint: {error}")).ok();
            }
            pause = PAUSE.max(started.elapsed() * PAUSE_TO_WORK);
        }
    }

    /// For when the member is at rest.
    pub(super) async fn send(&self) -> Result<()> {
        while !self.try_to_send().await? {}
        Ok(())
    }

    /// False if the transcript grew meanwhile: the files might then show a call that the text lacks, and whoever
    /// carried on would make it twice.
    async fn try_to_send(&self) -> Result<bool> {
        let mut sent = self.sent.lock().await;
        let (before, worktree, transcript) = (sent.clone(), self.worktree.clone(), self.transcript.clone());
        let gather = move |repo: &Repo| {
            let mut text = tail(&transcript, before.text_bytes).map_err(Error::file("read", &transcript))?;
            let tree = worktree.result()?;
            if length(&transcript) > before.text_bytes + text.len() as u64 {
                return Ok(None);
            }
            text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
            let mut now = Sent { text_bytes: before.text_bytes + text.len() as u64, tree, ..before.clone() };
            let mut checkpoint = Checkpoint { text_at: before.text_bytes, text_bytes: text.len(), commit: None };
            if now.tree != before.tree {
                now.commit = repo.commit(&now.tree, Some(&before.commit), "A checkpoint")?;
                text.extend(parcel::pack(repo, &before.commit, &now.commit)?);
                checkpoint.commit = Some(now.commit.clone());
            }
            Ok(Some((checkpoint, text, now)))
        };
        let Some((checkpoint, parcel, now)) = self.repo.with(gather).await? else { return Ok(false) };
        if !parcel.is_empty() {
            Parcel::send(&self.link, &parcel, Report::Piece).await?;
            self.link.call::<()>(Report::Checkpoint(checkpoint)).await?;
            *sent = now;
        }
        Ok(true)
    }
}

/// A transcript has no file before its first reply.
fn length(transcript: &Path) -> u64 {
    transcript.metadata().map_or(0, |file| file.len())
}

fn tail(transcript: &Path, from: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    if transcript.exists() {
        let mut file = File::open(transcript)?;
        file.seek(SeekFrom::Start(from))?;
        file.read_to_end(&mut text)?;
    }
    Ok(text)
}
