//! A worker's side of the queue: answering roll calls, and claiming members.

use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{self, AckKind, Message};
use async_nats::{Request, Subscriber};
use futures::StreamExt;
use reins_core::{Error, Harness, ModelId, Result};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::pipe::Pipe;
use crate::queue::{Claim, Offer, Presence, ROLL, RollCall, STREAM, VERSION, lane, payload};
use crate::server::Nats;

const PULL_LIFE: Duration = Duration::from_secs(10);
const ANSWER_LIMIT: Duration = Duration::from_secs(4);
/// How long an offer that this worker cannot take is left to the others.
const PASS_FOR: Duration = Duration::from_millis(500);

pub(super) struct Claims {
    nats: Nats,
    harness: Harness,
    name: String,
    /// A controller has called, so the queue exists.
    called: Notify,
}

impl Claims {
    /// Once this returns, controllers count this worker as present.
    pub(super) async fn open(nats: Nats, harness: Harness, name: String) -> Result<(Self, Subscriber)> {
        let calls = nats.client.subscribe(ROLL).await.map_err(nats.failed("listen"))?;
        nats.client.flush().await.map_err(nats.failed("listen"))?;
        Ok((Self { nats, harness, name, called: Notify::new() }, calls))
    }

    pub(super) async fn answer_roll_calls(&self, mut calls: Subscriber) {
        while let Some(call) = calls.next().await {
            self.called.notify_one();
            let has_model = match serde_json::from_slice::<RollCall>(&call.payload).unwrap_or_default().model {
                Some(model) => self.has(&model).await,
                None => true,
            };
            let presence = Presence { worker: self.name.clone(), version: VERSION.into(), has_model };
            if let Some(reply) = call.reply {
                // A controller that hears nothing calls again.
                let _ = self.nats.client.publish(reply, payload(&presence)).await;
            }
        }
    }

    /// Waits until a controller has given this worker a member, and returns the pipe to it.
    pub(super) async fn next(&self) -> Pipe {
        loop {
            let taken = tokio::select! {
                taken = self.take_offer() => taken,
                () = self.nats.reconnected() => continue,
            };
            match taken {
                Ok(Some(message)) => match self.claim(&message).await {
                    Ok(Some(pipe)) => return pipe,
                    Ok(None) => {}
                    Err(error) => tracing::debug!("an offer was not claimed: {error}"),
                },
                Ok(None) => {}
                Err(error) => {
                    tracing::debug!("the queue cannot be read: {error}");
                    let _ = timeout(PULL_LIFE, self.called.notified()).await;
                }
            }
        }
    }

    async fn take_offer(&self) -> Result<Option<Message>, async_nats::Error> {
        let jetstream = jetstream::new(self.nats.client.clone());
        let queue: PullConsumer = jetstream.get_consumer_from_stream(lane(), STREAM).await?;
        queue.batch().max_messages(1).expires(PULL_LIFE).messages().await?.next().await.transpose()
    }

    async fn claim(&self, message: &Message) -> Result<Option<Pipe>, async_nats::Error> {
        let offer = serde_json::from_slice::<Offer>(&message.payload);
        if let Ok(offer) = &offer
            && !self.has(&offer.model).await
        {
            return message.ack_with(AckKind::Nak(Some(PASS_FOR))).await.map(|()| None);
        }
        // If the claim then fails, the controller repeats its offer.
        message.ack().await?;
        let (client, pipe) = (&self.nats.client, self.nats.client.new_inbox());
        let incoming = client.subscribe(pipe.clone()).await?;
        let claim = payload(&Claim { worker: self.name.clone(), pipe });
        let answer = client.send_request(offer?.claim_at, Request::new().payload(claim).timeout(Some(ANSWER_LIMIT)));
        let peer = String::from_utf8(answer.await?.payload.into())?;
        Ok(Some(Pipe::open(self.nats.clone(), incoming, peer.into(), Error::refused("the controller has gone"))))
    }

    async fn has(&self, model: &ModelId) -> bool {
        let catalog = self.harness.host().catalog().await;
        catalog.is_ok_and(|catalog| catalog.available.iter().any(|known| known.model == *model))
    }
}
