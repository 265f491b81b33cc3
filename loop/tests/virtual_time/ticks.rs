//! When wakes go out, and when they do not.

use reins_core::services::{Restriction, Scope};

use super::*;

#[tokio::test(start_paused = true)]
async fn the_first_wake_is_one_interval_away_and_the_cap_ends_the_loop() {
    let rig = Rig::looping("15m check\nthe build").await;
    assert_has(&rig.notice(), &["Every 15m, first at", "The cap of 25 wakes ends it at about", "Budget: none"]);
    assert!(rig.pass(14).await.is_empty());
    let wakes = rig.pass(46).await;
    assert_has(&wakes[3], &["iteration 4 of 25", "\n\ncheck\nthe build\n\n<!-- pi-loop-poke:", ":4 -->"]);
    assert!(rig.footer().starts_with("loop 15m · 4/25 · next "));
    assert_has(
        &rig.run("status").await,
        &["check\nthe build", "15m", "4/25", "Expires", "70%", "wake (recurring-prompt)"],
    );
    assert_eq!(rig.pass(21 * 15).await.len(), 21);
    assert_eq!([rig.notice(), rig.footer()], ["The loop ended after 25 wakes: it reached its cap.", ""]);
    assert_eq!((rig.harness.quiet().await, rig.harness.wakes().pending()), (None, vec![]));
}

#[tokio::test(start_paused = true)]
async fn an_unlimited_loop_expires_after_a_week_and_says_so() {
    let rig = Rig::looping("--max unlimited 5h go").await;
    assert_eq!(rig.pass(7 * 24 * 60).await.len(), 33);
    assert_has(&rig.notice(), &["ended after 33 wakes: it expired"]);
}

#[tokio::test(start_paused = true)]
async fn a_duration_replaces_the_cap() {
    let rig = Rig::looping("--for 61m 2m go").await;
    assert_has(&rig.notice(), &["No cap on wakes; it ends at"]);
    assert_eq!(rig.pass(90).await.len(), 30);
    assert_has(&rig.run("status").await, &["expire (loop-expired)"]);
}

#[tokio::test(start_paused = true)]
async fn ticks_held_by_a_busy_agent_become_one_wake() {
    let rig = Rig::looping("5m go").await;
    rig.start_typed_run();
    assert!(rig.pass(41).await.is_empty());
    assert_has(&rig.run("status").await, &["0/25", "hold (agent-busy)"]);
    rig.harness.observe(&SessionEvent::CompactionStarted);
    assert_has(&rig.run("status").await, &["hold (compaction-in-flight)"]);
    rig.settle(0.1);
    assert_eq!(rig.pass(4).await.len(), 1);
    assert_has(&rig.run("status").await, &["1/25", "standing in for 7 more"]);
}

#[tokio::test(start_paused = true)]
async fn a_held_wake_of_a_paused_stopped_or_replaced_loop_is_discarded() {
    for order in ["pause", "stop", "1h another"] {
        let rig = Rig::looping("5m go").await;
        rig.start_typed_run();
        rig.pass(6).await;
        rig.will_answer(&["Replace it"]);
        rig.run(order).await;
        rig.settle(0.1);
        assert!(rig.pass(50).await.is_empty(), "{order}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_count_and_the_expiry_carry_on_through_a_pause() {
    let rig = Rig::looping("--for 1h 10m go").await;
    rig.pass(10).await;
    assert_has(&rig.run("pause").await, &["paused"]);
    assert_eq!((rig.harness.quiet().await, rig.pass(25).await.len()), (None, 0));
    rig.run("resume").await;
    assert_has(&rig.pass(10).await[0], &["iteration 2,"]);
    rig.run("pause").await;
    rig.pass(15).await;
    assert_has(&rig.notice(), &["ended after 2 wakes: it expired"]);
    assert_has(&rig.run("resume").await, &["it expired"]);
}

#[tokio::test(start_paused = true)]
async fn ticks_are_skipped_silently_while_we_or_the_peer_plan() {
    let rig = Rig::looping("5m go").await;
    let scope = Scope::Exploring { writable: "plan.md".into(), shell_asks: false, tools: vec![], commands: vec![] };
    rig.harness.restrict("plan", Some(Restriction { name: "plan mode".into(), advice: String::new(), scope }));
    assert!(rig.pass(10).await.is_empty());
    rig.harness.restrict("plan", None);
    rig.fake.record().peer_entries.insert("plan-mode-state".into(), serde_json::json!({ "enabled": true }));
    assert_eq!((rig.pass(10).await.len(), rig.fake.record().notices.len()), (0, 1));
    assert_has(&rig.run("status").await, &["0/25", "skip (plan-mode-active)"]);
    rig.fake.record().peer_entries.insert("plan-mode-state".into(), serde_json::json!("enabled"));
    assert_eq!([rig.pass(4).await.len(), rig.pass(1).await.len()], [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn sleep_or_downtime_yields_one_wake_and_an_expired_loop_is_dropped() {
    let rig = Rig::looping("1h go").await;
    rig.harness.clock().skip(MINUTE * 8 * 60);
    assert_eq!(rig.pass(30).await.len(), 1);
    let rig = rig.reopen("one", MINUTE).await;
    assert_has(&rig.notice(), &["Loop: go", "active"]);
    assert_eq!([rig.pass(25).await.len(), rig.pass(5).await.len()], [0, 1]);
    let rig = rig.reopen("one", MINUTE * 8 * 60).await;
    assert_eq!(rig.pass(30).await.len(), 1);
    let rig = rig.reopen("one", MINUTE * 7 * 24 * 60).await;
    assert_has(&rig.notice(), &["ended after 3 wakes: it expired"]);
    assert!(rig.pass(120).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_fork_gets_the_loop_paused_until_it_is_resumed_there() {
    let fork = Rig::looping("5m go").await.reopen("two", Duration::ZERO).await;
    assert_has(&fork.notice(), &["paused because this session is a fork"]);
    let fork = fork.reopen("two", MINUTE).await;
    assert!(fork.pass(30).await.is_empty());
    fork.run("resume").await;
    assert_eq!(fork.reopen("two", MINUTE).await.pass(5).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn each_branch_has_its_own_loop_and_a_stopped_one_does_not_restart_by_itself() {
    let rig = Rig::looping("5m go").await;
    rig.pass(5).await;
    let running = rig.fake.record().pointers.clone();
    rig.harness.branch_changed(Default::default());
    assert_eq!((rig.pass(30).await.len(), rig.footer()), (0, String::new()));
    rig.harness.branch_changed(running.clone());
    assert_has(&rig.pass(0).await[0], &["iteration 2 of"]);
    rig.run("stop").await;
    rig.harness.branch_changed(running);
    assert_has(&rig.notice(), &["stopped on another branch"]);
    assert!(rig.pass(30).await.is_empty());
    rig.run("resume").await;
    assert_eq!(rig.reopen("one", MINUTE).await.pass(5).await.len(), 1);
}
