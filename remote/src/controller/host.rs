//! One member's machine, as a [`Host`].

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use reins_core::link::Link;
use reins_core::site::Look;
use reins_core::{
    Catalog, Error, Harness, History, Host, Reply, Result, Seat, Session, ShellOutcome, Worker, WorkerSpec,
};
use reins_git::Repo;
use serde::de::DeserializeOwned;

use super::disk::{Disk, Originals};
use super::gate::Line;
use crate::locked;
use crate::parcel::Parcel;
use crate::wire::{Order, Question};

/// A stop must not wait for a server that is down. The worker ends the member anyway once it hears nothing.
const PARTING_LIMIT: Duration = Duration::from_secs(8);

pub(super) struct RemoteHost {
    harness: Harness,
    worker: String,
    line: Line,
    disk: Mutex<Disk>,
    originals: Originals,
}

impl RemoteHost {
    /// Has the worker make a copy of what the member's branch holds.
    pub(super) async fn check_out(harness: &Harness, worker: String, line: Line, repo: &Repo) -> Result<Self> {
        let (commit, pack) = line.keeper.start().await?;
        Parcel::send(&line.link, &pack, Order::Piece).await?;
        let layout = line.link.call(Order::CheckOut { commit, cwd: repo.prefix().into() }).await?;
        let originals = Originals {
            root: repo.root().into(),
            agent_dir: harness.host().resolve(&harness.agent_dir().to_string_lossy()),
            home: harness.host().resolve("~"),
        };
        Ok(Self { harness: harness.clone(), worker, line, disk: Mutex::new(Disk::new(layout)), originals })
    }

    pub(super) fn link(&self) -> &Link {
        &self.line.link
    }

    /// Frees the worker's slot. Returns what it says of a folder that it had to keep.
    pub(super) async fn leave(&self) -> Option<String> {
        let kept = part::<Option<String>>(self.link(), Order::Leave).await;
        self.hang_up().await;
        Some(format!("on {}, {}", self.worker, kept.ok()??))
    }

    /// After this, its worker can change nothing here.
    pub(super) async fn hang_up(&self) {
        self.line.over.token().cancel();
        self.line.keeper.settled().await;
    }
}

async fn part<T: DeserializeOwned>(link: &Link, order: Order) -> Result<T> {
    let answer = tokio::time::timeout(PARTING_LIMIT, link.call(order)).await;
    answer.unwrap_or_else(|_| Err(Error::host("the worker did not answer")).inspect_err(|_| link.close()))
}

#[async_trait]
impl Host for RemoteHost {
    async fn catalog(&self) -> Result<Catalog> {
        self.harness.host().catalog().await
    }

    async fn lendable_tools(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)> {
        let at_home = self.harness.host().lendable_tools().await?;
        if let Some(tool) = spec.tools.iter().find(|tool| at_home.contains(tool)) {
            return Err(Error::refused(format!(
                "{tool} is a tool of this Pi, which a member on another machine cannot use"
            ))
            .help("choose an agent type without it"));
        }
        self.line.seat.get_or_init(|| Arc::downgrade(&seat));
        if spec.transcript.exists() {
            let so_far = tokio::fs::read(&spec.transcript).await.map_err(Error::file("read", &spec.transcript))?;
            Parcel::send(self.link(), &so_far, Order::Piece).await?;
        }
        let history =
            self.link().call(Order::Open { agent: seat.agent().id.clone(), spec: seat.equip(spec).into() }).await?;
        Ok((Arc::new(RemoteWorker(self.line.link.clone())), history))
    }

    fn resolve(&self, path: &str) -> PathBuf {
        locked(&self.disk).ask(Question::Resolve(path.into())).pop().unwrap_or_default()
    }

    fn look(&self, look: &Look) -> Vec<PathBuf> {
        locked(&self.disk).ask(Question::Look(look.clone()))
    }

    async fn catch_up(&self) -> Result<bool> {
        let questions = locked(&self.disk).take_guessed();
        if questions.is_empty() {
            return Ok(false);
        }
        let answers: Vec<Vec<PathBuf>> = self.link().call(Order::Ask(questions.clone())).await?;
        Ok(locked(&self.disk).learn(questions.into_iter().zip(answers)))
    }

    fn forget(&self) {
        locked(&self.disk).doubt();
    }

    fn counterpart(&self, path: &Path) -> PathBuf {
        self.originals.counterpart(&locked(&self.disk).layout, path)
    }

    async fn shell(&self, command: &str, _transcript: &Path) -> Result<ShellOutcome> {
        self.link().call(Order::Shell(command.into())).await
    }

    /// The worker ends them as the member leaves.
    async fn end_processes(&self, _transcripts: Vec<PathBuf>) {}
}

struct RemoteWorker(Arc<Link>);

#[async_trait]
impl Session for RemoteWorker {
    async fn prompt(&self, text: &str) -> Result<Reply> {
        self.0.call(Order::Prompt(text.into())).await
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.0.call(Order::Steer(text.into())).await
    }
}

#[async_trait]
impl Worker for RemoteWorker {
    async fn close(&self) -> Result<String> {
        part(&self.0, Order::Close).await
    }
}
