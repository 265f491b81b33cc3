//! Every tool call and request passes the gate, and is paid for once.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use reins_core::{Error, ModelId, Module, Purpose, Result, Seat, ToolCall, Verdict};

use super::*;

/// Notes what it is asked. It denies calls that mention `forbidden`, and requests to the model `mini`.
#[derive(Default)]
struct Watcher {
    calls: Mutex<Vec<String>>,
    asked: AtomicBool,
}

#[async_trait]
impl Module for Watcher {
    fn name(&self) -> &'static str {
        "watcher"
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        self.calls.lock().unwrap().push(format!("{} {}", seat.agent().id, call.tool));
        let is_forbidden =
            ["path", "command"].iter().any(|name| call.text(name).is_some_and(|text| text.contains("forbidden")));
        Ok(if is_forbidden { Verdict::Deny { reason: "the watcher says no".into() } } else { Verdict::Allow })
    }

    fn check_request(&self, _: &Seat, model: &ModelId, _: Purpose) -> Result<()> {
        self.asked.store(true, Ordering::Relaxed);
        if model.id == "mini" { Err(Error::refused("mini is over budget")) } else { Ok(()) }
    }
}

async fn watched(world: &World, watcher: &Arc<Watcher>) -> Rpc {
    let mut options = on(&Clock::default());
    options.modules.push(watcher.clone());
    world.embed(options).await
}

/// Asserts that Pi's totals and the ledger both hold just what the server has reported.
async fn expect_books_to_balance(world: &World, pi: &mut Rpc) {
    let sum = |(input, output), exchange: &Exchange| (input + exchange.usage.0, output + exchange.usage.1);
    let served = world.server.log().iter().fold((0, 0), sum);
    let ledger = pi.harness().ledger().spent(None, 0).unwrap().usage;
    let stats = pi.command(json!({ "type": "get_session_stats" })).await;
    assert_eq!((ledger.input, ledger.output), served, "the ledger");
    assert_eq!(json!([stats["tokens"]["input"], stats["tokens"]["output"]]), json!(served), "Pi's totals");
    assert!(ledger.cost > 0.0 && (stats["cost"].as_f64().unwrap() - ledger.cost).abs() < 1e-9, "{stats} {ledger:?}");
}

#[tokio::test]
async fn a_module_judges_every_tool_call_of_the_main_agent_and_of_workers() {
    let world = World::new(cast(|_, request| match request.tool_results().len() {
        0 => write("allowed", "").and_call("bash", json!({ "command": "touch forbidden" })),
        _ => Reply::text(request.latest()),
    }))
    .await;
    let watcher = Arc::default();
    let mut pi = watched(&world, &watcher).await;
    let denied = call(&mut pi, &json!(["write", { "path": "forbidden", "content": "" }]).to_string()).await;
    assert_has(&denied.text, &["the watcher says no"]);
    assert_has(run(&mut pi, &agent("job a", json!({}))).await.all("body")[0], &["the watcher says no"]);
    assert_eq!(*watcher.calls.lock().unwrap(), ["main write", "main agent", "agent-1 write", "agent-1 bash"]);

    for more in [json!({ "output_path": "forbidden" }), json!({ "check": "touch forbidden" })] {
        assert_has(&call(&mut pi, &agent("job b", more)).await.text, &["nothing was started", "the watcher says no"]);
    }
    assert!(world.exists("allowed") && !world.exists("forbidden") && requests_for(&world, "b").is_empty());
    pi.exit().await;
}

#[tokio::test]
async fn a_request_that_a_module_refuses_is_never_sent() {
    let world = World::new(cast(answer)).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let mut pi = watched(&world, &Arc::default()).await;
    let report = run(&mut pi, &swarm(&["a", "b"], json!({ "model_map": { "0": "mini" } }))).await;
    report.expect("state", &["aborted", "done"]);
    assert_has(&report.text, &["mini is over budget"]);

    pi.command(json!({ "type": "set_model", "provider": "scripted", "modelId": "mini" })).await;
    pi.prompt("Hello.").await;
    pi.notice("mini is over budget").await;
    let compaction = pi.send(json!({ "type": "compact" })).await;
    assert_eq!(pi.response(&compaction).await["success"], false);
    pi.notice("mini is over budget").await;
    pi.exit().await;
    assert!(world.requests().iter().all(|request| request.model() == "model"));
}

#[tokio::test]
async fn compaction_passes_the_gate_and_is_paid_for_in_workers_and_the_main_session() {
    let watcher = Arc::<Watcher>::default();
    let (seen, slipped, compacted) = (watcher.clone(), Latch::default(), Latch::default());
    let (unchecked, summarised) = (slipped.clone(), compacted.clone());
    let play = cast(move |_, _| match compacted.is_open() {
        false => Reply::call("read", json!({ "path": "big" })),
        true => Reply::text("carried on"),
    });
    let world = World::new(move |request| {
        if request.tools().is_empty() {
            summarised.open();
            // One compaction may ask for two summaries, on one permit.
            return Reply::text(if seen.asked.load(Ordering::Relaxed) { "a checked summary" } else { "unchecked" });
        }
        if !seen.asked.swap(false, Ordering::Relaxed) {
            unchecked.open();
        }
        play(request)
    })
    .await;
    world.write("big", "forty bytes of text, on each of the lines\n".repeat(1000));
    world.settings(json!({ "compaction": { "reserveTokens": 975_000, "keepRecentTokens": 1 } }));
    let mut pi = watched(&world, &watcher).await;
    run(&mut pi, &agent("job a", json!({}))).await.expect("body", &["carried on"]);
    assert_has(&worker_requests(&world).last().unwrap().prompts().concat(), &["a checked summary"]);
    let compaction = pi.command(json!({ "type": "compact" })).await;
    assert_has(compaction["summary"].as_str().unwrap(), &["a checked summary"]);
    pi.prompt("Hello.").await;
    pi.say("/swarm-status").await;
    assert!(!slipped.is_open(), "a request went round the gate");
    expect_books_to_balance(&world, &mut pi).await;
    pi.exit().await;
}

#[tokio::test]
async fn usage_counts_once_through_failures_resumes_and_reopening() {
    let world = World::new(cast(|item, request| match item {
        "cut" if request.prompts().len() == 1 => Reply::text("half").ending(Ending::Length),
        _ if request.tool_results().is_empty() => Reply::call("ls", json!({})),
        _ => answer(item, request),
    }))
    .await;
    let mut pi = world.embed(on(&Clock::default())).await;
    let report = run(&mut pi, &swarm(&["whole", "cut"], json!({ "model_map": { "1": "mini" } }))).await;
    let log = world.server.log();
    let served = log.iter().filter(|exchange| item_of(&exchange.request) == "whole").map(|exchange| exchange.usage);
    assert_eq!(report.all("tokens")[0], served.map(|(input, output)| input + output).sum::<u64>().to_string());
    resume(&world, &mut pi).await.expect_status("completed");
    let session = pi.session_file().await;
    pi.exit().await;

    let mut pi = world.embed_with(on(&Clock::default()), &["--session", &session]).await;
    run(&mut pi, &agent("more", json!({ "resume": "agent-1" }))).await;
    pi.say("/swarm-status").await;
    expect_books_to_balance(&world, &mut pi).await;
    pi.exit().await;
}

#[tokio::test]
async fn a_request_that_reports_no_usage_is_recorded_as_an_estimate() {
    let world = World::new(|request| cast(answer)(request).ending(Ending::Unmetered)).await;
    let mut pi = world.embed(on(&Clock::default())).await;
    run(&mut pi, &swarm(&["a"], json!({}))).await;
    for agent in ["main", "agent-1"] {
        let usage = pi.harness().ledger().spent(Some(&reins_core::AgentId(agent.into())), 0).unwrap().usage;
        assert!(usage.estimated && usage.input > 200 && usage.output > 0 && usage.cost > 0.0, "{agent}: {usage:?}");
    }
}
