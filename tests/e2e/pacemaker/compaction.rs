//! Loop-aware compaction.

use super::*;

#[tokio::test]
async fn a_full_context_is_compacted_once_for_each_wake_with_one_follow_up() {
    let world = compactable(agreeable).await;
    let mut pi = world.embed(options()).await;
    // Even an empty conversation is over this.
    pi.say("/loop --compact-at 0.01% 5m check the build").await;
    for wake in 1..=5 {
        wake_after(&mut pi, 5).await;
        world.wait_for_requests(wake, |request| request.latest().contains("not a new iteration")).await;
        settle(&mut pi).await;
        assert_eq!(restatements(&world.requests().pop().unwrap()), 1);
    }
    assert_has(&status(&mut pi).await, &["5/25"]);
    let turns = world.requests().into_iter().filter(|request| !is_summary(request));
    assert_eq!(turns.map(|request| is_wake(&request)).collect::<Vec<_>>(), [true, false].repeat(5));
    assert_eq!(pi.records().filter(|record| record["type"] == "compaction_start").count(), 5);
    assert!(
        world
            .requests()
            .iter()
            .any(|request| is_summary(request) && request.latest().contains("word for word the objective"))
    );
}

#[tokio::test]
async fn a_tick_is_held_through_a_compaction_and_released_when_it_fails() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = compactable(move |request| match is_summary(request) {
        true => Reply::error(400, "no summary today").once(&held),
        false => agreeable(request),
    })
    .await;
    let mut pi = looping(&world, "--compact-at 0.01% 5m check the build").await;
    world.wait_for_requests(1, is_summary).await;
    skip(&pi, 5);
    assert_has(&status(&mut pi).await, &["hold (compaction-in-flight)"]);
    latch.open();
    world.wait_for_requests(1, is_wake).await;
    assert_eq!(pi.event("compaction_end").await["result"], Value::Null);
}

#[tokio::test]
async fn the_users_own_compaction_is_followed_up_except_in_plan_mode() {
    let world = compactable(agreeable).await;
    let mut pi = looping(&world, "1h check the build").await;
    pi.command(json!({ "type": "compact" })).await;
    settle(&mut pi).await;
    assert_eq!(restatements(&world.requests().pop().unwrap()), 1);
    wake_after(&mut pi, 60).await;
    pi.say("/plan on").await;
    pi.command(json!({ "type": "compact" })).await;
    until("the engine to be idle", || pi.harness().main_state().is_idle()).await;
    until("the follow-up to be dropped", || pi.harness().wakes().pending().len() == 2).await;
    pi.prompt("carry on").await;
    assert_eq!(restatements(&world.requests().pop().unwrap()), 1);
    let follow_ups = world.requests().into_iter().filter(|request| request.latest().contains("not a new iteration"));
    assert_eq!(follow_ups.filter(|request| !is_summary(request)).count(), 1);
}

#[tokio::test]
async fn pis_own_compaction_after_every_run_does_not_set_off_an_endless_round_of_follow_ups() {
    let world = World::new(agreeable).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1, "reserveTokens": 999_900 } }));
    let mut pi = world.embed(options()).await;
    pi.say("/loop --compact-at off 5m check the build").await;
    for _ in 0..2 {
        skip(&pi, 5);
        pi.settled().await;
        settle(&mut pi).await;
    }
    let turns: Vec<_> = world.requests().into_iter().filter(|request| !is_summary(request)).collect();
    assert_eq!(turns.iter().map(|request| is_wake(request)).collect::<Vec<_>>(), [true, false, true, false]);
    assert!(turns[1..].iter().all(|request| restatements(request) == 1));
}
