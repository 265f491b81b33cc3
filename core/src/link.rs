//! Calls in both directions over one pipe: JSON, one frame a line.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{FutureExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::{Error, Result};

/// The longest line that either side sends.
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// Each side numbers its own calls.
#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Frame<Body> {
    Call(u64, Body),
    /// Expects no answer. Notes are handled in order, before anything sent after them.
    Note(Body),
    Reply(u64, Body),
    Fail(u64, String),
    /// The call is still answered, but as soon as it can be.
    Cancel(u64),
    Ping(()),
    Pong(()),
}

/// Deals with what the other side asks.
pub trait Handler: Send + Sync + 'static {
    type Asked: DeserializeOwned + Send;

    fn answer(&self, call: Self::Asked, cancelled: CancellationToken) -> impl Future<Output = Result<Value>> + Send;

    /// Must not wait.
    fn take_note(&self, note: Self::Asked) -> Result<()>;

    /// A better reason than the parser's for why the JSON of `call` cannot be read.
    fn explain(&self, _call: &str) -> Option<Error> {
        None
    }
}

type Answer = Result<Box<RawValue>, String>;

pub struct Link {
    /// Unbounded, so that no handler ever waits on the pipe. What is in it is bounded by the calls in flight.
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    next_id: AtomicU64,
    /// `None` once the other side has gone.
    pending: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
    /// The other side's calls that we still owe an answer.
    owed: Mutex<HashMap<u64, CancellationToken>>,
    gone: Error,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    /// Calls fail with `gone` once the link is closed.
    pub fn new(mut pipe: impl AsyncWrite + Unpin + Send + 'static, gone: Error) -> Arc<Self> {
        let (outbox, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while lines.recv_many(&mut batch, 256).await > 0 && pipe.write_all(&batch.concat()).await.is_ok() {
                batch.clear();
            }
        });
        let pending = Mutex::new(Some(HashMap::new()));
        Arc::new(Self { outbox, next_id: AtomicU64::new(0), pending, owed: Mutex::default(), gone })
    }

    pub fn note(&self, note: impl Serialize) {
        self.send(&Frame::Note(note));
    }

    /// Dropping the future cancels the call.
    pub async fn call<T: DeserializeOwned>(&self, call: impl Serialize) -> Result<T> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (answer, answered) = oneshot::channel();
        locked(&self.pending).as_mut().ok_or_else(|| self.gone.clone())?.insert(id, answer);
        let _cancel = CancelOnDrop(self, id);
        self.send(&Frame::Call(id, call));
        let body = answered.await.map_err(|_| self.gone.clone())?.map_err(Error::host)?;
        serde_json::from_str(body.get()).map_err(|error| Error::host(format!("cannot read an answer: {error}")))
    }

    /// Reads until `input` ends. It never awaits the handler, which waits for frames that only this loop can read.
    pub async fn serve<H: Handler>(self: &Arc<Self>, input: impl AsyncRead + Unpin, handler: &Arc<H>) {
        let mut lines = FramedRead::new(input, LinesCodec::new_with_max_length(MAX_FRAME_BYTES));
        while let Some(Ok(line)) = lines.next().await {
            // The body is parsed apart, so that a call we cannot read is still answered.
            match serde_json::from_str::<Frame<&RawValue>>(&line) {
                Ok(Frame::Call(id, body)) => {
                    let call = parse(body).map_err(|error| handler.explain(body.get()).unwrap_or(error));
                    self.begin_answer(id, call, handler.clone());
                }
                Ok(Frame::Note(body)) => {
                    if let Err(error) = parse(body).and_then(|note| handler.take_note(note)) {
                        tracing::warn!("a note was dropped: {error}");
                    }
                }
                Ok(Frame::Reply(id, body)) => self.settle(id, Ok(body.to_owned())),
                Ok(Frame::Fail(id, error)) => self.settle(id, Err(error)),
                Ok(Frame::Cancel(id)) => locked(&self.owed).get(&id).into_iter().for_each(CancellationToken::cancel),
                Ok(Frame::Ping(())) => self.send(&Frame::<()>::Pong(())),
                Ok(Frame::Pong(())) => {}
                Err(error) => tracing::warn!("a frame was dropped: {error}"),
            }
        }
    }

    /// Fails our calls, now and later.
    pub fn close(&self) {
        *locked(&self.pending) = None;
    }

    /// Cancels the other side's calls.
    pub fn abandon_answers(&self) {
        locked(&self.owed).values().for_each(CancellationToken::cancel);
    }

    fn send(&self, frame: &Frame<impl Serialize>) {
        match serde_json::to_vec(frame) {
            Ok(mut line) => {
                line.push(b'\n');
                // If the pipe has closed, its reader sees that too and shuts down.
                let _ = self.outbox.send(line);
            }
            Err(error) => tracing::error!("cannot encode a frame: {error}"),
        }
    }

    fn begin_answer<H: Handler>(self: &Arc<Self>, id: u64, call: Result<H::Asked>, handler: Arc<H>) {
        let (link, cancelled) = (self.clone(), CancellationToken::new());
        locked(&self.owed).insert(id, cancelled.clone());
        tokio::spawn(async move {
            let answer = AssertUnwindSafe(async { handler.answer(call?, cancelled).await }).catch_unwind().await;
            locked(&link.owed).remove(&id);
            link.send(&match answer {
                Ok(Ok(body)) => Frame::Reply(id, body),
                Ok(Err(error)) => Frame::Fail(id, error.to_string()),
                Err(_) => {
                    Frame::Fail(id, "reins hit a bug; its log, reins/engine.log in Pi's agent folder, has more".into())
                }
            });
        });
    }

    fn settle(&self, id: u64, answer: Answer) {
        if let Some(caller) = self.take(id) {
            let _ = caller.send(answer);
        }
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<Answer>> {
        locked(&self.pending).as_mut()?.remove(&id)
    }
}

fn parse<T: DeserializeOwned>(body: &RawValue) -> Result<T> {
    serde_json::from_str(body.get()).map_err(|error| Error::usage(format!("reins cannot read this: {error}")))
}

struct CancelOnDrop<'a>(&'a Link, u64);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.0.take(self.1).is_some() {
            self.0.send(&Frame::<()>::Cancel(self.1));
        }
    }
}
