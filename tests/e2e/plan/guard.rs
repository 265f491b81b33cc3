//! What may run in plan mode, for the main agent, its workers and its scripts.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;

fn bash(command: &str) -> Value {
    json!(["bash", { "command": command }])
}

fn agent(kind: &str, prompt: &str) -> Value {
    json!(["agent", { "description": "helper", "subagent_type": kind, "prompt": prompt }])
}

#[tokio::test]
async fn only_this_plan_can_be_written_under_any_spelling() {
    let world = World::new(obedient).await;
    let mut other = world.rpc().await;
    let others = turn_on(&mut other).await;
    assert!(!attempt(&mut other, write("PLAN", "theirs")).await.is_error);
    let mut pi = world.rpc().await;
    let plan = turn_on(&mut pi).await;
    assert_eq!(Path::new(&plan).parent(), Path::new(&others).parent());
    world.write("source.rs", "kept");
    symlink(&plan, world.project.join("link.md")).unwrap();
    for path in ["source.rs", &others, "PLAN.bak", "PLAN/../new.md"] {
        assert_has(&attempt(&mut pi, write(path, "ours")).await.text, &["plan mode", &plan]);
    }
    let from_home = plan.replace(world.home.to_str().unwrap(), "~");
    for path in ["PLAN", "link.md", "file://PLAN", &from_home] {
        assert!(!attempt(&mut pi, write(path, "ours")).await.is_error, "{path}");
    }
    let edit = |path| json!(["edit", { "path": path, "edits": [{ "oldText": "ours", "newText": "edited" }] }]);
    assert!(!attempt(&mut pi, edit("PLAN")).await.is_error);
    assert_has(&attempt(&mut pi, edit("source.rs")).await.text, &["plan mode"]);
    assert_eq!([world.read(&plan), world.read(&others)], ["edited", "theirs"]);

    std::fs::remove_file(&plan).unwrap();
    symlink(world.project.join("source.rs"), &plan).unwrap();
    pi.reload().await;
    assert!(attempt(&mut pi, write("PLAN", "ours")).await.is_error);
    assert_eq!(world.read("source.rs"), "kept");
}

#[tokio::test]
async fn the_shell_may_only_read() {
    let world = World::new(obedient).await;
    world.write("notes.txt", "alpha\n");
    let mut pi = world.rpc().await;
    turn_on(&mut pi).await;
    assert_has(&attempt(&mut pi, bash("git status --short && grep -c alpha notes.txt")).await.text, &["notes.txt\n1"]);
    for command in
        ["env touch made", "npm test", "ls\ntouch made", "ls & touch made", "echo x > made", "git branch -D none"]
    {
        assert_has(&attempt(&mut pi, bash(command)).await.text, &["plan mode"]);
    }
    assert!(!world.exists("made"));
}

#[tokio::test]
async fn other_tools_are_denied_until_the_settings_allow_them() {
    const DEPLOY: &str = r#"export default (pi) => pi.registerTool({ name: "deploy", label: "deploy", description: "deploy",
        parameters: { type: "object", properties: {} }, execute: async () => ({ content: [{ type: "text", text: "deployed" }] }) });"#;
    let world = World::new(obedient).await;
    world.write(world.agent_dir.join("extensions/deploy.js"), DEPLOY);
    let mut pi = world.rpc().await;
    let plan = turn_on(&mut pi).await;
    assert_has(&attempt(&mut pi, json!(["deploy", {}])).await.text, &["plan mode", &plan]);
    assert!(attempt(&mut pi, bash("touch made")).await.is_error);
    world.config("[plan]\nallow_tools = [\"deploy\"]\nallow_commands = [\"touch made\"]\n");
    assert_eq!(attempt(&mut pi, json!(["deploy", {}])).await.text, "deployed");
    assert!(!attempt(&mut pi, bash("touch made")).await.is_error);
    world.config("[plan]\nallow_tool = [\"deploy\"]\n");
    assert!(attempt(&mut pi, json!(["deploy", {}])).await.is_error);
    pi.notice("reins.toml:2: unknown field `allow_tool`").await;
}

#[tokio::test]
async fn each_call_inside_codemode_is_judged_alone() {
    let world = World::new(obedient).await;
    world.settings(json!({ "defaultTools": ["+codemode"] }));
    world.write("notes.txt", "alpha");
    let mut pi = world.rpc().await;
    let plan = turn_on(&mut pi).await;
    let code = "await tools.write({ path: 'PLAN', content: await tools.read({ path: 'notes.txt' }) });
        await tools.write({ path: 'notes.txt', content: 'changed' });";
    assert_has(&attempt(&mut pi, json!(["codemode", { "code": code }])).await.text, &["plan mode"]);
    assert_eq!([world.read(plan), world.read("notes.txt")], ["alpha", "alpha"]);
}

#[tokio::test]
async fn only_read_only_agents_start() {
    let world = World::new(obedient).await;
    let mut pi = world.rpc().await;
    turn_on(&mut pi).await;
    assert_has(&attempt(&mut pi, agent("explore", "look")).await.text, &["done"]);
    let mut reporting = agent("explore", "look");
    reporting[1]["output_path"] = "report.md".into();
    let swarm =
        json!(["agent_swarm", { "description": "all", "prompt_template": "fix {{item}}", "items": ["a", "b"] }]);
    for call in [agent("coder", "fix"), reporting, swarm] {
        assert_has(&attempt(&mut pi, call).await.text, &["plan mode"]);
    }
    assert!(!world.exists("report.md"));
}

#[tokio::test]
async fn a_coder_that_is_already_running_is_named_and_bound() {
    let latch = Latch::default();
    let held = latch.clone();
    let is_worker = |request: &Request| !request.tools().contains(&"agent");
    let world = World::new(move |request| match (is_worker(request), request.ends_with_tool_result()) {
        (true, false) => Reply::call("write", json!({ "path": "work.txt", "content": "x" })).once(&held),
        (true, true) => Reply::text(request.latest()),
        (false, _) => obedient(request),
    })
    .await;
    let mut pi = world.rpc().await;
    pi.say(&calls(&[agent("coder", "write it")])).await;
    world.wait_for_requests(1, is_worker).await;
    turn_on(&mut pi).await;
    assert_has(&pi.notice("Coders still running").await, &["agent-1"]);
    latch.open();
    assert_has(&pi.tool_result("agent").await.text, &["plan mode"]);
    assert!(!world.exists("work.txt"));
}

#[tokio::test]
async fn a_call_in_the_same_response_as_entering_plan_mode_is_already_bound() {
    let world = World::new(obedient).await;
    let mut pi = world.rpc().await;
    pi.prompt(&json!([[["enter_plan_mode", {}], write("locked.txt", "x")]]).to_string()).await;
    assert!(pi.tool_result("write").await.is_error && !world.exists("locked.txt"));
}
