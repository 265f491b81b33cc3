//! Tasks whose engine or Pi goes away under them.

use super::*;

const LOST: &str = "state=\"failed\" stop_reason=\"process_restart\"";

#[tokio::test]
async fn a_job_ends_with_a_killed_engine_and_the_parent_is_told() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, LINGER).await;
    let pids = world.listed_processes().await;
    signal(pi.engine_pid(), Signal::KILL);
    assert_has(&told(&world, &mut pi, &id).await, &[LOST]);
    footer(&mut pi, "tasks", None).await;
    all_end(&pids).await;
    pi.exit().await;
}

#[tokio::test]
async fn a_job_ends_with_a_killed_pi_and_a_reopened_session_tells_it_once_the_user_speaks() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, LINGER).await;
    let (pids, file, engine) = (world.listed_processes().await, pi.session_file().await, pi.engine_pid());
    signal(pi.pid(), Signal::KILL);
    all_end(&[pids, vec![engine]].concat()).await;

    let mut pi = world.reopen(&file).await;
    pi.notice("1 background task ended").await;
    pi.reload().await;
    pi.prompt("Back.").await;
    assert_has(&told(&world, &mut pi, &id).await, &[LOST, "\nlingering\n"]);
    assert_has(&world.requests()[2].prompts().concat(), &["Back."]);
    pi.exit().await;

    let mut pi = world.reopen(&file).await;
    assert_has(&call(&mut pi, "task_output", json!({ "task_id": id })).await.text, &[LOST, "\nlingering\n"]);
    assert_eq!(results(&world).len(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn a_job_ends_even_when_pi_and_the_engine_are_killed_together() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    start_job(&mut pi, "sleep 200 & echo $$ $! > pids; wait").await;
    let (pids, engine) = (world.listed_processes().await, pi.engine_pid());
    for (pid, sent) in [(pi.pid(), Signal::STOP), (engine, Signal::KILL), (pi.pid(), Signal::KILL)] {
        signal(pid, sent);
    }
    all_end(&pids).await;
}

#[tokio::test]
async fn a_result_that_came_while_the_parent_was_busy_survives_closing() {
    let world = World::new(|request| match request.ends_with_tool_result() {
        true => Reply::text("Hm.").once(&Latch::default()),
        false => parent(request),
    })
    .await;
    let mut pi = world.rpc().await;
    pi.say(&typed("run_background", json!({ "command": "echo built" }))).await;
    let id = id_in(&pi.tool_result("run_background").await.text);
    footer(&mut pi, "tasks", None).await;
    let (file, engine) = (pi.session_file().await, pi.engine_pid());
    signal(pi.pid(), Signal::KILL);
    all_end(&[engine]).await;
    let mut pi = world.reopen(&file).await;
    pi.prompt("Back.").await;
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"completed\"", "\nbuilt\n"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_subagent_carries_on_through_a_reload_and_a_killed_engine() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let mut pi = world.rpc().await;
    let id = start_agent(&mut pi, "Look").await;
    world.wait_for_requests(1, is_worker).await;
    pi.reload().await;
    world.wait_for_requests(2, is_worker).await;
    signal(pi.engine_pid(), Signal::KILL);
    world.wait_for_requests(3, is_worker).await;
    latch.open();
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"completed\"", "Look answered"]);
    let last = world.requests().into_iter().rfind(|request| is_worker(request)).unwrap();
    assert_eq!(last.prompts().iter().filter(|prompt| *prompt == "Look").count(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn a_subagent_of_a_closed_session_fails_and_can_be_resumed() {
    let latch = Latch::default();
    let world = held_by(&latch).await;
    let mut pi = world.rpc().await;
    let id = start_agent(&mut pi, "Look").await;
    world.wait_for_requests(1, is_worker).await;
    let file = pi.session_file().await;
    pi.exit().await;
    latch.open();
    let mut pi = world.reopen(&file).await;
    pi.prompt("Back.").await;
    assert_has(&told(&world, &mut pi, &id).await, &[LOST, "agent-1"]);
    let resume = json!({ "description": "again", "prompt": "Go on", "resume": "agent-1" });
    assert_has(&call(&mut pi, "agent", resume).await.text, &["state=\"done\"", "Look answered"]);
    pi.exit().await;
}
