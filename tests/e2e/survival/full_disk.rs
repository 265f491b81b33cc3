//! A disk that fills up under a goal, and is cleared again with nobody saying so.

use std::io::{ErrorKind, Write};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::workload::ROUND;
use super::*;

const MOST_BALLAST_MIB: u64 = 64;

/// `set_full` is given the engine's process id.
async fn goal_outlasts(set_full: impl Fn(&World, u32, bool)) {
    let work = Workload::new(usize::MAX).await;
    let mut pi = work.rpc().await;
    let (records, engine) = (work.start(&mut pi, 1).await, pi.engine_pid());
    work.goes_on_for(setting("REINS_SEED", 3) as usize % ROUND).await;
    set_full(&work, engine, true);
    assert_has(&pi.notice("work waits").await, &["store.db", "free space"]);
    let steps = work.steps();
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert!(work.steps() <= steps + 1, "the goal spent on with no ledger");

    set_full(&work, engine, false);
    pi.wait_for("the footer to clear", |it| it["statusKey"] == "reins-store" && it["statusText"].is_null()).await;
    work.goes_on_for(ROUND).await;
    work.wind_up();
    finish(&mut pi, &records).await;
    assert_eq!(pi.engine_pid(), engine);
    pi.exit().await;
    records.assert_nothing_lost_or_doubled();
    assert_eq!(records.tokens(), tokens_served(&work));
    records.reopen(&work).await.exit().await;
}

#[tokio::test]
async fn a_goal_waits_while_the_engine_can_write_no_file() {
    goal_outlasts(|_, engine, is_full| {
        let usual = getrlimit(Resource::Fsize);
        let limit = if is_full { Rlimit { current: Some(0), ..usual } } else { usual };
        prlimit(Pid::from_raw(engine.cast_signed()), Resource::Fsize, limit).unwrap();
    })
    .await;
}

/// Here Pi's own files are on the full disk too.
#[tokio::test]
#[ignore = "needs TMPDIR on a small file system of its own; see docs/testing.md"]
async fn a_goal_waits_while_a_small_file_system_is_full() {
    goal_outlasts(|world, _, is_full| {
        let path = world.home.join("ballast");
        if !is_full {
            return std::fs::remove_file(path).unwrap();
        }
        let disk = rustix::fs::statvfs(&world.home).unwrap();
        assert!(disk.f_blocks * disk.f_frsize <= MOST_BALLAST_MIB << 20, "TMPDIR is on too large a disk to fill");
        let filled = std::fs::File::create(path).unwrap().write_all(&vec![1; (MOST_BALLAST_MIB << 20) as usize]);
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    })
    .await;
}
