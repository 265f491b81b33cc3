//! Caps on running members, and the limiter that all their requests share.

use std::sync::Mutex;
use std::time::Duration;

use super::*;

const LATENCY: Duration = Duration::from_millis(100);

fn refusals(world: &World) -> usize {
    world.server.log().iter().filter(|exchange| exchange.reply.is_none()).count()
}

/// Runs 20 members, and holds their answers until `expected` are in flight. Returns the most that ever were.
async fn most_at_once(expected: usize, config: &str, ceiling: &str, more: Value) -> usize {
    let full = Latch::default();
    let latch = full.clone();
    let world = World::new(cast(move |item, request| answer(item, request).once(&latch).after(LATENCY))).await;
    world.config(config);
    let mut command = world.rpc_command();
    command.env("KIMI_CODE_AGENT_SWARM_MAX_CONCURRENCY", ceiling);
    let mut pi = Rpc::start(command).await;
    pi.say(&swarm(&numbers(20), more)).await;
    world.wait_for_requests(expected, is_worker).await;
    full.open();
    outcome(&mut pi).await.expect("state", &["done"; 20]);
    pi.exit().await;
    world.server.most_at_once()
}

#[tokio::test]
async fn sixteen_members_run_at_once_unless_the_config_or_the_call_says_otherwise() {
    let config = "[swarm]\nmax_concurrency = 5";
    assert_eq!(most_at_once(16, "", "", json!({})).await, 16);
    assert_eq!(most_at_once(5, config, "", json!({})).await, 5);
    assert_eq!(most_at_once(19, config, "", json!({ "max_concurrency": 19 })).await, 19);
}

#[tokio::test]
async fn the_environment_sets_a_ceiling_that_no_call_can_raise() {
    assert_eq!(most_at_once(4, "", "4", json!({ "max_concurrency": 20 })).await, 4);
}

#[tokio::test]
async fn a_providers_ceiling_in_the_config_caps_requests_in_flight() {
    assert_eq!(most_at_once(3, "[limits.scripted]\nconcurrent = 3", "", json!({})).await, 3);
}

#[tokio::test]
async fn a_ceiling_by_the_minute_holds_requests_until_their_time_and_the_wait_is_not_a_timeout() {
    let clock = Clock::default();
    let times = Arc::new(Mutex::new(Vec::new()));
    let (watch, seen) = (clock.clone(), times.clone());
    let world = World::new(cast(move |item, request| {
        seen.lock().unwrap().push(watch.uptime());
        answer(item, request)
    }))
    .await;
    world.config("[swarm]\ntimeout_ms = 100000\n[limits.scripted]\nrequests_per_minute = 1");
    let mut pi = world.embed(on(&clock)).await;
    pi.say(&swarm(&numbers(3), json!({}))).await;
    for (minute, tally) in ["3 running", "1/3 done", "2/3 done"].into_iter().enumerate() {
        progress(&mut pi, tally).await;
        // A minute that passed before a worker had joined the queue would count as its working time.
        until("the rest to queue", || pi.harness().delayed_requests() == 3 - minute).await;
        assert_eq!(worker_requests(&world).len(), minute);
        clock.skip(Duration::from_secs(60));
    }
    Report::of(&pi.tool_result("agent_swarm").await.text).expect("state", &["done"; 3]);
    let times = times.lock().unwrap().clone();
    assert!((1..).zip(&times).all(|(minute, time)| time.as_secs() >= 60 * minute), "{times:?}");
    pi.exit().await;
}

#[tokio::test]
async fn workers_that_hit_a_limit_together_share_one_backoff_and_cannot_spawn_more() {
    let limited = Latch::default();
    let latch = limited.clone();
    let script = cast(move |item, request| {
        let nested = json!({ "description": "nested", "prompt_template": TEMPLATE, "items": ["nested"] });
        match request.tool_results().len() {
            0 => Reply::call("agent_swarm", nested)
                .and_call("agent", json!({ "description": "n", "prompt": "job nested" })),
            1..5 => Reply::call("ls", json!({})),
            _ => answer(item, request),
        }
        .once(&latch)
        .after(LATENCY / 2)
    });
    let world = World::with_limits(Limits { at_once: Some(4), per_second: None }, script).await;
    let mut pi = world.rpc().await;
    pi.say(&swarm(&numbers(20), json!({ "max_concurrency": 20 }))).await;
    until("the limit to be met", || refusals(&world) > 0).await;
    limited.open();
    outcome(&mut pi).await.expect("turns", &["5"; 20]);
    assert_eq!(worker_requests(&world).len(), 100);
    assert!(refusals(&world) <= 40, "{} refusals for 100 requests", refusals(&world));
    assert_eq!(requests_for(&world, "nested").len(), 0);
    assert!(
        worker_requests(&world).iter().all(|request| !request.tools().iter().any(|tool| tool.starts_with("agent")))
    );
    pi.exit().await;
}

#[tokio::test]
async fn every_member_finishes_under_a_hidden_limit_by_the_second() {
    let world = World::with_limits(Limits { at_once: None, per_second: Some(3) }, cast(answer)).await;
    let mut pi = world.rpc().await;
    let report = run(&mut pi, &swarm(&numbers(10), json!({}))).await;
    report.expect("state", &["done"; 10]);
    report.expect("turns", &["1"; 10]);
    assert!(refusals(&world) > 0, "the limit was never met");
    assert!(worker_requests(&world).iter().all(|request| request.messages().len() == 2), "a refusal left a trace");
    pi.exit().await;
}

#[tokio::test]
async fn a_misspelt_limit_is_refused_with_its_line() {
    let world = World::new(cast(answer)).await;
    world.config("[swarm]\nmax_concurency = 2");
    let mut pi = world.rpc().await;
    let result = call(&mut pi, &swarm(&["a"], json!({}))).await;
    assert!(result.is_error);
    assert_has(&result.text, &["reins.toml:2", "max_concurency", "max_concurrency"]);
    world.config("\u{feff}[swarm]\r\nmax_concurrency = 2\r\n");
    run(&mut pi, &swarm(&["a"], json!({}))).await.expect_status("completed");
    pi.exit().await;
}
