//! Each event, with its payload.

use std::time::Duration;

use pi_reins::Modules;
use reins_pi::Options;

use super::*;

#[tokio::test]
async fn sessions_start_and_end_and_a_reload_is_neither() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    let id = pi.state().await["sessionId"].clone();
    let start =
        fired(&world, "SessionStart", json!({ "source": "startup", "reason": "startup", "session_id": id })).await;
    assert!(start["model"].as_str().unwrap().ends_with(pi.state().await["model"]["id"].as_str().unwrap()));
    pi.prompt("one").await;
    pi.command(json!({ "type": "set_session_name", "name": "Tidy up" })).await;
    pi.prompt("two").await;
    fired(&world, "UserPromptSubmit", json!({ "prompt": "two", "session_title": "Tidy up" })).await;
    pi.reload().await;
    let file = pi.session_file().await;
    pi.command(json!({ "type": "clone" })).await;
    fired(&world, "SessionEnd", json!({ "reason": "exit", "session_id": id })).await;
    fired(&world, "SessionStart", json!({ "source": "resume" })).await;
    pi.exit().await;
    let mut pi = world.reopen(&file).await;
    fired(&world, "SessionStart", json!({ "source": "resume", "session_id": id, "session_title": "Tidy up" })).await;
    pi.command(json!({ "type": "new_session" })).await;
    pi.exit().await;
    let sources: Vec<_> = recorded(&world, "SessionStart").iter().map(|start| start["source"].clone()).collect();
    assert_eq!(sources, ["startup", "resume", "resume", "startup"]);
    assert_eq!(recorded(&world, "SessionEnd").len(), 4);
}

#[tokio::test]
async fn the_task_of_a_swarm_command_is_the_users_prompt() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    pi.say("/swarm tidy up").await;
    fired(&world, "UserPromptSubmit", json!({ "prompt": "tidy up", "source": "user" })).await;
}

#[tokio::test]
async fn a_queued_prompt_an_interrupt_and_a_failure_have_their_events_and_no_stop() {
    let world = world(&hook("Stop", "", "exit 2")).await;
    let mut pi = world.rpc().await;
    pi.prompt("fail").await;
    let failure = fired(&world, "StopFailure", json!({ "error_type": "request_error" })).await;
    assert_has(failure["error_message"].as_str().unwrap(), &["no such model"]);
    assert_eq!(failure["error"], failure["error_message"]);
    pi.say("hang").await;
    world.wait_for_requests(1, |request| request.latest() == "hang").await;
    pi.command(json!({ "type": "prompt", "message": "also this", "streamingBehavior": "steer" })).await;
    fired(&world, "UserPromptSubmit", json!({ "prompt": "also this", "is_steer": true })).await;
    fired(&world, "UserPromptQueued", json!({ "prompt": "also this", "prompt_id": "prompt-1", "queue_length": 1 }))
        .await;
    pi.command(json!({ "type": "clear_queue" })).await;
    pi.abort().await;
    fired(&world, "Interrupt", json!({ "reason": "cancelled" })).await;
    pi.exit().await;
    assert_eq!((recorded(&world, "Stop").len(), world.requests().len()), (0, 2));
}

#[tokio::test]
async fn an_ask_opens_and_closes_whatever_a_hook_allows() {
    let allow = hook("PreToolUse", "", r#"echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'"#);
    let world = world(&(allow + "[permission]\nmode = 'manual'")).await;
    let mut pi = world.rpc().await;
    for (command, choice, result) in [
        ("touch a", "for this session", json!({ "approved": true, "decision": "approved", "scope": "session" })),
        ("touch b", "say why", json!({ "approved": false, "decision": "rejected", "feedback": "not b" })),
    ] {
        pi.say(&bash(command)).await;
        let dialog = pi.dialog().await;
        let input = json!({ "command": command });
        let ask = fired(&world, "PermissionRequest", json!({ "tool_name": "bash", "tool_input": input })).await;
        assert!(ask["policy"] == "fallback-ask" && ask["message"].is_string(), "{ask}");
        pi.choose(&dialog, choice).await;
        if let Some(feedback) = result.get("feedback") {
            let why = pi.dialog().await;
            pi.answer(&why, json!({ "value": feedback })).await;
        }
        let closed = fired(&world, "PermissionResult", result).await;
        for field in ["tool_name", "pi_tool_name", "tool_input", "tool_call_id", "policy"] {
            assert_eq!(closed[field], ask[field]);
        }
        pi.settled().await;
    }
    fired(&world, "PostToolUseFailure", json!({ "tool_input": { "command": "touch b" } })).await;
}

#[tokio::test]
async fn a_compaction_has_an_event_on_each_side() {
    let world = world("").await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let mut pi = world.rpc().await;
    pi.prompt("one").await;
    pi.prompt("two").await;
    pi.command(json!({ "type": "compact" })).await;
    for (event, size) in [("PreCompact", "token_count"), ("PostCompact", "estimated_token_count")] {
        let payload = fired(&world, event, json!({ "trigger": "manual", "reason": "manual" })).await;
        assert!(payload[size].as_u64().unwrap() > 0);
    }
}

#[tokio::test]
async fn a_call_with_bad_arguments_is_a_failure() {
    let world = world("").await;
    world.print(r#"["read", {}]"#).await.exits(0);
    fired(&world, "PostToolUseFailure", json!({ "tool_name": "read", "tool_input": {} })).await;
}

#[tokio::test]
async fn a_worker_that_is_parked_at_exit_still_has_its_stop() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    pi.say(&agent("hang")).await;
    world.wait_for_requests(1, |request| request.latest() == "hang").await;
    pi.exit().await;
    let stops = recorded(&world, "SubagentStop");
    assert!(stops.len() == 1 && stops[0]["status"] != "completed", "{stops:?}");
}

#[tokio::test]
async fn the_heartbeat_follows_the_clock() {
    let world = world("").await;
    let hooks = pi_reins::hooks::Hooks::with_kimi_home(world.home.join(".kimi-code"));
    let modules = Modules { hooks, ..Modules::default() }.all();
    let pi = world.embed(Options { modules, ..Options::default() }).await;
    fired(&world, "SessionStart", json!({})).await;
    pi.harness().clock().skip(Duration::from_secs(60));
    assert!(fired(&world, "SessionHeartbeat", json!({})).await["uptime_ms"].as_u64().unwrap() >= 60_000);
    pi.exit().await;
}

#[tokio::test]
async fn other_extensions_hear_the_same_payloads_even_with_no_rule() {
    let world = World::new(script).await;
    world.config(&hook("PreToolUse", "", "cat > heard.json"));
    let listener = format!(
        r#"import {{ appendFileSync }} from "node:fs";
        export default (pi) => {EVENTS:?}.split(" ").forEach((name) =>
          pi.events.on(`hooks:${{name}}`, (data) => appendFileSync(`${{name}}.jsonl`, JSON.stringify(data) + "\n")));"#
    );
    world.write(world.agent_dir.join("extensions/listener.js"), listener);
    world.print(&bash("true")).await.exits(0);
    assert_eq!(recorded(&world, "PreToolUse"), [serde_json::from_str::<Value>(&world.read("heard.json")).unwrap()]);
    for event in ["SessionStart", "UserPromptSubmit", "TurnStarted", "PostToolUse", "Stop", "SessionEnd"] {
        assert_eq!(recorded(&world, event).len(), 1, "{event}");
    }
}

#[tokio::test]
async fn a_background_task_is_announced_and_its_report_starts_a_turn() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    pi.prompt(&json!(["run_background", { "command": "until [ -e go ]; do sleep 0.02; done" }]).to_string()).await;
    let started = fired(&world, "TaskStarted", json!({ "detached": true })).await;
    world.write("go", "");
    let fields = json!({ "notification_type": "task.completed", "severity": "info", "source_id": started["task_id"] });
    let ended = fired(&world, "Notification", fields).await;
    kimi::assert_fields(&started, "session_title task_id kind description status detached started_at");
    kimi::assert_fields(&ended, "session_title sink notification_type title body severity source_kind source_id");
    assert_eq!(ended["message"], ended["body"]);
    fired(&world, "TurnStarted", json!({ "origin_kind": "task", "origin_name": "task" })).await;
    pi.exit().await;
}
