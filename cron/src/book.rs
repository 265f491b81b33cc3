//! The jobs and their past fires, in the store.

use std::path::Path;

use jiff::Timestamp;
use reins_core::store::{Json, Store};
use reins_core::text::one_line;
use reins_core::{Error, ErrorKind, Result, SessionId};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use crate::{Job, NAME};

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE cron_jobs (
        id       TEXT PRIMARY KEY,
        session  TEXT NOT NULL,
        detached INTEGER NOT NULL,
        job      TEXT NOT NULL,
        -- The time at which its latest message was written, which may not have been sent.
        composed TEXT
    );
    CREATE INDEX cron_jobs_by_session ON cron_jobs (session);
    CREATE TABLE cron_fires (seq INTEGER PRIMARY KEY, session TEXT NOT NULL, job TEXT NOT NULL, fire TEXT NOT NULL);
    CREATE INDEX cron_fires_by_job ON cron_fires (job, seq);
    CREATE INDEX cron_fires_by_session ON cron_fires (session, seq);
"];
const FIRES_KEPT_PER_JOB: u32 = 50;
const FIRES_LISTED: u32 = 10;

/// A fire that reached the conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fire {
    pub job: String,
    /// RFC 3339, in the job's zone.
    pub at: String,
    /// How many scheduled times it stood for.
    pub count: usize,
    pub stale: bool,
    /// `running`, `completed`, `interrupted`, `stopped` or `failed`.
    pub outcome: String,
    /// The last thing that the agent said, or what went wrong.
    pub answer: String,
}

pub(crate) const RUNNING: &str = "running";

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    Detached,
    Session(&'a SessionId),
}

impl<'a> Scope<'a> {
    fn session(self) -> Option<&'a SessionId> {
        if let Self::Session(session) = self { Some(session) } else { None }
    }

    /// Takes [`session`](Self::session) as `?1`.
    fn condition(self) -> &'static str {
        match self {
            Self::All => "?1 IS NULL",
            Self::Detached => "?1 IS NULL AND detached",
            Self::Session(_) => "session = ?1",
        }
    }
}

#[derive(Clone)]
pub struct Book(pub(crate) Store);

impl Book {
    /// For a program that has no session open.
    pub fn open(agent_dir: &Path) -> Result<Self> {
        let store = Store::open(&agent_dir.join("reins"))?;
        store.migrate(NAME, MIGRATIONS).map(|()| Self(store))
    }

    /// Soonest first. A record that cannot be read goes to `damaged`, and costs only itself.
    pub fn jobs(&self, scope: Scope<'_>, damaged: impl Fn(Error)) -> Result<Vec<Job>> {
        let rows = self.rows(scope)?;
        let mut jobs: Vec<_> = rows.iter().filter_map(|(id, text)| read(id, text).map_err(&damaged).ok()).collect();
        jobs.sort_by_key(|job| (job.paused, job.due(), job.created));
        Ok(jobs)
    }

    pub fn find(&self, scope: Scope<'_>, id: &str) -> Result<Job> {
        self.row(scope, id).and_then(|(id, text)| read(&id, &text))
    }

    /// Returns the id as it was stored.
    pub fn delete(&self, scope: Scope<'_>, id: &str) -> Result<String> {
        let (id, _) = self.row(scope, id)?;
        self.0.with(|db| replace(db, &id, None)).map(|()| id)
    }

    /// Does nothing if the job has been deleted meanwhile.
    pub fn update(&self, job: &Job) -> Result<()> {
        self.0.with(|db| replace(db, &job.id, Some(job)))
    }

    pub fn insert(&self, job: &Job) -> Result<()> {
        let row = (&job.id, &job.session, job.detached.is_some(), Json(job));
        self.0.with(|db| db.execute("INSERT INTO cron_jobs VALUES (?, ?, ?, ?, NULL)", row).map(drop))
    }

    /// The latest fires, oldest first: of one session or all, and of one job or all.
    pub fn fires(&self, session: Option<&SessionId>, job: Option<&str>) -> Result<Vec<Fire>> {
        let sql = "SELECT fire FROM cron_fires WHERE (?1 IS NULL OR session = ?1) AND (?2 IS NULL OR job = ?2)
                   ORDER BY seq DESC LIMIT ?3";
        let most = if job.is_some() { FIRES_KEPT_PER_JOB } else { FIRES_LISTED };
        let texts: Vec<String> =
            self.0.with(|db| db.prepare_cached(sql)?.query_map((session, job, most), |row| row.get(0))?.collect())?;
        Ok(texts.iter().rev().filter_map(|text| serde_json::from_str(text).ok()).collect())
    }

    pub(crate) fn note_composed(&self, id: &str, at: Timestamp) -> Result<()> {
        self.0.with(|db| db.execute("UPDATE cron_jobs SET composed = ? WHERE id = ?", (Json(at), id)).map(drop))
    }

    pub(crate) fn composed(&self, id: &str) -> Result<Option<Timestamp>> {
        let sql = "SELECT composed FROM cron_jobs WHERE id = ? AND composed NOT NULL";
        self.0.with(|db| db.query_row(sql, [id], |row| row.get(0).map(|Json(at)| at)).optional())
    }

    /// Records the fire and moves its job on to `left`, as one step.
    pub(crate) fn record(&self, session: &SessionId, fire: &Fire, left: Option<&Job>) -> Result<()> {
        self.0.transaction(|db| {
            replace(db, &fire.job, left)?;
            db.execute("INSERT INTO cron_fires VALUES (NULL, ?, ?, ?)", (session, &fire.job, Json(fire)))?;
            let prune = "DELETE FROM cron_fires WHERE seq IN
                         (SELECT seq FROM cron_fires WHERE job = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)";
            db.execute(prune, (&fire.job, FIRES_KEPT_PER_JOB)).map(drop)
        })
    }

    /// Ends every fire of the session that is still running.
    pub(crate) fn conclude(&self, session: &SessionId, outcome: &str, answer: &str) -> Result<()> {
        let sql = "UPDATE cron_fires SET fire = json_set(fire, '$.outcome', ?, '$.answer', ?)
                   WHERE session = ? AND CASE WHEN json_valid(fire) THEN fire ->> 'outcome' = ? END";
        self.0.insist_on(sql, (outcome.to_owned(), answer.to_owned(), session.clone(), RUNNING))
    }

    fn rows(&self, scope: Scope<'_>) -> Result<Vec<(String, String)>> {
        let sql = format!("SELECT id, job FROM cron_jobs WHERE {}", scope.condition());
        self.0.with(|db| db.prepare_cached(&sql)?.query_map([scope.session()], |row| row.try_into())?.collect())
    }

    fn row(&self, scope: Scope<'_>, id: &str) -> Result<(String, String)> {
        let (mut rows, id) = (self.rows(scope)?, one_line(id, 40).to_lowercase());
        if let Some(at) = rows.iter().position(|(known, _)| *known == id) {
            return Ok(rows.swap_remove(at));
        }
        rows.sort_by_cached_key(|(known, _)| (!known.starts_with(&id), strsim::levenshtein(known, &id)));
        let near: Vec<_> = rows.iter().take(3).map(|(known, _)| known.as_str()).collect();
        let help = if near.is_empty() { "there are no jobs".into() } else { format!("nearest: {}", near.join(", ")) };
        Err(Error::usage(format!("there is no cron job {id:?}")).help(help))
    }
}

fn read(id: &str, text: &str) -> Result<Job> {
    serde_json::from_str(text).map_err(|error| {
        Error::new(ErrorKind::Storage, format!("cron job {id} cannot be read, so it will not fire: {error}"))
            .help(format!("run `reins cron delete {id}`, and add it again"))
    })
}

fn replace(db: &Connection, id: &str, job: Option<&Job>) -> rusqlite::Result<()> {
    match job {
        Some(job) => db.execute("UPDATE cron_jobs SET job = ? WHERE id = ?", (Json(job), id)),
        None => db.execute("DELETE FROM cron_jobs WHERE id = ?", [id]),
    }
    .map(drop)
}
