//! Subagents and swarms as tasks.

use std::time::Duration;

use super::*;

fn swarm(items: &[&str]) -> Value {
    json!({ "description": "survey", "prompt_template": "{{item}}", "items": items, "run_in_background": true })
}

#[tokio::test]
async fn a_subagent_explores_by_default_and_its_answer_reaches_the_parent() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = world_with(move |request| match request.ends_with_tool_result() {
        false => Reply::call("ls", json!({ "path": "." })),
        true => Reply::text("It is empty.").once(&held),
    })
    .await;
    let mut pi = world.rpc().await;
    let id = id_in(&call(&mut pi, "run_background", json!({ "prompt": "Look", "output_path": "out.md" })).await.text);
    world.wait_for_requests(2, is_worker).await;
    footer(&mut pi, "task-agents", Some("1 agent")).await;
    assert!(
        world.requests().iter().filter(|request| is_worker(request)).all(|request| !request.tools().contains(&"write"))
    );
    assert_has(&call(&mut pi, "task_output", json!({ "task_id": id })).await.text, &["running", "agent-1: ls ."]);

    latch.open();
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"completed\"", "label=\"Look\"", "It is empty."]);
    footer(&mut pi, "task-agents", None).await;
    assert_has(&world.read("out.md"), &["It is empty."]);
    assert_has(&call(&mut pi, "task_output", json!({ "task_id": id })).await.text, &["It is empty."]);
    pi.exit().await;
}

#[tokio::test]
async fn a_swarm_is_one_task_that_gives_every_answer_and_fails_if_a_member_does() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let mut pi = world.rpc().await;
    let id = id_in(&call(&mut pi, "agent_swarm", swarm(&["a", "bad", "c"])).await.text);
    footer(&mut pi, "task-agents", Some("3 agents")).await;
    assert_eq!(call(&mut pi, "task_list", json!({ "active_only": true })).await.text.lines().count(), 1);
    latch.open();
    let result = told(&world, &mut pi, &id).await;
    assert_has(&result, &["<task state=\"failed\"", "no such luck", "2/3 done", "a answered", "c answered"]);
    assert_has(&call(&mut pi, "task_list", json!({ "active_only": true })).await.text, &["No background task"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_subagent_that_runs_for_thirty_minutes_fails() {
    let (world, clock) = (held_by(&Latch::default()).await, Clock::default());
    let mut pi = world.embed(on(&clock)).await;
    let arguments = json!({ "description": "slow", "prompt": "a", "run_in_background": true });
    let id = id_in(&call(&mut pi, "agent", arguments).await.text);
    world.wait_for_requests(1, is_worker).await;
    clock.skip(Duration::from_secs(30 * 60));
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"failed\" stop_reason=\"timeout_30min\""]);
    pi.exit().await;
}

#[tokio::test]
async fn agents_that_wait_for_a_quota_stay_a_running_task_and_can_be_tried_early() {
    let latch = Latch::default();
    let reset = latch.clone();
    let spent = Reply::text("insufficient_quota").ending(Ending::Error { status: 429, retry_after: Some(7200) });
    let world = world_with(move |_| if reset.is_open() { Reply::text("a answered") } else { spent.clone() }).await;
    let mut pi = world.rpc().await;
    let id = id_in(&call(&mut pi, "agent_swarm", swarm(&["a"])).await.text);
    pi.notice("out of quota").await;
    assert_has(
        &call(&mut pi, "task_output", json!({ "task_id": id })).await.text,
        &["<task state=\"running\"", "parked"],
    );
    latch.open();
    pi.say("/swarm-resume").await;
    assert_has(&told(&world, &mut pi, &id).await, &["<task state=\"completed\"", "a answered"]);
    pi.exit().await;
}

#[tokio::test]
async fn esc_and_cancel_leave_a_task_running() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let mut pi = world.rpc().await;
    let id = id_in(&call(&mut pi, "agent_swarm", swarm(&["a"])).await.text);
    pi.say(&typed("task_output", json!({ "task_id": id, "block": true, "timeout": 600 }))).await;
    pi.wait_for("the wait", |record| record["type"] == "tool_execution_start" && record["toolName"] == "task_output")
        .await;
    pi.abort().await;
    pi.say("/cancel --force").await;
    pi.notice("Only background agents").await;
    pi.say("/swarm-resume").await;
    pi.notice("Nothing to resume").await;
    latch.open();
    assert_has(&told(&world, &mut pi, &id).await, &["<task state=\"completed\"", "a answered"]);
    pi.exit().await;
}

#[tokio::test]
async fn stopping_a_swarm_ends_its_processes_and_keeps_finished_answers() {
    let world = world_with(|request| match request.prompts()[0].as_str() {
        "quick" => Reply::text("quick answered"),
        _ => Reply::call("bash", json!({ "command": LINGER })),
    })
    .await;
    let mut pi = world.rpc().await;
    let mut one_by_one = swarm(&["quick", "slow", "never"]);
    one_by_one["max_concurrency"] = 1.into();
    let id = id_in(&call(&mut pi, "agent_swarm", one_by_one).await.text);
    let pids = world.listed_processes().await;
    let stopped = call(&mut pi, "task_stop", json!({ "task_id": id, "reason": "enough" })).await.text;
    assert_has(&stopped, &["state=\"aborted\" stop_reason=\"enough\"", "quick answered", "1/3 done, 2 aborted"]);
    all_end(&pids).await;
    pi.exit().await;
}
