//! Each test damages the product from outside, by adding a module or taking one away, and the nights must notice.

use std::sync::Arc;

use reins_core::{Harness, Module, Result, SessionEvent};
use reins_sim::{Invariant, Night, Tamper};

/// Runs SQL as each engine starts, before any module recovers.
struct Meddler(&'static str);

impl Module for Meddler {
    fn name(&self) -> &'static str {
        "meddler"
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        harness.store().with(|db| db.execute_batch(self.0))
    }
}

/// Withdraws one module's wakes when a compaction ends.
struct Thief(&'static str);

impl Module for Thief {
    fn name(&self) -> &'static str {
        "thief"
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        let is_time = matches!(event, SessionEvent::CompactionEnded { .. });
        let mut loot = harness.wakes().pending().into_iter().filter(|pending| is_time && pending.module == self.0);
        loot.try_for_each(|pending| harness.wakes().cancel(self.0, &pending.wake.key))
    }
}

/// Begins work that never ends.
struct Laggard;

impl Module for Laggard {
    fn name(&self) -> &'static str {
        "laggard"
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        harness.spawn("nothing", std::future::pending());
        Ok(())
    }
}

#[track_caller]
fn assert_caught(invariant: Invariant, tamper: Tamper) {
    let night = |seed| Night { tamper, ..Night::new(seed) }.run().breach;
    let breach = (0..200).find_map(night).expect("no night noticed the fault");
    assert_eq!(breach.invariant, invariant, "{breach}");
    assert!(breach.to_string().contains(&format!("--seed {}", breach.seed)));
    assert_eq!(night(breach.seed), Some(breach));
}

#[test]
fn a_goal_whose_wake_is_lost_in_a_compaction() {
    assert_caught(Invariant::GoalMoves, |modules| modules.push(Arc::new(Thief("goal"))));
}

#[test]
fn a_cron_fire_that_is_lost_in_a_compaction() {
    assert_caught(Invariant::NoLostWake, |modules| modules.push(Arc::new(Thief("cron"))));
}

#[test]
fn a_cron_job_that_a_restart_sets_back() {
    const BACK: &str =
        "UPDATE cron_jobs SET job = json_set(job, '$.next', strftime('%FT%TZ', job ->> 'next', '-30 minutes'))";
    assert_caught(Invariant::NoDoubledWake, |modules| modules.push(Arc::new(Meddler(BACK))));
}

#[test]
fn a_result_that_a_restart_takes_for_told() {
    const TOLD: &str = "UPDATE tasks SET delivered_ms = unixepoch('2100-01-01') * 1000 WHERE delivered_ms IS NULL";
    assert_caught(Invariant::NoLostResult, |modules| modules.push(Arc::new(Meddler(TOLD))));
}

#[test]
fn a_result_that_a_restart_tells_again() {
    const UNTOLD: &str = "UPDATE tasks SET delivered_ms = NULL";
    assert_caught(Invariant::NoDoubledResult, |modules| modules.push(Arc::new(Meddler(UNTOLD))));
}

#[test]
fn a_ledger_that_skips_a_workers_request_now_and_then() {
    const SKIP: &str = "CREATE TEMP TRIGGER skip BEFORE INSERT ON spend WHEN new.agent != 'main' AND new.seq % 10 = 0
                        BEGIN SELECT raise(IGNORE); END";
    assert_caught(Invariant::LedgerAddsUp, |modules| modules.push(Arc::new(Meddler(SKIP))));
}

#[test]
fn calls_that_pass_no_hook() {
    assert_caught(Invariant::NothingSkipsTheGate, |modules| modules.retain(|module| module.name() != "hooks"));
}

#[test]
fn calls_that_pass_no_permission_check() {
    assert_caught(Invariant::NothingSkipsTheGate, |modules| modules.retain(|module| module.name() != "permission"));
}

#[test]
fn an_engine_that_cannot_shut_down() {
    assert_caught(Invariant::Progress, |modules| modules.push(Arc::new(Laggard)));
}
