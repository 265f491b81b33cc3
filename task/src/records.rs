//! Tasks in the store, a row each.

use jiff::Timestamp;
use reins_core::bus::Fact;
use reins_core::store::Json;
use reins_core::text::one_line;
use reins_core::{Error, ErrorKind, Harness, Result};
use rusqlite::{Connection, ToSql};

use crate::task::Task;

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE tasks (
        session      TEXT NOT NULL,
        id           TEXT NOT NULL,
        -- The key of the tool call that started it.
        call         TEXT NOT NULL,
        ended_ms     INTEGER,
        -- When the main agent was told how it ended.
        delivered_ms INTEGER,
        task         TEXT NOT NULL,
        PRIMARY KEY (session, id)
    );
    CREATE INDEX tasks_by_call ON tasks (session, call);
    CREATE INDEX tasks_by_end ON tasks (session, ended_ms);
    CREATE INDEX tasks_by_delivery ON tasks (delivered_ms, session);
"];

const NEAR_IDS: usize = 5;

/// Random, since a fork's conversation names tasks that its own session never had.
pub(crate) fn new_id(harness: &Harness) -> Result<String> {
    loop {
        let sql = "SELECT 'bg-' || lower(hex(randomblob(4)))";
        let id: String = harness.store().with(|db| db.query_row(sql, [], |row| row.get(0)))?;
        if get(harness, &id)?.is_none() {
            return Ok(id);
        }
    }
}

pub(crate) fn insert(harness: &Harness, task: &Task, call: &str) -> Result<()> {
    let fact = Fact::TaskStarted { task: task.id.clone(), description: task.label.clone() };
    harness.bus().publish_with(&fact, |db, _| {
        let mut insert = db.prepare_cached("INSERT INTO tasks VALUES (?, ?, ?, NULL, NULL, ?)")?;
        insert.execute((harness.session(), &task.id, call, Json(task))).map(drop)
    })
}

/// Saves a change. An end is announced on the bus with it.
pub(crate) fn save(harness: &Harness, task: &Task) -> Result<()> {
    let update = |db: &Connection| {
        let mut update = db.prepare_cached("UPDATE tasks SET ended_ms = ?, task = ? WHERE session = ? AND id = ?")?;
        let ended_ms = task.end.as_ref().map(|end| end.at.as_millisecond());
        update.execute((ended_ms, Json(task), harness.session(), &task.id)).map(drop)
    };
    if task.end.is_none() {
        return harness.store().with(update);
    }
    let fact = Fact::TaskEnded {
        task: task.id.clone(),
        description: task.label.clone(),
        state: task.state().into(),
        reason: task.stop_reason().map(Into::into),
    };
    harness.bus().publish_with(&fact, |db, _| update(db))
}

pub(crate) fn set_delivered(harness: &Harness, id: &str) -> Result<()> {
    let sql = "UPDATE tasks SET delivered_ms = ? WHERE session = ? AND id = ? AND delivered_ms IS NULL";
    let row = (harness.clock().now().as_millisecond(), harness.session(), id);
    harness.store().with(|db| db.prepare_cached(sql)?.execute(row).map(drop))
}

pub(crate) fn set_undelivered(harness: &Harness, id: &str) -> Result<()> {
    let sql = "UPDATE tasks SET delivered_ms = NULL WHERE session = ? AND id = ?";
    harness.store().insist_on(sql, (harness.session().clone(), id.to_owned()))
}

/// The session's tasks that meet `clauses`, in which `?2` is `value`. A damaged record costs only itself.
fn select(harness: &Harness, clauses: &str, value: &dyn ToSql) -> Result<Vec<Task>> {
    let rows: Vec<(String, rusqlite::Result<Json<Task>>)> = harness.store().with(|db| {
        let mut query = db.prepare_cached(&format!("SELECT id, task FROM tasks WHERE session = ?1 AND {clauses}"))?;
        query.query_map((harness.session(), value), |row| Ok((row.get(0)?, row.get(1))))?.collect()
    })?;
    let readable = |(id, task): (String, rusqlite::Result<Json<Task>>)| {
        let damaged = |_| {
            Error::new(ErrorKind::Storage, format!("the record of the task {id} is damaged, and is left out"))
                .help(format!("its output is in {}", harness.transcripts().join(&id).display()))
        };
        harness.warn_once(task.map(|Json(task)| task).map_err(damaged))
    };
    Ok(rows.into_iter().filter_map(readable).collect())
}

pub(crate) fn get(harness: &Harness, id: &str) -> Result<Option<Task>> {
    Ok(select(harness, "id = ?2", &id)?.pop())
}

pub(crate) fn started_by(harness: &Harness, call: &str) -> Result<Option<Task>> {
    Ok(select(harness, "call = ?2", &call)?.pop())
}

/// Oldest first.
pub(crate) fn running(harness: &Harness) -> Result<Vec<Task>> {
    select(harness, "ended_ms IS ?2 ORDER BY rowid", &None::<i64>)
}

/// Newest first.
pub(crate) fn finished(harness: &Harness, most: u32) -> Result<Vec<Task>> {
    select(harness, "ended_ms IS NOT NULL ORDER BY ended_ms DESC LIMIT ?2", &most)
}

/// Those that have ended, and that the main agent has not been told of.
pub(crate) fn undelivered(harness: &Harness) -> Result<Vec<Task>> {
    select(harness, "+ended_ms IS NOT NULL AND delivered_ms IS ?2", &None::<i64>)
}

pub(crate) fn get_undelivered(harness: &Harness, id: &str) -> Result<Option<Task>> {
    Ok(select(harness, "id = ?2 AND ended_ms IS NOT NULL AND delivered_ms IS NULL", &id)?.pop())
}

pub(crate) fn count(harness: &Harness) -> Result<usize> {
    let sql = "SELECT count(*) FROM tasks WHERE session = ?";
    harness
        .store()
        .with(|db| db.prepare_cached(sql)?.query_row([harness.session()], |row| Ok(row.get::<_, u32>(0)? as usize)))
}

/// The task that someone named, or an error that lists the ids nearest to what they wrote.
pub(crate) fn named(harness: &Harness, name: &str) -> Result<Task> {
    let id = one_line(name, 40).to_lowercase();
    if let Some(task) = get(harness, &id)? {
        return Ok(task);
    }
    let mut ids: Vec<String> = harness.store().with(|db| {
        let mut query = db.prepare_cached("SELECT id FROM tasks WHERE session = ? ORDER BY rowid DESC")?;
        query.query_map([harness.session()], |row| row.get(0))?.collect()
    })?;
    ids.sort_by_cached_key(|other| strsim::levenshtein(&id, other));
    let near = ids.iter().take(NEAR_IDS).filter_map(|id| get(harness, id).ok()?);
    let near: Vec<_> = near.map(|task| format!("{} ({})", task.id, task.label)).collect();
    let remedy = match near.is_empty() {
        true => "it has none; run_background starts one".into(),
        false => format!("the nearest ids: {}", near.join(", ")),
    };
    Err(Error::usage(format!("this session has no task {id:?}")).help(remedy))
}

/// The session and id of each task, of any session, that was delivered before `time`.
pub(crate) fn delivered_before(harness: &Harness, time: Timestamp) -> Result<Vec<(String, String)>> {
    harness.store().with(|db| {
        let mut query = db.prepare_cached("SELECT session, id FROM tasks WHERE delivered_ms < ?")?;
        query.query_map([time.as_millisecond()], |row| row.try_into())?.collect()
    })
}

pub(crate) fn remove(harness: &Harness, session: &str, id: &str) -> Result<()> {
    let sql = "DELETE FROM tasks WHERE session = ? AND id = ?";
    harness.store().with(|db| db.prepare_cached(sql)?.execute((session, id)).map(drop))
}
