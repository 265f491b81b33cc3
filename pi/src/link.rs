//! The engine's end of the pipe: sends frames, and pairs the bridge's answers with our calls.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reins_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::wire::{Frame, Order};

type Answer = Result<Box<RawValue>, String>;

pub(crate) struct Link {
    /// Unbounded, so that no handler ever waits on the pipe. What is in it is bounded by the calls in flight.
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    next_id: AtomicU64,
    /// `None` once the bridge has gone.
    pending: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

impl Link {
    pub(crate) fn new(mut pipe: impl AsyncWrite + Unpin + Send + 'static) -> Arc<Self> {
        let (outbox, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while lines.recv_many(&mut batch, 256).await > 0 && pipe.write_all(&batch.concat()).await.is_ok() {
                batch.clear();
            }
        });
        Arc::new(Self { outbox, next_id: AtomicU64::new(0), pending: Mutex::new(Some(HashMap::new())) })
    }

    pub(crate) fn send(&self, frame: &Frame<impl Serialize>) {
        match serde_json::to_vec(frame) {
            Ok(mut line) => {
                line.push(b'\n');
                // If the pipe has closed, its reader sees that too and shuts down.
                let _ = self.outbox.send(line);
            }
            Err(error) => tracing::error!("cannot encode a frame: {error}"),
        }
    }

    pub(crate) fn note(&self, order: Order<'_>) {
        self.send(&Frame::Note(order));
    }

    /// Dropping the future cancels the order.
    pub(crate) async fn call<T: DeserializeOwned>(&self, order: Order<'_>) -> Result<T> {
        let gone = || Error::host("Pi has exited");
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (answer, answered) = oneshot::channel();
        self.pending().as_mut().ok_or_else(gone)?.insert(id, answer);
        let _cancel = CancelOnDrop(self, id);
        self.send(&Frame::Call(id, order));
        let body = answered.await.map_err(|_| gone())?.map_err(Error::host)?;
        serde_json::from_str(body.get())
            .map_err(|error| Error::host(format!("cannot read the bridge's answer: {error}")))
    }

    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        if let Some(caller) = self.take(id) {
            let _ = caller.send(answer);
        }
    }

    /// Fails every call, now and later.
    pub(crate) fn close(&self) {
        *self.pending() = None;
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<Answer>> {
        self.pending().as_mut()?.remove(&id)
    }

    fn pending(&self) -> MutexGuard<'_, Option<HashMap<u64, oneshot::Sender<Answer>>>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct CancelOnDrop<'a>(&'a Link, u64);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.0.take(self.1).is_some() {
            self.0.send(&Frame::<()>::Cancel(self.1));
        }
    }
}
