//! `kill -9`, of Pi or of its engine, while a goal runs tasks and swarms.

use super::workload::{FORBIDDEN, ROUND};
use super::*;

const KILLS_PER_SESSION: u64 = 10;
/// After this many quick losses, the bridge starts no engine unasked.
const RESTARTS: u32 = 3;

#[tokio::test]
async fn a_goal_survives_kills_at_random_moments() {
    let (kills, seed) = (setting("REINS_KILLS", 5), setting("REINS_SEED", 1));
    let mut dice = fastrand::Rng::with_seed(seed);
    for done in (0..kills).step_by(KILLS_PER_SESSION as usize) {
        survive(&mut dice, KILLS_PER_SESSION.min(kills - done)).await;
    }
}

async fn survive(dice: &mut fastrand::Rng, kills: u64) {
    let work = Workload::new(usize::MAX).await;
    let mut pi = work.rpc().await;
    let records = work.start(&mut pi, 1).await;
    let mut restarts = 0;
    for _ in 0..kills {
        // Without this wait, the kill may land in the recovery from the last one.
        if dice.u8(..4) > 0 {
            work.goes_on_for(dice.usize(1..ROUND)).await;
        }
        let mut engines = Vec::new();
        until("an engine", || {
            engines = children(pi.pid(), |word| word == "engine");
            !engines.is_empty()
        })
        .await;
        tokio::time::sleep(Duration::from_micros(dice.u64(..150_000))).await;
        let kills_pi = restarts == RESTARTS || dice.u8(..3) == 0;
        println!("killing {} after step {}", if kills_pi { "Pi" } else { "the engine" }, work.steps());
        signal(if kills_pi { pi.pid() } else { engines[0] }, Signal::KILL);
        all_end(&engines).await;
        restarts = if kills_pi { 0 } else { restarts + 1 };
        if kills_pi {
            pi = records.reopen(&work).await;
            pi.say("Carry on.").await;
        }
    }
    work.goes_on_for(ROUND).await;
    work.wind_up();
    finish(&mut pi, &records).await;
    records.assert_nothing_lost_or_doubled();
    assert!(!work.exists(FORBIDDEN), "a call skipped the gate");
    assert!(records.tokens() <= tokens_served(&work), "a request was counted twice");
    assert!(records.uncounted_turns() <= kills, "a kill may lose the report that is in the pipe, and no more");
    pi.exit().await;
    until("every process to end", || processes_of(&work).is_empty()).await;
}

#[tokio::test]
async fn a_request_that_outlasts_its_engine_is_counted_by_the_next() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = World::new(move |_| Reply::text("Done.").once(&held)).await;
    let mut pi = world.rpc().await;
    let (records, engine) = (Records::new(&world, &pi.state().await), pi.engine_pid());
    pi.say("Think.").await;
    world.wait_for_requests(1, |_| true).await;
    signal(engine, Signal::KILL);
    until("a new engine", || children(pi.pid(), |word| word == "engine").iter().any(|&new| new != engine)).await;
    latch.open();
    until("the ledger to have it", || records.tokens() == tokens_served(&world)).await;
    pi.exit().await;
}

#[tokio::test]
async fn an_engine_that_is_killed_as_it_recovers_is_replaced_too() {
    let work = Workload::new(ROUND).await;
    let mut pi = work.rpc().await;
    let records = work.start(&mut pi, 1).await;
    let first = pi.engine_pid();
    signal(first, Signal::KILL);
    let second = within("a new engine", async {
        loop {
            match children(pi.pid(), |word| word == "engine").into_iter().find(|&engine| engine != first) {
                Some(engine) => break engine,
                None => tokio::task::yield_now().await,
            }
        }
    });
    signal(second.await, Signal::KILL);
    finish(&mut pi, &records).await;
    records.assert_nothing_lost_or_doubled();
    pi.exit().await;
}

#[tokio::test]
async fn pi_exits_though_another_process_has_written_to_its_session() {
    let world = World::new(|_| Reply::text("Done.")).await;
    let mut pi = world.rpc().await;
    let session = reins_core::SessionId(pi.state().await["sessionId"].as_str().unwrap().into());
    let store = reins_core::store::Store::open(&world.agent_dir.join("reins")).unwrap();
    let bus = reins_core::bus::Bus::new(store, session, Default::default());
    bus.publish(&reins_core::bus::Fact::RunStarted { automatic: false }).unwrap();
    let engine = pi.engine_pid();
    pi.exit().await;
    all_end(&[engine]).await;
}

/// Starts a goal whose engine stands still from the first `event` that meets `condition`, and is then killed.
async fn goal_survives_kill_at(event: &str, condition: &str) {
    let work = Workload::new(ROUND).await;
    let extension = format!(
        r#"import {{ existsSync, readFileSync, renameSync }} from "node:fs";
        export default (pi) => pi.on("{event}", (event) => {{
          if (!existsSync("engine") || !({condition})) return;
          const engine = Number(readFileSync("engine", "utf8"));
          renameSync("engine", "killed");
          process.kill(engine, "SIGSTOP");
          setTimeout(() => process.kill(engine, "SIGKILL"), 300);
        }});"#
    );
    work.write(work.agent_dir.join("extensions/kill.js"), extension);
    let mut pi = work.rpc().await;
    work.write("engine", pi.engine_pid().to_string());
    let records = work.start(&mut pi, 1).await;
    finish(&mut pi, &records).await;
    records.assert_nothing_lost_or_doubled();
    assert!(work.exists("killed"));
    pi.exit().await;
}

#[tokio::test]
async fn a_request_that_waits_at_the_gate_is_put_to_the_next_engine() {
    goal_survives_kill_at("turn_start", "true").await;
}

#[tokio::test]
async fn a_wake_that_pi_has_taken_but_not_yet_stored_is_not_sent_again() {
    goal_survives_kill_at("before_agent_start", r#"event.message?.customType === "reins-task""#).await;
}
