//! Decides when wakes go out, and sends them.

use std::time::Duration;

use jiff::Timestamp;

use super::{Delivery, Desk, Pending, Wakes};
use crate::Harness;

/// The host can be busy with something that raises no event, such as summarising a branch.
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
enum Step {
    Compose(Vec<Pending>),
    /// Until this time, or until anything changes.
    Wait(Option<Timestamp>),
}

impl Desk {
    fn step(&self, now: Timestamp) -> Step {
        if !self.main.is_idle() || self.hold.is_some() {
            return Step::Wait(None);
        }
        let live = || self.pending.values().filter(|pending| !pending.held);
        let due: Vec<_> = live().filter(|pending| pending.wake.due.is_none_or(|due| due <= now)).cloned().collect();
        if due.is_empty() {
            Step::Wait(live().filter_map(|pending| pending.wake.due).min())
        } else {
            Step::Compose(due)
        }
    }
}

/// Runs for as long as this process owns the session.
pub(crate) async fn arbitrate(harness: Harness) {
    let (wakes, clock) = (harness.wakes(), harness.clock());
    let mut changes = wakes.desk.subscribe();
    let rounds = async {
        loop {
            harness.store().usable().await;
            let step = changes.borrow_and_update().step(clock.now());
            let look_again = match step {
                Step::Wait(until) => until,
                Step::Compose(due) if wakes.deliver(&due).await => continue,
                Step::Compose(_) => Some(clock.after(RETRY_AFTER)),
            };
            tokio::select! {
                _ = changes.changed() => {}
                () = clock.sleep_until_time(look_again.unwrap_or(Timestamp::MAX)), if look_again.is_some() => {}
            }
        }
    };
    tokio::select! { biased;
        () = harness.closing().cancelled() => {}
        () = rounds => {}
    }
}

impl Wakes<'_> {
    /// False if the host turned out to be busy.
    async fn deliver(&self, due: &[Pending]) -> bool {
        let (harness, epoch) = (self.harness, self.desk.borrow().epoch);
        let doubtful = due.iter().filter(|pending| pending.may_have_arrived).cloned().collect();
        let arrived = harness.warn_once(self.delivered_among(doubtful).await).unwrap_or_default();
        if !arrived.is_empty() {
            arrived.iter().for_each(|pending| self.conclude(pending));
            return true;
        }
        let mut turn = Vec::new();
        for pending in due {
            let composed = match harness.module(&pending.module) {
                Some(module) => harness.warn_once(module.compose_wake(harness, &pending.wake).await),
                // A program with other modules stored it, and may be back for it.
                None => None,
            };
            match composed.unwrap_or(Delivery::Hold) {
                Delivery::Turn(message) => turn.push((pending, message)),
                Delivery::Drop => drop(harness.warn_once(self.remove(pending))),
                Delivery::Hold => self.hold(pending, epoch),
                Delivery::Compact(instructions) => {
                    let taken = harness.warn_once(harness.frontend().compact(&instructions).await).unwrap_or(true);
                    return taken.then(|| self.conclude(pending)).is_some();
                }
            }
        }
        // Composing may have waited, and one module's wake may have been withdrawn by another's.
        turn.retain(|(pending, _)| self.desk.borrow().pending.values().any(|still| still.id == pending.id));
        if turn.is_empty() || self.desk.borrow().epoch != epoch {
            return true;
        }
        self.desk.send_if_modified(|desk| {
            desk.carried = turn.iter().map(|(pending, message)| ((*pending).clone(), message.clone())).collect();
            false
        });
        let (sent, messages): (Vec<_>, Vec<_>) = turn.into_iter().unzip();
        match harness
            .warn_once(harness.frontend().wake(sent.iter().map(|pending| pending.id.clone()).collect(), messages).await)
        {
            Some(true) => sent.iter().for_each(|pending| self.conclude(pending)),
            Some(false) => {
                self.doubt(&sent);
                return false;
            }
            None => {
                self.doubt(&sent);
                let epoch = self.desk.borrow().epoch;
                sent.iter().for_each(|pending| self.hold(pending, epoch));
            }
        }
        true
    }

    /// The host may have stored some of a turn's messages before it failed, as on a full disk.
    fn doubt(&self, sent: &[&Pending]) {
        self.desk.send_if_modified(|desk| {
            for pending in desk.pending.values_mut() {
                pending.may_have_arrived |= sent.iter().any(|other| other.id == pending.id);
            }
            false
        });
    }

    /// A hold decided before the latest change may already be out of date.
    fn hold(&self, pending: &Pending, epoch: u64) {
        self.desk.send_modify(|desk| {
            let current = desk.epoch == epoch;
            desk.pending.values_mut().filter(|other| other.id == pending.id).for_each(|other| other.held = current);
        });
    }
}
