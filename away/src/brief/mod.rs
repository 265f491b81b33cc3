//! The brief: what got done, what it cost, what was assumed and what needs the user. It reads only the store.
//!
//! Each thing is told once. While its inbox item is open it is under `needs_you`, and afterwards with its session.

mod chapter;
mod charts;
mod fold;
mod page;
mod text;
mod wording;

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use reins_core::budget::Limit;
use reins_core::bus::{Fact, Seq};
use reins_core::text::one_line;
use reins_core::{Error, Result, SessionId, Usage};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

pub use self::chapter::{Chapter, Denial, Outcome, Setback, Share, Spend, Task, Time, Worker};
use self::fold::Fold;
use crate::inbox::{Item, Stage};
use crate::records::fact_is_one_of;
use crate::retention::KEPT_DAYS;
use crate::{Records, SessionInfo};

/// The facts from before the period that say what was going on as it began.
const LASTING: [&str; 7] =
    ["driver_changed", "worker_started", "worker_ended", "run_started", "run_ended", "hold_changed", "reopened"];

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// `None` is all of the user's.
    pub session: Option<SessionId>,
    /// `None` is as far back as facts are kept.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    pub since: Option<Timestamp>,
    pub until: Timestamp,
    /// Every open item, however old.
    pub needs_you: Vec<Item>,
    pub spend: Share,
    /// The one that was last at work comes first.
    pub sessions: Vec<Chapter>,
    /// Facts that could not be read, and so are not counted.
    pub unreadable: u32,
    /// Of `needs_you`.
    #[serde(skip)]
    homes: HashMap<SessionId, SessionInfo>,
}

/// The time that lies `typed`, such as `12h`, before `now`.
pub fn since(typed: &str, now: Timestamp) -> Result<Timestamp> {
    let milliseconds = Limit::Time.parse(typed).map_err(|_| {
        Error::usage(format!("--since takes a length of time with its unit, not {:?}", one_line(typed, 40)))
            .help("for example, --since 12h or --since 3d")
    })?;
    Ok(now - Duration::from_millis(milliseconds as u64))
}

/// Most facts are these, and reading one this way copies nothing.
#[derive(Deserialize)]
struct Spent<'a> {
    #[serde(borrow)]
    agent: Cow<'a, str>,
    #[serde(borrow)]
    model: Model<'a>,
    usage: Usage,
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    provider: Cow<'a, str>,
    #[serde(borrow)]
    id: Cow<'a, str>,
}

impl Records {
    pub fn brief(&self, scope: &Scope) -> Result<Brief> {
        let (needs_you, until) = (self.open_items(scope.session.as_ref())?, self.clock.now());
        let from = scope.since.map_or(i64::MIN, Timestamp::as_millisecond);
        let (folds, unreadable) = self.store.with(|db| read(db, scope.session.as_ref(), from))?;
        let mut sessions = Vec::new();
        for (session, fold) in folds {
            let session = SessionId(session);
            let items = self.items("session = ? AND (last_ms >= ? OR stage = 'open')", (&session, from))?;
            let (open, closed): (Vec<_>, _) = items.into_iter().partition(|item| item.stage == Stage::Open);
            let now = self.is_live(&session).then_some(until.as_millisecond());
            sessions.push(fold.finish(self.session(&session)?, now, &open, closed));
        }
        sessions.retain(|chapter| !chapter.is_blank());
        sessions.sort_by_key(|chapter| std::cmp::Reverse(chapter.until));
        let mut spend = Share::default();
        sessions.iter().for_each(|chapter| spend.add(chapter.spend.total.usage, chapter.spend.total.requests));
        let homes = needs_you.iter().map(|item| Ok((item.session.clone(), self.session(&item.session)?)));
        let homes = homes.collect::<Result<_>>()?;
        Ok(Brief { since: scope.since, until, needs_you, spend, sessions, unreadable, homes })
    }
}

impl Brief {
    /// What the reader must know before trusting the figures.
    fn caveats(&self) -> Vec<String> {
        let is_cut = self.since.is_some_and(|since| self.until.duration_since(since).as_hours() > KEPT_DAYS * 24);
        let cut = is_cut.then(|| format!("Events are kept for {KEPT_DAYS} days, so earlier ones may be missing."));
        let unread = (self.unreadable > 0).then(|| format!("{} events could not be read.", self.unreadable));
        cut.into_iter().chain(unread).collect()
    }
}

fn read(db: &Connection, session: Option<&SessionId>, from: i64) -> rusqlite::Result<(HashMap<String, Fold>, u32)> {
    let first = "SELECT min(seq) FROM facts INDEXED BY facts_by_time WHERE at_ms >= ?";
    let first: Option<Seq> = if from == i64::MIN { Some(0) } else { db.query_row(first, [from], |row| row.get(0))? };
    let whose = if session.is_some() { "session = ?1" } else { "?1 IS NULL" };
    let mut query =
        db.prepare(&format!("SELECT session, at_ms, fact FROM facts WHERE {whose} AND seq >= ?2 ORDER BY seq"))?;
    let mut rows = query.query((session, first))?;
    let (mut folds, mut unreadable) = (HashMap::<String, Fold>::new(), 0);
    while let Some(row) = rows.next()? {
        let (session, at, json) = (row.get_ref(0)?.as_str()?, row.get(1)?, row.get_ref(2)?.as_str()?);
        let fold = match folds.get_mut(session) {
            Some(fold) => fold,
            None => folds.entry(session.into()).or_insert(begin(db, session, first, from)?),
        };
        let read = if json.starts_with(r#"{"fact":"spent""#) {
            let count = |Spent { agent, model, usage }| fold.spent(at, &agent, (&model.provider, &model.id), usage);
            serde_json::from_str(json).map(count)
        } else {
            serde_json::from_str(json).map(|fact| fold.take(at, fact))
        };
        unreadable += u32::from(read.is_err());
    }
    Ok((folds, unreadable))
}

fn begin(db: &Connection, session: &str, first: Option<Seq>, from: i64) -> rusqlite::Result<Fold> {
    let sql = format!("SELECT at_ms, fact FROM facts WHERE session = ? AND seq < ? AND {}", fact_is_one_of(&LASTING));
    let (mut earlier, mut fold) = (db.prepare_cached(&format!("{sql} ORDER BY seq"))?, Fold::default());
    let mut rows = earlier.query((session, first))?;
    while let Some(row) = rows.next()? {
        fold.take(row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or(Fact::Unknown));
    }
    fold.begin_period(from);
    Ok(fold)
}
