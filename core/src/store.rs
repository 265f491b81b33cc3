//! The one home for state: a SQLite file that every reins process of the user shares.

mod outage;

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, ToSql, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::outage::Outage;
use crate::{AgentId, Error, ErrorKind, Result, SessionId};

const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Store {
    path: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
    outage: Arc<Outage>,
}

/// Creates `folder` and its parents so that only this user can enter them.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::file("create", folder))
}

impl Store {
    /// Opens `store.db` in `folder`, creating both if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        create_private_folder(folder)?;
        let path = folder.join("store.db");
        // Only a new file is opened here: closing any descriptor of a database drops this process's locks on it.
        let _ = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
        let connection = Connection::open(&path).map_err(|error| failure(&path, &error))?;
        let store = Self { path: path.into(), connection: Arc::new(Mutex::new(connection)), outage: Arc::default() };
        // Turning on WAL does not wait for other processes as transactions do, so first openers take turns.
        let turn = std::fs::File::open(folder).map_err(Error::file("open", folder))?;
        turn.lock().map_err(Error::file("lock", folder))?;
        store.with(|db| {
            db.busy_timeout(BUSY_TIMEOUT)?;
            db.execute_batch(
                "PRAGMA journal_mode = WAL;
                 PRAGMA synchronous = NORMAL;
                 PRAGMA cache_size = -512; -- KiB; the system caches the file too
                 CREATE TABLE IF NOT EXISTS formats (owner TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID",
            )
        })?;
        drop(turn);
        store.migrate("core", MIGRATIONS)?;
        Ok(store)
    }

    pub fn path(&self) -> PathBuf {
        self.path.to_path_buf()
    }

    /// Brings the tables of `owner` up to date. Each owner has a version of its own, since programs differ in modules.
    pub fn migrate(&self, owner: &str, steps: &[&str]) -> Result<()> {
        let version = |db: &Connection| {
            let found =
                db.query_row("SELECT version FROM formats WHERE owner = ?", [owner], |row| row.get::<_, u32>(0));
            Ok(found.optional()?.unwrap_or(0) as usize)
        };
        let found = self.with(version)?;
        if found > steps.len() {
            let cause = format!("{} was written by a newer reins ({owner} format {found})", self.path.display());
            return Err(Error::new(ErrorKind::Storage, cause).help("upgrade reins; the file was left as it is"));
        }
        if found == steps.len() {
            return Ok(());
        }
        self.transaction(|db| {
            // Another process may have got here first.
            steps.iter().skip(version(db)?).try_for_each(|step| db.execute_batch(step))?;
            let upsert = "INSERT INTO formats VALUES (?1, ?2) ON CONFLICT DO UPDATE SET version = max(version, ?2)";
            db.execute(upsert, (owner, steps.len() as u32)).map(drop)
        })
    }

    /// Runs single statements.
    pub fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with_mut(|db| work(db))
    }

    /// As [`with`](Self::with), for what changes the connection itself.
    pub fn with_mut<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| match failure(&self.path, &error) {
            failure if is_outage(&error) => self.outage.begin(failure),
            failure => failure,
        })
    }

    /// Runs statements that take effect together or not at all.
    pub fn transaction<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|db| {
            let transaction = rusqlite::Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        })
    }

    /// A small value that belongs to a session.
    pub fn get<T: DeserializeOwned>(&self, session: &SessionId, key: &str) -> Result<Option<T>> {
        let unsaved = self.outage.values().get(&(session.clone(), key.into())).cloned();
        let sql =
            "SELECT ?3 WHERE ?3 NOT NULL UNION ALL SELECT value FROM session_values WHERE session = ?1 AND key = ?2";
        self.with(|db| {
            let mut query = db.prepare_cached(sql)?;
            query.query_row((session, key, unsaved), |row| row.get(0).map(|Json(value)| value)).optional()
        })
    }

    /// It [insists](Self::insist), and [`get`](Self::get) has the value meanwhile.
    pub fn set(&self, session: &SessionId, key: &str, value: &impl Serialize) -> Result<()> {
        let (store, name) = (self.clone(), (session.clone(), key.to_owned()));
        let json = self.json(value)?;
        self.outage.values().insert(name.clone(), json.clone());
        self.insist(move || {
            let upsert = "INSERT OR REPLACE INTO session_values VALUES (?, ?, ?)";
            store.with(|db| db.prepare_cached(upsert)?.execute((&name.0, &name.1, &json)))?;
            let mut unsaved = store.outage.values();
            if unsaved.get(&name) == Some(&json) {
                unsaved.remove(&name);
            }
            Ok(())
        })
    }

    /// Not by `INSERT … RETURNING`: reading its one row hides a commit that fails.
    pub(crate) fn new_id(&self) -> Result<String> {
        self.with(|db| db.prepare_cached("SELECT lower(hex(randomblob(12)))")?.query_row([], |row| row.get(0)))
    }

    pub(crate) fn json(&self, value: &impl Serialize) -> Result<String> {
        let json = serde_json::to_string(value);
        json.map_err(|error| failure(&self.path, &rusqlite::Error::ToSqlConversionFailure(error.into())))
    }
}

/// The fault is in the disk or the file, not in the statement.
fn is_outage(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::*;
    error.sqlite_error().is_some_and(|error| {
        matches!(error.code, DiskFull | SystemIoFailure | ReadOnly | DatabaseBusy | DatabaseCorrupt | NotADatabase)
            || error.extended_code.get() == rusqlite::ffi::SQLITE_CONSTRAINT_COMMITHOOK
    })
}

fn failure(path: &Path, error: &rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase};
    let remedy = match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => "move the file aside and start Pi again, and reins makes a new one",
        Some(DatabaseBusy) => "close the other program that holds it open for writing",
        _ => "check its permissions and the free space on the disk",
    };
    Error::new(ErrorKind::Storage, format!("cannot use the store {}: {error}", path.display())).help(remedy)
}

/// A value kept in a column as JSON.
#[derive(Clone)]
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        let json = serde_json::to_string(&self.0);
        json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.into_sql(slot)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

macro_rules! text_column {
    ($($id:ident),*) => {$(
        impl ToSql for $id {
            fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
                self.0.to_sql(slot)
            }
        }

        impl FromSql for $id {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                String::column_result(value).map(Self)
            }
        }
    )*};
}

text_column!(SessionId, AgentId);

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const STEPS: [&str; 2] =
        ["CREATE TABLE notes (a); INSERT INTO notes VALUES (1)", "ALTER TABLE notes ADD b DEFAULT 2"];

    #[test]
    fn a_later_format_keeps_what_an_earlier_one_stored() {
        let folder = tempfile::tempdir().unwrap();
        Store::open(folder.path()).unwrap().migrate("notes", &STEPS[..1]).unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.migrate("notes", &STEPS).unwrap();
        let row = store.with(|db| db.query_row("SELECT a, b FROM notes", [], |row| <(u8, u8)>::try_from(row)));
        assert_eq!(row, Ok((1, 2)));
    }

    #[test]
    fn a_store_from_a_newer_release_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.migrate("notes", &STEPS).unwrap();
        assert!(store.migrate("notes", &STEPS[..1]).unwrap_err().cause.contains("newer reins"));
    }

    #[test]
    fn only_the_user_can_read_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("reins")).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&store.path()), mode(store.path().parent().unwrap())), (0o600, 0o700));
    }

    #[test]
    fn many_can_create_it_at_once() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            let openers: Vec<_> = (0..8).map(|_| scope.spawn(|| Store::open(folder.path()).map(drop))).collect();
            openers.into_iter().for_each(|opener| assert_eq!(opener.join().unwrap(), Ok(())));
        });
    }
}
