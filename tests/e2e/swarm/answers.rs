//! The main job: workers use real tools, and the parent gets what they say.

use super::*;

#[tokio::test]
async fn every_answer_reaches_the_parent_in_input_order() {
    let last_done = Latch::default();
    let latch = last_done.clone();
    let world = World::new(cast(move |item, request| match item {
        "first" => answer(item, request).once(&latch),
        _ => answer(item, request),
    }))
    .await;
    let mut pi = world.rpc().await;
    pi.say(&swarm(&["first", "$& {{item}}", "first again"], json!({}))).await;
    progress(&mut pi, "2/3 done").await;
    last_done.open();
    pi.settled().await;

    let report = Report::of(&world.requests().last().unwrap().latest());
    report.expect_status("completed");
    report.expect("body", &["first answered", "$& {{item}} answered", "first again answered"]);
    report.expect("id", &["agent-1", "agent-2", "agent-3"]);
    report.expect("turns", &["1"; 3]);
    assert_eq!(requests_for(&world, "first")[0].prompts(), ["job first"], "a worker sees only its prompt");
    pi.exit().await;
}

#[tokio::test]
async fn workers_edit_files_and_run_commands_in_the_project() {
    let world = World::new(cast(|item, request| match request.tool_results().as_slice() {
        [] => Reply::call("read", json!({ "path": item })),
        [old] => Reply::call("edit", json!({ "path": item, "edits": [{ "oldText": old, "newText": "echo new" }] })),
        [_, _] => write(&format!("notes/{item}"), "changed"),
        [_, _, _] => bash(&format!("sh {item}")),
        [.., output] => Reply::text(output.trim()),
    }))
    .await;
    world.write("a.sh", "echo old a");
    world.write("b.sh", "echo old b");
    let mut pi = world.rpc().await;
    run(&mut pi, &swarm(&["a.sh", "b.sh"], json!({}))).await.expect("body", &["new", "new"]);
    let files = ["a.sh", "b.sh", "notes/a.sh", "notes/b.sh"].map(|path| world.read(path));
    assert_eq!(files, ["echo new", "echo new", "changed", "changed"]);
    pi.exit().await;
}

#[tokio::test]
async fn an_agent_has_only_the_tools_of_its_type() {
    let world = World::new(cast(|item, request| match request.tool_results().len() {
        0 => write(item, "written").and_call("bash", json!({ "command": format!("touch {item}") })),
        _ => answer(item, request),
    }))
    .await;
    let mut pi = world.rpc().await;
    for kind in ["coder", "explore", "plan"] {
        run(&mut pi, &agent(&format!("job {kind}"), json!({ "subagent_type": kind }))).await.expect("state", &["done"]);
        let request = &requests_for(&world, kind)[0];
        let has = |tool| request.tools().contains(&tool);
        assert_eq!(["read", "grep", "find", "ls"].map(has), [true; 4], "{kind}");
        assert_eq!(["bash", "edit", "write"].map(has), [kind == "coder"; 3], "{kind}");
        assert_eq!(world.exists(kind), kind == "coder", "{kind}");
    }
    run(&mut pi, &agent("job reviewer", json!({ "subagent_type": "reviewer" }))).await.expect("state", &["done"]);
    assert!(!world.exists("reviewer"));
    pi.exit().await;
}

#[tokio::test]
async fn a_fork_starts_from_the_conversation_and_leaves_it_alone() {
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    pi.prompt("The colour is teal.").await;
    run(&mut pi, &agent("job forked", json!({ "context": "fork" }))).await.expect("body", &["forked answered"]);
    let fork = &requests_for(&world, "forked")[0];
    assert_eq!((fork.prompts()[0].as_str(), fork.latest().as_str()), ("The colour is teal.", "job forked"));
    assert_eq!(fork.tool_results().len(), 1, "providers refuse a call that has no result");
    assert!(!fork.tools().contains(&"agent"));
    assert_eq!(world.requests().last().unwrap().prompts().len(), 2);
    pi.exit().await;
}

#[tokio::test]
async fn an_agent_resumed_by_id_keeps_its_conversation_type_and_model_even_after_reopening() {
    let world = World::new(cast(|_, request| Reply::text(request.prompts().join(", ")))).await;
    let mut pi = world.rpc().await;
    run(&mut pi, &swarm(&["a", "b"], json!({ "model": "mini", "subagent_type": "explore" }))).await;
    let report = run(&mut pi, &agent("more", json!({ "resume": "agent-2" }))).await;
    report.expect("body", &["job b, more"]);
    report.expect("turns", &["1"]);
    let session = pi.session_file().await;
    pi.exit().await;

    let mut pi = world.reopen(&session).await;
    let report = run(&mut pi, &swarm(&["c"], json!({ "resume_agent_ids": { "agent-2": "last" } }))).await;
    report.expect("id", &["agent-2", "agent-3"]);
    report.expect("body", &["job b, more, last", "job c"]);
    report.expect("model", &["scripted/mini", "scripted/model"]);
    assert!(requests_for(&world, "b").iter().all(|request| !request.tools().contains(&"write")));
    pi.exit().await;
}

#[tokio::test]
async fn a_running_agent_gets_a_steering_message_before_its_next_request() {
    let steered = Latch::default();
    let latch = steered.clone();
    let world = World::new(cast(move |_, request| match request.tool_results().len() {
        0 => Reply::call("ls", json!({})).once(&latch),
        _ => Reply::text(request.latest()),
    }))
    .await;
    let mut pi = world.rpc().await;
    // The parent is free to steer only while no call of its own waits for the swarm.
    pi.say(&swarm(&["a"], json!({}))).await;
    world.wait_for_requests(1, is_worker).await;
    pi.abort().await;
    pi.say("/swarm-resume").await;
    world.wait_for_requests(2, is_worker).await;

    let steer = |agent| json!(["agent_steer", { "agent_id": agent, "message": "Use tabs." }]).to_string();
    let missed = call(&mut pi, &steer("agent-9")).await;
    assert!(missed.is_error);
    assert_has(&missed.text, &["agent-9", "running now: agent-1"]);
    assert!(!call(&mut pi, &steer("agent-1")).await.is_error);
    steered.open();
    pi.settled().await;
    Report::of(&world.requests().last().unwrap().latest()).expect("body", &["Use tabs."]);
    pi.exit().await;
}

#[tokio::test]
async fn a_file_that_a_running_member_changed_is_refused_to_others_and_shared_files_are_flagged() {
    let (written, refused) = (Latch::default(), Latch::default());
    let world = World::new(cast(move |item, request| match (item, request.tool_results().as_slice()) {
        ("owner", []) => write("shared.txt", "owner"),
        ("owner", _) => {
            written.open();
            answer(item, request).once(&refused)
        }
        ("rival", []) => write("./sub/../shared.txt", "rival").once(&written),
        ("rival", [result, ..]) => {
            refused.open();
            Reply::text(result)
        }
        (_, []) => write("log.txt", item),
        _ => answer(item, request),
    }))
    .await;
    let mut pi = world.rpc().await;
    let report = run(&mut pi, &swarm(&["owner", "rival"], json!({}))).await;
    assert_has(report.all("body")[1], &["was not changed", "agent-1"]);
    assert_eq!(world.read("shared.txt"), "owner");
    assert!(!report.text.contains("<shared_file"), "{}", report.text);

    let report = run(&mut pi, &swarm(&["early", "late"], json!({ "max_concurrency": 1 }))).await;
    assert_has(&report.text, &["<shared_file path=\"log.txt\">", "agent-3, agent-4"]);
    assert_eq!(world.read("log.txt"), "late");
    pi.exit().await;
}

#[tokio::test]
async fn a_bad_call_starts_nothing_and_says_how_to_fix_it() {
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    let one = |more| swarm(&["a"], more);
    for (typed, named) in [
        (one(json!({ "prompt_template": "job {item}" })), "{{item}}"),
        (one(json!({ "items": [] })), "1 to 128"),
        (swarm(&numbers(129), json!({})), "129"),
        (swarm(&["a", " "], json!({})), "item 1"),
        (one(json!({ "subagent_type": "wizard" })), "explore"),
        (one(json!({ "model": "gpt-none" })), "scripted/mini"),
        (one(json!({ "model": "scripted/m" })), "matches 2 models"),
        (one(json!({ "model_map": { "1": "mini" } })), "count from 0"),
        (one(json!({ "max_concurrency": 0 })), "1 to 128"),
        (one(json!({ "max_concurrency": 129 })), "1 to 128"),
        (one(json!({ "max_concurency": 2 })), "max_concurency"),
        (one(json!({ "resume_agent_ids": { "agent-7": "go on" } })), "agent-7"),
        (one(json!({ "output_path": "." })), "output_path"),
        (agent("go on", json!({ "resume": "agent-1", "subagent_type": "plan" })), "subagent_type"),
        (agent("", json!({})), "empty"),
    ] {
        let result = call(&mut pi, &typed).await;
        assert!(result.is_error, "{typed}: {}", result.text);
        assert_has(&result.text, &[named, "help:"]);
    }
    assert_eq!(worker_requests(&world).len(), 0);
    run(&mut pi, &one(json!({}))).await.expect("id", &["agent-1"]);
    pi.exit().await;
}
