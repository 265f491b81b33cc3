//! Puts what a worker reports to the member's seat, and to its keeper.

use std::sync::{Arc, OnceLock, Weak};

use reins_core::link::{Handler, Link};
use reins_core::{Door, Error, Result, Seat, Tickets};
use serde_json::{Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::keeper::Keeper;
use crate::parcel::Parcel;
use crate::pipe::Pipe;
use crate::wire::Report;

/// Weak, since the seat holds the host that holds this.
type SeatSlot = Arc<OnceLock<Weak<Seat>>>;

/// A pipe to a worker that is being listened to. Dropping it hangs up.
pub(super) struct Line {
    pub(super) link: Arc<Link>,
    pub(super) keeper: Arc<Keeper>,
    pub(super) seat: SeatSlot,
    pub(super) over: DropGuard,
}

impl Line {
    pub(super) fn open(pipe: Pipe, keeper: Keeper) -> Self {
        let over = CancellationToken::new();
        let (link, keeper, seat) = (pipe.link.clone(), Arc::new(keeper), SeatSlot::default());
        let gate = Arc::new(Gate {
            keeper: keeper.clone(),
            seat: seat.clone(),
            parcel: Parcel::default(),
            requests: Tickets::default(),
            judging: tokio::sync::Mutex::default(),
        });
        let line = Self { link, keeper, seat, over: over.clone().drop_guard() };
        tokio::spawn(async move { pipe.serve(&gate, &over).await });
        line
    }
}

struct Gate {
    keeper: Arc<Keeper>,
    seat: SeatSlot,
    parcel: Parcel,
    requests: Tickets,
    /// One call at a time, or one could be judged on a guess about the disk that another is still checking.
    judging: tokio::sync::Mutex<()>,
}

impl Gate {
    fn seat(&self) -> Result<Arc<Seat>> {
        self.seat.get().and_then(Weak::upgrade).ok_or_else(|| Error::refused("the member is not running"))
    }
}

impl Handler for Gate {
    type Asked = Report;

    async fn answer(&self, report: Report, cancelled: CancellationToken) -> Result<Value> {
        Ok(match report {
            Report::Piece(piece) => json!(self.parcel.add(&piece)?),
            Report::Checkpoint(checkpoint) => json!(self.keeper.keep(checkpoint, self.parcel.take()).await?),
            Report::CheckCall(call) => {
                let (seat, _turn) = (self.seat()?, self.judging.lock().await);
                let verdict = cancelled.run_until_cancelled(seat.check_call(&call)).await;
                json!(verdict.ok_or_else(|| Error::refused("interrupted"))?)
            }
            Report::ReviewResult(call, text) => json!(Seat::review_result(&*self.seat()?, &call, text)),
            Report::RunTool(call) => json!(Seat::run_tool(&*self.seat()?, &call).await?),
            Report::Request { ticket, model, purpose } => {
                json!(self.requests.admit(ticket, Door::request(self.seat()?, model, purpose), cancelled).await?)
            }
            Report::Retry { ticket, usage, failure } => {
                json!(self.requests.admit(ticket, self.requests.take(ticket)?.retry(usage, failure), cancelled).await?)
            }
            note @ (Report::CallEnded { .. } | Report::Finish { .. }) => json!(self.take_note(note)?),
        })
    }

    fn take_note(&self, report: Report) -> Result<()> {
        match report {
            Report::CallEnded { call_id, succeeded, output } => self.seat()?.call_ended(&call_id, succeeded, &output),
            Report::Finish { ticket, usage, failure } => self.requests.take(ticket)?.finish(usage, failure),
            _ => return Err(Error::host("a call came as a note")),
        }
        Ok(())
    }
}
