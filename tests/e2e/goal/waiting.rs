//! Hours in which nothing should be sent. The tests move the clock.

use super::*;

#[tokio::test]
async fn a_two_hour_wait_makes_no_request() {
    let world = World::new(in_order([wait_for_hours(2), claim(), Reply::text("Done.")])).await;
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal --time 1h fix it").await;
    at_rest(&pi).await;
    for _ in 0..11 {
        pi.harness().clock().skip(HOUR / 6);
        pi.state().await;
        assert_eq!((at_rest(&pi).await.is_some(), world.requests().len()), (true, 1));
    }
    pi.harness().clock().skip(HOUR / 6);
    assert_eq!(ended(&pi, &goals).await.status, "complete");
    pi.exit().await;
}

async fn requests_until_paused(reply: Reply) -> usize {
    let world = World::new(move |_| reply.clone()).await;
    world.settings(json!({ "retry": { "enabled": false, "provider": { "maxRetries": 0 } } }));
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal fix it").await;
    while let Some(delay) = at_rest(&pi).await {
        pi.harness().clock().skip(delay);
    }
    let report = ended(&pi, &goals).await;
    assert_eq!((report.status, pi.harness().clock().uptime().as_secs() / 3600), ("paused", 8));
    assert_has(&report.reason, &["no_progress"]);
    pi.exit().await;
    world.requests().len()
}

#[tokio::test]
async fn a_model_that_only_says_it_is_waiting_makes_fewer_than_20_requests_in_8_hours() {
    assert_eq!(requests_until_paused(Reply::text("Still waiting.")).await, 16);
}

#[tokio::test]
async fn a_model_that_polls_inside_one_run_makes_fewer_than_20_requests_in_8_hours() {
    assert_eq!(requests_until_paused(bash("echo still running at $(date +%s%N)")).await, 17);
}

#[tokio::test]
async fn a_provider_that_is_down_gets_fewer_than_20_requests_in_8_hours() {
    assert_eq!(requests_until_paused(Reply::error(503, "Service unavailable")).await, 14);
}

#[tokio::test]
async fn until_is_judged_like_bash_and_then_polled() {
    let wait = |until: &str| Reply::call("goal_wait", json!({ "reason": "the build", "until": until }));
    let world =
        World::new(in_order([wait("touch forbidden"), wait("test -e built"), claim(), Reply::text("Done.")])).await;
    world.config("[permission]\nmode = 'auto'\ndeny = ['bash(touch *)']");
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal fix it").await;
    assert_has(&pi.tool_result("goal_wait").await.text, &["until was refused"]);
    at_rest(&pi).await;
    world.write("built", "");
    pi.harness().clock().skip(HOUR / 60);
    assert_eq!(ended(&pi, &goals).await.status, "complete");
    assert_has(&world.requests()[2].latest(), &["has succeeded"]);
    assert!(!world.exists("forbidden"));
    pi.exit().await;
}

#[tokio::test]
async fn a_spent_quota_parks_the_tree_and_resumes_it_once() {
    let restored = Latch::default();
    let launch = Reply::call("agent", json!({ "description": "part", "prompt": "do the part" }));
    let quota = restored.clone();
    let world = World::new(move |request| match request.latest() {
        latest if latest.contains("Start on it") => launch.clone(),
        _ if !quota.is_open() => Reply::error(402, "Your credit balance is too low"),
        _ if !is_main(request) => Reply::text("The part is done."),
        latest if latest.contains("The part is done.") => claim(),
        latest if latest.contains("is complete") => Reply::text("Done."),
        _ => wait_for_hours(9),
    });
    let world = world.await;
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal fix it").await;
    assert_has(&pi.notice("usage_limited").await, &["resumes at", "credit balance"]);
    let (delay, before) = (at_rest(&pi).await.unwrap(), world.requests().len());
    restored.open();
    pi.harness().clock().skip(delay);
    assert_eq!(ended(&pi, &goals).await.status, "complete");
    assert_eq!(world.requests()[before..].iter().filter(|request| !is_main(request)).count(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn the_clock_ends_a_command_that_would_outlast_the_budget() {
    let world = World::new(in_order([bash("touch started; sleep 1000"), Reply::text("Out of time.")])).await;
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal --time 8h fix it").await;
    until("the command to start", || world.exists("started")).await;
    pi.harness().clock().skip(8 * HOUR);
    let report = ended(&pi, &goals).await;
    assert_eq!(
        (report.status, report.last_reply.as_str(), world.requests().len()),
        ("budget_limited", "Out of time.", 2)
    );
    pi.exit().await;
}

#[tokio::test]
async fn with_default_settings_the_card_keeps_the_night_from_being_refused() {
    let world =
        World::new(in_order([bash("sh -c 'echo 1 > made' && git init -q other"), claim(), Reply::text("Done.")])).await;
    world.config("[permission]");
    let mut pi = world.rpc().await;
    pi.send(json!({ "type": "prompt", "message": "/goal --time 8h fix it" })).await;
    let card = pi.dialog().await;
    assert_has(card["title"].as_str().unwrap(), &["Goal: fix it", "8h", "manual"]);
    pi.choose(&card, "auto").await;
    pi.notice("The goal is complete").await;
    assert!(world.exists("other/.git"));
    pi.exit().await;
}
