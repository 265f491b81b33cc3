//! The loop beside a real goal.

use super::*;

fn wait() -> Reply {
    Reply::call("goal_wait", json!({ "reason": "CI is running", "resume_after_ms": 36_000_000 }))
}

/// Pi with a goal that is waiting, and a loop with no prompt.
async fn waiting(world: &World) -> Rpc {
    let mut pi = world.embed(options()).await;
    pi.say("/goal get CI green").await;
    settle(&mut pi).await;
    pi.say("/loop 15m").await;
    pi
}

#[tokio::test]
async fn a_tick_ends_the_goals_wait_in_one_run_and_completion_ends_the_loop() {
    let world = World::new(|request| match request.prompts().concat().contains("iteration 2 of") {
        true if request.ends_with_tool_result() => agreeable(request),
        true => Reply::call("update_goal", json!({ "status": "complete", "reason": "CI is green" })),
        false => wait(),
    })
    .await;
    let mut pi = waiting(&world).await;
    wake_after(&mut pi, 15).await;
    assert_has(&status(&mut pi).await, &["wake (goal-waiting)"]);
    let [started, woken] = &world.requests()[..] else { panic!("one request for the start and one for the tick") };
    assert!(woken.messages().starts_with(started.messages()));
    assert_has(&woken.latest(), &["Your wait is over", "get CI green"]);
    skip(&pi, 15);
    pi.notice("ended after 2 wakes: the goal is complete").await;
}

#[tokio::test]
async fn the_loop_pauses_resumes_and_ends_with_its_goal() {
    let world = World::new(|_| wait()).await;
    let mut pi = waiting(&world).await;
    pi.say("/goal pause").await;
    skip(&pi, 15);
    pi.notice("The loop is paused because the goal is paused").await;
    assert_eq!(world.requests().len(), 1);
    pi.say("/goal resume").await;
    pi.notice("The loop is active").await;
    settle(&mut pi).await;
    wake_after(&mut pi, 15).await;
    pi.say("/goal cancel").await;
    pi.notice("ended after 1 wake: its goal is gone").await;
    assert_eq!(world.requests().len(), 3);
}

#[tokio::test]
async fn a_tick_takes_up_the_goal_of_a_reopened_session() {
    let world = World::new(|request| if is_wake(request) { agreeable(request) } else { wait() }).await;
    let mut pi = waiting(&world).await;
    let session = pi.session_file().await;
    pi.exit().await;
    let mut pi = world.embed_with(options(), &["--session", &session]).await;
    skip(&pi, 15);
    pi.tool_result("goal_wait").await;
    assert_eq!(world.requests().iter().map(|request| is_wake(request)).collect::<Vec<_>>(), [false, true, false]);
}

#[tokio::test]
async fn a_continuation_and_a_tick_that_wait_for_a_compaction_share_one_run_and_one_restatement() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = compactable(move |request| match (is_summary(request), request.prompts().concat().contains(MARKER)) {
        (true, _) => agreeable(request),
        (false, false) => agreeable(request).once(&held),
        (false, true) => wait().once(&Latch::default()),
    })
    .await;
    let mut pi = world.embed(options()).await;
    pi.say("/goal --tokens 900k get CI green").await;
    world.wait_for_requests(1, |_| true).await;
    pi.say("/loop --compact-at 0.01% 15m check the build").await;
    skip(&pi, 15);
    latch.open();
    world.wait_for_requests(1, is_wake).await;
    let turns: Vec<_> = world.requests().into_iter().filter(|request| !is_summary(request)).collect();
    assert_eq!((turns.len(), restatements(&turns[1])), (2, 1));
    assert_has(&turns[1].prompts().concat(), &["get CI green", "a token budget of 900000"]);
}

#[tokio::test]
async fn a_goal_does_not_spend_on_past_the_loops_budget() {
    let world = World::new(|request| if request.messages().len() == 2 { wait() } else { agreeable(request) }).await;
    let mut pi = world.embed(options()).await;
    pi.say("/goal get CI green").await;
    settle(&mut pi).await;
    pi.say("/loop --turns 1 15m").await;
    skip(&pi, 15);
    pi.notice("it reached its budget of 1 turn").await;
    let state = || pi.harness().goals().unwrap().standing(pi.harness()).unwrap().state;
    until("the goal to be paused", || state() == "paused").await;
    assert_eq!(world.requests().len(), 2);
    pi.say("/goal resume").await;
    world.wait_for_requests(3, |_| true).await;
}
