//! Forgetting what is too old for any brief. Open items, answers not yet delivered, and the ledger stay.

use std::fs;
use std::time::Duration;

use jiff::SignedDuration;
use reins_core::{Harness, Result};

use crate::{Records, control};

pub(crate) const KEPT_DAYS: i64 = 30;
/// Not while the session starts.
const FIRST_DELAY: Duration = Duration::from_secs(2);
const DAY: Duration = Duration::from_hours(24);
/// Few enough that no gate waits noticeably behind them.
const BATCH: u32 = 500;
const BETWEEN_BATCHES: Duration = Duration::from_millis(20);

/// Each session's last fact stays. Meters count from it, and without it SQLite would hand out its number again.
const OLD_FACTS: &str = "DELETE FROM facts WHERE seq IN (
    SELECT seq FROM facts old WHERE at_ms < ?1 AND seq <= (SELECT seq FROM inbox_cursor)
    AND seq < (SELECT max(seq) FROM facts WHERE session = old.session) LIMIT ?2)";
const THE_REST: [&str; 3] = [
    "DELETE FROM inbox WHERE stage IN ('lapsed', 'done') AND last_ms < ?1",
    "DELETE FROM sessions WHERE seen_ms < ?1 AND session NOT IN (SELECT session FROM inbox)
     AND coalesce((SELECT at_ms FROM facts WHERE session = sessions.session ORDER BY seq DESC LIMIT 1), 0) < ?1",
    "DELETE FROM user_messages WHERE ?1 AND session NOT IN (SELECT session FROM sessions)",
];

pub(crate) fn start(harness: &Harness) {
    let harness = harness.clone();
    tokio::spawn(harness.closing().clone().run_until_cancelled_owned(async move {
        harness.clock().sleep(FIRST_DELAY).await;
        loop {
            harness.warn_once(prune(&Records::of(&harness)).await);
            harness.clock().sleep(DAY).await;
        }
    }));
}

async fn prune(records: &Records) -> Result<()> {
    let before = (records.clock.now() - SignedDuration::from_hours(KEPT_DAYS * 24)).as_millisecond();
    records.file_new_items()?;
    while records.store.with(|db| db.execute(OLD_FACTS, (before, BATCH)))? > 0 {
        records.clock.sleep(BETWEEN_BATCHES).await;
    }
    records.store.transaction(|db| THE_REST.iter().try_for_each(|sql| db.execute(sql, [before]).map(drop)))?;
    for socket in fs::read_dir(control::folder(&records.state_dir)).into_iter().flatten().flatten() {
        if control::session_at(&socket.path()).is_some_and(|session| !records.is_live(&session)) {
            // Another process may have got to it first.
            let _ = fs::remove_file(socket.path());
        }
    }
    Ok(())
}
