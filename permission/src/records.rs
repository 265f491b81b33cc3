//! What the chain keeps in the store.

use std::collections::HashSet;
use std::time::Duration;

use reins_core::{Harness, Result, Seat, ToolCall};
use sha2::{Digest, Sha256};

/// An approval that the agent has not used by then was given in other circumstances.
const PASS_LIFETIME: Duration = Duration::from_hours(24);

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE approvals (
        session     TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        PRIMARY KEY (session, fingerprint)
    ) WITHOUT ROWID;
    -- Refused calls that the user has since approved, each for one use.
    CREATE TABLE passes (
        answer     INTEGER PRIMARY KEY,
        session    TEXT NOT NULL,
        key        TEXT NOT NULL,
        -- Zero once it is used.
        expires_ms INTEGER NOT NULL
    );
"];

/// Stands for one exact call, whatever the order of its arguments.
pub(crate) fn fingerprint(harness: &Harness, call: &ToolCall) -> String {
    let mut whole = serde_json::json!([harness.session(), call.tool, harness.cwd().to_string_lossy(), call.input]);
    whole.sort_all_objects();
    Sha256::digest(whole.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn approvals(harness: &Harness) -> Result<HashSet<String>> {
    let sql = "SELECT fingerprint FROM approvals WHERE session = ?";
    harness.store().with(|db| db.prepare(sql)?.query_map([harness.session()], |row| row.get(0))?.collect())
}

pub(crate) fn approve(harness: &Harness, fingerprint: &str) -> Result<()> {
    harness.store().with(|db| {
        db.execute("INSERT OR IGNORE INTO approvals VALUES (?, ?)", (harness.session(), fingerprint)).map(drop)
    })
}

pub(crate) fn forget_approvals(harness: &Harness) -> Result<()> {
    harness.store().insist_on("DELETE FROM approvals WHERE session = ?", (harness.session().clone(),))
}

/// In a copy of the tree the same call has another effect, so there it stands for that agent's call alone.
pub(crate) fn pass_key(seat: &Seat, call: &ToolCall) -> String {
    let fingerprint = fingerprint(seat.harness(), call);
    if seat.is_in_users_tree() { fingerprint } else { format!("{fingerprint}/{}", seat.agent().id) }
}

pub(crate) fn give_pass(harness: &Harness, key: &str, answer: i64) -> Result<()> {
    let row = (answer, harness.session(), key, harness.clock().after(PASS_LIFETIME).as_millisecond());
    harness.store().with(|db| db.execute("INSERT OR IGNORE INTO passes VALUES (?, ?, ?, ?)", row).map(drop))
}

/// Whether there was one.
pub(crate) fn use_pass(harness: &Harness, key: &str) -> Result<bool> {
    let sql = "UPDATE passes SET expires_ms = 0
               WHERE answer = (SELECT answer FROM passes WHERE session = ? AND key = ? AND expires_ms > ?)";
    let row = (harness.session(), key, harness.clock().now().as_millisecond());
    harness.store().with(|db| Ok(db.prepare_cached(sql)?.execute(row)? > 0))
}
