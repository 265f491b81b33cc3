//! Members in worktrees, on real Pi. Each member runs its item as a shell command, unless a test scripts it.

mod applying;
mod cleanup;
mod repositories;
mod resuming;
mod workplace;

use crate::support::*;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn is_worker(request: &Request) -> bool {
    request.system().contains("You are a subagent")
}

/// A member runs the first line of each prompt, and answers with the output; a line of JSON is a tool call.
/// The parent makes whatever call the test types.
pub fn obey(request: &Request) -> Reply {
    let latest = request.latest();
    let line = latest.lines().next().unwrap_or_default();
    match serde_json::from_str::<(String, Value)>(line) {
        _ if request.ends_with_tool_result() => Reply::text(format!("got: {latest}")),
        Ok((tool, arguments)) => Reply::call(&tool, arguments),
        Err(_) if is_worker(request) => Reply::call("bash", json!({ "command": line })),
        Err(_) => Reply::text("Noted."),
    }
}

async fn project() -> World {
    with_commit(World::new(obey).await)
}

fn with_commit(world: World) -> World {
    world.write("lines", LINES);
    world.write(".gitignore", "build\n");
    commit(&world);
    world
}

pub fn commit(world: &World) {
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "work"]);
}

#[track_caller]
pub fn sh(world: &World, script: &str) -> String {
    let output = world.enter(std::process::Command::new("bash")).args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

fn swarm_command(world: &World, items: &[&str], more: &[&str]) -> std::process::Command {
    let file = world.home.join("items");
    world.write(&file, items.join("\n"));
    let arguments = ["swarm", "--isolation", "worktree", "--template", "{{item}}", "--items", file.to_str().unwrap()];
    world.reins(&[&arguments, more].concat())
}

async fn isolated(world: &World, items: &[&str]) -> Ran {
    Running::start(swarm_command(world, items, &["--json"])).finish().await
}

fn member(ran: &Ran, at: usize) -> Value {
    ran.json()["members"][at].clone()
}

fn answer(ran: &Ran, at: usize) -> String {
    member(ran, at)["answer"].as_str().unwrap().into()
}

/// One field of a member's change.
#[track_caller]
fn change(ran: &Ran, at: usize, field: &str) -> String {
    member(ran, at)["change"][field].as_str().unwrap_or_else(|| panic!("no {field}: {}", ran.stdout)).into()
}

fn fates(ran: &Ran) -> Vec<String> {
    (0..ran.json()["members"].as_array().unwrap().len()).map(|at| change(ran, at, "fate")).collect()
}

#[track_caller]
fn assert_tidy(world: &World) {
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--list", "reins/*"]), "");
}

/// Has the parent call `tool`, and returns the result.
async fn call(pi: &mut Rpc, tool: &str, mut arguments: Value) -> ToolResult {
    arguments["description"] = "test".into();
    pi.prompt(&json!([tool, arguments]).to_string()).await;
    pi.tool_result(tool).await
}
