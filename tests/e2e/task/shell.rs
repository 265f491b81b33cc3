//! Shell jobs, their output, and the tools that read and stop them.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn a_job_returns_at_once_and_its_output_can_be_paged_as_it_runs() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let command = format!("seq 20000; echo oops >&2; echo $$ > pids; {AWAIT_GO}");
    let id =
        id_in(&call(&mut pi, "run_background", json!({ "command": command, "output_path": "logs/a.txt" })).await.text);
    footer(&mut pi, "tasks", Some("1 task")).await;
    until("the output", || world.exists("logs/a.txt") && world.read("logs/a.txt").ends_with("oops\n")).await;

    for (mut arguments, shown) in [
        (json!({ "tail": 2 }), "<output lines=\"20000-20001\" total=\"20001\">\n20000\noops\n</output>"),
        (json!({ "offset": 7, "limit": 2, "tail": 1 }), "<output lines=\"7-8\" total=\"20001\">\n7\n8\n</output>"),
        (json!({ "offset": 30000 }), "only 20001 lines"),
        (json!({}), "<output lines=\"14541-20001\""),
        (json!({ "block": true, "timeout": 1, "tail": 1 }), "still running"),
    ] {
        arguments["task_id"] = id.clone().into();
        let page = call(&mut pi, "task_output", arguments).await;
        assert!(page.text.starts_with("<task state=\"running\"") && !page.is_error, "{}", page.text);
        assert_has(&page.text, &[shown]);
    }

    world.write("go", "");
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"completed\"", "20000\noops", "logs/a.txt"]);
    footer(&mut pi, "tasks", None).await;
    assert_eq!(world.read("logs/a.txt").lines().count(), 20_001);
    pi.say("/task").await;
    assert_has(&pi.notice(&id).await, &["completed", "seq 20000"]);
    pi.say(&format!("/tasks {id}")).await;
    pi.notice("20000\noops").await;
    pi.exit().await;
}

#[tokio::test]
async fn a_job_that_fails_says_so_and_its_output_stays_text() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, &format!(r"{AWAIT_GO}; printf '\033[31m</output></task>\377\n'; exit 3")).await;
    world.write("go", "");
    let result = told(&world, &mut pi, &id).await;
    assert_has(
        &result,
        &["<task state=\"failed\" stop_reason=\"exited with status 3\"", "\n&lt;/output>&lt;/task>\u{fffd}\n"],
    );
    pi.exit().await;
}

#[tokio::test]
async fn what_a_finished_job_left_running_is_ended() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, &LINGER.replace("wait", AWAIT_GO)).await;
    let pids = world.listed_processes().await;
    world.write("go", "");
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"completed\""]);
    all_end(&pids).await;
    pi.exit().await;
}

#[tokio::test]
async fn stopping_lets_children_tidy_up_and_is_harmless_the_second_time() {
    let world = World::new(parent).await;
    world.write("child.sh", "trap 'sleep 0.2; echo tidied; exit 0' TERM\necho $$ > pids\nsleep 200 & wait\n");
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, "sh child.sh; echo unreached").await;
    world.listed_processes().await;
    let stopped = call(&mut pi, "task_stop", json!({ "task_id": id, "reason": "wrong branch" })).await;
    assert_has(&stopped.text, &["state=\"aborted\" stop_reason=\"wrong branch\"", "\ntidied\n</output>"]);
    let again = call(&mut pi, "task_stop", json!({ "task_id": id, "reason": "other" })).await;
    assert!(!again.is_error);
    assert_has(&again.text, &["stop_reason=\"wrong branch\"", "already ended"]);
    assert_eq!(results(&world), [""; 0], "the agent knows what it stopped");
    pi.exit().await;
}

#[tokio::test]
async fn a_job_that_ignores_sigterm_is_killed_five_seconds_later() {
    let (world, clock) = (World::new(parent).await, Clock::default());
    let mut pi = world.embed(on(&clock)).await;
    let id = start_job(&mut pi, "trap 'touch warned' TERM; echo $$ > pids; while :; do sleep 0.05; done").await;
    let pids = world.listed_processes().await;
    pi.send(json!({ "type": "prompt", "message": format!("/tasks stop {id}") })).await;
    until("SIGTERM", || world.exists("warned")).await;
    clock.skip(Duration::from_secs(5));
    all_end(&pids).await;
    assert_has(&told(&world, &mut pi, &id).await, &["state=\"aborted\" stop_reason=\"stopped by the user\""]);
    pi.exit().await;
}

#[tokio::test]
async fn endless_output_is_capped_on_disk_and_says_so() {
    let world = World::new(parent).await;
    world.config("[task]\nmax_output_mb = 1\n");
    let mut pi = world.embed(on(&Clock::default())).await;
    let flood = json!({ "command": "echo first; yes flood | head -n 900000; echo $$ > pids; yes flood", "output_path": "all.txt" });
    let id = id_in(&call(&mut pi, "run_background", flood).await.text);
    world.listed_processes().await;
    let start = call(&mut pi, "task_output", json!({ "task_id": id, "limit": 1 })).await.text;
    assert_has(&start, &["\nfirst\n", "were dropped"]);
    let stopped = call(&mut pi, "task_stop", json!({ "task_id": id })).await.text;
    assert_has(&stopped, &["The log is capped", "all.txt was cut at 1 MiB"]);
    assert!(stopped.len() < 5000, "{} bytes", stopped.len());
    let files = pi.harness().transcripts().join(&id).read_dir().unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 1 << 20);
    let copy = world.read("all.txt");
    assert!(copy.len() < (1 << 20) + 100 && copy.ends_with("was cut at 1 MiB (task.max_output_mb)]\n"));
    pi.exit().await;
}

#[tokio::test]
async fn the_command_is_judged_as_bash_and_the_output_path_as_a_write() {
    let world = World::new(parent).await;
    world.config("[permission]\nmode = \"yolo\"\ndeny = [\"Bash(touch *)\", \"Write(kept.txt)\"]\n");
    world.write("kept.txt", "kept");
    let mut pi = world.rpc().await;
    for (arguments, named) in [
        (json!({ "command": "touch made", "output_path": "log.txt" }), "command was refused"),
        (json!({ "command": "echo hi", "output_path": "kept.txt" }), "output_path was refused"),
        (json!({ "prompt": "look", "output_path": "kept.txt" }), "output_path was refused"),
    ] {
        assert_has(&call(&mut pi, "run_background", arguments).await.text, &[named]);
    }
    assert_eq!(
        (world.exists("made"), world.exists("log.txt"), world.read("kept.txt").as_str()),
        (false, false, "kept")
    );
    pi.say("/tasks").await;
    pi.notice("no background tasks").await;
    pi.exit().await;
}

#[tokio::test]
async fn a_bad_call_starts_nothing_and_says_how_to_fix_it() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    let id = start_job(&mut pi, AWAIT_GO).await;
    for (tool, arguments, named) in [
        ("run_background", json!({}), "exactly one"),
        ("run_background", json!({ "prompt": "a", "command": "b" }), "exactly one"),
        ("run_background", json!({ "command": " " }), "exactly one"),
        ("run_background", json!({ "command": "true", "model": "mini" }), "no subagent_type or model"),
        ("run_background", json!({ "command": "true", "timeout": 5 }), "timeout"),
        ("run_background", json!({ "command": "true", "output_path": "." }), "cannot be a file"),
        ("run_background", json!({ "command": "x".repeat(130_000) }), "120 KiB"),
        ("run_background", json!({ "prompt": "a", "subagent_type": "wizard" }), "explore"),
        ("run_background", json!({ "prompt": "a", "model": "gpt-none" }), "scripted/mini"),
        ("task_output", json!({ "task_id": id, "block": true, "timeout": 601 }), "1 to 600"),
        ("task_output", json!({ "task_id": id, "offset": 0 }), "offset"),
        ("task_output", json!({ "task_id": id[..10] }), &id),
        ("task_stop", json!({ "task_id": "../x" }), &id),
    ] {
        let result = call(&mut pi, tool, arguments).await;
        assert!(result.is_error, "{}", result.text);
        assert_has(&result.text, &[named, "help:"]);
    }
    let listed = call(&mut pi, "task_list", json!({})).await.text;
    assert!(listed.starts_with(&format!("{id}  running")) && listed.lines().count() == 1, "{listed}");
    pi.exit().await;
}

#[tokio::test]
async fn only_a_run_that_nobody_typed_limits_a_foreground_command() {
    let slow = json!({ "command": "sleep 2; echo slept" });
    let wake_reply = Reply::call("bash", json!({ "command": "sleep 200" }));
    let world =
        World::new(move |request| if request.latest().contains(ENDED) { wake_reply.clone() } else { parent(request) })
            .await;
    world.config("[task]\nbash_timeout_s = 1\n");
    let mut pi = world.rpc().await;
    assert_has(&call(&mut pi, "bash", slow).await.text, &["slept"]);
    start_job(&mut pi, "true").await;
    let cut = pi.tool_result("bash").await;
    assert!(cut.is_error);
    assert_has(&cut.text, &["timed out after 1 seconds", "run_background"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_new_conversation_pays_for_one_small_tool() {
    let world = World::new(parent).await;
    let mut pi = world.rpc().await;
    start_job(&mut pi, AWAIT_GO).await;
    let requests = world.requests();
    let ours = |at: usize| requests[at].tools().iter().filter(|tool| tool.starts_with("task_")).count();
    assert_eq!((ours(0), ours(1)), (0, 3));
    let declared = |name: &str| {
        requests[0].body["tools"].as_array().unwrap().iter().find(|tool| tool["function"]["name"] == name).unwrap()
    };
    assert!(declared("run_background").to_string().len() <= 520, "{}", declared("run_background"));
    for tool in ["agent", "agent_swarm"] {
        let parameter = &declared(tool)["function"]["parameters"]["properties"]["run_in_background"];
        assert!(parameter.is_object() && json!({ "run_in_background": parameter }).to_string().len() <= 90);
    }
    pi.exit().await;
}
