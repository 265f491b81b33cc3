//! State that follows the conversation's tree. The store holds each revision; the session only points at one.

use std::collections::{BTreeMap, HashMap};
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
pub(crate) struct Head {
    pointers: Mutex<Pointers>,
    /// The JSON of the revisions that wait for the store, by id.
    unsaved: Mutex<HashMap<String, String>>,
}

impl Head {
    pub(crate) fn pointers(&self) -> MutexGuard<'_, Pointers> {
        self.pointers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unsaved(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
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
        let unsaved = self.1.unsaved().get(&id).cloned();
        let sql = "SELECT ?2, ?3 WHERE ?3 NOT NULL UNION ALL SELECT session, value FROM revisions WHERE id = ?1";
        self.0.store().with(|db| {
            let found = db.prepare_cached(sql)?.query_row((id, self.0.session(), unsaved), |row| {
                let (session, Json(value)): (SessionId, _) = row.try_into()?;
                Ok(Revision { value, inherited: session != *self.0.session() })
            });
            found.optional()
        })
    }

    /// Each save adds an entry to the session file, so counters that change every turn belong elsewhere.
    ///
    /// It [insists](crate::store::Store::insist). The session points at a revision only once the store has it.
    pub fn save(&self, topic: &str, value: &impl Serialize) -> Result<()> {
        let (harness, topic) = (self.0.clone(), topic.to_owned());
        let (id, json) = (harness.store().new_id()?, harness.store().json(value)?);
        self.1.unsaved().insert(id.clone(), json.clone());
        self.1.pointers().insert(topic.clone(), id.clone());
        self.0.store().insist(move || {
            let (head, row) = (harness.branch().1, (&id, harness.session(), &topic, &json));
            if head.pointers().get(&topic) == Some(&id) {
                harness
                    .store()
                    .with(|db| db.prepare_cached("INSERT INTO revisions VALUES (?, ?, ?, ?)")?.execute(row))?;
                harness.frontend().point(&topic, &id);
            }
            head.unsaved().remove(&id);
            Ok(())
        })
    }

    /// Points at the revisions that the last owner stored, and that the session never heard of.
    pub(crate) async fn recover(&self) -> Result<()> {
        let sql = "SELECT topic, id, max(rowid) FROM revisions WHERE session = ? GROUP BY topic";
        let mut latest: Pointers = self.0.store().with(|db| {
            db.prepare_cached(sql)?.query_map([self.0.session()], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })?;
        latest.retain(|topic, id| self.1.pointers().get(topic) != Some(id));
        // An empty conversation may only be borrowing the session's state, as for resuming a swarm.
        if latest.is_empty() || self.0.is_new() {
            return Ok(());
        }
        // Those that it has on record belong to other branches.
        let recorded = self.0.frontend().delivered(latest.values().cloned().collect()).await?;
        for (topic, id) in latest.into_iter().filter(|(_, id)| !recorded.contains(id)) {
            self.0.frontend().point(&topic, &id);
            self.1.pointers().insert(topic, id);
        }
        Ok(())
    }
}
