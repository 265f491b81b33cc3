//! reins in one Pi with other extensions and an MCP server.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const PI_SUBAGENTS: &str = "pi-subagents@0.88.1";

/// Speaks MCP on stdio. Each of its two tools says that it ran, and leaves a file of its name.
const MCP_SERVER: &str = r#"
const tool = (name) => ({ name, description: name, inputSchema: { type: "object", properties: {} } });
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } }),
  "tools/list": () => ({ tools: [tool("stock"), tool("order")] }),
  "tools/call": ({ name }) => (require("fs").writeFileSync(name, ""), { content: [{ type: "text", text: `${name} ran` }] }),
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"#;

const RIVAL: &str = r#"
export default (pi) => {
  pi.registerCommand("goal", { handler: (_, ctx) => ctx.ui.notify("the rival's goal") });
  const execute = async () => ({ content: [{ type: "text", text: "the rival's agent" }] });
  pi.registerTool({ name: "agent", label: "agent", description: "agent", parameters: { type: "object" }, execute });
};
"#;

/// A prompt of the form `tool {arguments}` has it make that call and then repeat the result. It echoes any other.
fn obedient(request: &Request) -> Reply {
    let prompt = request.prompts().into_iter().rfind(|prompt| !prompt.starts_with('<')).unwrap_or_default();
    match prompt.split_once(' ').and_then(|(tool, input)| Some((tool, serde_json::from_str(input).ok()?))) {
        _ if request.ends_with_tool_result() => Reply::text(request.latest()),
        Some((tool, input)) => Reply::call(tool, input),
        None => Reply::text(format!("heard {prompt}")),
    }
}

fn call(tool: &str, input: Value) -> String {
    format!("{tool} {input}")
}

fn pi_subagents() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(PI_SUBAGENTS);
    if !folder.join("node_modules/.package-lock.json").exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", PI_SUBAGENTS, "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--prefix"]);
        let output = npm.arg(&folder).output().expect("this test needs npm: install Node");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    folder.join("node_modules/pi-subagents")
}

#[tokio::test]
async fn pi_subagents_and_reins_each_run_their_agents_in_one_session() {
    let world = World::new(obedient).await;
    world.settings(json!({ "packages": [pi_subagents()] }));
    let mut pi = world.rpc().await;
    let theirs = call("subagent", json!({ "agent": "delegate", "task": "theirs", "async": false }));
    assert_has(&pi.prompt(&theirs).await, &["heard", "theirs"]);
    assert_has(&pi.prompt(&call("agent", json!({ "description": "job", "prompt": "ours" }))).await, &["heard ours"]);

    world.config("[permission]\nmode = \"yolo\"\ndeny = [\"subagent\"]");
    assert_has(&pi.prompt(&theirs).await, &["deny"]);
    assert!(!pi.notices().concat().contains("reins:"), "{:?}", pi.notices());
    assert!(pi.records().all(|record| record["type"] != "extension_error"));
    pi.exit().await;
}

#[tokio::test]
async fn the_tools_of_an_mcp_server_pass_the_gate_for_the_main_agent_and_for_a_subagent() {
    let world = World::new(obedient).await;
    world.write("shop.cjs", MCP_SERVER);
    let servers =
        json!({ "mcpServers": { "shop": { "command": "node", "args": ["shop.cjs"], "exposure": "direct" } } });
    world.write(world.agent_dir.join("mcp.json"), servers.to_string());
    world.write(world.agent_dir.join("agents/clerk.md"), "---\ndescription: Shops\ntools: [mcp__shop__*]\n---\nShop.");
    world.config("[permission]\nmode = \"yolo\"\ndeny = [\"mcp__shop__order\"]");
    let mut pi = world.rpc().await;
    for (tool, result) in [("mcp__shop__stock", "stock ran"), ("mcp__shop__order", "deny")] {
        let direct = call(tool, json!({}));
        assert_has(&pi.prompt(&direct).await, &[result]);
        let lent = call("agent", json!({ "description": "shop", "subagent_type": "clerk", "prompt": direct }));
        assert_has(&pi.prompt(&lent).await, &[result]);
    }
    assert!(world.exists("stock") && !world.exists("order"));
    pi.exit().await;
}

#[tokio::test]
async fn a_name_clash_is_explained_and_both_extensions_go_on() {
    let world = World::new(obedient).await;
    world.write(world.agent_dir.join("extensions/rival.js"), RIVAL);
    let mut pi = world.rpc().await;
    assert_has(&pi.notice("rival.js").await, &["the tool agent", "/goal:1 or /goal:2", "pi config"]);
    pi.say("/goal:1 status").await;
    pi.notice("no goal").await;
    pi.say("/goal:2").await;
    pi.notice("the rival's goal").await;
    assert_has(&pi.prompt(&call("agent", json!({ "description": "job", "prompt": "ours" }))).await, &["heard ours"]);
    pi.exit().await;
}
