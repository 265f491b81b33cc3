use super::*;

fn added(scene: &Scene) -> Vec<String> {
    scene.resources().instruction_files.into_iter().map(|(_, text)| text).collect()
}

#[tokio::test]
async fn only_the_nearest_folder_that_has_either_file_counts() {
    let scene = Scene::new().await;
    scene.write("../AGENTS.md", "Far");
    scene.write("../.kimi-code/AGENTS.md", "\u{feff}Far\r\nKimi");
    assert_eq!(added(&scene), ["Far", "Far\nKimi"]);
    scene.write(".kimi-code/AGENTS.md", "Near");
    assert_eq!(added(&scene), ["Near"]);
}

#[tokio::test]
async fn a_file_that_pi_has_by_another_path_or_has_overridden_is_not_added() {
    let mut scene = Scene::new().await;
    scene.write("AGENTS.md", "Overridden");
    scene.write("AGENTS.override.md", "Pi has this");
    std::fs::create_dir(scene.path(".kimi-code")).unwrap();
    scene.link(".kimi-code/AGENTS.md", "AGENTS.override.md");
    scene.write("~/.agents/AGENTS.md", "Mine");
    scene.known.instruction_files = Some(vec![scene.path("AGENTS.override.md")]);
    assert_eq!(
        added(&scene),
        ["(The user's general instructions. Where the project's differ, follow the project's.)\n\nMine"]
    );
}

#[tokio::test]
async fn an_unreadable_file_is_reported_and_the_rest_load() {
    let scene = Scene::new().await;
    scene.write("AGENTS.md", "Fine");
    scene.write(".kimi-code/AGENTS.md", b"caf\xE9");
    assert_eq!(added(&scene), ["Fine"]);
    assert_has(&scene.warnings(), ".kimi-code/AGENTS.md:1: skipped: it is not UTF-8");
}
