use super::*;

fn listed(scene: &Scene) -> Vec<String> {
    scene.resources().skills.iter().map(|skill| format!("{}: {}", skill.name, skill.description)).collect()
}

#[tokio::test]
async fn the_first_of_a_name_wins_and_what_pi_provides_comes_first() {
    let mut scene = Scene::new().await;
    scene.write("../agent/reins.toml", "[skills]\nextra_dirs = ['ours']");
    scene.write("~/.kimi-code/config.toml", "extra_skill_dirs = ['~/kimis']");
    let scopes = ".pi/skills .agents/skills package ../agent/skills ~/.agents/skills \
        .kimi-code/skills ~/.pi/skills ~/.kimi-code/skills ours ~/kimis";
    let files: Vec<_> = scopes.split(' ').map(|scope| format!("{scope}/x/SKILL.md")).collect();
    for (at, file) in files.iter().enumerate() {
        scene.save(file, &format!("name: {}\ndescription: {file}", ["same", "SAME"][at % 2]));
    }
    scene.known.skills = files[..5].iter().map(|file| ("same".into(), scene.path(file))).collect();
    scene.overview().await;
    for (at, file) in files.iter().enumerate() {
        let winners: Vec<_> = scene.resources().skills.into_iter().map(|skill| skill.description).collect();
        assert_eq!(winners, [file.as_str()]);
        assert_eq!(scene.overview().await.matches("shadowed by").count(), files.len() - at - 1);
        std::fs::remove_file(scene.path(file)).unwrap();
    }
}

#[tokio::test]
async fn only_skill_files_are_skills_and_links_are_followed_without_looping() {
    let scene = Scene::new().await;
    let files = "a/b/deep/SKILL.md a/b/deep/inner/SKILL.md a/notes.md .hidden/SKILL.md node_modules/x/SKILL.md \
        flat.md twin.md twin/SKILL.md lower/skill.md other.txt ../elsewhere/SKILL.md";
    files.split(' ').for_each(|file| scene.write(&format!("~/.pi/skills/{file}"), file));
    scene.link("~/.pi/skills/linked", "~/.pi/elsewhere");
    scene.link("~/.pi/skills/a/cycle", "~/.pi/skills");
    scene.link("~/.pi/skills/broken", "nowhere");
    assert_eq!(
        listed(&scene),
        [
            "deep: a/b/deep/SKILL.md",
            "flat: flat.md",
            "linked: ../elsewhere/SKILL.md",
            "lower: lower/skill.md",
            "twin: twin/SKILL.md"
        ]
    );
    assert_has(&scene.warnings(), "twin.md: shadowed by ~/.pi/skills/twin/SKILL.md");
    assert_has(&scene.warnings(), "skills/broken: skipped: it cannot be read");
    assert_eq!(scene.fake.record().notices.len(), 2);
}

#[tokio::test]
async fn frontmatter_is_read_as_people_write_it() {
    let scene = Scene::new().await;
    for (text, listing, hidden) in [
        ("\u{feff}---\r\ndescription: A\r\n---\r\nBody", "x: A", false),
        ("\n--- \nName: My Skill\nDescription: yes\nother: {a: 1}\n---", "My-Skill: yes", false),
        (
            "---\ndescription: Use when: \"a\"\n  or: b\nwhen-to-use: If: c\n---",
            "x: Use when: \"a\" or: b When to use: If: c",
            false,
        ),
        ("---\ndescription: |\n  A: 1\n  B\nargument-hint: [a] [b]\ntype: Inline\n---", "x: A: 1\nB", false),
        ("---\n---\n\n\n  First \x1b[31mline\nSecond", "x: First line", false),
        ("---\ndescription:\ndisable_model_invocation: True\n---\nA", "x: A", true),
        ("---\ndisable-model-invocation: 'false'\n---\nA", "x: A", false),
        ("---\ntype: flow\n---\nA", "x: A", true),
        (&"é".repeat(300), &format!("x: {}…", "é".repeat(239)), false),
    ] {
        scene.write("~/.pi/skills/x.md", text);
        assert_eq!(listed(&scene), [listing], "{}", scene.warnings());
        assert_eq!(scene.resources().skills[0].hidden, hidden, "{text}");
    }
}

#[tokio::test]
async fn a_bad_skill_is_reported_once_with_its_line_and_the_rest_load() {
    for (bytes, fault) in [
        (&b"---\ndescription: A: b\n  c\nname: a: b\n---"[..], "4: skipped: the frontmatter is not valid YAML"),
        (b"---\nname: a\nBody", "1: skipped: the frontmatter never ends"),
        (b"---\nname: a\ndisableModelInvocation: maybe\n---\nA", "3: skipped: `disableModelInvocation` must be true"),
        (b"---\n\narguments: {a: 1}\n---\nA", "3: skipped: `arguments` must be a list"),
        (b"Tea\ncaf\xE9", "2: skipped: it is not UTF-8 text"),
        (b"Tea\0\nand\ncake", "1: skipped: it is not UTF-8 text"),
        (b"", "1: skipped: it has no description"),
        (&vec![b'a'; 2 << 20], "1: skipped: it is over 1 MiB"),
    ] {
        let scene = Scene::new().await;
        scene.write("~/.pi/skills/bad.md", bytes);
        scene.write("~/.pi/skills/good.md", "Fine");
        assert_eq!([listed(&scene), listed(&scene)], [["good: Fine"]; 2]);
        assert_has(&scene.warnings(), &format!("~/.pi/skills/bad.md:{fault}"));
        assert_eq!(scene.fake.record().notices.len(), 1);
    }
}

#[tokio::test]
async fn many_faults_do_not_fill_the_screen() {
    let scene = Scene::new().await;
    (0..30).for_each(|number| scene.write(&format!("~/.pi/skills/{number}.md"), ""));
    scene.resources();
    assert_eq!(scene.fake.record().notices[8..], ["reins: /skills lists 22 more like these"]);
    assert_has(&scene.overview().await, "ignored (30)");
}

#[tokio::test]
async fn an_edit_in_place_is_noticed() {
    let scene = Scene::new().await;
    scene.write("~/.pi/skills/x/SKILL.md", "Old");
    assert_eq!(listed(&scene), ["x: Old"]);
    std::fs::write(scene.path("~/.pi/skills/x/SKILL.md"), "Newer").unwrap();
    assert_eq!(listed(&scene), ["x: Newer"]);
}

#[tokio::test]
async fn pi_is_handed_only_files_that_it_lacks_and_can_read_and_never_many() {
    let mut scene = Scene::new().await;
    for file in [
        "../agent/skills/taken/SKILL.md",
        "~/.pi/skills/taken/SKILL.md",
        "~/.pi/skills/new/SKILL.md",
        "~/.pi/skills/flat.md",
    ] {
        scene.save(file, "description: D");
    }
    scene.save("~/.pi/skills/colon/SKILL.md", "description: A: b");
    scene.known.skills = vec![("taken".into(), scene.path("../agent/skills/taken/SKILL.md"))];
    assert_eq!(scene.harness.skill_files(&scene.known), [scene.path("~/.pi/skills/new/SKILL.md")]);
    (0..60).for_each(|number| scene.save(&format!("~/.pi/skills/{number}/SKILL.md"), "description: D"));
    assert_eq!((scene.harness.skill_files(&scene.known).len(), listed(&scene).len()), (49, 64));
}

#[tokio::test]
async fn an_extra_folder_inside_a_project_needs_trust_and_a_missing_one_is_reported() {
    let scene = Scene::new().await;
    scene.write("~/.kimi-code/config.toml", "extra_skill_dirs = ['tools', '~/typo']");
    scene.write("tools/x.md", "X");
    assert_eq!(listed(&scene), [""; 0]);
    assert_has(&scene.warnings(), "~/typo: is listed as an extra folder, but there is no such folder");
    assert_has(&scene.overview().await, "tools: not loaded: the project is not trusted");
}
