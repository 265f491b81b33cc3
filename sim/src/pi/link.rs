//! The life of one engine, and the pipe to it. Each way takes a moment, keeps its order, and loses what is in it when
//! either end dies.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reins_core::{Agent, Error, Harness, Module, Result, Seat, SessionId, Setup, StartReason, Trust};
use reins_goal::Goals;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Pi;
use crate::machine::Probe;
use crate::world::locked;
use crate::{Invariant, dice, shell};

const HOP: Duration = Duration::from_millis(1);
/// The bridge kills an engine that takes longer to exit.
const EXIT_LIMIT: Duration = Duration::from_secs(10);

type Frame<To> = Box<dyn FnOnce(&To) + Send>;

pub(crate) struct Link {
    /// Nothing crosses it any more.
    pub cut: CancellationToken,
    /// The engine is dead. What is left of it here runs on until it has let go, but can store nothing.
    pub killed: CancellationToken,
    /// Pi has told the engine to close, and will not start it again.
    pub leaving: CancellationToken,
    pub released: CancellationToken,
    /// Why the next engine would start. An opening counts only once its answer has reached Pi.
    pub next_reason: Mutex<StartReason>,
    reports: mpsc::UnboundedSender<Frame<Engine>>,
    orders: mpsc::UnboundedSender<Frame<Arc<Pi>>>,
    engine: Mutex<Option<Engine>>,
}

#[derive(Clone)]
pub(crate) struct Engine {
    pub harness: Harness,
    pub seat: Arc<Seat>,
    pub goals: Goals,
    pub bridge: Arc<Bridge>,
}

/// Pi, to one engine: its frontend and its host.
pub(crate) struct Bridge {
    pub pi: Arc<Pi>,
    pub link: Arc<Link>,
}

/// The engine died with the call unanswered.
pub(crate) struct Lost;

impl Link {
    pub fn note(&self, note: impl FnOnce(&Engine) + Send + 'static) {
        let _ = self.reports.send(Box::new(note));
    }

    /// `None` while it starts, and once it is going.
    pub fn engine(&self) -> Option<Engine> {
        locked(&self.engine).clone().filter(|_| !self.cut.is_cancelled() && !self.leaving.is_cancelled())
    }

    /// Waits for the engine to have started. `None` if it is lost first.
    pub async fn started(&self) -> Option<Engine> {
        let (reply, replied) = oneshot::channel();
        self.note(|engine| drop(reply.send(engine.clone())));
        self.answer(replied).await
    }

    async fn carry<To>(&self, mut frames: mpsc::UnboundedReceiver<Frame<To>>, to: &To) {
        let mut sent = Vec::new();
        while self.cut.run_until_cancelled(frames.recv_many(&mut sent, usize::MAX)).await.is_some() {
            tokio::time::sleep(HOP).await;
            sent.drain(..).take_while(|_| !self.cut.is_cancelled()).for_each(|frame| frame(to));
        }
    }

    async fn answer<T>(&self, answer: oneshot::Receiver<T>) -> Option<T> {
        tokio::select! { biased;
            answer = answer => answer.ok(),
            () = self.cut.cancelled() => None,
        }
    }
}

impl Bridge {
    pub fn order(&self, order: impl FnOnce(&Arc<Pi>) + Send + 'static) {
        self.burn_fuse();
        let _ = self.link.orders.send(Box::new(order));
    }

    /// An order that Pi answers.
    pub async fn call<T: Send + 'static, Answer: Future<Output = T> + Send + 'static>(
        &self,
        order: impl FnOnce(&Arc<Pi>) -> Answer + Send + 'static,
    ) -> Result<T> {
        let ((reply, replied), link) = (oneshot::channel(), self.link.clone());
        self.order(move |pi| {
            let answer = order(pi);
            pi.spawn(async move {
                let answer = answer.await;
                // An engine that is still starting takes no reports yet, but does take answers.
                if locked(&link.engine).is_none() {
                    drop(reply.send(answer));
                } else {
                    link.note(move |_| drop(reply.send(answer)));
                }
            });
        });
        match self.link.answer(replied).await {
            Some(answer) => Ok(answer),
            None => Err(self.lost().await),
        }
    }

    /// The harness starts closing before any of its work finds Pi gone.
    pub async fn lost(&self) -> Error {
        self.link.cut.cancelled().await;
        tokio::time::sleep(2 * HOP).await;
        Error::host("Pi has gone")
    }

    async fn start(self: &Arc<Self>, reason: StartReason) -> Result<Engine> {
        let (pi, goals) = (&self.pi, Goals::default());
        let (world, hooks) = (&pi.world, reins_hooks::Hooks::with_kimi_home(pi.world.root.join("kimi")));
        let mut modules: Vec<Arc<dyn Module>> = vec![
            Arc::new(reins_permission::Permission::default()),
            Arc::new(reins_plan::Plans::default()),
            Arc::new(reins_swarm::Swarms::default()),
            Arc::new(goals.clone()),
            Arc::new(reins_loop::Pacemaker::default()),
            Arc::new(reins_task::Tasks::default()),
            Arc::new(reins_cron::Cron::default()),
            Arc::new(reins_away::Away::unreachable()),
            Arc::new(hooks.run_by(Arc::new(shell::Hooks(world.clone())))),
        ];
        (world.night.tamper)(&mut modules);
        modules.push(Arc::new(Probe(self.clone())));
        let setup = {
            let mut saved = pi.saved();
            saved.books.engine_replaced();
            Setup {
                session: SessionId(saved.id.clone()),
                cwd: world.root.join("project"),
                agent_dir: world.root.join("agent"),
                // Any file that exists: without one, the session counts as never saved.
                session_file: Some(world.root.join("agent/reins.toml")),
                reason,
                is_new: saved.ids.is_empty(),
                forked_from: saved.parent.clone(),
                title: String::new(),
                trust: Trust::Untrusted,
                main: *pi.state.borrow(),
                pointers: saved.pointers.clone(),
                clock: world.clock.clone(),
                host: self.clone(),
                frontend: self.clone(),
                modules,
            }
        };
        let harness = Harness::start(setup).await?;
        Ok(Engine { seat: Seat::new(&harness, Agent::main()), harness, goals, bridge: self.clone() })
    }

    async fn live(self: Arc<Self>, reason: StartReason, reports: mpsc::UnboundedReceiver<Frame<Engine>>) {
        let (link, world) = (&self.link, &self.pi.world);
        match self.start(reason).await {
            Ok(engine) => {
                world.step("engine started", format_args!("{reason:?}"));
                let answered = link.clone();
                self.order(move |_| *locked(&answered.next_reason) = StartReason::Restarted);
                *locked(&link.engine) = Some(engine.clone());
                link.carry(reports, &engine).await;
                *locked(&link.engine) = None;
                let closed = tokio::time::timeout(EXIT_LIMIT, engine.harness.shut_down()).await;
                world.require(closed.is_ok(), Invariant::Progress, "the engine does not shut down");
                link.killed.cancel();
            }
            Err(error) => world.require(link.cut.is_cancelled(), Invariant::Progress, error),
        }
    }
}

impl Pi {
    pub fn link(&self) -> Arc<Link> {
        locked(&self.link).clone().expect("a Pi starts an engine as it opens")
    }

    pub(super) fn start_engine(self: &Arc<Self>, reason: StartReason) {
        self.saved().heard.engine_starts();
        let ((reports, reported), (orders, ordered)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let [killed, leaving, released] = [(); 3].map(|()| CancellationToken::new());
        let (cut, engine) = (self.gone.child_token(), Mutex::default());
        let link =
            Arc::new(Link { cut, killed, leaving, released, next_reason: reason.into(), reports, orders, engine });
        let before = locked(&self.link).replace(link.clone());
        let bridge = Arc::new(Bridge { pi: self.clone(), link: link.clone() });
        tokio::spawn(async move {
            let _release = link.released.clone().drop_guard();
            if let Some(before) = before {
                before.released.cancelled().await;
            }
            dice::pause(0.005..0.2).await;
            if !link.cut.is_cancelled() {
                futures::future::join(bridge.clone().live(reason, reported), link.carry(ordered, &bridge.pi)).await;
            }
        });
    }

    pub async fn call<T: Send + 'static, Answer: Future<Output = T> + Send + 'static>(
        &self,
        call: impl FnOnce(Engine) -> Answer + Send + 'static,
    ) -> Result<T, Lost> {
        let ((reply, replied), link) = (oneshot::channel(), self.link());
        link.note(move |engine| {
            let (answer, bridge) = (call(engine.clone()), engine.bridge.clone());
            tokio::spawn(bridge.link.released.clone().run_until_cancelled_owned(async move {
                let answer = answer.await;
                bridge.order(move |_| drop(reply.send(answer)));
            }));
        });
        link.answer(replied).await.ok_or(Lost)
    }

    /// For calls that are safe to make twice.
    pub async fn call_across_restarts<T: Send + 'static, Answer: Future<Output = T> + Send + 'static>(
        &self,
        call: impl FnOnce(Engine) -> Answer + Clone + Send + 'static,
    ) -> Result<T, Lost> {
        loop {
            match self.call(call.clone()).await {
                Err(Lost) if !self.link().cut.is_cancelled() => {}
                answer => return answer,
            }
        }
    }
}
