//! Kills, a full disk, a damaged store, a crowd and a long run, on real Pi. `docs/testing.md` has the long forms.

mod crowd;
mod damage;
mod kills;
mod records;
mod workload;

// These two read and limit other processes in ways that only Linux has.
#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod soak;

use std::time::Duration;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use self::records::Records;
use self::workload::Workload;
use crate::support::*;

const COMPLETE: &str = "The goal is complete";

/// The number in the environment variable `name`.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The live processes that have the world's home, whoever their parent now is.
fn processes_of(world: &World) -> Vec<u32> {
    let (mut system, home) = (System::new().unwrap(), format!("HOME={}", world.home.display()));
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let ours = system.processes().values().filter(|process| process.environ().iter().any(|entry| *entry == *home));
    ours.map(|process| process.pid().as_u32()).collect()
}

/// Waits until the goal is complete, every task's result is in, and Pi is idle.
async fn finish(pi: &mut Rpc, records: &Records) {
    pi.notice(COMPLETE).await;
    until("every task to be told", || records.count("tasks WHERE session = ? AND delivered_ms IS NULL") == 0).await;
    while pi.state().await["isStreaming"] == true {
        pi.settled().await;
    }
}

/// Input and output tokens, as the model server reported them.
fn tokens_served(world: &World) -> u64 {
    world.server.log().iter().map(|exchange| exchange.usage.0 + exchange.usage.1).sum()
}

#[tokio::test]
async fn a_pointer_that_crosses_a_move_in_the_tree_is_not_forgotten() {
    let world = World::new(|_| Reply::text("Hello.")).await;
    let pi = world.embed(reins_pi::Options::default()).await;
    let branch = pi.harness().branch();
    branch.save("state", &1).unwrap();
    // What Pi reports of a move that it made just before the pointer reached it.
    pi.harness().branch_changed(Default::default());
    assert_eq!(branch.load::<u8>("state"), Ok(None));
    until("the engine to agree with Pi", || branch.load::<u8>("state").unwrap().is_some()).await;
}
