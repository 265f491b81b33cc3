use super::*;

#[tokio::test]
async fn a_skill_gets_its_arguments_in_every_mode_and_in_workers() {
    let world = world().await;
    save(
        &world,
        "~/.agents/skills/port/SKILL.md",
        "description: D\narguments: [from, to]",
        "$from to $1 by ${KIMI_SKILL_DIR}/go",
    );
    let folder = world.home.join(".agents/skills/port").display().to_string();
    let message = format!(
        "<skill name=\"port\" location=\"{folder}/SKILL.md\">\nReferences are relative to {folder}.\n\nit to b $0 by {folder}/go\n</skill>"
    );

    let mut pi = world.rpc().await;
    pi.prompt("/skill:Port it 'b $0'").await;
    assert_eq!(last_of_main(&world).latest(), message);
    pi.exit().await;
    world.print("/skill:port\nit \"b $0\"").await.exits(0);
    assert_eq!(last_of_main(&world).latest(), message);
    swarm(&world, "/skill:port {{item}} 'b $0'", &[]).await.exits(0);
    assert_eq!(last_of_worker(&world).latest(), message);
    assert_has(&swarm(&world, "/skill:prot {{item}}", &[]).await.exits(2).stderr, &["there is no skill \"prot\""]);
}

#[tokio::test]
async fn text_follows_a_skill_that_has_no_place_for_it_and_a_misspelt_name_is_reported() {
    let world = world().await;
    save(&world, "~/.kimi-code/skills/release.md", "type: flow", "Tag it.");
    let mut pi = world.rpc().await;
    pi.prompt("/skill:release version 2").await;
    assert!(last_of_main(&world).latest().ends_with("Tag it.\n</skill>\n\nversion 2"));
    pi.prompt("/skill:relase").await;
    pi.notice("there is no skill \"relase\"").await;
    pi.exit().await;
}
