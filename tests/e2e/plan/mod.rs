//! Plan mode on real Pi.

mod guard;
mod restore;
mod review;

use crate::support::*;

/// A model that makes the calls which its prompt lists as JSON, a response for each inner list, and then says "done".
/// `PLAN` in them stands for the plan file that it was last told of.
fn obedient(request: &Request) -> Reply {
    let messages = request.messages();
    let prompt = request.prompts().into_iter().rfind(|prompt| !prompt.starts_with("[automatic")).unwrap_or_default();
    let Some(start) =
        messages.iter().rposition(|message| message["role"] == "user" && message.to_string().contains("[["))
    else {
        return Reply::text("done");
    };
    let steps: Vec<Vec<(String, Value)>> =
        serde_json::from_str(&prompt.replace("PLAN", &plan_path(request).unwrap_or_default())).unwrap_or_default();
    let taken = messages[start..].iter().filter(|message| message["role"] == "assistant").count();
    steps.get(taken).map_or(Reply::text("done"), |calls| Reply { calls: calls.clone(), ..Reply::default() })
}

fn plan_path(request: &Request) -> Option<String> {
    let told = request.tool_results().join("\n") + "\n" + &request.system();
    Some(told.rsplit_once("The plan file is ")?.1.lines().next()?.into())
}

/// The prompt that has [`obedient`] make these calls one after another.
fn calls(calls: &[Value]) -> String {
    json!(calls.iter().map(|call| [call]).collect::<Vec<_>>()).to_string()
}

fn write(path: &str, content: &str) -> Value {
    json!(["write", { "path": path, "content": content }])
}

fn exit() -> Value {
    json!(["exit_plan_mode", {}])
}

/// Returns the plan file.
async fn turn_on(pi: &mut Rpc) -> String {
    pi.say("/plan on").await;
    pi.notice("Plan mode is on").await.rsplit_once("only ").unwrap().1.into()
}

/// Has the model make one call.
async fn attempt(pi: &mut Rpc, call: Value) -> ToolResult {
    pi.prompt(&calls(std::slice::from_ref(&call))).await;
    pi.tool_result(call[0].as_str().unwrap()).await
}

async fn assert_locked(world: &World, pi: &mut Rpc, plan: &str) {
    let result = attempt(pi, write("locked.txt", "x")).await;
    assert!(result.is_error && !world.exists("locked.txt"), "{result:?}");
    assert_has(&result.text, &["plan mode", plan]);
}

async fn assert_open(pi: &mut Rpc) {
    let result = attempt(pi, write("open.txt", "x")).await;
    assert!(!result.is_error, "{result:?}");
}
