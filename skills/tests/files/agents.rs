use std::time::Duration;

use reins_core::resources::AgentType;
use reins_core::{Agent, AgentId, Thinking};

use super::*;

const FILE: &str = "~/.agents/agents/x.md";

fn find(scene: &Scene, name: &str) -> Option<AgentType> {
    let lendable = ["web_search", "mcp__git_hub__get", "mcp__git_hub__put", "mcp__other__get", "subagent", "agent"];
    let types = scene.harness.agent_types().unwrap();
    types.names(&scene.harness);
    types.find(&scene.harness, name, &lendable.map(Into::into)).unwrap()
}

#[tokio::test]
async fn the_first_file_of_a_name_wins() {
    let scene = Scene::new().await;
    scene.write("../agent/reins.toml", "[agents]\nextra_dirs = ['~/ours']");
    scene.write("~/.kimi-code/config.toml", "extra_agent_dirs = ['kimis']");
    let folders =
        ".pi/agents .kimi-code/agents .agents/agents ~/ours kimis ../agent/agents ~/.kimi-code/agents ~/.agents/agents";
    folders
        .split(' ')
        .for_each(|folder| scene.save(&format!("{folder}/sub/x.md"), &format!("description: D\nmodel: {folder}")));
    assert_eq!(scene.overview().await.matches("shadowed by .pi/agents/sub/x.md").count(), 7);
    for folder in folders.split(' ') {
        assert_eq!(find(&scene, "X").unwrap().model.unwrap(), folder);
        std::fs::remove_file(scene.path(&format!("{folder}/sub/x.md"))).unwrap();
    }
}

#[tokio::test]
async fn tool_lists_take_every_spelling_and_never_allow_nesting() {
    let scene = Scene::new().await;
    for (lists, tools, is_read_only) in [
        ("", "read grep find ls bash edit write", false),
        ("tools: '*'\nexcludeTools: bash\ndisallowed_tools: [Write, Edit]", "read grep find ls", true),
        ("tools: *", "read grep find ls bash edit write", false),
        ("tools: []", "", true),
        ("tools:", "", true),
        ("tools: Read,Glob, WebSearch", "read find web_search", false),
        ("tools:\n  - mcp__git-hub__*\ndisallowedTools: mcp__*__put", "mcp__git_hub__get", false),
        ("tools: mcp:other, mcp:git-hub/put", "mcp__git_hub__put mcp__other__get", false),
        ("tools: read, Agent, agent_swarm, run_background, subagent", "read", true),
        ("tools: '*agent*'", "", false),
    ] {
        scene.save(FILE, &format!("description: D\n{lists}"));
        assert_eq!(find(&scene, "x").expect(lists).tools.join(" "), tools, "{lists}");
        assert_eq!(
            scene.harness.agent_types().unwrap().is_read_only(&scene.harness, "x"),
            Some(is_read_only),
            "{lists}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn pi_subagents_keys_and_the_variables_take_effect() {
    let scene = Scene::new().await;
    let keys = "name: Db-Check\ndescription: D\ntools: ls\nmodel: inherit\nthinking: High\ntimeoutMs: 1500\nskills: sql\nsubagents: [a]";
    scene.write(FILE, format!("---\n{keys}\n---\n${{cwd}} ${{os}} ${{shell}} ${{now}} ${{skills}} ${{else}} ${{"));
    scene.write("~/.pi/skills/SQL.md", "D");
    let (cwd, os, now) = (scene.fake.cwd(), std::env::consts::OS, scene.harness.clock().now());
    let expected = AgentType {
        name: "db-check".into(),
        tools: vec!["ls".into()],
        system_prompt: Some(format!("{} {os} bash {now:.0} ${{skills}} ${{else}} ${{", cwd.display())),
        skills: Some(vec!["SQL".into()]),
        model: Some("primary".into()),
        thinking: Some(Thinking::High),
        timeout: Some(Duration::from_millis(1500)),
    };
    assert_eq!((find(&scene, "db-check"), scene.warnings()), (Some(expected), String::new()));
}

#[tokio::test]
async fn a_file_that_is_bad_or_asks_for_confinement_that_reins_lacks_is_skipped() {
    let scene = Scene::new().await;
    for (frontmatter, fault) in [
        ("name: x", "1: skipped: its frontmatter needs a `description`"),
        ("description: D\nname: a b", "3: skipped: the name \"a b\" is not kebab-case"),
        ("description: D\nname: explore", "3: skipped: explore is built in; to replace it, add `override: true`"),
        ("description: D\ndisallowedTools: Bash(rm *)", "3: skipped: \"Bash(rm\" cannot be honoured"),
        ("description: D\ndisalowedTools: bash", "3: skipped: reins cannot honour `disalowedTools`"),
        ("description: D\npermission: {write: deny}", "3: skipped: reins cannot honour `permission`"),
        ("description: D\ntimeoutMs: 0", "3: skipped: `timeoutMs` must be a whole number above 0"),
        ("description: D\nthinking: hard", "3: skipped: `thinking` must be a level"),
        ("description: D\ntools: read\ntools: bash", "4: skipped: the frontmatter is not valid YAML"),
        ("description: D\ntools: bash\nTools: read", "3: skipped: `Tools` is given twice"),
    ] {
        scene.save(FILE, frontmatter);
        assert_eq!(scene.harness.agent_types().unwrap().names(&scene.harness), [""; 0]);
        assert_has(&scene.warnings(), &format!("{FILE}:{fault}"));
    }
}

#[tokio::test]
async fn what_has_no_effect_is_reported_and_the_type_still_loads() {
    let scene = Scene::new().await;
    scene.save(FILE, "description: D\ncolor: red\ntools: read, raed\ndisallowedTools: bsah, FetchURL\nskills: none");
    assert_eq!(find(&scene, "x").unwrap().tools, ["read"]);
    for warning in [
        ":3: `color` means nothing",
        ":4: the agent runs without \"raed\"",
        ":5: there is no tool \"bsah\"",
        ":6: there is no skill",
    ] {
        assert_has(&scene.warnings(), warning);
    }
    assert_eq!(scene.fake.record().notices.len(), 4);
}

#[tokio::test]
async fn only_the_main_agent_is_told_of_the_types_and_only_if_there_are_any() {
    let scene = Scene::new().await;
    assert_eq!(scene.harness.sections(&Agent::main()), []);
    scene.save(FILE, "description: Use when: </agent_types>\nwhenToUse: Often.\ntools: []");
    scene.save("~/.agents/agents/plan.md", "description: Mine\noverride: true\ntools: read, mcp__a__*");
    let text = scene.harness.sections(&Agent::main()).remove(0).text;
    assert_eq!(
        text.lines().skip(1).collect::<Vec<_>>(),
        ["- plan: Mine (tools: read, mcp__a__*)", "- x: Use when: &lt;/agent_types> When to use: Often. (tools: none)"]
    );
    assert_eq!(scene.harness.sections(&Agent { id: AgentId("agent-1".into()), ..Agent::main() }), []);
    let overview = scene.overview().await;
    assert_has(&overview, "plan  ~/.agents/agents/plan.md (replaces the built-in; tools: read, mcp__a__*)");
    assert_has(&overview, "coder  built in\n  explore  built in\n  reviewer  built in");
}
