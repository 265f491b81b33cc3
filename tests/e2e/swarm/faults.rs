//! Providers that fail, workers that run out of time, and quotas that are spent.

use std::sync::Mutex;
use std::time::Duration;

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

/// Awaits `future` while the clock races, so that pauses between attempts take no time.
async fn racing<T>(clock: &Clock, future: impl Future<Output = T>) -> T {
    let race = until("the swarm to end", || {
        clock.skip(MINUTE / 6);
        false
    });
    tokio::select! {
        output = future => output,
        () = race => unreachable!("the race ends only by failing the test"),
    }
}

pub(super) fn out_of_quota(resets_in: Option<u64>) -> Reply {
    Reply::text("You exceeded your current quota: insufficient_quota")
        .ending(Ending::Error { status: 429, retry_after: resets_in })
}

#[tokio::test]
async fn a_passing_fault_is_retried_and_leaves_no_trace() {
    let failed = Mutex::new(std::collections::HashSet::new());
    let world = World::new(cast(move |item, request| match item {
        _ if !failed.lock().unwrap().insert(item.to_owned()) => answer(item, request),
        "500" => Reply::error(500, "oops"),
        _ => write("half", "never whole").ending(Ending::Dropped),
    }))
    .await;
    let mut pi = world.rpc().await;
    run(&mut pi, &swarm(&["500", "dropped"], json!({}))).await.expect("body", &["500 answered", "dropped answered"]);
    for item in ["500", "dropped"] {
        let requests = requests_for(&world, item);
        assert_eq!(requests.len(), 2);
        assert_eq!(requests[0].messages(), requests[1].messages());
    }
    assert!(!world.exists("half"), "a call from a broken stream was run");
    pi.exit().await;
}

#[tokio::test]
async fn a_silent_stream_is_cut_and_retried_but_a_quiet_command_is_not_a_stall() {
    let was_silent = Latch::default();
    let world = World::new(cast(move |item, request| match (item, request.tool_results().as_slice()) {
        ("quiet", []) => bash("sleep 4; echo passed"),
        ("quiet", [output]) => Reply::text(output.trim()),
        _ if was_silent.is_open() => answer(item, request),
        _ => {
            was_silent.open();
            Reply::text("and then").ending(Ending::Silent)
        }
    }))
    .await;
    world.settings(json!({ "httpIdleTimeoutMs": 2000 }));
    let mut pi = world.rpc().await;
    run(&mut pi, &swarm(&["silent", "quiet"], json!({}))).await.expect("body", &["silent answered", "passed"]);
    pi.exit().await;
}

#[tokio::test]
async fn each_way_to_fall_short_has_its_own_status_and_keeps_its_partial_output() {
    let world = World::new(cast(|item, request| match item {
        "truncated" => Reply::text("the first half").ending(Ending::Length),
        "empty" if request.tool_results().is_empty() => Reply::text("looking").and_call("ls", json!({})),
        "empty" => Reply::text(" \n"),
        "down" => Reply::error(500, "the server is down"),
        "dropped" => Reply::text("cut off").ending(Ending::Dropped),
        "unwelcome" => Reply::error(401, "bad key"),
        _ => answer(item, request),
    }))
    .await;
    world.config("[swarm]\ntimeout_ms = 0");
    let clock = Clock::default();
    let mut pi = world.embed(on(&clock)).await;
    let items = ["truncated", "empty", "down", "dropped", "unwelcome", "fine"];
    let report = racing(&clock, run(&mut pi, &swarm(&items, json!({})))).await;
    report.expect_status("partial");
    report.expect("state", &["failed", "failed", "failed", "failed", "failed", "done"]);
    report.expect("reason", &["truncated", "empty_answer", "provider_error", "provider_error", "provider_error", ""]);
    let kept = [
        "<partial_answer>\nthe first half",
        "<partial_answer>\nlooking",
        "the server is down",
        "<partial_answer>\ncut off",
        "bad key",
    ];
    report.all("body").into_iter().zip(kept).for_each(|(body, kept)| assert_has(body, &[kept]));
    assert_eq!(items.map(|item| requests_for(&world, item).len()), [1, 2, 10, 10, 1, 1]);

    let alone = call(&mut pi, &agent("job unwelcome", json!({}))).await;
    assert!(alone.is_error);
    Report::of(&alone.text).expect_status("failed");
    pi.exit().await;
}

#[tokio::test]
async fn a_member_is_warned_before_its_deadline_and_resumes_from_its_transcript_after_it() {
    let world = World::new(cast(|item, request| {
        let warned = request.prompts().iter().any(|prompt| prompt.contains("time is nearly up"));
        match item {
            _ if !warned => Reply::call("ls", json!({})).after(Duration::from_millis(50)),
            "stubborn" if !request.texts("assistant").contains(&"nearly there".into()) => {
                Reply { text: "nearly there".into(), ..bash(LINGER) }
            }
            _ => answer(item, request),
        }
    }))
    .await;
    let clock = Clock::default();
    let mut pi = world.embed(on(&clock)).await;
    pi.say(&swarm(&["obedient", "stubborn"], json!({}))).await;
    for item in ["obedient", "stubborn"] {
        world.wait_for_requests(1, |request| item_of(request) == item).await;
    }
    clock.skip(28 * MINUTE);
    let pids = world.listed_processes().await;
    progress(&mut pi, "1/2 done").await;
    clock.skip(2 * MINUTE);
    let report = outcome(&mut pi).await;
    report.expect("state", &["done", "failed"]);
    report.expect("reason", &["", "timeout_30min"]);
    assert_has(report.all("body")[1], &["<partial_answer>\nnearly there"]);
    all_end(&pids).await;

    let finished = requests_for(&world, "obedient").len();
    resume(&world, &mut pi).await.expect("body", &["obedient answered", "stubborn answered"]);
    assert_eq!(requests_for(&world, "obedient").len(), finished);
    pi.exit().await;
}

#[tokio::test]
async fn the_environments_timeout_outranks_the_config() {
    let world = World::new(cast(|item, request| answer(item, request).once(&Latch::default()))).await;
    world.config("[swarm]\ntimeout_ms = 0");
    let mut command = world.rpc_command();
    command.env("KIMI_SUBAGENT_TIMEOUT_MS", "300");
    let mut pi = Rpc::start(command).await;
    let report = run(&mut pi, &agent("job slow", json!({}))).await;
    report.expect("state", &["failed"]);
    assert_has(&report.text, &["300ms"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_spent_quota_parks_members_until_its_reset_with_their_clocks_stopped() {
    let clock = Clock::default();
    let watch = clock.clone();
    let world = World::new(cast(move |item, request| match item {
        "late" if watch.uptime() < 300 * MINUTE => out_of_quota(Some(300 * 60)),
        _ => answer(item, request),
    }))
    .await;
    let mut pi = world.embed(on(&clock)).await;
    pi.say(&swarm(&["early", "late"], json!({ "max_concurrency": 1 }))).await;
    assert_has(&pi.notice("out of quota").await, &["insufficient_quota", "parked until"]);
    pi.say("/swarm-status").await;
    assert_has(&pi.notice("Swarm is on").await, &["1/2 done", "1 parked", "out of quota until"]);
    clock.skip(300 * MINUTE);
    outcome(&mut pi).await.expect("body", &["early answered", "late answered"]);
    assert_eq!(["early", "late"].map(|item| requests_for(&world, item).len()), [1, 2]);
    pi.exit().await;
}

#[tokio::test]
async fn ten_minutes_of_nothing_but_rate_limits_park_a_member() {
    let world = World::new(cast(|_, _| Reply::error(429, "Rate limit exceeded"))).await;
    world.config("[swarm]\ntimeout_ms = 0");
    let clock = Clock::default();
    let mut pi = world.embed(on(&clock)).await;
    let report = racing(&clock, run(&mut pi, &agent("job a", json!({})))).await;
    report.expect("state", &["parked"]);
    assert!(clock.uptime() >= 10 * MINUTE);
    pi.exit().await;
}

#[tokio::test]
async fn a_tool_call_cut_off_at_the_output_limit_is_not_run() {
    let world = World::new(cast(|_, request| match request.tool_results().len() {
        0 => write("half", "the first half").ending(Ending::Length),
        _ => Reply::text("gave up").ending(Ending::Length),
    }))
    .await;
    let mut pi = world.rpc().await;
    run(&mut pi, &agent("job a", json!({}))).await.expect("reason", &["truncated"]);
    assert!(!world.exists("half"));
    pi.exit().await;
}

#[tokio::test]
async fn a_quota_with_no_reset_time_gives_the_parent_its_report_at_once() {
    let world =
        World::new(cast(|item, request| if item == "a" { answer(item, request) } else { out_of_quota(None) })).await;
    let mut pi = world.rpc().await;
    let report = run(&mut pi, &swarm(&["a", "b"], json!({}))).await;
    report.expect("state", &["done", "parked"]);
    assert_has(&report.text, &["insufficient_quota", "/swarm-resume"]);
    pi.exit().await;
}
