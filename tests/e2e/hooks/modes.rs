//! The same rules do the same in every mode, and in workers.

use super::*;

/// The main agent runs a good command and a guarded one, and then has a worker do the same.
fn prompts() -> [String; 4] {
    [bash("echo fine"), bash("touch guarded"), agent("echo fine"), agent("touch guarded")]
}

async fn guarded_world() -> World {
    let guard = hook("PreToolUse", "Bash", "if grep -q guarded; then echo not that >&2; exit 2; else echo checked; fi");
    world(&(guard + &hook("Stopp", "", "true"))).await
}

async fn assert_the_usual(world: &World) {
    assert!(!world.exists("guarded"));
    let results = world.requests().into_iter().filter(|request| request.ends_with_tool_result());
    let results: Vec<_> = results.map(|request| request.latest()).filter(|text| !text.starts_with("<swarm")).collect();
    assert_eq!(
        results,
        ["fine\n\n\n<hook_result hook_event=\"PreToolUse\">\nchecked\n</hook_result>", "not that"].repeat(2)
    );

    fired(world, "SessionStart", json!({ "source": "startup" })).await;
    fired(world, "UserPromptSubmit", json!({ "prompt": prompts()[0], "source": "user", "is_steer": false })).await;
    fired(world, "TurnStarted", json!({ "prompt": prompts()[1], "turn_id": 1, "origin_kind": "user" })).await;
    fired(world, "Stop", json!({ "stop_hook_active": false, "turn_id": 3, "response_text": "Done." })).await;
    fired(world, "SessionEnd", json!({ "reason": "exit" })).await;
    let mut workers = Vec::new();
    for prompt in ["echo fine", "touch guarded"] {
        let fields = json!({ "prompt": prompt, "agent_name": "coder", "subagent_type": "coder" });
        let start = fired(world, "SubagentStart", fields).await;
        let fields =
            json!({ "task_id": start["task_id"], "agent_name": "coder", "status": "completed", "response": "Done." });
        workers.push(fired(world, "SubagentStop", fields).await["agent_id"].as_str().map(String::from));
    }
    assert!(workers.iter().all(Option::is_some));
    for agents in [vec![None, None], workers] {
        let fields = json!({ "agent_id": agents[0], "tool_name": "bash", "tool_input": { "command": "echo fine" } });
        let before = fired(world, "PreToolUse", fields).await;
        let fields = json!({ "tool_call_id": before["tool_call_id"], "pi_tool_name": "bash", "is_error": false });
        assert_has(fired(world, "PostToolUse", fields).await["tool_output"].as_str().unwrap(), &["fine"]);
        let failure = fired(world, "PostToolUseFailure", json!({ "agent_id": agents[1], "is_error": true })).await;
        assert_eq!(failure["error"]["message"], "not that");
    }
}

#[tokio::test]
async fn in_rpc_mode() {
    let world = guarded_world().await;
    let mut pi = world.rpc().await;
    pi.notice("there is no event \"Stopp\"").await;
    for (turn, prompt) in prompts().iter().enumerate() {
        pi.prompt(prompt).await;
        fired(&world, "Stop", json!({ "turn_id": turn })).await;
    }
    pi.say("/hooks").await;
    let report = pi.notice("21 hooks").await;
    assert_has(&report, &["PreToolUse /Bash/: if grep", "reins.toml:81", "exit 2 (blocked), ", " ms, ", "Stopp"]);
    pi.exit().await;
    assert_the_usual(&world).await;
}

#[tokio::test]
async fn in_print_mode() {
    let (world, prompts) = (guarded_world().await, prompts());
    let ran = world.run(&["pi", "-p", &prompts[0], &prompts[1], &prompts[2], &prompts[3]]).await.exits(0);
    assert_has(&ran.stderr, &["there is no event \"Stopp\""]);
    assert_the_usual(&world).await;
}

#[tokio::test]
async fn in_a_terminal() {
    let world = guarded_world().await;
    let terminal = Terminal::start(&world.reins(&["pi"]));
    terminal.shows("Stopp").await;
    for (turn, prompt) in prompts().iter().enumerate() {
        terminal.say(prompt).await;
        fired(&world, "Stop", json!({ "turn_id": turn })).await;
    }
    terminal.say("hang").await;
    world.wait_for_requests(1, |request| request.latest() == "hang").await;
    terminal.press(Terminal::ESCAPE);
    fired(&world, "Interrupt", json!({ "reason": "cancelled" })).await;
    terminal.press(Terminal::CTRL_D);
    assert_the_usual(&world).await;
}

#[tokio::test]
async fn a_headless_swarm_runs_every_hook_before_it_exits() {
    let world = world(&hook("SubagentStop", "coder", "sleep 4; echo >> slow")).await;
    world.write("items", "a\nb\n");
    world.run(&["swarm", "--template", "echo {{item}}", "--items", "items"]).await.exits(0);
    let counts = ["SessionStart", "SubagentStart", "PreToolUse", "PostToolUse", "SubagentStop", "SessionEnd"];
    assert_eq!(counts.map(|event| recorded(&world, event).len()), [1, 2, 2, 2, 2, 1]);
    assert_eq!(world.read("slow"), "\n\n");
}
