//! The live grid, the task browser and the cards, in tmux.

use super::tmux::Tmux;
use super::*;

/// It would retitle the window, clear the screen and turn red, if it got through.
const HOSTILE: &str =
    "printf 'x\\033]2;owned\\007\\033[2J\\033[31m\\tcell\\n'; printf 'w%.0s' $(seq 3000); echo; echo the-end";

fn swarm(items: &[&str], at_once: usize) -> Reply {
    let template = "Look at {{item}}";
    Reply::call(
        "agent_swarm",
        json!({ "description": "Review 模块", "prompt_template": template, "items": items, "max_concurrency": at_once }),
    )
}

/// `quick` ends at once, `broken` fails, and the rest make a call and wait for the latch.
fn worker(latch: &Latch) -> impl Fn(&Request) -> Reply + use<> {
    let latch = latch.clone();
    move |request| match &request.prompts()[0] {
        prompt if prompt.contains("quick") => Reply::text("Nothing to change."),
        prompt if prompt.contains("broken") => Reply::error(400, "no such thing"),
        _ if request.tool_results().is_empty() => Reply::call("bash", json!({ "command": "echo looked-around" })),
        _ => Reply::text("All is well.\nA second line.").once(&latch),
    }
}

#[tokio::test]
async fn a_swarm_with_wide_labels_follows_resizes_and_ends_as_a_card() {
    let latch = Latch::default();
    let mut items = vec!["quick", "broken", "日本語のファイル名.rs", "🌑 cafe\u{301}.rs"];
    items.extend(["src/a.rs", "src/b.rs", "src/c.rs", "src/d.rs", "src/e.rs", "src/f.rs", "src/g.rs", "src/h.rs"]);
    let world = world(swarm(&items, 6), worker(&latch)).await;
    let pi = Tmux::start(&world, 120, 30, &[]).await;
    pi.say("begin").await;
    pi.shows(&[
        "1 done  6 working  4 queued  1 failed",
        "003 [⣿⣿⣿⣿⣿⣤⣀⣀]",
        "日本語のファイル名.rs",
        "Running tools",
        "6 agents",
    ])
    .await;
    pi.capture("swarm");
    pi.type_in("draft 草稿");
    for (columns, rows, status) in
        [(40, 24, "✓1 ◐6 ○4 ✗1"), (13, 6, "│ draft 草  │"), (60, 20, "1 done  6 working"), (80, 24, "/tasks")]
    {
        pi.resize(columns, rows);
        let bottom = format!("╰{}╯", "─".repeat(usize::from(columns) - 2));
        // In six rows, Pi itself cuts the editor short.
        let screen = pi.shows(&[status, "012", &bottom][..if rows > 6 { 3 } else { 1 }]).await;
        assert!(rows == 6 || screen.contains("│ draft 草稿"), "{screen}");
        pi.capture("resized");
    }
    latch.open();
    pi.resize(100, 40);
    let screen = pi
        .shows(&["That is all.", "agent_swarm Review 模块  12 items", "✗ 002 broken failed", "ctrl+o to expand"])
        .await;
    assert!(!screen.contains("<member") && !screen.contains("A second line"), "{screen}");
    pi.shows(&["11 done  1 failed"]).await;
    pi.capture("card");
    pi.press(&["C-o"]);
    pi.shows(&["A second line."]).await;
    pi.capture("expanded");
    pi.press(&["C-o", "C-u"]);
    pi.say("/reload").await;
    assert!(!pi.shows(&["Reloaded", "✗ 002 broken failed", "╭─"]).await.contains("<member"));
}

#[tokio::test]
async fn the_browser_shows_output_steers_and_stops_a_pending_member() {
    let latch = Latch::default();
    let world = world(swarm(&["first", "second"], 1), worker(&latch)).await;
    world.write(world.agent_dir.join("keybindings.json"), r#"{ "tui.select.down": "ctrl+n" }"#);
    let pi = Tmux::start(&world, 100, 24, &[]).await;
    pi.say("begin").await;
    pi.shows(&["1 working  1 queued"]).await;
    pi.type_in("my draft");
    // ctrl+shift+t, as a terminal with the Kitty protocol sends it.
    pi.type_in("\x1b[116;6u");
    pi.shows(&["→◐ 001 first", "○ 002 second", "bash echo looked-around", "↑/ctrl+n move"]).await;
    pi.capture("browser");
    pi.press(&["m"]);
    pi.shows(&["Message for agent-1"]).await;
    pi.say("mind the tests").await;
    pi.shows(&["agent-1 will get it"]).await;
    pi.press(&["C-n", "s"]);
    pi.shows(&["Stop agent-2? y confirms"]).await;
    pi.press(&["y"]);
    pi.shows(&["▲ 002 second"]).await;
    pi.resize(40, 24);
    pi.until("the list alone", |screen| screen.contains("001 first") && !screen.contains('│')).await;
    pi.capture("browser");
    pi.press(&["q"]);
    pi.shows(&["│ my draft"]).await;
    latch.open();
    pi.shows(&["That is all."]).await;
    let prompts: Vec<_> = world.requests().iter().flat_map(|request| request.prompts()).collect();
    assert!(prompts.iter().any(|prompt| prompt.contains("mind the tests")));
    assert!(!prompts.iter().any(|prompt| prompt.contains("Look at second")));
}

#[tokio::test]
async fn a_jobs_output_is_live_harmless_and_ends_as_a_card() {
    let command = "sh noise.sh; until [ -e more ]; do sleep 0.1; done; echo came-later; sleep 600";
    let world = world(Reply::call("run_background", json!({ "command": command })), |_| Reply::default()).await;
    world.write("noise.sh", HOSTILE);
    let pi = Tmux::start(&world, 80, 24, &[]).await;
    pi.say("begin").await;
    pi.shows(&["That is all.", "yolo │ 1 task"]).await;
    pi.type_in("/tasks st");
    pi.press(&["Tab"]);
    pi.shows(&["│ /tasks stop "]).await;
    pi.press(&["C-u"]);
    pi.say("/tasks").await;
    pi.shows(&["─ Output", "the-end"]).await;
    world.write("more", "");
    pi.shows(&["came-later"]).await;
    pi.press(&["o", "g"]);
    pi.shows(&[" x    cell\n wwww", "esc back"]).await;
    pi.capture("output");
    assert!(!pi.title().contains("owned"));
    pi.press(&["q", "s", "y"]);
    pi.shows(&["▲ aborted"]).await;
    pi.press(&["q"]);
    let screen = pi.shows(&["task from reins", "▲ bg-", "to expand"]).await;
    pi.capture("wake");
    assert!(!screen.contains("<task") && !pi.title().contains("owned"), "{screen}");
}

#[tokio::test]
async fn an_ask_stays_in_view_over_the_grid_and_over_the_browser_at_forty_columns() {
    let latches = [Latch::default(), Latch::default()];
    let waits = latches.clone();
    let world = world(swarm(&["0", "1"], 2), move |request| {
        let item = usize::from(request.prompts()[0].contains("at 1"));
        let touch = Reply::call("bash", json!({ "command": format!("touch made-{item}") })).once(&waits[item]);
        if request.tool_results().is_empty() { touch } else { Reply::text("Made.") }
    });
    let world = world.await;
    world.config("[permission]\nmode = 'manual'");
    let pi = Tmux::start(&world, 40, 30, &[]).await;
    pi.say("begin").await;
    pi.shows(&["2 working"]).await;
    latches[0].open();
    pi.shows(&["Review 模块  0/2", "touch made-0", "→ Allow", "closes in"]).await;
    pi.capture("ask");
    pi.press(&["Enter"]);
    pi.shows(&["1 done", "╭─"]).await;
    pi.say("/tasks").await;
    pi.shows(&["1 of 2 active"]).await;
    latches[1].open();
    pi.shows(&["touch made-1", "→ Allow"]).await;
    pi.resize(40, 12);
    pi.shows(&["→ Allow", "pgup/pgdn read"]).await;
    pi.capture("ask-short");
    pi.press(&["Escape"]);
    pi.shows(&["0 of 2 active"]).await;
    pi.press(&["q"]);
    pi.shows(&["╭─"]).await;
    assert_eq!((world.exists("made-0"), world.exists("made-1")), (true, false));
}
