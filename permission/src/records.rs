//! What the chain keeps in the store.

use std::collections::HashSet;

use reins_core::store::Json;
use reins_core::{AgentId, Harness, Result, ToolCall};
use sha2::{Digest, Sha256};

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE approvals (
        session     TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        PRIMARY KEY (session, fingerprint)
    ) WITHOUT ROWID;
    -- Calls refused because nobody answered, kept for the user. Repeats add to `count`.
    CREATE TABLE unanswered_asks (
        session     TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        agent       TEXT NOT NULL,
        tool        TEXT NOT NULL,
        input       TEXT NOT NULL,
        cwd         TEXT NOT NULL,
        level       TEXT NOT NULL,
        why         TEXT NOT NULL,
        count       INTEGER NOT NULL,
        first_ms    INTEGER NOT NULL,
        last_ms     INTEGER NOT NULL,
        PRIMARY KEY (session, fingerprint)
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
    harness.store().with(|db| db.execute("DELETE FROM approvals WHERE session = ?", [harness.session()]).map(drop))
}

pub(crate) fn keep_unanswered(
    harness: &Harness,
    agent: &AgentId,
    call: &ToolCall,
    level: &str,
    why: &str,
) -> Result<()> {
    let sql = "INSERT INTO unanswered_asks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 1, ?9, ?9)
               ON CONFLICT DO UPDATE SET count = count + 1, last_ms = ?9";
    let (cwd, now) = (harness.cwd().to_string_lossy(), harness.clock().now().as_millisecond());
    let row =
        (harness.session(), fingerprint(harness, call), agent, &call.tool, Json(&call.input), cwd, level, why, now);
    harness.store().with(|db| db.prepare_cached(sql)?.execute(row).map(drop))
}
