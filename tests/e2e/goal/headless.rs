//! `reins goal` and `pi -p`.

use super::*;

fn falsely_then_truly_done() -> impl Fn(&Request) -> Reply + Send + Sync {
    in_order([Reply::text("All done!"), claim(), bash("touch made"), claim(), Reply::text("It is made.")])
}

#[tokio::test]
async fn a_goal_is_complete_only_once_its_check_passes() {
    let world = World::new(falsely_then_truly_done()).await;
    let ran = world.run(&["goal", "--json", "--check", "ls made", "--turns=9", "make", "it"]).await.exits(0);
    let result = ran.json();
    assert_eq!([&result["status"], &result["objective"], &result["answer"]], ["complete", "make it", "It is made."]);
    assert_eq!(result["budgets"]["turns"], json!({ "used": 5, "limit": 9, "remaining": 4 }));
    assert_eq!(result["budgets"]["tokens"]["used"], tokens_served(&world));
    assert_has(&ran.stderr, &["Budget: 9 turns", "3 turns of 9 turns", "bash touch made", "turned back"]);
    assert_has(&world.requests()[2].latest(), &["not complete", "No such file"]);
}

#[tokio::test]
async fn print_mode_stays_alive_until_the_goal_ends() {
    let world = World::new(falsely_then_truly_done()).await;
    assert_eq!(world.print("/goal --check 'ls made' make it").await.exits(0).stdout, "It is made.\n");
}

#[tokio::test]
async fn print_mode_stays_alive_for_a_goal_that_the_model_creates() {
    let create = Reply::call("create_goal", json!({ "objective": "make it" }));
    let world = World::new(in_order([create, Reply::text("Working."), claim(), Reply::text("Made.")])).await;
    assert_eq!(world.print("set a goal").await.exits(0).stdout, "Made.\n");
    let goal_tools = |request: &Request| request.tools().iter().filter(|tool| tool.contains("goal")).count();
    assert_eq!(world.requests().iter().map(|request| goal_tools(request)).collect::<Vec<_>>(), [1, 5, 5, 5]);
}

#[tokio::test]
async fn print_mode_exits_3_when_limited_and_6_when_paused() {
    World::new(work).await.print("/goal --turns 2 go on").await.exits(3);
    let ran = World::new(|_| Reply::error(401, "Incorrect API key")).await.print("/goal go on").await.exits(6);
    assert_has(&ran.stderr, &["paused", "Incorrect API key"]);
}

#[tokio::test]
async fn a_spent_quota_exits_3_when_resuming_is_off() {
    let world = World::new(|_| Reply::error(402, "Your credit is spent")).await;
    world.config("[goal]\nauto_resume = false");
    assert_eq!(world.run(&["goal", "--json", "go on"]).await.exits(3).json()["status"], "usage_limited");
}

#[tokio::test]
async fn a_spent_budget_allows_one_reply_with_no_tools_and_must_be_raised_to_resume() {
    let replies = [bash("touch one"), bash("touch two"), bash("touch late"), claim(), Reply::text("Done.")];
    let world = World::new(in_order(replies)).await;
    let result = world.run(&["goal", "--json", "--turns", "2", "go on"]).await.exits(3).json();
    assert_eq!((&result["status"], world.requests().len()), (&json!("budget_limited"), 3));
    assert_has(&world.requests()[2].latest(), &["budget of 2 turns is spent", "one reply"]);
    assert!(world.exists("two") && !world.exists("late"));

    let session = result["session"].as_str().unwrap();
    assert_has(&world.run(&["goal", "--resume", session]).await.exits(3).stderr, &["raise it first", "--turns"]);
    let ran = world.run(&["goal", "--resume", session, "--turns", "10"]).await.exits(0);
    assert_has(&ran.stdout, &["Done.", "complete", "5 turns of 10 turns"]);
    assert_has(&world.run(&["goal", "--resume", session]).await.exits(0).stdout, &["complete"]);
    assert_eq!(world.requests().len(), 5);
}

#[tokio::test]
async fn an_interrupted_goal_is_paused_and_says_how_to_carry_on() {
    let world = World::new(|_| Reply::text("never").once(&Latch::default())).await;
    let running = Running::start(world.reins(&["goal", "go on"]));
    world.wait_for_requests(1, |_| true).await;
    signal(running.pid(), Signal::INT);
    let ran = running.finish().await.exits(130);
    assert_has(&(ran.stdout + &ran.stderr), &["paused: interrupted", "reins goal --resume"]);
}

#[tokio::test]
async fn bad_input_is_refused_with_the_right_form_and_nothing_is_sent() {
    let world = World::new(work).await;
    let long = "x".repeat(4001);
    for (arguments, form) in [
        (&["--token", "5", "go"][..], "--tokens"),
        (&["--time", "8", "go"], "--time 8h"),
        (&["--cost", "five", "go"], "--cost 5"),
        (&[" "], "empty"),
        (&[&long], "4000"),
    ] {
        assert_has(&world.run(&[&["goal"], arguments].concat()).await.exits(2).stderr, &[form]);
    }
    assert_has(&world.run(&["goal", "--resume", "0123abcd"]).await.exits(2).stderr, &["0123abcd"]);
    assert_has(&world.print("/goal --token 5 go").await.exits(1).stderr, &["--tokens 80k"]);
    assert!(world.requests().is_empty());
}

#[tokio::test]
async fn with_default_settings_the_user_is_warned_that_calls_will_be_refused() {
    let world = World::new(in_order([claim(), Reply::text("Done.")])).await;
    world.config("[permission]");
    assert_has(&world.run(&["goal", "go on"]).await.exits(0).stderr, &["no budget", "manual", "refuse"]);
}
