//! While the store takes no writes, as on a full disk, what has happened is kept in memory and nothing new starts.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::Store;
use crate::{Error, Harness, Result, SessionId};

const TRY_AGAIN: Duration = Duration::from_secs(5);
const FOOTER_KEY: &str = "store";

type Write = Box<dyn Fn() -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct Outage {
    /// A harness will see it end. A command that just exits must fail instead.
    is_tended: AtomicBool,
    fault: watch::Sender<Option<Error>>,
    /// Unlike `fault`, it wakes in the order of waiting: a recovery goes ahead of the requests that came after it.
    ended: Notify,
    /// Oldest first.
    backlog: Mutex<Vec<Write>>,
    /// The JSON of the session values that are in the backlog.
    values: Mutex<HashMap<(SessionId, String), String>>,
}

impl Outage {
    /// Returns `error` as the user should hear of it.
    pub(super) fn begin(&self, mut error: Error) -> Error {
        if self.is_tended.load(Ordering::Relaxed) {
            error.remedy.iter_mut().for_each(|remedy| *remedy += "; until then, work waits");
            self.fault.send_replace(Some(error.clone()));
        }
        error
    }

    pub(super) fn values(&self) -> MutexGuard<'_, HashMap<(SessionId, String), String>> {
        self.values.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn backlog(&self) -> MutexGuard<'_, Vec<Write>> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Why it takes no writes just now, if it does not.
    pub fn fault(&self) -> Option<Error> {
        self.outage.fault.borrow().clone()
    }

    /// For recording what has already happened. In an outage `write` is kept, and run in its turn once that is over.
    pub fn insist(&self, write: impl Fn() -> Result<()> + Send + 'static) -> Result<()> {
        self.run_or_keep(Box::new(write))
    }

    /// As [`insist`](Self::insist), for one statement.
    pub fn insist_on(&self, sql: &'static str, row: impl rusqlite::Params + Clone + Send + 'static) -> Result<()> {
        let store = self.clone();
        self.insist(move || store.with(|db| db.prepare_cached(sql)?.execute(row.clone()).map(drop)))
    }

    fn run_or_keep(&self, write: Write) -> Result<()> {
        if self.fault().is_none() {
            let written = write();
            if written.is_ok() || self.fault().is_none() {
                return written;
            }
        }
        self.outage.backlog().push(write);
        Ok(())
    }

    pub(crate) async fn usable(&self) {
        while let (ended, Some(_)) = (self.outage.ended.notified(), self.fault()) {
            ended.await;
        }
    }

    /// Fails in an outage, and begins one if that is due.
    pub fn require_writable(&self) -> Result<()> {
        self.fault().map_or_else(|| self.probe(), Err)
    }

    /// Writes a page, and changes nothing.
    fn probe(&self) -> Result<()> {
        self.with(|db| db.pragma_update(None, "user_version", 0))
    }
}

impl Harness {
    /// Sees outages through, until the session closes.
    pub(crate) fn tend_store(&self) {
        self.store().outage.is_tended.store(true, Ordering::Relaxed);
        let harness = self.clone();
        tokio::spawn(self.closing().clone().run_until_cancelled_owned(async move {
            let mut faults = harness.store().outage.fault.subscribe();
            while faults.wait_for(Option::is_some).await.is_ok() {
                harness.frontend().set_status(FOOTER_KEY, Some("work waits: the store cannot be written"));
                while let Some(fault) = harness.store().fault() {
                    harness.warn_once(Err::<(), _>(fault));
                    harness.clock().sleep(TRY_AGAIN).await;
                    harness.mend_store();
                }
                harness.frontend().set_status(FOOTER_KEY, None);
                harness.wakes().reconsider();
            }
        }));
    }

    /// A last try at the backlog. After this, the session may have another owner.
    pub(crate) fn leave_store(&self) {
        self.mend_store();
        self.store().outage.is_tended.store(false, Ordering::Relaxed);
        self.store().outage.backlog().clear();
    }

    fn mend_store(&self) {
        let store = self.store();
        if store.fault().is_some() && store.probe().is_ok() {
            let backlog = std::mem::take(&mut *store.outage.backlog());
            store.outage.fault.send_replace(None);
            store.outage.ended.notify_waiters();
            backlog.into_iter().for_each(|write| _ = self.warn_once(store.run_or_keep(write)));
        }
    }
}
