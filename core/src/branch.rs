//! State that follows the conversation's tree. The store holds each revision; the session only points at one.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::Json;
use crate::{Harness, Result, SessionId};

/// The id of each topic's latest revision on the current branch. Ids are random, so a session that is
/// carried to another store points at nothing there, not at someone else's state.
pub type Pointers = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct Head(Mutex<Pointers>);

impl Head {
    pub(crate) fn pointers(&self) -> MutexGuard<'_, Pointers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision<T> {
    pub value: T,
    /// Another session saved it, so this one is a fork and has not saved its own yet.
    pub inherited: bool,
}

pub struct Branch<'a>(pub(crate) &'a Harness, pub(crate) &'a Head);

impl Branch<'_> {
    pub fn load<T: DeserializeOwned>(&self, topic: &str) -> Result<Option<Revision<T>>> {
        let Some(id) = self.1.pointers().get(topic).cloned() else { return Ok(None) };
        self.0.store().with(|db| {
            let found =
                db.prepare_cached("SELECT session, value FROM revisions WHERE id = ?")?.query_row([id], |row| {
                    let (session, Json(value)): (SessionId, _) = row.try_into()?;
                    Ok(Revision { value, inherited: session != *self.0.session() })
                });
            found.optional()
        })
    }

    /// Each save adds an entry to the session file, so counters that change every turn belong elsewhere.
    pub fn save(&self, topic: &str, value: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO revisions VALUES (lower(hex(randomblob(12))), ?, ?) RETURNING id";
        let id: String = self
            .0
            .store()
            .with(|db| db.prepare_cached(sql)?.query_row((self.0.session(), Json(value)), |row| row.get(0)))?;
        self.0.frontend().point(topic, &id);
        self.1.pointers().insert(topic.into(), id);
        Ok(())
    }
}
