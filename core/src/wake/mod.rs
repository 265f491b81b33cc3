//! The one owner of wakes. Modules ask for them; nothing else starts a turn.
//!
//! A wake is stored when it is requested, and its message is composed only when the session is idle and it is due,
//! so a stale one is simply dropped. All that are due share one turn.

mod arbiter;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub(crate) use self::arbiter::arbitrate;
use crate::control::Hold;
use crate::store::Json;
use crate::{Harness, MainState, Message, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    /// A module has one wake for each key: a new request replaces the last.
    pub key: String,
    /// What it is for, as a user would be told.
    pub label: String,
    /// `None` is as soon as the session is idle.
    pub due: Option<Timestamp>,
    /// Whether a headless run stays alive for it.
    pub keeps_alive: bool,
}

impl Wake {
    pub fn soon(key: impl Into<String>, label: impl Into<String>) -> Self {
        Self { key: key.into(), label: label.into(), due: None, keeps_alive: true }
    }

    #[must_use]
    pub fn at(self, due: Timestamp) -> Self {
        Self { due: Some(due), ..self }
    }
}

/// What a module makes of its wake when the time comes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Start a turn with this. Composing must change nothing: the session may turn out to be busy after all.
    Turn(Message),
    /// Compact the conversation, with these instructions for the summary. Other wakes wait for it.
    Compact(String),
    /// Not now. It is composed again after the next event or [`Wakes::reconsider`], and keeps nothing alive.
    Hold,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub module: String,
    pub wake: Wake,
    pub held: bool,
    id: String,
    /// The host is asked whether it has this one before it is sent.
    may_have_arrived: bool,
}

#[derive(Default)]
pub(crate) struct Desk {
    pub(crate) main: MainState,
    pub(crate) hold: Option<Hold>,
    pending: BTreeMap<(String, String), Pending>,
    /// Counts the changes after which held wakes get another look.
    epoch: u64,
    carried: Vec<(Pending, Message)>,
}

impl Desk {
    /// Nothing is under way, and nothing that is waited for is coming.
    pub(crate) fn is_clear(&self) -> bool {
        self.main.is_idle() && self.awaited().next().is_none()
    }

    /// Nothing is under way, and no wake goes out before `time`.
    pub(crate) fn rests_until(&self, time: Timestamp) -> bool {
        let is_near = |pending: &Pending| !pending.held && pending.wake.due < Some(time);
        self.main.is_idle() && (self.hold == Some(Hold::Stopped) || !self.pending.values().any(is_near))
    }

    pub(crate) fn awaited(&self) -> impl Iterator<Item = &Pending> {
        self.pending
            .values()
            .filter(|pending| pending.wake.keeps_alive && !pending.held && self.hold != Some(Hold::Stopped))
    }

    pub(crate) fn release_holds(&mut self) {
        self.epoch += 1;
        self.pending.values_mut().for_each(|pending| pending.held = false);
    }
}

pub struct Wakes<'a> {
    pub(crate) harness: &'a Harness,
    pub(crate) desk: &'a watch::Sender<Desk>,
}

impl Wakes<'_> {
    /// `module` is the [`Module::name`](crate::Module::name) of the one that will compose it. Fails in a process
    /// that does not own the session.
    pub fn request(&self, module: &str, wake: Wake) -> Result<()> {
        self.harness.require_ownership()?;
        let (store, session) = (self.harness.store(), self.harness.session().clone());
        let pending =
            Pending { module: module.into(), wake, held: false, id: store.new_id()?, may_have_arrived: false };
        let Pending { module, wake, id, .. } = pending.clone();
        let sql = "INSERT OR REPLACE INTO wakes VALUES (?, ?, ?, ?, ?)";
        store.insist_on(sql, (session, module, wake.key.clone(), id, Json(wake)))?;
        self.enter(pending);
        Ok(())
    }

    /// Harmless if there is no such wake.
    pub fn cancel(&self, module: &str, key: &str) -> Result<()> {
        let pending = self.desk.borrow().pending.get(&(module.into(), key.into())).cloned();
        pending.map_or(Ok(()), |pending| self.remove(&pending))
    }

    /// Something has changed that may release a held wake.
    pub fn reconsider(&self) {
        self.desk.send_modify(Desk::release_holds);
    }

    /// What comes next, soonest first.
    pub fn pending(&self) -> Vec<Pending> {
        let mut pending: Vec<_> = self.desk.borrow().pending.values().cloned().collect();
        pending.sort_by_key(|pending| pending.wake.due);
        pending
    }

    /// The wakes, with their messages, that started the latest automatic run.
    pub fn carried(&self) -> Vec<(Pending, Message)> {
        self.desk.borrow().carried.clone()
    }

    /// Takes up the wakes that the last owner stored. Returns those that it had in fact delivered.
    pub(crate) async fn recover(&self) -> Result<Vec<Pending>> {
        // A busy host may have taken a wake from the last owner, and have yet to store it.
        let may_have_arrived = !self.harness.main_state().is_idle();
        let stored: Vec<Pending> = self.harness.store().with(|db| {
            let mut query = db.prepare_cached("SELECT module, id, wake FROM wakes WHERE session = ?")?;
            let rows = query.query_map([self.harness.session()], |row| {
                let (module, id, Json(wake)) = row.try_into()?;
                Ok(Pending { module, wake, held: false, id, may_have_arrived })
            })?;
            rows.collect()
        })?;
        let delivered = self.delivered_among(stored.clone()).await?;
        stored.into_iter().for_each(|pending| self.enter(pending));
        Ok(delivered)
    }

    async fn delivered_among(&self, mut wakes: Vec<Pending>) -> Result<Vec<Pending>> {
        if !wakes.is_empty() {
            let ids = wakes.iter().map(|pending| pending.id.clone()).collect();
            let delivered = self.harness.frontend().delivered(ids).await?;
            wakes.retain(|pending| delivered.contains(&pending.id));
        }
        Ok(wakes)
    }

    /// Tells its module first, so that a crash in between repeats the telling and never loses it.
    pub(crate) fn conclude(&self, pending: &Pending) {
        let (harness, pending) = (self.harness.clone(), pending.clone());
        let concluded = self.harness.store().insist(move || {
            let module = harness.module(&pending.module);
            match module.map_or(Ok(()), |module| module.wake_delivered(&harness, &pending.wake)) {
                Err(error) if harness.store().fault().is_some() => Err(error),
                told => told.and(harness.wakes().remove(&pending)),
            }
        });
        self.harness.warn_once(concluded);
    }

    fn enter(&self, pending: Pending) {
        self.desk
            .send_modify(|desk| drop(desk.pending.insert((pending.module.clone(), pending.wake.key.clone()), pending)));
    }

    /// Leaves alone a newer wake with the same key.
    fn remove(&self, pending: &Pending) -> Result<()> {
        self.desk.send_modify(|desk| desk.pending.retain(|_, other| other.id != pending.id));
        let sql = "DELETE FROM wakes WHERE session = ? AND module = ? AND key = ? AND id = ?";
        let Pending { module, wake, id, .. } = pending.clone();
        self.harness.store().insist_on(sql, (self.harness.session().clone(), module, wake.key, id))
    }
}
