//! A task's end reaches the parent once, whatever the parent is doing, and with no polling.

use super::*;

#[tokio::test]
async fn an_idle_parent_makes_no_request_until_the_task_ends() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, AWAIT_GO).await;
    world.write("go", "");
    told(&world, &mut pi, &id).await;
    pi.prompt("Anything else?").await;
    assert_eq!((world.requests().len(), results(&world).len()), (4, 1));
    pi.exit().await;
}

#[tokio::test]
async fn a_streaming_parent_is_told_when_it_has_finished() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = World::new(
        move |request| if request.latest() == "Think." { Reply::text("Hm.").once(&held) } else { parent(request) },
    )
    .await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, AWAIT_GO).await;
    pi.say("Think.").await;
    world.wait_for_requests(3, |_| true).await;
    world.write("go", "");
    footer(&mut pi, "tasks", None).await;
    latch.open();
    told(&world, &mut pi, &id).await;
    assert_eq!(world.requests()[3].texts("assistant").last().unwrap(), "Hm.");
    pi.exit().await;
}

#[tokio::test]
async fn a_compacting_parent_is_told_afterwards_and_reminded_of_what_still_runs() {
    let latch = Latch::default();
    let held = latch.clone();
    let is_summary = |request: &Request| request.tools().is_empty();
    let world = World::new(
        move |request| if is_summary(request) { Reply::text("Summary.").once(&held) } else { parent(request) },
    )
    .await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let mut pi = world.rpc().await;
    let (ending, lasting) = (start_job(&mut pi, AWAIT_GO).await, start_job(&mut pi, "sleep 200").await);
    footer(&mut pi, "tasks", Some("1 task")).await;
    pi.send(json!({ "type": "compact" })).await;
    world.wait_for_requests(1, is_summary).await;
    world.write("go", "");
    footer(&mut pi, "tasks", Some("1 task")).await;
    latch.open();
    told(&world, &mut pi, &ending).await;
    let prompts = world.requests().last().unwrap().prompts().concat();
    assert_has(&prompts, &["Summary.", "still running", &format!("{lasting}  running  sleep 200")]);
    pi.exit().await;
}

#[tokio::test]
async fn ten_tasks_that_end_together_share_a_turn() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let mut pi = world.rpc().await;
    pi.prompt(&json!(vec![json!(["run_background", { "prompt": "Look" }]); 10]).to_string()).await;
    world.wait_for_requests(10, is_worker).await;
    let id = id_in(&pi.tool_result("run_background").await.text);
    latch.open();
    told(&world, &mut pi, &id).await;
    assert_eq!((results(&world).len(), world.requests().len()), (10, 13));
    pi.exit().await;
}

#[tokio::test]
async fn results_that_pi_stored_just_before_it_was_killed_are_not_told_again_with_the_rest_of_their_turn() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let (killer, fatal) = (world.agent_dir.join("extensions/kill.js"), r#"event.message?.customType === "reins-task""#);
    let handler = format!(r#"(event) => void ({fatal} && process.kill(process.pid, "SIGKILL"))"#);
    world.write(&killer, format!(r#"export default (pi) => pi.on("before_agent_start", {handler});"#));
    let mut pi = world.rpc().await;
    pi.prompt(&json!(vec![json!(["run_background", { "prompt": "Look" }]); 3]).to_string()).await;
    world.wait_for_requests(3, is_worker).await;
    let (file, engine) = (pi.session_file().await, pi.engine_pid());
    latch.open();
    all_end(&[engine]).await;
    let stored = || world.read(&file).matches(r#""customType":"reins-task""#).count();
    assert_eq!(stored(), 2);

    std::fs::remove_file(killer).unwrap();
    let mut pi = world.reopen(&file).await;
    pi.prompt("[]").await;
    until("the last result", || stored() >= 3).await;
    pi.exit().await;
    assert_eq!(stored(), 3);
}

#[tokio::test]
async fn a_result_that_a_blocking_call_gave_is_not_told_again() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, &format!("{AWAIT_GO}; echo built")).await;
    let calls = json!([["task_output", { "task_id": id, "block": true }], ["write", { "path": "go", "content": "" }]]);
    pi.prompt(&calls.to_string()).await;
    assert_has(&pi.tool_result("task_output").await.text, &["<task state=\"completed\"", "\nbuilt\n"]);
    let later = start_job(&mut pi, "true").await;
    told(&world, &mut pi, &later).await;
    assert_eq!(results(&world).len(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn print_mode_waits_for_its_tasks_and_exits_with_the_outcome() {
    let world = World::new(|request| match request.latest() {
        result if result.contains(ENDED) => Reply::text(result),
        _ => parent(request),
    })
    .await;
    for (status, code, state) in [(0, 0, "completed"), (7, 1, "failed")] {
        let _ = std::fs::remove_file(world.project.join("go"));
        let earlier = world.requests().len();
        let job = typed("run_background", json!({ "command": format!("{AWAIT_GO}; exit {status}") }));
        let running = tokio::spawn(Running::start(world.reins(&["pi", "-p", &job])).finish());
        world.wait_for_requests(earlier + 2, |_| true).await;
        world.write("go", "");
        assert_has(&running.await.unwrap().exits(code).stdout, &[&format!("<task state=\"{state}\"")]);
    }
}

#[tokio::test]
async fn a_waiting_goal_goes_on_when_a_task_ends() {
    let world = World::new(|request| match request.tool_results().len() {
        0 => Reply::call("run_background", json!({ "command": AWAIT_GO })),
        1 => Reply::call("goal_wait", json!({ "reason": "the build" })),
        _ if request.latest().contains(ENDED) => Reply::text("Built.").once(&Latch::default()),
        _ => Reply::text("Waiting."),
    })
    .await;
    let mut pi = world.embed(on(&Clock::default())).await;
    pi.say("/goal ship it").await;
    let harness = pi.harness().clone();
    let is_waiting = || harness.goals().unwrap().standing(&harness).is_some_and(|goal| goal.waiting);
    until("the goal to wait", || is_waiting() && harness.main_state().is_idle()).await;
    world.write("go", "");
    world.wait_for_requests(1, |request| request.latest().contains(ENDED)).await;
    until("the goal to go on", || !is_waiting()).await;
    pi.exit().await;
}
