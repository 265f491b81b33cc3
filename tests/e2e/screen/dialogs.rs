//! Pickers and reviews, in tmux.

use super::tmux::Tmux;
use super::*;

#[tokio::test]
async fn a_plan_is_reviewed_at_full_height_and_scrolls() {
    let world = World::new(|request| {
        let system = request.system();
        let path = system.split("The plan file is ").nth(1).and_then(|rest| rest.lines().next()).unwrap_or_default();
        let steps: String = (1..=80).map(|step| format!("{step}. Step 步骤 {step}\n")).collect();
        match request.tool_results().len() {
            0 => {
                Reply::call("write", json!({ "path": path, "content": format!("# The plan\n\n{steps}<!-- aside -->") }))
            }
            1 => Reply::call("exit_plan_mode", json!({})),
            _ => Reply::text("Starting."),
        }
    });
    let world = world.await;
    world.settings(json!({ "theme": "light" }));
    let pi = Tmux::start(&world, 60, 24, &[]).await;
    pi.say("/plan on").await;
    pi.shows(&["╭─ plan ─", "yolo │ plan"]).await;
    pi.capture("light-badge");
    pi.say("begin").await;
    pi.shows(&["1-16 of 83 ↓", "# The plan", "Review the plan", "→ Approve"]).await;
    pi.capture("light-review");
    pi.press(&["PageDown"]);
    pi.shows(&["16-31 of 83"]).await;
    pi.press(&["End"]);
    pi.shows(&["<!-- aside -->", "→ Approve"]).await;
    pi.press(&["Enter"]);
    pi.shows(&["Starting.", "╭──"]).await;
    pi.capture("light-approved");
}

#[tokio::test]
async fn an_idle_picker_chooses_nothing_and_a_lost_engine_leaves_none_behind() {
    let world = World::new(|_| Reply::text("Hello.")).await;
    let pi = Tmux::start(&world, 80, 24, &[]).await;
    pi.say("/permission").await;
    pi.shows(&["Permission mode (now yolo)", "closes in"]).await;
    pi.capture("picker");
    let processes = children(pi.pid(), |word| word == "engine");
    let [engine] = processes[..] else { panic!("Pi should have one child: {processes:?}") };
    signal(engine, Signal::KILL);
    pi.shows(&["╭─", "engine stopped", "\nyolo\n"]).await;
    world.config("[tui]\nidle_seconds = 1");
    pi.say("/permission").await;
    pi.shows(&["Closed after 1s with no key pressed", "╭─", "\nyolo\n"]).await;
}
