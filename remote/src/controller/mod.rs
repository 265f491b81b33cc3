//! The controller's side: a [`Workplace`] made of the workers at one server.

mod disk;
mod gate;
mod host;
mod keeper;
mod offers;
mod trees;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use reins_core::workplace::{Posting, Workplace};
use reins_core::{Error, Harness, Host, Result};
use reins_git::Repo;

use self::host::RemoteHost;
use self::keeper::Keeper;
use self::offers::Offers;
use self::trees::Trees;
use crate::wire::Order;
use crate::{Server, locked};

pub(crate) struct Machines {
    offers: Offers,
    trees: Trees,
    repo: Repo,
    /// By branch, here and below.
    hosts: Mutex<HashMap<String, Arc<RemoteHost>>>,
    /// What workers have said of the folders that they kept.
    kept: Mutex<HashMap<String, String>>,
}

impl Machines {
    pub(crate) async fn find(harness: &Harness, server: &Server) -> Result<Self> {
        let offers = Offers::open(server).await?;
        let repo = Repo::around(harness.cwd()).await?.ok_or_else(|| {
            Error::refused(format!("{} is not in a git repository", harness.cwd().display()))
                .help("members on other machines get their files through git: run git init there")
        })?;
        let trees = Trees::new(offers.nats.clone(), repo.clone());
        Ok(Self { offers, trees, repo, hosts: Mutex::default(), kept: Mutex::default() })
    }

    fn warn_of_what_stays(&self, harness: &Harness, posting: &Posting) {
        let has_submodules = self.repo.root().join(".gitmodules").exists();
        for (what, _) in [("swarm.worktree_include", !posting.include.is_empty()), ("submodules", has_submodules)]
            .into_iter()
            .filter(|(_, applies)| *applies && posting.setup.is_none())
        {
            harness.warn_once::<()>(Err(Error::config(format!("the files of {what} are not sent to other machines"))
                .help("have swarm.worktree_setup fetch or build them there")));
        }
    }
}

#[async_trait]
impl Workplace for Machines {
    async fn enter(&self, harness: &Harness, posting: &Posting) -> Result<Arc<dyn Host>> {
        let lost = locked(&self.hosts).remove(&posting.branch);
        if let Some(lost) = lost {
            lost.hang_up().await;
        }
        self.warn_of_what_stays(harness, posting);
        let sent = self.trees.send(&posting.base).await?;
        let (worker, pipe) = self.offers.claimed(harness, &posting.model).await?;
        let keeper = Keeper::new(self.repo.clone(), posting.clone(), sent.tree.commit.clone());
        let line = gate::Line::open(pipe, keeper);
        self.trees.have_fetched(&sent, &line.link).await?;
        let host = Arc::new(RemoteHost::check_out(harness, worker, line, &self.repo).await?);
        posting.set_up(harness, &*host).await?;
        host.link().call::<()>(Order::Ready).await?;
        locked(&self.hosts).insert(posting.branch.clone(), host.clone());
        Ok(host)
    }

    /// The change is on its branch already: it came before each answer.
    async fn leave(&self, _harness: &Harness, posting: &Posting) -> Result<()> {
        let Some(host) = locked(&self.hosts).remove(&posting.branch) else { return Ok(()) };
        if let Some(note) = host.leave().await {
            locked(&self.kept).insert(posting.branch.clone(), note);
        }
        Ok(())
    }

    async fn clear(&self, _harness: &Harness, branch: &str, _written: &BTreeSet<PathBuf>) -> Result<()> {
        locked(&self.kept).remove(branch).map_or(Ok(()), |note| Err(Error::refused(note)))
    }

    async fn close(&self) {
        self.trees.withdraw().await;
    }
}
