use reins_core::terminal::EditorStyle;

use crate::rig::{Rig, wait};

fn look(rig: &Rig) -> (EditorStyle, bool, String) {
    let look = rig.stage.seen().editor.clone();
    (look.style, look.shows_model, look.spinner[0].clone())
}

#[tokio::test(start_paused = true)]
async fn the_peers_files_apply_field_by_field_under_ours() {
    let user =
        ("agent/muselinn-tui.json", "\u{feff}{\r\n\"style\": \"plain\", \"modelInBorder\": true, \"math\": 1}\r\n");
    let project = ("project/.pi/muselinn-tui.json", r#"{"style": "Compact"}"#);
    let rig = Rig::new(&[user, project, ("agent/reins.toml", "[tui]\nspinner = 'moon'")]).await;
    assert_eq!((look(&rig), rig.notices()), ((EditorStyle::Compact, true, "🌑".into()), vec![]));
    rig.harness.run_command("tui", "style BOXED").await.unwrap();
    wait(0.1).await;
    assert_eq!(look(&rig), (EditorStyle::Boxed, true, "🌑".into()));
    assert_eq!(
        std::fs::read_to_string(rig.harness.config().path()).unwrap(),
        "[tui]\nspinner = 'moon'\nstyle = \"boxed\"\n"
    );
}

#[tokio::test(start_paused = true)]
async fn each_bad_setting_falls_back_with_one_notice_and_the_rest_apply() {
    let ours = (
        "agent/reins.toml",
        "[tui]\nstyle = 'round'\nspinner = 3\nidle_seconds = -1\nmodel_in_border = true\nstile = 1",
    );
    let rig = Rig::new(&[ours, ("agent/muselinn-tui.json", "{ nonsense")]).await;
    rig.harness.run_command("tui", "").await.unwrap();
    assert_eq!(look(&rig), (EditorStyle::Boxed, true, "⠋".into()));
    let notices = rig.notices();
    for part in [
        "muselinn-tui.json:1",
        "tui.style in reins.toml is ignored: it is \"round\"",
        "tui.spinner",
        "tui.idle_seconds",
        "tui.stile",
        "idle_seconds: 60",
    ] {
        assert_eq!(notices.iter().filter(|notice| notice.contains(part)).count(), 1, "{part}: {notices:?}");
    }
    assert!(rig.harness.run_command("tui", "style round").await.unwrap_err().remedy.unwrap().contains("boxed"));
}
