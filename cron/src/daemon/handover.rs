//! Sessions whose unfinished work the daemon is to carry on, or could.

use jiff::Timestamp;
use reins_core::store::{Json, Store};
use reins_core::text::one_line;
use reins_core::{Error, Result, SessionId};

use super::NAME;
use crate::{Book, Launch};

pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE handovers (
        session TEXT PRIMARY KEY,
        launch  TEXT NOT NULL,
        -- Null while it is only on offer.
        since   TEXT
    ) WITHOUT ROWID
"];

pub struct Handovers(pub(super) Store);

impl Handovers {
    pub fn beside(book: &Book) -> Result<Self> {
        book.0.migrate(NAME, MIGRATIONS).map(|()| Self(book.0.clone()))
    }

    /// Takes up the offer that was made when `session` closed.
    pub fn accept(&self, session: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE handovers SET since = coalesce(since, ?) WHERE session = ?";
        if self.0.with(|db| db.execute(sql, (Json(now), session.trim())))? > 0 {
            return Ok(());
        }
        let mut known: Vec<String> = self
            .0
            .with(|db| db.prepare("SELECT session FROM handovers")?.query_map([], |row| row.get(0))?.collect())?;
        let session = one_line(session, 60);
        known.sort_by_cached_key(|known| strsim::levenshtein(known, &session));
        known.truncate(3);
        let near = if known.is_empty() { String::new() } else { format!("; nearest: {}", known.join(", ")) };
        Err(Error::usage(format!("no session {session:?} was closed with work unfinished"))
            .help(format!("open the session and use /detach{near}")))
    }

    /// With no `since` it is only an offer, which never replaces an order.
    pub(super) fn put(&self, session: &SessionId, launch: &Launch, since: Option<Timestamp>) -> Result<()> {
        let sql = "INSERT INTO handovers VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET launch = ?2, since = coalesce(?3, since)";
        self.0.with(|db| db.execute(sql, (session, Json(launch), since.map(Json))).map(drop))
    }

    pub(super) fn remove(&self, session: &SessionId) -> Result<()> {
        self.0.insist_on("DELETE FROM handovers WHERE session = ?", (session.clone(),))
    }

    pub(super) fn ordered(&self) -> Result<Vec<(SessionId, Launch, Timestamp)>> {
        self.0.with(|db| {
            let mut query = db.prepare_cached("SELECT session, launch, since FROM handovers WHERE since NOT NULL")?;
            let rows = query.query_map([], |row| {
                row.try_into().map(|(session, Json(launch), Json(since))| (session, launch, since))
            })?;
            Ok(rows
                .filter_map(|row| row.inspect_err(|error| tracing::warn!("a handover is unreadable: {error}")).ok())
                .collect())
        })
    }
}
