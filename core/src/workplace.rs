//! Where an isolated member works. Merging its change back is the swarm's job, and the same for every workplace.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::{AgentId, Error, Harness, Host, ModelId, Result};

/// One member's stay in a workplace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posting {
    pub agent: AgentId,
    /// What it works on, in a line.
    pub label: String,
    pub model: ModelId,
    pub transcript: PathBuf,
    /// A commit of the user's tree at launch.
    pub base: String,
    /// A branch in the user's repository. It exists, at `base` or with what the member has done so far.
    pub branch: String,
    /// The user's ignored files and folders that the member should have a copy of, from the repository's root.
    pub include: Vec<PathBuf>,
    /// A shell command to run in a new copy. What it changes is no part of the member's change.
    pub setup: Option<String>,
    pub setup_limit: Option<Duration>,
}

impl Posting {
    /// For the commit on its branch.
    pub fn title(&self) -> String {
        format!("{}: {}", self.agent, self.label)
    }

    /// Runs [`setup`](Self::setup), if there is one, on `host`.
    pub async fn set_up(&self, harness: &Harness, host: &dyn Host) -> Result<()> {
        let Some(command) = &self.setup else { return Ok(()) };
        let failed = |how: &str| {
            Error::config(format!("swarm.worktree_setup, `{command}`, {how}")).help("correct it, then resume the swarm")
        };
        let outcome = tokio::select! {
            outcome = host.shell(command, &self.transcript) => outcome?,
            () = harness.clock().sleep(self.setup_limit.unwrap_or_default()), if self.setup_limit.is_some() => {
                return Err(failed("took longer than a member may"));
            }
        };
        if outcome.exit_code == Some(0) {
            Ok(())
        } else {
            Err(failed(&format!("failed:\n{}", outcome.output.trim_end())))
        }
    }
}

/// An error of kind [`Lost`](crate::ErrorKind::Lost), from here or from the host, has the swarm enter again without
/// leaving.
#[async_trait]
pub trait Workplace: Send + Sync {
    /// Gives a host in a copy of what the branch holds. If the member is stopped meanwhile, the future is dropped.
    async fn enter(&self, harness: &Harness, posting: &Posting) -> Result<Arc<dyn Host>>;

    /// Leaves the member's change on its branch. Called once its worker is closed, however it ended, and awaited
    /// even as the session closes.
    async fn leave(&self, harness: &Harness, posting: &Posting) -> Result<()>;

    /// The copy, while there is one on this machine.
    fn folder(&self, _harness: &Harness, _branch: &str) -> Option<PathBuf> {
        None
    }

    /// The branch was applied or is empty, so the copy may go. An error says why it is kept.
    /// `written` is what the member changed with `write` and `edit`.
    async fn clear(&self, _harness: &Harness, _branch: &str, _written: &BTreeSet<PathBuf>) -> Result<()> {
        Ok(())
    }

    /// A run of the swarm is over, however it ended.
    async fn close(&self) {}
}

impl Harness {
    /// The first workplace that a module supplies.
    pub async fn workplace(&self) -> Result<Option<Arc<dyn Workplace>>> {
        for module in self.modules() {
            if let Some(workplace) = module.workplace(self).await? {
                return Ok(Some(workplace));
            }
        }
        Ok(None)
    }
}
