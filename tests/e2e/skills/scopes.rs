use super::*;

const SCOPES: [&str; 7] = [
    ".pi/skills",
    ".kimi-code/skills",
    ".agents/skills",
    "~/.pi/agent/skills",
    "~/.pi/skills",
    "~/.kimi-code/skills",
    "~/.agents/skills",
];

#[tokio::test]
async fn both_forms_in_every_scope_reach_every_agent_in_every_mode() {
    let world = trusted_world().await;
    let mut all = vec!["shared: from 0".to_owned()];
    for (at, scope) in SCOPES.iter().enumerate() {
        save(&world, &format!("{scope}/group/dir{at}/SKILL.md"), "description: A directory", "Body");
        save(&world, &format!("{scope}/flat{at}.md"), "description: A file", "Body");
        save(&world, &format!("{scope}/shared/SKILL.md"), &format!("description: from {at}"), "Body");
        all.extend([format!("dir{at}: A directory"), format!("flat{at}: A file")]);
    }
    all.sort();

    let mut pi = world.rpc().await;
    pi.prompt(&delegate("coder", "Work")).await;
    assert_eq!([listed(&last_of_main(&world)), listed(&last_of_worker(&world))], [all.clone(), all.clone()]);
    assert_has(&pi.command(json!({ "type": "get_commands" })).await.to_string(), &["skill:dir1", "skill:dir5"]);
    let first = last_of_main(&world).system();
    pi.prompt("Again").await;
    assert_eq!(last_of_main(&world).system(), first, "the prompt stays as it was cached");
    pi.say("/skills").await;
    assert_has(
        &pi.notice("Skills (15)").await,
        &["flat4  ~/.pi/skills/flat4.md", ".kimi-code/skills/shared/SKILL.md: shadowed by .pi/skills/shared/SKILL.md"],
    );
    pi.exit().await;

    assert_has(&world.print("Hello").await.exits(0).stderr, &["shared/SKILL.md: shadowed by"]);
    assert_eq!(listed(&last_of_main(&world)), all);
    assert_has(&swarm(&world, "Do {{item}}", &[]).await.exits(0).stderr, &["shared/SKILL.md: shadowed by"]);
    assert_eq!(listed(&last_of_worker(&world)), all);
}

#[tokio::test]
async fn frontmatter_takes_effect_in_pis_own_folders_and_a_bad_skill_leaves_the_rest() {
    let world = world().await;
    for (name, frontmatter) in [
        ("colon", "description: Use when: it rains"),
        ("when", "description: >\n  Folded\n  text.\nwhen_to_use: Daily."),
        ("flow", "description: Manual\ntype: flow"),
        ("hidden", "description: Manual\ndisableModelInvocation: true"),
        ("odd", "description: Odd\ntype: macro"),
        ("off", "description: Turned off"),
    ] {
        save(&world, &format!("~/.pi/agent/skills/{name}/SKILL.md"), frontmatter, "Body");
    }
    world.write(world.agent_dir.join("skills/bare.md"), "\u{feff}\r\nFirst line\r\nSecond\r\n");
    world.settings(json!({ "skills": ["!off"] }));

    let ran = world.print("Hello").await.exits(0);
    assert_has(&ran.stderr, &["~/.pi/agent/skills/odd/SKILL.md:3: skipped: the type \"macro\""]);
    assert_eq!(
        listed(&last_of_main(&world)),
        ["bare: First line", "colon: Use when: it rains", "when: Folded text. When to use: Daily."]
    );
    assert_has(&world.print("/skill:odd").await.stderr, &["the skill \"odd\" cannot be used"]);
    assert_eq!(world.requests().len(), 1);
}

#[tokio::test]
async fn a_projects_skills_and_agents_load_only_once_it_is_trusted() {
    let world = world().await;
    save(&world, ".kimi-code/skills/deploy/SKILL.md", "description: Deploys", "Body");
    save(&world, ".kimi-code/agents/checker.md", "description: Checks", "Body");

    assert_has(&world.print(&delegate("coder", "Work")).await.exits(0).stderr, &["not trusted"]);
    assert_has(&swarm(&world, "Do {{item}}", &["--type", "checker"]).await.exits(2).stderr, &["not trusted"]);
    assert!(world.requests().iter().all(|request| listed(request).is_empty() && !request.system().contains("checker")));

    let mut pi = world.rpc().await;
    pi.send(json!({ "type": "prompt", "message": delegate("checker", "Work") })).await;
    let dialog = pi.dialog().await;
    assert_has(dialog["title"].as_str().unwrap(), &[".kimi-code/skills, .kimi-code/agents"]);
    pi.choose(&dialog, "Trust").await;
    pi.settled().await;
    assert_eq!([listed(&last_of_main(&world)), listed(&last_of_worker(&world))], [["deploy: Deploys"]; 2]);
    pi.exit().await;
}

#[tokio::test]
async fn an_edit_a_new_skill_and_a_removal_show_in_the_next_run() {
    let world = world().await;
    save(&world, "~/.kimi-code/skills/kept/SKILL.md", "description: Old", "Body");
    save(&world, "~/.kimi-code/skills/gone/SKILL.md", "description: Gone", "Body");
    let mut pi = world.rpc().await;
    pi.prompt("Hello").await;
    save(&world, "~/.kimi-code/skills/kept/SKILL.md", "description: New", "Body");
    save(&world, "~/.kimi-code/skills/added.md", "description: Added", "Body");
    std::fs::remove_dir_all(world.home.join(".kimi-code/skills/gone")).unwrap();
    pi.prompt(&delegate("coder", "Work")).await;
    assert_eq!(listed(&last_of_worker(&world)), ["added: Added", "kept: New"]);
    assert_has(&last_of_main(&world).body.to_string(), &["<description>New<", "<description>Added<"]);
    pi.exit().await;
}

#[tokio::test]
async fn kimis_home_can_move_and_the_project_is_found_from_a_subfolder() {
    let world = trusted_world().await;
    save(&world, "~/moved/skills/mine.md", "description: Mine", "Body");
    save(&world, "~/.kimi-code/skills/stale.md", "description: Stale", "Body");
    save(&world, ".pi/skills/ours/SKILL.md", "description: Ours", "Body");
    world.write("src/deep/file", "");
    let mut command = world.reins(&["pi", "-p", "Hello"]);
    command.env("KIMI_CODE_HOME", world.home.join("moved")).current_dir(world.project.join("src/deep"));
    Running::start(command).finish().await.exits(0);
    assert_eq!(listed(&last_of_main(&world)), ["mine: Mine", "ours: Ours"]);
}

#[tokio::test]
async fn pis_switches_turn_off_ours_too() {
    let world = world().await;
    save(&world, "~/.kimi-code/skills/found/SKILL.md", "description: Found", "Body");
    save(&world, "named/SKILL.md", "description: Named", "Body");
    world.write(".kimi-code/AGENTS.md", "Project rule.");
    world.run(&["pi", "--no-skills", "--skill", "named", "--no-context-files", "-p", "Hello"]).await.exits(0);
    assert_eq!(listed(&last_of_main(&world)), ["named: Named"]);
    assert!(!last_of_main(&world).system().contains("Project rule."));
}

#[tokio::test]
async fn workers_get_the_skills_that_the_run_began_with_and_do_not_scan_again() {
    let edited = Latch::default();
    let gate = edited.clone();
    let world = World::new(move |request| match request.latest().as_str() {
        "Go" => Reply::call("agent", json!({ "description": "test", "prompt": "Work" })).once(&gate),
        _ => Reply::text("Noted."),
    })
    .await;
    save(&world, "~/.kimi-code/skills/early.md", "description: Early", "Body");
    let mut pi = world.rpc().await;
    pi.say("Go").await;
    world.wait_for_requests(1, |_| true).await;
    save(&world, "~/.kimi-code/skills/late.md", "description: Late", "Body");
    edited.open();
    pi.settled().await;
    assert_eq!(listed(&last_of_worker(&world)), ["early: Early"]);
    pi.exit().await;
}

#[tokio::test]
async fn in_the_home_folder_the_users_own_skills_need_no_trust() {
    let world = world().await;
    save(&world, "~/.kimi-code/skills/mine.md", "description: Mine", "Body");
    let mut command = world.reins(&["pi", "-p", "Hello"]);
    command.current_dir(&world.home);
    let ran = Running::start(command).finish().await.exits(0);
    assert!(!ran.stderr.contains("trust"), "{}", ran.stderr);
    assert_eq!(listed(&last_of_main(&world)), ["mine: Mine"]);
}
