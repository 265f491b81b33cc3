//! Finding a worker for a member, and saying why there is none.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy};
use async_nats::jetstream::{self, Context};
use futures::StreamExt;
use reins_core::text::one_line;
use reins_core::{Error, ErrorKind, Harness, ModelId, Result};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::pipe::Pipe;
use crate::queue::{
    CONTROLLER_INBOXES, Claim, OFFERS, Offer, Presence, ROLL, RollCall, STREAM, VERSION, lane, payload,
};
use crate::server::{Nats, Server};

const ROLL_CALL_LIMIT: Duration = Duration::from_secs(3);
const REPEAT_EVERY: Duration = Duration::from_secs(3);
/// An offer that a worker took and did not claim goes to another after this long.
const CLAIM_LIMIT: Duration = Duration::from_secs(5);
const OFFER_LIFE: Duration = Duration::from_hours(1);
const WAIT_FOR_WORKERS: Duration = Duration::from_mins(10);

pub(crate) struct Offers {
    pub(crate) nats: Nats,
    jetstream: Context,
    /// The latest roll call for each model, which all waiting members share.
    rolls: Mutex<HashMap<ModelId, (Instant, Roll)>>,
}

#[derive(Clone)]
enum Roll {
    Able,
    /// Those that are there, and what keeps them from the work.
    Unable(Error),
    Empty,
}

impl Offers {
    /// Fails within seconds unless some worker could take a member.
    pub(crate) async fn open(server: &Server) -> Result<Self> {
        let nats = server.connect(CONTROLLER_INBOXES).await?;
        let offers = Self { jetstream: jetstream::new(nats.client.clone()), nats, rolls: Mutex::default() };
        offers.make_queue().await?;
        // A worker that was started a moment ago is not there yet.
        let given_up_at = Instant::now() + ROLL_CALL_LIMIT;
        loop {
            match offers.call_roll(None).await? {
                Roll::Able => return Ok(offers),
                Roll::Unable(error) => return Err(error),
                Roll::Empty if Instant::now() >= given_up_at => return Err(offers.nobody()),
                Roll::Empty => sleep(ROLL_CALL_LIMIT / 20).await,
            }
        }
    }

    /// Waits until a worker has claimed the member. Returns its name, and the pipe to it.
    pub(crate) async fn claimed(&self, harness: &Harness, model: &ModelId) -> Result<(String, Pipe)> {
        let client = &self.nats.client;
        let (claim_at, pipe) = (client.new_inbox(), client.new_inbox());
        let mut claims = client.subscribe(claim_at.clone()).await.map_err(self.nats.failed("listen"))?;
        let incoming = client.subscribe(pipe.clone()).await.map_err(self.nats.failed("listen"))?;
        let mut offering = pin!(self.keep_offering(harness, Offer { model: model.clone(), claim_at }));
        loop {
            let message = tokio::select! {
                Some(message) = claims.next() => message,
                error = &mut offering => return Err(error),
            };
            if let (Ok(claim), Some(reply)) = (serde_json::from_slice::<Claim>(&message.payload), message.reply) {
                client.publish(reply, pipe.into()).await.map_err(self.nats.failed("answer a worker"))?;
                let worker = one_line(&claim.worker, 80);
                let gone = Error::new(ErrorKind::Lost, format!("the worker {worker} went away"))
                    .help("see what it printed, then resume the swarm");
                return Ok((worker, Pipe::open(self.nats.clone(), incoming, claim.pipe.into(), gone)));
            }
        }
    }

    /// Ends only when there is no point in going on.
    async fn keep_offering(&self, harness: &Harness, offer: Offer) -> Error {
        let subject = format!("{OFFERS}.{}.{}", lane(), offer.claim_at.rsplit('.').next().unwrap_or_default());
        let mut last_seen = Instant::now();
        loop {
            // While the offer is in the queue, a repeat is refused and it keeps its place.
            let published = async { self.jetstream.publish(subject.clone(), payload(&offer)).await?.await }.await;
            if published.is_err_and(|error| error.kind() == PublishErrorKind::StreamNotFound) {
                harness.warn_once(self.make_queue().await);
            }
            sleep(REPEAT_EVERY).await;
            match self.recent_roll(&offer.model).await {
                Roll::Able => last_seen = Instant::now(),
                Roll::Unable(error) => return error,
                Roll::Empty if last_seen.elapsed() > WAIT_FOR_WORKERS => return self.nobody(),
                Roll::Empty => {
                    let waiting = format!("{}; members wait up to 10 minutes for one", self.nobody().cause);
                    harness.warn_once::<()>(Err(Error { cause: waiting, ..self.nobody() }));
                }
            }
        }
    }

    /// Only controllers make it, so a worker needs no right to.
    async fn make_queue(&self) -> Result<()> {
        let queue = stream::Config {
            name: STREAM.into(),
            subjects: vec![format!("{OFFERS}.>")],
            retention: RetentionPolicy::WorkQueue,
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            discard_new_per_subject: true,
            max_age: OFFER_LIFE,
            ..Default::default()
        };
        let takers = pull::Config {
            durable_name: Some(lane()),
            filter_subject: format!("{OFFERS}.{}.*", lane()),
            ack_wait: CLAIM_LIMIT,
            max_waiting: 10_000,
            ..Default::default()
        };
        let queue = self.jetstream.get_or_create_stream(queue).await.map_err(self.nats.failed("make the queue"))?;
        queue.get_or_create_consumer(&lane(), takers).await.map(drop).map_err(self.nats.failed("make the queue"))
    }

    async fn recent_roll(&self, model: &ModelId) -> Roll {
        let mut rolls = self.rolls.lock().await;
        if let Some((_, roll)) = rolls.get(model).filter(|(called, _)| called.elapsed() < REPEAT_EVERY) {
            return roll.clone();
        }
        let roll = self.call_roll(Some(model)).await.unwrap_or(Roll::Empty);
        rolls.insert(model.clone(), (Instant::now(), roll.clone()));
        roll
    }

    async fn call_roll(&self, model: Option<&ModelId>) -> Result<Roll> {
        let (client, inbox) = (&self.nats.client, self.nats.client.new_inbox());
        let mut answers = client.subscribe(inbox.clone()).await.map_err(self.nats.failed("listen"))?;
        let question = payload(&RollCall { model: model.cloned() });
        client.publish_with_reply(ROLL, inbox, question).await.map_err(self.nats.failed("call the workers"))?;
        let mut roll = Roll::Empty;
        let listen = async {
            // The server itself answers with a status if nobody listens.
            while let Some(answer) = answers.next().await.filter(|answer| answer.status.is_none()) {
                if let Ok(presence) = serde_json::from_slice(&answer.payload) {
                    roll = judge(&presence, model);
                    if matches!(roll, Roll::Able) {
                        break;
                    }
                }
            }
        };
        let _ = timeout(ROLL_CALL_LIMIT, listen).await;
        Ok(roll)
    }

    fn nobody(&self) -> Error {
        let server = &self.nats.server;
        Error::host(format!("no worker answers at {server}"))
            .help(format!("run `reins worker --nats {server}` on each machine that should take members"))
    }
}

fn judge(Presence { worker, version, has_model }: &Presence, model: Option<&ModelId>) -> Roll {
    let (worker, version) = (one_line(worker, 80), one_line(version, 40));
    match model {
        _ if version != VERSION => Roll::Unable(
            Error::host(format!("no worker can take this: {worker} runs reins {version}, and this is {VERSION}"))
                .help("install the same version on every machine"),
        ),
        Some(model) if !has_model => Roll::Unable(
            Error::host(format!("no worker has credentials for {model}"))
                .help(format!("log in to {} in Pi on {worker}, or choose another model", model.provider)),
        ),
        _ => Roll::Able,
    }
}
