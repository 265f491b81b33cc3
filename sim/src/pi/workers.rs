//! Pi as the host of workers.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Poll;

use async_trait::async_trait;
use reins_core::{
    Catalog, Ending, History, Host, ModelChoice, ModelInfo, Purpose, Refusal, Reply, Result, Seat, Session,
    ShellOutcome, Verdict, Worker, WorkerSpec, files,
};
use tokio_util::sync::CancellationToken;

use super::{Bridge, Engine};
use crate::{checks, dice, model, provider, shell};

#[derive(Default)]
pub(crate) struct Transcript {
    /// Its first prompt.
    pub item: String,
    pub history: History,
}

#[async_trait]
impl Host for Bridge {
    async fn catalog(&self) -> Result<Catalog> {
        let only = ModelInfo { model: provider::model(), context_window: 1e6, takes_images: false, price: 2.0 };
        let primary = Some(ModelChoice { model: provider::model(), thinking: None });
        self.call(|_| ready(Catalog { primary, available: vec![only] })).await
    }

    async fn lendable_tools(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)> {
        let path = spec.transcript.clone();
        let history = self.call(|pi| ready(pi.saved().transcripts.entry(path).or_default().history.clone())).await?;
        let Some(engine) = self.link.started().await else { return Err(self.lost().await) };
        Ok((Arc::new(Agent { engine, seat, transcript: spec.transcript, closed: CancellationToken::new() }), history))
    }

    fn resolve(&self, path: &str) -> PathBuf {
        let root = &self.pi.world.root;
        let from_home = path.strip_prefix('~').map(|rest| root.join(format!("home{rest}")));
        files::normalise(&from_home.unwrap_or_else(|| root.join("project").join(path)))
    }

    async fn shell(&self, command: &str, _transcript: &Path) -> Result<ShellOutcome> {
        Ok(shell::run(&self.pi.world, command).await)
    }

    async fn end_processes(&self, _transcripts: Vec<PathBuf>) {
        dice::pause(0.005..0.1).await;
    }
}

struct Agent {
    engine: Engine,
    seat: Arc<Seat>,
    transcript: PathBuf,
    closed: CancellationToken,
}

impl Agent {
    fn write<T>(&self, edit: impl FnOnce(&mut Transcript) -> T) -> T {
        edit(self.engine.bridge.pi.saved().transcripts.entry(self.transcript.clone()).or_default())
    }

    async fn work(&self, prompt: &str) -> Result<String, Refusal> {
        let (pi, is_judge) = (&self.engine.bridge.pi, self.seat.agent().kind == "judge");
        dice::pause(0.001..0.01).await;
        checks::prompted(pi, &self.transcript, prompt);
        let item = self.write(|transcript| {
            transcript.history = History { prompts: transcript.history.prompts + 1, answer: None };
            if transcript.item.is_empty() {
                transcript.item = prompt.into();
            }
            transcript.item.clone()
        });
        loop {
            self.request().await?;
            let Some(call) = model::worker_call(&pi.world).filter(|_| !is_judge) else {
                let answer = if is_judge { model::verdict() } else { checks::answer_to(&item) };
                pi.world.step(if is_judge { "verdict" } else { "worker answered" }, &answer);
                self.write(|transcript| transcript.history.answer = Some(answer.clone()));
                dice::pause(0.001..0.01).await;
                return Ok(answer);
            };
            let is_allowed = !matches!(self.seat.check_call(&call).await, Verdict::Deny { .. });
            if is_allowed {
                checks::allowed(pi, &call);
                dice::pause(0.1..2500.0).await;
            }
            self.seat.call_ended(&call.id, is_allowed, "");
        }
    }

    async fn request(&self) -> Result<(), Refusal> {
        let mut request = self.seat.request(provider::model(), Purpose::Turn).await?;
        loop {
            checks::admitted(&self.engine);
            let (usage, failure) = provider::attempt(&self.engine.bridge.pi.world).await;
            let Some(failure) = failure else {
                checks::billed(&self.engine, usage, || request.finish(usage, None));
                return Ok(());
            };
            // The failed attempt is recorded at the first poll.
            let mut retry = std::pin::pin!(request.retry(usage, &failure));
            let first = |context: &mut std::task::Context<'_>| {
                Poll::Ready(checks::billed(&self.engine, usage, || retry.as_mut().poll(context)))
            };
            request = match std::future::poll_fn(first).await {
                Poll::Ready(admitted) => admitted?,
                Poll::Pending => retry.await?,
            };
        }
    }
}

#[async_trait]
impl Session for Agent {
    async fn prompt(&self, text: &str) -> Result<Reply> {
        let bridge = &self.engine.bridge;
        let (ending, text) = tokio::select! { biased;
            () = bridge.link.cut.cancelled() => return Err(bridge.lost().await),
            () = self.closed.cancelled() => (Ending::Aborted, String::new()),
            worked = self.work(text) => match worked {
                Ok(answer) => (Ending::Finished, answer),
                Err(refusal) => (Ending::Failed { error: refusal.to_string() }, String::new()),
            },
        };
        Ok(Reply { ending, text })
    }

    async fn steer(&self, _text: &str) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Worker for Agent {
    async fn close(&self) -> Result<String> {
        self.closed.cancel();
        let last_text = self.write(|transcript| transcript.history.answer.clone()).unwrap_or_default();
        self.engine.bridge.call(|_| ready(last_text)).await
    }
}
