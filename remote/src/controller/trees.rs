//! Sends the user's tree to the object store, once for all the members that start from it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::object_store::{self, ObjectStore};
use reins_core::link::Link;
use reins_core::{Error, ErrorKind, Result};
use reins_git::Repo;
use tempfile::NamedTempFile;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::queue::TREES;
use crate::server::Nats;
use crate::wire::{Order, Tree};

/// For what a controller that died has left behind.
const TREE_LIFE: Duration = Duration::from_hours(24);
const ATTEMPTS: u32 = 3;
const SERVER_WAIT: Duration = Duration::from_mins(2);
const WITHDRAW_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Trees {
    nats: Nats,
    repo: Repo,
    /// By the commit in the user's repository.
    sent: Mutex<HashMap<String, Result<Arc<Sent>>>>,
}

pub(super) struct Sent {
    pub(super) tree: Tree,
    bundle: NamedTempFile,
    put_at: Mutex<Instant>,
}

impl Trees {
    pub(super) fn new(nats: Nats, repo: Repo) -> Self {
        Self { nats, repo, sent: Mutex::default() }
    }

    pub(super) async fn send(&self, base: &str) -> Result<Arc<Sent>> {
        let mut sent = self.sent.lock().await;
        if !sent.contains_key(base) {
            sent.insert(base.into(), self.bundle_and_put(base.into()).await.map(Arc::new));
        }
        sent[base].clone()
    }

    /// If the worker cannot get it, the server may have lost it, so it is put there again.
    pub(super) async fn have_fetched(&self, sent: &Sent, worker: &Link) -> Result<()> {
        let asked_at = Instant::now();
        match worker.call(Order::Fetch(sent.tree.clone())).await {
            Err(error) if error.kind != ErrorKind::Lost => {
                let mut put_at = sent.put_at.lock().await;
                if *put_at <= asked_at {
                    self.put(sent).await?;
                    *put_at = Instant::now();
                }
            }
            fetched => return fetched,
        }
        worker.call(Order::Fetch(sent.tree.clone())).await
    }

    /// What cannot be deleted now expires.
    pub(super) async fn withdraw(&self) {
        for sent in std::mem::take(&mut *self.sent.lock().await).into_values().flatten() {
            let _ =
                timeout(WITHDRAW_LIMIT, async { self.store().await.ok()?.delete(&sent.tree.object).await.ok() }).await;
        }
    }

    async fn bundle_and_put(&self, base: String) -> Result<Sent> {
        let object = self.nats.client.new_inbox();
        let bundle = move |repo: &Repo| {
            let bundle = NamedTempFile::new().map_err(Error::file("write in", &std::env::temp_dir()))?;
            // A bundle holds only what a ref names.
            let (commit, name) = (repo.export(&base)?, format!("refs/reins/sending/{object}"));
            repo.git(&["update-ref", &name, &commit]).run()?;
            let made = repo.git(&["bundle", "create", "-q"]).arg(bundle.path()).arg(&name).run();
            repo.git(&["update-ref", "-d", &name]).run().and(made)?;
            Ok(Sent { tree: Tree { object, commit }, bundle, put_at: Mutex::new(Instant::now()) })
        };
        let sent = self.repo.with(bundle).await?;
        self.put(&sent).await.map(|()| sent)
    }

    async fn put(&self, sent: &Sent) -> Result<()> {
        let once = async || {
            let path = sent.bundle.path();
            let mut file = tokio::fs::File::open(path).await.map_err(Error::file("read", path))?;
            let store = self.store().await?;
            store.put(sent.tree.object.as_str(), &mut file).await.map(drop).map_err(self.nats.failed("store the tree"))
        };
        // Only a failure that a restart of the server explains is worth another try.
        for _ in 1..ATTEMPTS {
            let mut is_up = self.nats.is_up.clone();
            let was_up = *is_up.borrow_and_update();
            match once().await {
                Err(_) if !was_up || is_up.has_changed().unwrap_or(false) => {
                    let _ = timeout(SERVER_WAIT, is_up.wait_for(|up| *up)).await;
                }
                put => return put,
            }
        }
        once().await
    }

    async fn store(&self) -> Result<ObjectStore> {
        let jetstream = async_nats::jetstream::new(self.nats.client.clone());
        if let Ok(store) = jetstream.get_object_store(TREES).await {
            return Ok(store);
        }
        let store = object_store::Config { bucket: TREES.into(), max_age: TREE_LIFE, ..Default::default() };
        jetstream.create_object_store(store).await.map_err(self.nats.failed("make the object store"))
    }
}
