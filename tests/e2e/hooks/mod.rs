//! Hooks on real Pi. The main agent makes whatever tool call the test types, and each worker runs one command.

mod blocking;
mod events;
mod kimi;
mod modes;

use crate::support::*;

const EVENTS: &str = "UserPromptSubmit PreToolUse Stop PostToolUse PostToolUseFailure PermissionRequest \
    PermissionResult SessionStart SessionEnd SubagentStart SubagentStop StopFailure Interrupt PreCompact PostCompact \
    Notification UserPromptQueued TurnStarted TaskStarted SessionHeartbeat";

fn hook(event: &str, matcher: &str, command: &str) -> String {
    format!("[[hooks]]\nevent = {event:?}\nmatcher = {matcher:?}\ncommand = {command:?}\n")
}

/// Rules that add each event's payload to `<event>.jsonl`.
fn recorders() -> String {
    EVENTS.split(' ').map(|event| hook(event, "", &format!("cat >> {event}.jsonl"))).collect()
}

fn script(request: &Request) -> Reply {
    let said = request.prompts().into_iter().rfind(|prompt| !prompt.contains("UserPromptSubmit")).unwrap_or_default();
    match serde_json::from_str::<(String, Value)>(&said) {
        _ if request.ends_with_tool_result() => Reply::text("Done."),
        _ if request.tools().is_empty() => Reply::text("A summary."),
        _ if said == "hang" => Reply::text("Thinking").ending(Ending::Silent),
        _ if said == "fail" => Reply::error(400, "no such model"),
        _ if request.system().contains("You are a subagent") => Reply::call("bash", json!({ "command": said })),
        Ok((tool, arguments)) => Reply::call(&tool, arguments),
        Err(_) => Reply::text("Noted."),
    }
}

/// A world that records every event, with these rules too.
async fn world(rules: &str) -> World {
    let world = World::new(script).await;
    world.config(&(recorders() + rules));
    world
}

fn bash(command: &str) -> String {
    json!(["bash", { "command": command }]).to_string()
}

fn agent(prompt: &str) -> String {
    json!(["agent", { "description": "a job", "prompt": prompt }]).to_string()
}

fn recorded(world: &World, event: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(world.project.join(format!("{event}.jsonl"))).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Waits for a payload of `event` that has these fields, and checks those that every payload has.
async fn fired(world: &World, event: &str, fields: Value) -> Value {
    let fits = |payload: &Value| fields.as_object().unwrap().iter().all(|(name, value)| payload[name] == *value);
    until(&format!("{event} with {fields}"), || recorded(world, event).iter().any(fits)).await;
    let payload = recorded(world, event).into_iter().find(fits).unwrap();
    let common = ["hook_event_name", "cwd", "client_type"].map(|name| payload[name].clone());
    assert_eq!(common, [json!(event), json!(world.project), json!("reins")]);
    assert!(payload["session_id"].is_string() && payload["session_title"].is_string(), "{payload}");
    payload
}
