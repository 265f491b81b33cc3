//! Snapshots of the working tree, and `/undo`. They live in git alone, so [`History`] needs no session.

mod command;
mod coverage;
mod history;
mod restore;

use async_trait::async_trait;
use reins_core::bus::Fact;
use reins_core::services::Snapshots;
use reins_core::{CommandSpec, Error, Harness, Module, Result, Seat, ToolCall};
use reins_git::Repo;

pub use history::{History, Snapshot};
pub use restore::Restored;

const NAME: &str = "undo";

#[derive(Clone, Default)]
pub struct Undo {}

#[async_trait]
impl Module for Undo {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        let fault = match Repo::around(harness.cwd()).await {
            Ok(Some(repo)) => repo.with(Repo::require_merging).await.err(),
            Ok(None) => Some(
                Error::refused("this folder is not in a git repository, so nothing that an agent does can be undone")
                    .help("run git init"),
            ),
            Err(error) => Some(error),
        };
        fault.into_iter().collect()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        let completions = ["list", "diff last", "restore last", "save"];
        vec![CommandSpec::new(NAME, "Put files back as they were at a snapshot", &completions)]
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        command::run(harness, arguments).await
    }

    async fn approval_note(&self, seat: &Seat, call: &ToolCall) -> Option<String> {
        coverage::note(seat, call).await
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }
}

#[async_trait]
impl Snapshots for Undo {
    async fn take(&self, harness: &Harness, what: &str) -> Result<()> {
        let take = async {
            let Some(repo) = Repo::around(harness.cwd()).await? else { return Ok(()) };
            let (what, now) = (what.to_owned(), harness.clock().now());
            announce(harness, &History::of(repo).with(move |history| history.take(&what, now)).await?)
        };
        take.await
            .map_err(|error| Error { cause: format!("no snapshot was taken before {what}: {}", error.cause), ..error })
    }
}

fn announce(harness: &Harness, snapshot: &Snapshot) -> Result<()> {
    harness.bus().publish(&Fact::SnapshotTaken { id: snapshot.id.clone(), before: snapshot.before.clone() })
}
