//! Telling the main agent, once, how a task ended.

use std::time::Duration;

use reins_core::wake::{Delivery, Wake};
use reins_core::{Harness, Message, Result};

use crate::{Live, NAME, Tasks, records, view};

/// While other tasks run, a result waits this long for another to join it, and `LONGEST_GATHERING` in all.
const GATHERING: Duration = Duration::from_secs(1);
const LONGEST_GATHERING: Duration = Duration::from_secs(5);
/// Long enough to move all the gathered wakes before the first of them is due.
const MOMENT: Duration = Duration::from_millis(50);
/// Shared by the results of one turn.
const TURN_BYTES: usize = 50_000;
const LEAST_BYTES: usize = 500;
/// The tasks whose outcomes are on their way to the host as results of calls, each with its call's id.
const IN_TRANSIT_KEY: &str = "task.in_transit";
const AWAITS_USER_KEY: &str = "task.awaits_user";

pub(crate) fn wake_for(id: &str) -> Wake {
    Wake::soon(id, format!("the result of {id}"))
}

impl Live {
    /// Asks for a wake for a task whose end is stored, due together with those that have only just ended.
    pub(crate) fn announce(&mut self, harness: &Harness, id: &str) -> Result<()> {
        let now = harness.clock().now();
        let ours = harness.wakes().pending().into_iter().filter(|pending| pending.module == NAME);
        let gathered: Vec<_> = ours.map(|pending| pending.wake).filter(|wake| wake.due > Some(now)).collect();
        if gathered.is_empty() {
            self.gathering_since = now;
        }
        let wait = if self.running.is_empty() { MOMENT } else { GATHERING };
        let due = (now + wait).min(self.gathering_since + LONGEST_GATHERING);
        gathered.into_iter().chain([wake_for(id)]).try_for_each(|wake| harness.wakes().request(NAME, wake.at(due)))
    }
}

impl Tasks {
    pub(crate) fn compose(&self, harness: &Harness, id: &str) -> Result<Delivery> {
        let Some(task) = records::get_undelivered(harness, id)? else { return Ok(Delivery::Drop) };
        if self.live().awaits_user {
            return Ok(Delivery::Hold);
        }
        let sharing = harness.wakes().pending().iter().filter(|pending| pending.module == NAME).count();
        let bytes = (TURN_BYTES / sharing.max(1)).max(LEAST_BYTES);
        Ok(Delivery::Turn(Message::visible(NAME, view::result(harness, &task, bytes))))
    }

    pub(crate) fn delivered_by_wake(&self, harness: &Harness, id: &str) -> Result<()> {
        records::set_delivered(harness, id)?;
        // With no run under way, this is recovery catching up on a wake of the last owner's.
        harness.goals().filter(|_| harness.main_state().running).map_or(Ok(()), |goals| goals.rouse(harness))
    }

    /// Stored, so that a reload does not count as the user's word.
    pub(crate) fn await_user(&self, harness: &Harness, awaits: bool) -> Result<()> {
        self.live().awaits_user = awaits;
        harness.store().set(harness.session(), AWAITS_USER_KEY, &awaits)
    }
}

pub(crate) fn awaited_user(harness: &Harness) -> Result<bool> {
    Ok(harness.store().get(harness.session(), AWAITS_USER_KEY)?.unwrap_or(false))
}

/// The agent has the outcome as the result of a call of its own.
pub(crate) fn delivered_by_call(harness: &Harness, call: &str, id: &str) -> Result<()> {
    if records::get_undelivered(harness, id)?.is_some() {
        let all = [in_transit(harness)?, vec![(call.into(), id.into())]].concat();
        harness.store().set(harness.session(), IN_TRANSIT_KEY, &all)?;
    }
    records::set_delivered(harness, id)?;
    harness.wakes().cancel(NAME, id)
}

fn in_transit(harness: &Harness) -> Result<Vec<(String, String)>> {
    Ok(harness.store().get(harness.session(), IN_TRANSIT_KEY)?.unwrap_or_default())
}

/// The host has the result of `call` or, with `None`, of every call.
pub(crate) fn confirm(harness: &Harness, call: Option<&str>) -> Result<()> {
    let (arrived, rest): (Vec<_>, Vec<_>) =
        in_transit(harness)?.into_iter().partition(|(id, _)| call.is_none_or(|call| call == id));
    if arrived.is_empty() { Ok(()) } else { harness.store().set(harness.session(), IN_TRANSIT_KEY, &rest) }
}

/// A result that a kill may have lost in the pipe is told again: twice is better than never. Returns their ids.
pub(crate) fn take_back_unconfirmed(harness: &Harness) -> Result<Vec<String>> {
    let tasks: Vec<_> = in_transit(harness)?.into_iter().map(|(_, task)| task).collect();
    tasks.iter().try_for_each(|task| records::set_undelivered(harness, task))?;
    confirm(harness, None).map(|()| tasks)
}
