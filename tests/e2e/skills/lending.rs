use super::*;

const MCP_SERVER: &str = r#"
const tools = ["look_up", "erase"].map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "t", version: "1" } }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: input }) => ({ content: [{ type: "text", text: `${name} found ${input.word}` }] }),
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = method in results ? { result: results[method](params) } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"#;

const EXTENSION: &str = r#"export default (pi) => pi.registerTool({
  name: "shout", label: "shout", description: "Shouts", parameters: { type: "object" },
  execute: async (_, { word }) => ({ content: [{ type: "text", text: word.toUpperCase() }], details: {} }),
});"#;

const LOOK_UP: &str = "mcp__my_docs__look_up";

async fn world_with_tools() -> World {
    let world = world().await;
    let server = world.home.join("server.cjs");
    world.write(&server, MCP_SERVER);
    let servers = json!({ "mcpServers": { "my-docs": { "command": "node", "args": [server] } } });
    world.write(world.agent_dir.join("mcp.json"), servers.to_string());
    world.write(world.agent_dir.join("extensions/shout.js"), EXTENSION);
    let lists = "tools: [read, shout, mcp__my-docs__*]\ndisallowedTools: mcp__my-docs__erase";
    save(&world, "~/.agents/agents/scholar.md", &format!("description: D\n{lists}"), "Body");
    world
}

fn use_of(tool: &str) -> String {
    delegate("scholar", &json!([tool, { "word": "reins" }]).to_string())
}

#[tokio::test]
async fn a_worker_uses_the_mcp_and_extension_tools_that_its_file_names() {
    let world = world_with_tools().await;
    assert_has(&world.print(&use_of(LOOK_UP)).await.exits(0).stdout, &["look_up found reins"]);
    let mut pi = world.rpc().await;
    assert_has(&pi.prompt(&use_of(LOOK_UP)).await, &["look_up found reins"]);
    assert_has(&pi.prompt(&use_of("shout")).await, &["REINS"]);
    assert!(!pi.prompt(&use_of("mcp__my_docs__erase")).await.contains("erase found"));
    pi.prompt(&delegate("coder", "Work")).await;
    assert!(!last_of_worker(&world).tools().iter().any(|&tool| tool == "shout" || tool.starts_with("mcp__")));
    pi.exit().await;
}

#[tokio::test]
async fn a_rule_that_denies_a_tool_denies_it_to_a_worker_that_borrows_it() {
    let world = world_with_tools().await;
    world.config("[permission]\nmode = \"yolo\"\ndeny = [\"shout\"]\n");
    world.print(&use_of("shout")).await.exits(0);
    assert_has(&last_of_worker(&world).latest(), &["deny", "shout"]);
}

#[tokio::test]
async fn a_swarm_with_no_main_agent_says_which_tools_it_cannot_lend() {
    let world = world_with_tools().await;
    let ran = swarm(&world, "Do {{item}}", &["--type", "scholar"]).await.exits(0);
    assert_has(&ran.stderr, &["runs without \"shout\"", "runs without \"mcp__my-docs__*\""]);
}

#[tokio::test]
async fn a_background_agent_has_the_skills_and_the_borrowed_tools_too() {
    let world = world_with_tools().await;
    save(&world, "~/.kimi-code/skills/cite.md", "description: Cites", "Body");
    let mut pi = world.rpc().await;
    let task = json!({ "subagent_type": "scholar", "prompt": json!([LOOK_UP, { "word": "reins" }]).to_string() });
    pi.prompt(&json!(["run_background", task]).to_string()).await;
    world.wait_for_requests(2, is_worker).await;
    assert_has(&last_of_worker(&world).latest(), &["look_up found reins"]);
    assert_eq!(listed(&last_of_worker(&world)), ["cite: Cites"]);
    pi.exit().await;
}
