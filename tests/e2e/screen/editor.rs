//! The editor's frame and `/tui`, in tmux.

use super::tmux::Tmux;
use super::*;

#[tokio::test]
async fn styles_switch_live_by_tab_and_keep_history_and_keys() {
    let world = World::new(|_| Reply::text("Thinking it over").ending(Ending::Silent)).await;
    world.config("[tui]\nmodel_in_border = true\nidle_seconds = 'soon'");
    let pi = Tmux::start(&world, 60, 24, &["PI_MUSELINN_HARNESS_TUI_TIMING=on", "PI_MUSELINN_SPINNER=moon"]).await;
    pi.shows(&["tui.idle_seconds in reins.toml is ignored"]).await;
    pi.say("an earlier prompt").await;
    let is_busy = |line: &str| line.starts_with("╭─ ") && line.contains(" Streaming ─") && line.contains('🌕');
    pi.until("the spinner in the border", |screen| screen.lines().any(is_busy)).await;
    pi.capture("streaming");
    pi.press(&["Escape"]);
    pi.hides("Streaming").await;

    pi.type_in(&"界".repeat(30));
    pi.shows(&[&format!("│ {}   │\n│ 界界界 ", "界".repeat(27))]).await;
    pi.press(&["C-u"]);
    // Pasted, since typing opens Pi's own list, and Tab would then take from that.
    pi.type_in("\x1b[200~/tui \x1b[201~");
    pi.press(&["Tab"]);
    pi.shows(&["╯\n  → boxed", "(1/8)"]).await;
    pi.capture("completion");
    pi.type_in("comp");
    pi.hides("→ boxed").await;
    pi.press(&["Tab"]);
    pi.shows(&["│ /tui compact"]).await;
    pi.press(&["Enter"]);
    pi.until("a frame with no corners", |screen| screen.contains("is compact") && !screen.contains('╭')).await;
    pi.capture("compact");
    assert_has(&world.read(world.agent_dir.join("reins.toml")), &["style = \"compact\""]);

    pi.say("/tui plain").await;
    pi.shows(&["is plain", &format!("{0}\n\n{0}", "─".repeat(60))]).await;
    pi.say("/tui style boxed").await;
    pi.shows(&["is boxed", "╭─"]).await;
    pi.press(&["Up"]);
    pi.shows(&["│ an earlier prompt"]).await;
    pi.press(&["C-e", "C-u"]);
    pi.say("/tui timing").await;
    pi.shows(&["editor renders: mean", "P99"]).await;
}
