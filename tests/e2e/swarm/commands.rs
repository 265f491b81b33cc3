//! `/swarm`, `/cancel`, `/swarm-resume` and `/swarm-status`.

use std::time::Duration;

use super::recovery::Stuck;
use super::*;

#[tokio::test]
async fn swarm_off_refuses_agents_until_a_task_turns_it_on_again() {
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    pi.say("/swarm").await;
    pi.notice("Swarm is on").await;
    pi.say("/swarm OFF").await;
    pi.notice("Swarm is off").await;
    pi.reload().await;
    for typed in [agent("job a", json!({})), swarm(&["a"], json!({}))] {
        let result = call(&mut pi, &typed).await;
        assert!(result.is_error);
        assert_has(&result.text, &["/swarm on"]);
    }
    assert_eq!(worker_requests(&world).len(), 0);

    pi.say(&format!("/swarm {}", swarm(&["Case Intact"], json!({})))).await;
    outcome(&mut pi).await.expect("body", &["Case Intact answered"]);
    pi.say("/swarm status").await;
    assert_has(&pi.notice("Swarm is on").await, &["completed", "1/1 done", "Nothing to resume"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_second_cancel_aborts_and_swarm_resume_continues() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    pi.say("/cancel").await;
    pi.notice("/cancel again").await;
    pi.say("/swarm-status").await;
    assert_has(&pi.notice("Swarm is on").await, &["1/4 done", "2 running", "1 pending"]);
    pi.say("/cancel").await;
    outcome(&mut pi).await.expect("reason", &["", "cancelled", "cancelled", "cancelled"]);
    all_end(&pids).await;
    pi.say("/swarm-status").await;
    assert_has(&pi.notice("Swarm is on").await, &["3 aborted", "/swarm-resume continues"]);
    stuck.resume(pi).await;
}

#[tokio::test]
async fn a_cancel_stays_armed_for_only_ten_seconds() {
    let never = Latch::default();
    let world = World::new(cast(move |item, request| answer(item, request).once(&never))).await;
    let clock = Clock::default();
    let mut pi = world.embed(on(&clock)).await;
    pi.say("/cancel").await;
    pi.notice("No agents are running").await;
    pi.say(&swarm(&["a"], json!({}))).await;
    world.wait_for_requests(1, is_worker).await;
    for _ in 0..2 {
        pi.say("/cancel").await;
        pi.notice("/cancel again").await;
        clock.skip(Duration::from_secs(11));
    }
    pi.say("/cancel --now").await;
    pi.notice("/cancel --force").await;
    pi.say("/cancel --force").await;
    outcome(&mut pi).await.expect("state", &["aborted"]);
    pi.exit().await;
}

#[tokio::test]
async fn print_mode_waits_for_what_a_command_starts() {
    let repaired = Latch::default();
    let latch = repaired.clone();
    let world = World::new(cast(move |item, request| match item {
        "b" if !latch.is_open() => Reply::error(400, "broken"),
        _ => answer(item, request),
    }))
    .await;
    let again = async |typed| world.run(&["pi", "--continue", "-p", typed]).await;
    let last_report = || Report::of(&world.requests().last().unwrap().latest());

    assert_eq!(world.print(&format!("/swarm {}", swarm(&["a", "b"], json!({})))).await.exits(0).stdout, "Noted.\n");
    last_report().expect("state", &["done", "failed"]);
    assert_has(&again("/swarm-status").await.exits(0).stderr, &["partial", "/swarm-resume continues"]);
    repaired.open();
    again("/swarm-resume").await.exits(0);
    last_report().expect("body", &["a answered", "b answered"]);
    assert_eq!(requests_for(&world, "a").len(), 1);
    assert_has(&again("/cancel please").await.exits(1).stderr, &["/cancel --force"]);
}
