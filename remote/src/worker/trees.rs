//! Fetches users' trees from the object store, each once for all the members that start from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reins_core::{Error, Result};
use reins_git::{Git, Repo};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;

use crate::queue::TREES;
use crate::server::Nats;
use crate::wire::Tree;

const STALL_LIMIT: Duration = Duration::from_secs(30);
const SHA256_DIGITS: usize = 64;

pub(super) struct Trees {
    nats: Nats,
    folder: PathBuf,
    fetched: Mutex<Vec<Arc<Fetched>>>,
}

/// A repository that holds one tree, and of which members get worktrees.
pub(super) struct Fetched {
    pub(super) repo: Repo,
    tree: Tree,
    _folder: TempDir,
}

impl Trees {
    pub(super) fn new(nats: Nats, folder: PathBuf) -> Self {
        Self { nats, folder, fetched: Mutex::default() }
    }

    pub(super) async fn get(&self, tree: Tree) -> Result<Arc<Fetched>> {
        let mut fetched = self.fetched.lock().await;
        if let Some(known) = fetched.iter().find(|known| known.tree == tree) {
            return Ok(known.clone());
        }
        fetched.retain(|known| Arc::strong_count(known) > 1);
        let folder = tempfile::tempdir_in(&self.folder).map_err(Error::file("write in", &self.folder))?;
        let bundle = folder.path().join("bundle");
        self.download(&tree.object, &bundle).await.map_err(self.nats.failed("fetch the tree"))?;
        let unbundle = move || {
            let format = if tree.commit.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
            Git::new(folder.path(), &["init", "-q", "--object-format", format]).run()?;
            let repo = Repo::find(folder.path())?.ok_or_else(|| Error::host("git made no repository"))?;
            repo.git(&["bundle", "unbundle"]).arg(&bundle).run()?;
            repo.git(&["update-ref", "HEAD", &tree.commit]).run()?;
            std::fs::remove_file(&bundle).map_err(Error::file("delete", &bundle))?;
            Ok(Arc::new(Fetched { repo, tree, _folder: folder }))
        };
        reins_git::blocking(unbundle).await.inspect(|new| fetched.push(new.clone()))
    }

    async fn download(&self, object: &str, to: &Path) -> Result<(), async_nats::Error> {
        let store = async_nats::jetstream::new(self.nats.client.clone()).get_object_store(TREES).await?;
        let (mut object, mut file) = (store.get(object).await?, tokio::fs::File::create(to).await?);
        let mut chunk = vec![0; 256 << 10];
        while let read @ 1.. = tokio::time::timeout(STALL_LIMIT, object.read(&mut chunk)).await?? {
            file.write_all(&chunk[..read]).await?;
        }
        Ok(file.flush().await?)
    }
}
