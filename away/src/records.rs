//! This module's tables, and what is known of each session.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use reins_core::clock::Clock;
use reins_core::store::Store;
use reins_core::text::{one_line, shell_word};
use reins_core::{Error, Harness, Result, SessionId, is_owned};
use rusqlite::{OptionalExtension, Row};
use serde::{Deserialize, Serialize};

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE sessions (
        session TEXT PRIMARY KEY,
        title   TEXT NOT NULL,
        cwd     TEXT NOT NULL,
        file    TEXT,
        seen_ms INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE inbox (
        -- Never reused: an answer meant for one item must not land on another.
        number   INTEGER PRIMARY KEY AUTOINCREMENT,
        session  TEXT NOT NULL,
        -- The same for repeats.
        key      TEXT NOT NULL,
        subject  TEXT NOT NULL,
        count    INTEGER NOT NULL,
        first_ms INTEGER NOT NULL,
        last_ms  INTEGER NOT NULL,
        stage    TEXT NOT NULL,
        answer   TEXT,
        trouble  TEXT
    );
    CREATE INDEX inbox_by_key ON inbox (session, key);
    CREATE INDEX inbox_by_stage ON inbox (stage, session);
    -- The last fact, of any session, that has been looked at for the inbox.
    CREATE TABLE inbox_cursor (seq INTEGER NOT NULL);
    INSERT INTO inbox_cursor SELECT coalesce(max(seq), 0) FROM facts;
    -- What the user has typed, for `ask_later`.
    CREATE TABLE user_messages (
        seq     INTEGER PRIMARY KEY,
        session TEXT NOT NULL,
        text    TEXT NOT NULL
    );
    CREATE INDEX user_messages_by_session ON user_messages (session, seq);
"];

/// The end of an id, since Pi's begin with the time.
const SHORT_ID: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub session: SessionId,
    pub title: String,
    pub cwd: PathBuf,
    /// Where Pi saves it, if it does.
    pub file: Option<PathBuf>,
}

impl SessionInfo {
    pub(crate) fn of(harness: &Harness, title: &str) -> Self {
        let file = harness.session_file().map(Into::into);
        Self { session: harness.session().clone(), title: title.into(), cwd: harness.cwd().into(), file }
    }

    pub fn short_id(&self) -> &str {
        let id = &self.session.0;
        if id.len() > 2 * SHORT_ID { &id[id.floor_char_boundary(id.len() - SHORT_ID)..] } else { id }
    }

    /// "3fa91c07 · ~/shop · Fix the tests".
    pub fn heading(&self) -> String {
        let in_home =
            std::env::home_dir().and_then(|home| Some(Path::new("~").join(self.cwd.strip_prefix(home).ok()?)));
        let folder = in_home.as_ref().unwrap_or(&self.cwd).to_string_lossy();
        let parts = [self.short_id(), &one_line(&folder, 200), &one_line(&self.title, 60)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    pub(crate) fn how_to_open(&self) -> Option<String> {
        let quoted = |path: &Path| shell_word(&path.to_string_lossy());
        let file = self.file.as_ref().filter(|file| file.exists())?;
        Some(format!("cd {} && reins pi --session {}", quoted(&self.cwd), quoted(file)))
    }

    /// The one of `known` whose id starts or ends with `typed`.
    pub fn pick(typed: &str, known: Vec<Self>, what: &str) -> Result<Self> {
        let typed = typed.trim().to_lowercase();
        let id = |info: &Self| info.session.0.to_lowercase();
        if let Some(exact) = known.iter().find(|info| id(info) == typed) {
            return Ok(exact.clone());
        }
        let fits = |info: &Self| !typed.is_empty() && (id(info).starts_with(&typed) || id(info).ends_with(&typed));
        let (mut found, others): (Vec<_>, Vec<_>) = known.into_iter().partition(fits);
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(Self::choice_needed(format!("there is no {what} {:?}", one_line(&typed, 40)), &others)),
            _ => Err(Self::choice_needed(format!("{typed:?} fits more than one {what}"), &found)),
        }
    }

    pub(crate) fn choice_needed(cause: String, among: &[Self]) -> Error {
        let lines: String = among.iter().take(10).map(|info| format!("\n  {}", info.heading())).collect();
        Error::usage(cause).help(if among.is_empty() { "there are none".into() } else { format!("name one of{lines}") })
    }
}

/// What the store holds of all the user's sessions.
#[derive(Clone)]
pub struct Records {
    pub(crate) store: Store,
    pub(crate) state_dir: PathBuf,
    pub(crate) clock: Clock,
}

impl Records {
    pub fn open(agent_dir: &Path) -> Result<Self> {
        let state_dir = agent_dir.join("reins");
        let store = Store::open(&state_dir)?;
        store.migrate(crate::NAME, MIGRATIONS)?;
        Ok(Self { store, state_dir, clock: Clock::default() })
    }

    pub fn of(harness: &Harness) -> Self {
        Self { store: harness.store().clone(), state_dir: harness.state_dir(), clock: harness.clock().clone() }
    }

    /// The latest first.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>> {
        let sql = "SELECT session, title, cwd, file FROM sessions ORDER BY seen_ms DESC";
        self.store.with(|db| db.prepare_cached(sql)?.query_map([], read)?.collect())
    }

    /// A program without this module leaves facts, but says nothing else of its session.
    pub fn session(&self, session: &SessionId) -> Result<SessionInfo> {
        let sql = "SELECT session, title, cwd, file FROM sessions WHERE session = ?";
        let found = self.store.with(|db| db.prepare_cached(sql)?.query_row([session], read).optional())?;
        let session = session.clone();
        Ok(found.unwrap_or(SessionInfo { session, title: String::new(), cwd: PathBuf::new(), file: None }))
    }

    pub(crate) fn note_session(&self, info: SessionInfo) -> Result<()> {
        let (SessionInfo { session, title, cwd, file }, now) = (info, self.clock.now().as_millisecond());
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let sql = "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)";
        self.store.insist_on(sql, (session, title, text(cwd), file.map(text), now))
    }

    pub(crate) fn is_live(&self, session: &SessionId) -> bool {
        is_owned(&self.state_dir, session)
    }
}

fn read(row: &Row<'_>) -> rusqlite::Result<SessionInfo> {
    let (session, title, cwd, file): (_, _, String, Option<String>) = row.try_into()?;
    Ok(SessionInfo { session, title, cwd: cwd.into(), file: file.map(Into::into) })
}

pub(crate) fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// An SQL condition that holds for these kinds of fact, and parses no JSON.
pub(crate) fn fact_is_one_of(kinds: &[&str]) -> String {
    let tests: Vec<_> = kinds.iter().map(|kind| format!(r#"fact GLOB '{{"fact":"{kind}"*'"#)).collect();
    format!("({})", tests.join(" OR "))
}
