//! A whole night, and the morning after it.

use std::time::Duration;

use super::*;

const QUOTA: &str = "insufficient_quota: You exceeded your current quota";
const SCRIPT: &str = "<script>document.title = 'run'</script>";

fn member(request: &Request) -> Reply {
    match request.ends_with_tool_result() {
        false => Reply::call("write", json!({ "path": "theme.css", "content": request.latest() })),
        true => Reply::text(format!("I rewrote the theme. {SCRIPT}")),
    }
}

#[track_caller]
fn assert_once(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert_eq!(text.matches(part).count(), 1, "{part:?} in:\n{text}"));
}

#[tokio::test]
async fn each_event_of_a_night_is_in_the_brief_once_and_the_mornings_answers_reach_the_agent() {
    let swarm = json!({
        "description": "themes", "prompt_template": "Make it {{item}}", "items": ["light", "dark"], "isolation": "worktree",
    });
    let main_agent = in_order([
        bash("rm -r old-assets"),
        ask_later("Which database should orders go in?", "SQLite"),
        Reply::call("agent_swarm", swarm),
        Reply::error(429, QUOTA),
        Reply::call("write", json!({ "path": "shop.txt", "content": "open" })),
        claim(),
        Reply::text("The shop is open."),
        bash("rm -r old-assets"),
        Reply::text("Noted."),
    ]);
    let world = World::new(move |request| if is_worker(request) { member(request) } else { main_agent(request) }).await;
    world.config(AUTO);
    world.write("theme.css", "plain\n");
    world.write("old-assets/logo", "");
    crate::isolation::commit(&world);
    let mut pi =
        world.embed(reins_pi::Options { modules: pi_reins::Modules::default().all(), ..Default::default() }).await;
    let clock = pi.harness().clock().clone();

    pi.say("/goal --check 'test -f shop.txt' Open the shop").await;
    pi.dialog().await;
    status_with(&world, "main, for you to approve: bash rm -r old-assets").await;
    clock.skip(Duration::from_mins(5));
    assert_has(&status_with(&world, "usage_limited").await, &["Waiting", "from goal"]);
    clock.skip(Duration::from_mins(15));
    until("the user to be told", || told(&world).contains(&"goal.completed".into())).await;

    let brief = reins(&world, "brief --html ../night.html").await;
    let events = ["Refused bash", "Which database", "exceeded your current quota", "Conflict", "Goal complete"];
    assert_once(&brief, &events);
    assert_has(
        &brief,
        &["Needs you (3)", "rm -r old-assets", "`test -f shop.txt` passed", "shop.txt, theme.css", "for quota"],
    );
    let page = world.read("../night.html");
    // For a look in a browser.
    world.write(concat!(env!("CARGO_TARGET_TMPDIR"), "/captures/night.html"), &page);
    assert_once(&page, &events);
    assert!(page.contains("&lt;script>document.title") && !page.contains("<script"));
    let spend = reins_json(&world, "brief").await["spend"].clone();
    let (input, output) = world.server.log().iter().fold((0, 0), |sum, it| (sum.0 + it.usage.0, sum.1 + it.usage.1));
    assert_eq!((&spend["input"], &spend["output"]), (&json!(input), &json!(output)));
    assert!((spend["cost"].as_f64().unwrap() - (input + 4 * output) as f64 / 1e6).abs() < 1e-9, "{spend}");
    assert_eq!(told(&world).iter().filter(|kind| kind.starts_with("goal")).count(), 1);
    pi.wait_for("the footer's count", |record| record["statusText"] == "[inbox 3]").await;

    assert_has(&reins(&world, "inbox open 3").await, &["+Make it dark", "cherry-pick"]);
    assert!(world.exists("old-assets"));
    reins(&world, "inbox approve 1").await;
    until("the approved command to run", || !world.exists("old-assets")).await;
    reins(&world, "inbox answer 2 Use Postgres").await;
    world.wait_for_requests(1, |request| request.latest().contains("Use Postgres")).await;
    within("the answer's turn to end", pi.harness().quiet()).await;
    assert_eq!([times_heard(&world, "approve that exact call"), times_heard(&world, "Use Postgres")], [1, 1]);
    pi.say("/brief").await;
    assert_has(&pi.notice("Brief, ").await, &["Needs you (1)", "[approved once]", "[answered \"Use Postgres\"]"]);
    pi.exit().await;
}

#[tokio::test]
async fn with_pi_closed_and_the_model_server_down_answers_are_kept_and_act_once_when_it_is_back() {
    let replies = [ask_later("Which database?", "SQLite"), Reply::text("Out of turns."), claim(), Reply::text("Done.")];
    let world = World::new(in_order(replies)).await;
    world.config(AUTO);
    world.settings(json!({ "retry": { "enabled": false } }));
    let night = world.run(&["goal", "--turns", "1", "--json", "Open the shop"]).await.exits(3).json();
    let session = night["session"].as_str().unwrap();
    assert_eq!(told(&world), ["goal.stopped"]);

    // A port of our own on which nothing listens.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (path, url) = (world.agent_dir.join("models.json"), format!("http://{}/v1", dead.local_addr().unwrap()));
    let models = world.read(&path);
    world.write(&path, models.replace(world.server.url(), &url));

    assert_has(&reins(&world, "status").await, &["No session is live", "2 items open"]);
    assert_has(&reins(&world, "inbox").await, &["Which database?", "resume 2 with a larger --cost"]);
    let mut pi = world.reopen(session).await;
    pi.prompt("Are you there?").await;
    for (command, part) in [("/status", "The last run failed"), ("/inbox list", "Assumed"), ("/brief", "Needs you (2)")]
    {
        pi.say(command).await;
        pi.notice(part).await;
    }
    for (order, state) in [("pause", "paused"), ("stop", "stopped"), ("resume", "idle")] {
        assert_eq!(reins_json(&world, order).await["state"], state);
    }
    pi.exit().await;
    assert_has(&reins(&world, "inbox answer 1 Postgres").await, &["closed", "reins pi --session"]);
    reins(&world, "inbox resume 2 --turns 9").await;
    assert_has(&reins(&world, &format!("brief --session {session}")).await, &["Nothing needs you", "Postgres"]);

    world.write(&path, models);
    world.run(&["goal", "--resume", session]).await.exits(0);
    assert_eq!(times_heard(&world, "Postgres"), 1);
    assert_eq!(told(&world), ["goal.stopped", "goal.completed"]);
}
