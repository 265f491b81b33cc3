//! Background tasks, on real Pi. The parent makes whatever tool call the test types; each test scripts the workers.

mod agents;
mod delivery;
mod recovery;
mod shell;

use reins_core::clock::Clock;
use reins_pi::Options;

use crate::support::*;

const ENDED: &str = "A background task has ended.";
/// Runs until the test makes the file `go`.
const AWAIT_GO: &str = "until [ -e go ]; do sleep 0.02; done";
/// Leaves a child in its group and one outside it, and lists all three in `pids`.
const LINGER: &str = "sleep 200 & a=$!; setsid sleep 200 & echo lingering; echo $$ $a $! > pids; wait";

fn is_worker(request: &Request) -> bool {
    request.system().contains("You are a subagent")
}

/// What is typed is a list of calls, each a tool and its arguments.
fn parent(request: &Request) -> Reply {
    match serde_json::from_str::<Vec<(String, Value)>>(&request.latest()) {
        Ok(calls) => Reply { calls, ..Reply::default() },
        Err(_) => Reply::text("Noted."),
    }
}

async fn world_with(worker: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> World {
    World::new(move |request| if is_worker(request) { worker(request) } else { parent(request) }).await
}

/// Its workers answer with their prompt once `latch` opens, but for the one whose prompt is "bad".
async fn held_by(latch: &Latch) -> World {
    let latch = latch.clone();
    world_with(move |request| match request.prompts()[0].as_str() {
        "bad" => Reply::error(400, "no such luck").once(&latch),
        prompt => Reply::text(format!("{prompt} answered")).once(&latch),
    })
    .await
}

fn typed(tool: &str, arguments: Value) -> String {
    json!([[tool, arguments]]).to_string()
}

/// Has the parent make the call, and returns its result once the turn is over.
async fn call(pi: &mut Rpc, tool: &str, arguments: Value) -> ToolResult {
    pi.prompt(&typed(tool, arguments)).await;
    pi.tool_result(tool).await
}

#[track_caller]
fn id_in(text: &str) -> String {
    text[text.find("bg-").unwrap_or_else(|| panic!("no task id in: {text}"))..][..11].into()
}

async fn start_job(pi: &mut Rpc, command: &str) -> String {
    id_in(&call(pi, "run_background", json!({ "command": command })).await.text)
}

async fn start_agent(pi: &mut Rpc, prompt: &str) -> String {
    id_in(&call(pi, "run_background", json!({ "prompt": prompt })).await.text)
}

/// The messages about ended tasks in the parent's latest request.
fn results(world: &World) -> Vec<String> {
    let latest = world.requests().into_iter().rfind(|request| !is_worker(request)).unwrap();
    latest.prompts().into_iter().filter(|prompt| prompt.contains(ENDED)).collect()
}

/// Waits until the parent has been told of the task and is idle again, and returns what it was told.
async fn told(world: &World, pi: &mut Rpc, id: &str) -> String {
    let tells = |text: &String| text.contains(ENDED) && text.contains(id);
    world.wait_for_requests(1, |request| request.prompts().iter().any(tells)).await;
    while pi.state().await["isStreaming"] == true {
        pi.settled().await;
    }
    let mut found: Vec<_> = results(world).into_iter().filter(tells).collect();
    assert_eq!(found.len(), 1, "{found:?}");
    found.remove(0)
}

/// Waits until the footer's item `key` is `text`, or with `None` is cleared.
async fn footer(pi: &mut Rpc, key: &str, text: Option<&str>) {
    let shows = |record: &Value| record["statusKey"] == format!("reins-{key}") && record["statusText"].as_str() == text;
    pi.wait_for(&format!("the footer to show {text:?}"), shows).await;
}

/// The standard modules, on a clock that the test holds.
fn on(clock: &Clock) -> Options {
    Options { modules: pi_reins::Modules::default().all(), clock: clock.clone(), ..Options::default() }
}
