//! One member's stay on this machine: carries out its controller's orders, and clears up after it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use reins_core::link::{Handler, Link};
use reins_core::site::Site;
use reins_core::text::{count, one_line};
use reins_core::{AgentId, Error, History, Host, Result, Worker, WorkerSpec};
use reins_git::{Repo, Worktree};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, RwLock, SetOnce};
use tokio_util::sync::CancellationToken;

use super::Shop;
use super::checkpoints::Checkpoints;
use super::door::FarDoor;
use super::trees::Fetched;
use crate::locked;
use crate::parcel::{self, Parcel};
use crate::pipe::Pipe;
use crate::wire::{Layout, Order, Question};

static STAYS: AtomicU64 = AtomicU64::new(1);

struct Stay {
    shop: Arc<Shop>,
    link: Arc<Link>,
    name: String,
    slot: Mutex<Option<OwnedSemaphorePermit>>,
    parcel: Parcel,
    fetched: SetOnce<Arc<Fetched>>,
    copy: SetOnce<Copy>,
    checkpoints: SetOnce<Checkpoints>,
    session: SetOnce<Arc<dyn Worker>>,
    written: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// Each order holds it while it is carried out.
    busy: RwLock<()>,
}

struct Copy {
    worktree: Arc<Worktree>,
    commit: String,
    host: Arc<dyn Host>,
}

pub(super) async fn run(shop: Arc<Shop>, pipe: Pipe, slot: OwnedSemaphorePermit, closing: CancellationToken) {
    let stay = Arc::new(Stay {
        shop,
        link: pipe.link.clone(),
        name: format!("member-{}", STAYS.fetch_add(1, Ordering::Relaxed)),
        slot: Mutex::new(Some(slot)),
        parcel: Parcel::default(),
        fetched: SetOnce::new(),
        copy: SetOnce::new(),
        checkpoints: SetOnce::new(),
        session: SetOnce::new(),
        written: Arc::default(),
        busy: RwLock::default(),
    });
    tokio::select! {
        () = pipe.serve(&stay, &closing) => {}
        () = async { stay.checkpoints.wait().await.send_as_it_works().await } => {}
    }
    drop(stay.busy.write().await);
    if locked(&stay.slot).is_some() {
        stay.shop.say(&format!("{} is stopped, since it has lost its controller", stay.name));
        if let Some(session) = stay.session.get() {
            // It fails only if Pi has gone.
            let _ = session.close().await;
        }
        stay.shop.harness.warn_once(stay.leave(false).await);
    }
}

impl Handler for Stay {
    type Asked = Order;

    async fn answer(&self, order: Order, cancelled: CancellationToken) -> Result<Value> {
        let _busy = self.busy.read().await;
        let answer = self.carry_out(order, &cancelled).await;
        if self.shop.harness.closing().is_cancelled() {
            // A failure would end the member. Hanging up instead lets another worker carry it on.
            cancelled.cancelled().await;
        }
        answer
    }

    fn take_note(&self, _: Order) -> Result<()> {
        Err(Error::host("an order came as a note"))
    }
}

/// What an earlier order should have brought about.
fn earlier<T>(step: &SetOnce<T>) -> Result<&T> {
    step.get().ok_or_else(out_of_order)
}

fn out_of_order() -> Error {
    Error::host("the orders came out of order")
}

impl Stay {
    async fn carry_out(&self, order: Order, cancelled: &CancellationToken) -> Result<Value> {
        let interrupted = || Error::refused("interrupted");
        let answer = match order {
            Order::Piece(piece) => return Ok(json!(self.parcel.add(&piece)?)),
            Order::Fetch(tree) => {
                let fetched =
                    cancelled.run_until_cancelled(self.shop.trees.get(tree)).await.ok_or_else(interrupted)??;
                return self.fetched.set(fetched).map(|()| Value::Null).map_err(|_| out_of_order());
            }
            Order::CheckOut { commit, cwd } => return Ok(json!(self.check_out(commit, cwd).await?)),
            Order::Ready => return Ok(json!(self.begin_checkpoints().await?)),
            Order::Open { agent, spec } => return Ok(json!(self.open(&agent, *spec).await?)),
            Order::Steer(text) => return Ok(json!(earlier(&self.session)?.steer(&text).await?)),
            Order::Ask(questions) => return Ok(json!(self.look_up(questions)?)),
            Order::Leave => return Ok(json!(self.leave(true).await?)),
            Order::Prompt(text) => {
                let reply = earlier(&self.session)?.prompt(&text);
                json!(cancelled.run_until_cancelled(reply).await.ok_or_else(interrupted)??)
            }
            Order::Shell(command) => {
                let transcript = self.transcript();
                let outcome = earlier(&self.copy)?.host.shell(&command, &transcript);
                json!(cancelled.run_until_cancelled(outcome).await.ok_or_else(interrupted)??)
            }
            Order::Close => json!(earlier(&self.session)?.close().await?),
        };
        // So the controller never hears of work that it does not have.
        if let Some(checkpoints) = self.checkpoints.get() {
            checkpoints.send().await?;
        }
        Ok(answer)
    }

    fn transcript(&self) -> PathBuf {
        self.shop.folder.path().join(format!("{}.jsonl", self.name))
    }

    async fn check_out(&self, commit: String, prefix: PathBuf) -> Result<Layout> {
        let (pack, root) = (self.parcel.take(), self.shop.folder.path().join(&self.name));
        let cwd: PathBuf = root.components().chain(prefix.components()).collect();
        let site = Site { origin: root.clone(), root, cwd };
        let (wanted, Site { root, cwd, .. }) = (commit.clone(), site.clone());
        let check_out = move |repo: &Repo| {
            parcel::unpack(repo, &pack)?;
            let worktree = repo.add_worktree(&root, &wanted)?;
            fs::create_dir_all(&cwd).map(|()| Arc::new(worktree)).map_err(Error::file("create", &cwd))
        };
        let worktree = earlier(&self.fetched)?.repo.with(check_out).await?;
        let harness = &self.shop.harness;
        let host = harness.host().site(site.clone())?;
        let real = |path: &std::path::Path| host.resolve(&path.to_string_lossy());
        let layout = Layout {
            root: site.root,
            cwd: site.cwd,
            home: host.resolve("~"),
            agent_dir: real(harness.agent_dir()),
            secrets: self.shop.server.secrets().map(|path| real(path)).collect(),
        };
        self.copy.set(Copy { worktree, commit, host }).map(|()| layout).map_err(|_| out_of_order())
    }

    async fn begin_checkpoints(&self) -> Result<()> {
        let (repo, Copy { worktree, commit, .. }) = (earlier(&self.fetched)?.repo.clone(), earlier(&self.copy)?);
        let begun = Checkpoints::begin(self.link.clone(), repo, worktree.clone(), commit.clone(), self.transcript());
        self.checkpoints.set(begun.await?).map_err(|_| out_of_order())
    }

    async fn open(&self, agent: &AgentId, spec: WorkerSpec) -> Result<History> {
        let (host, transcript, so_far) = (&earlier(&self.copy)?.host, self.transcript(), self.parcel.take());
        if !so_far.is_empty() {
            fs::write(&transcript, so_far).map_err(Error::file("write", &transcript))?;
        }
        self.shop.say(&format!("{} has started: {} on {}", self.name, one_line(&agent.0, 40), spec.model.model));
        let door = FarDoor {
            link: self.link.clone(),
            host: host.clone(),
            agent: AgentId(self.name.clone()),
            next_ticket: AtomicU64::default(),
            written: self.written.clone(),
        };
        let (session, history) = host.lend(WorkerSpec { transcript, fork: false, ..spec }, Arc::new(door)).await?;
        self.session.set(session).map(|()| history).map_err(|_| out_of_order())
    }

    fn look_up(&self, questions: Vec<Question>) -> Result<Vec<Vec<PathBuf>>> {
        let host = &earlier(&self.copy)?.host;
        let answer = |question| match question {
            Question::Resolve(path) => vec![host.resolve(&path)],
            Question::Look(look) => host.look(&look),
        };
        // JSON has no way to write a name that is not UTF-8.
        let legible = |paths: Vec<PathBuf>| paths.iter().map(|path| path.to_string_lossy().as_ref().into()).collect();
        Ok(questions.into_iter().map(answer).map(legible).collect())
    }

    /// Frees the slot. A member that `ended_here` has its copy kept if that holds anything that did not travel;
    /// any other is carried on from its last checkpoint.
    async fn leave(&self, ended_here: bool) -> Result<Option<String>> {
        let _slot = locked(&self.slot).take();
        self.shop.harness.host().end_processes(vec![self.transcript()]).await;
        let Some(Copy { worktree, .. }) = self.copy.get() else { return Ok(None) };
        let saved = match self.checkpoints.get().filter(|_| ended_here) {
            Some(checkpoints) => Some(checkpoints.latest().await),
            None => None,
        };
        let (shop, worktree, transcript) = (self.shop.clone(), worktree.clone(), self.transcript());
        let written = locked(&self.written).iter().filter(|path| path.exists()).cloned().collect();
        let clear_up = move || {
            // There is none if the model never answered.
            let _ = fs::remove_file(transcript);
            let why = match saved.map(|saved| worktree.unsaved(&saved, &written)).transpose() {
                Ok(unsaved) => match unsaved.as_ref().and_then(|unsaved| Some((unsaved.len(), unsaved.first()?))) {
                    Some((files, first)) => {
                        format!("{} did not come back, such as {}", count(files, "file"), first.display())
                    }
                    None => return worktree.remove().map(|()| None),
                },
                Err(error) => error.cause,
            };
            Ok(Some(format!("its copy is kept in {}: {why}", shop.folder.keep(worktree.root())?.display())))
        };
        let kept = reins_git::blocking(clear_up).await?;
        self.shop.say(&format!(
            "{} has left{}",
            self.name,
            kept.iter().map(|note| format!("; {note}")).collect::<String>()
        ));
        Ok(kept)
    }
}
