use super::*;

fn tools_of_worker(world: &World) -> Vec<String> {
    last_of_worker(world).tools().into_iter().filter(|&tool| tool != "ask_later").map(Into::into).collect()
}

#[tokio::test]
async fn an_agent_file_gives_a_worker_its_prompt_and_tools_in_every_mode() {
    let world = world().await;
    save(
        &world,
        "~/.kimi-code/agents/db/locks.md",
        "description: Finds locks\ntools: Read, Glob, Agent",
        "List blockers in ${cwd}.",
    );
    world.write("AGENTS.md", "Project rule.");
    let check = || {
        let system = last_of_worker(&world).system();
        assert!(system.starts_with(&format!("List blockers in {}.", world.project.display())), "{system}");
        assert!(system.contains("Project rule.") && !system.contains("Finds locks"), "{system}");
        assert_eq!(tools_of_worker(&world), ["read", "find"]);
    };
    let warning = "locks.md:3: the agent runs without \"Agent\"";

    let mut pi = world.rpc().await;
    pi.prompt(&delegate("Locks", &json!(["write", { "path": "made", "content": "" }]).to_string())).await;
    pi.notice(warning).await;
    assert_has(&last_of_main(&world).system(), &["- locks: Finds locks (tools: read, find)"]);
    assert!(last_of_worker(&world).ends_with_tool_result() && !world.exists("made"));
    check();
    pi.exit().await;
    assert_has(&world.print(&delegate("locks", "Work")).await.exits(0).stderr, &[warning]);
    check();
    assert_has(&swarm(&world, "Do {{item}}", &["--type", "locks"]).await.exits(0).stderr, &[warning]);
    check();
}

#[tokio::test]
async fn what_a_body_places_itself_is_in_the_prompt_once() {
    let world = world().await;
    world.write(".kimi-code/AGENTS.md", "Project rule.");
    save(&world, "~/.kimi-code/skills/one.md", "description: One", "Body");
    save(&world, "~/.kimi-code/skills/two.md", "description: Two", "Body");
    save(&world, "~/.agents/agents/wraps.md", "description: D", "Before ${base_prompt} After ${other}");
    save(&world, "~/.agents/agents/places.md", "description: D\nskills: Two", "A ${agents_md} B ${skills} C");
    let mut pi = world.rpc().await;
    for (kind, parts, skills) in [
        ("wraps", ["Before You are a coding assistant", " After ${other}"], &["one: One", "two: Two"][..]),
        ("places", ["A Project rule. B The following skills", "</available_skills> C"], &["two: Two"]),
    ] {
        pi.prompt(&delegate(kind, "Work")).await;
        let system = last_of_worker(&world).system();
        assert_has(&system, &parts);
        assert_eq!(["Project rule.", "You are a subagent"].map(|part| system.matches(part).count()), [1, 1]);
        assert_eq!(listed(&last_of_worker(&world)), skills);
    }
    pi.exit().await;
}

#[tokio::test]
async fn a_type_whose_model_is_unavailable_warns_and_runs_on_the_usual_one() {
    let world = world().await;
    save(&world, "~/.agents/agents/fancy.md", "description: D\nmodel: nowhere/huge\ntools: []", "Body");
    let ran = swarm(&world, "Do {{item}}", &["--type", "fancy"]).await.exits(0);
    assert_has(&ran.stderr, &["no available model matches \"nowhere/huge\""]);
    assert_eq!(tools_of_worker(&world), [""; 0]);
}

#[tokio::test]
async fn a_types_timeout_ends_its_worker() {
    let never = Latch::default();
    let world = World::new(move |_| Reply::text("Late.").once(&never)).await;
    save(&world, "~/.agents/agents/brief.md", "description: D\ntimeoutMs: 300", "Body");
    let report = swarm(&world, "Do {{item}}", &["--type", "brief", "--json"]).await.exits(1).json();
    assert_eq!(report["members"][0]["state"], "failed");
    assert_has(&report["members"][0].to_string(), &["timeout"]);
}

#[tokio::test]
async fn asking_for_a_type_whose_file_is_bad_says_what_is_wrong_with_it() {
    let world = world().await;
    save(&world, "~/.agents/agents/gits.md", "description: D\ntools: Bash(git *)", "Body");
    let ran = swarm(&world, "Do {{item}}", &["--type", "gits"]).await.exits(2);
    assert_has(&ran.stderr, &["the agent type \"gits\" cannot be used: ~/.agents/agents/gits.md:3: skipped"]);
    assert!(world.requests().is_empty());
}

#[tokio::test]
async fn a_worker_has_no_tool_that_pi_was_started_without() {
    let world = world().await;
    save(&world, "~/.agents/agents/shell.md", "description: D\ntools: read, bash", "Body");
    world.run(&["pi", "--exclude-tools", "bash", "-p", &delegate("shell", "Work")]).await.exits(0);
    assert_eq!(tools_of_worker(&world), ["read"]);
}

#[tokio::test]
async fn a_types_model_outranks_routing_but_not_the_call() {
    let world = world().await;
    save(&world, "~/.agents/agents/explore.md", "description: D\noverride: true\nmodel: mini", "Mine.");
    let mut pi = world.rpc().await;
    for (key, value, model) in [("model_tier", "premium", "mini"), ("model", "primary", "model")] {
        let call = json!({ "description": "test", "prompt": "Work", "subagent_type": "explore", key: value });
        pi.prompt(&json!(["agent", call]).to_string()).await;
        assert_eq!(last_of_worker(&world).model(), model);
        assert!(last_of_worker(&world).system().starts_with("Mine."));
    }
    pi.exit().await;
}
