//! What workers take from the user's Pi, and what reins adds to it.

use super::*;

/// A provider with no server, whose answer holds half of a surrogate pair.
const PROVIDER: &str = r#"
import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
export default (pi) => pi.registerProvider("homemade", {
  baseUrl: "URL", apiKey: "none", api: "homemade-api",
  models: [{ id: "own", name: "own", reasoning: false, input: ["text"], cost: free, contextWindow: 200000, maxTokens: 100 }],
  streamSimple({ api, provider, id }) {
    const stream = createAssistantMessageEventStream();
    const usage = { ...free, input: 5, output: 2, totalTokens: 7, cost: { ...free, total: 0 } };
    const content = [{ type: "text", text: "half \ud83d of a pair" }];
    const message = { role: "assistant", api, provider, model: id, content, usage, stopReason: "stop", timestamp: 0 };
    stream.push({ type: "done", reason: "stop", message });
    return stream;
  },
});
"#;

#[tokio::test]
async fn a_worker_can_use_a_provider_from_another_extension_even_if_it_sends_half_a_character() {
    let world = World::new(cast(answer)).await;
    world.write(world.agent_dir.join("extensions/homemade.ts"), PROVIDER.replace("URL", world.server.url()));
    let mut pi = world.rpc().await;
    let report = run(&mut pi, &agent("job a", json!({ "model": "homemade/own" }))).await;
    report.expect("body", &["half \u{fffd} of a pair"]);
    report.expect("tokens", &["7"]);
    pi.exit().await;
}

#[tokio::test]
async fn workers_get_the_instruction_files_and_skills_in_pi_and_headless() {
    let world = World::new(cast(answer)).await;
    world.write("AGENTS.md", "Indent with three spaces.");
    world.write(world.agent_dir.join("AGENTS.md"), "Sign off politely.");
    world
        .write(world.agent_dir.join("skills/knit/SKILL.md"), "---\nname: knit\ndescription: Knits a scarf\n---\nPurl.");
    world.write("items", "headless");
    world.print(&agent("job in pi", json!({ "subagent_type": "explore" }))).await.exits(0);
    world.run(&["swarm", "--template", TEMPLATE, "--items", "items"]).await.exits(0);
    for item in ["in pi", "headless"] {
        assert_has(&requests_for(&world, item)[0].system(), &["three spaces", "Sign off politely", "Knits a scarf"]);
    }
}

#[tokio::test]
async fn the_swarm_module_adds_about_2500_bytes_to_a_request() {
    let world = World::new(cast(answer)).await;
    let mut bare = world.enter(pi().bare());
    bare.args(["-p", "Hello."]);
    Running::start(bare).finish().await.exits(0);
    let options = Options { modules: vec![Arc::new(reins_swarm::Swarms::default())], ..Options::default() };
    let mut pi = world.embed(options).await;
    pi.prompt("Hello.").await;
    pi.exit().await;
    let requests = world.requests();
    assert_eq!(requests[1].tools().len() - requests[0].tools().len(), 2);
    let added = requests[1].bytes - requests[0].bytes;
    assert!(added <= 2600, "{added} bytes");
}
