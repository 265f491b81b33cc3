//! Wakes among typed turns, other modes and other sessions.

use super::*;

#[tokio::test]
async fn loop_turns_and_typed_turns_extend_one_another_until_the_cap() {
    let world = World::new(agreeable).await;
    let mut pi = looping(&world, "--max 2 15m check\nthe build").await;
    assert_has(&pi.notice("Loop: check the build").await, &["The cap of 2 wakes ends it at", "Mode: yolo"]);
    wake_after(&mut pi, 15).await;
    pi.wait_for("the footer", |record| {
        record["statusText"].as_str().is_some_and(|text| text.starts_with("loop 15m · 1/2 · next "))
    })
    .await;
    pi.prompt("how is it going?").await;
    skip(&pi, 15);
    pi.notice("ended after 2 wakes: it reached its cap").await;
    let requests = world.requests();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()) && pair[1].body["tools"] == pair[0].body["tools"]);
    }
    assert_has(&wakes(&world)[1], &["[automatic message from reins]", "check\nthe build", MARKER, ":2 -->"]);
}

#[tokio::test]
async fn ticks_wait_for_the_users_messages_and_a_stale_one_is_dropped() {
    let latches = [Latch::default(), Latch::default()];
    let held = latches.clone();
    let world = World::new(move |request| match request.latest().strip_prefix("slow ") {
        Some(which) => agreeable(request).once(&held[which.parse::<usize>().unwrap()]),
        None => agreeable(request),
    })
    .await;
    let mut pi = looping(&world, "5m first").await;
    pi.say("slow 0").await;
    world.wait_for_requests(2, |_| true).await;
    skip(&pi, 60);
    pi.command(json!({ "type": "follow_up", "message": "queued" })).await;
    assert_has(&status(&mut pi).await, &["hold (agent-busy)"]);
    latches[0].open();
    pi.settled().await;
    settle(&mut pi).await;
    assert_eq!((world.requests()[2].latest(), world.requests().len(), wakes(&world).len()), ("queued".into(), 4, 1));

    pi.say("slow 1").await;
    world.wait_for_requests(5, |_| true).await;
    skip(&pi, 5);
    pi.send(json!({ "type": "prompt", "message": "/loop 5m second" })).await;
    let confirmation = pi.dialog().await;
    pi.choose(&confirmation, "Replace").await;
    until("the new loop", || pi.harness().status().concat().contains("0/25")).await;
    latches[1].open();
    settle(&mut pi).await;
    wake_after(&mut pi, 5).await;
    assert!(matches!(&wakes(&world)[1..], [only] if only.contains("second")), "{:?}", wakes(&world));
}

#[tokio::test]
async fn an_inline_loop_starts_and_only_the_prose_reaches_the_model() {
    let world = World::new(agreeable).await;
    let mut pi = world.embed(options()).await;
    pi.prompt("the /loop command is slow").await;
    pi.prompt("tidy the branch first /loop 20m look for new review notes").await;
    assert_eq!(world.requests()[1].prompts(), ["the /loop command is slow", "tidy the branch first"]);
    wake_after(&mut pi, 20).await;
    assert_has(&wakes(&world)[0], &["look for new review notes"]);
}

#[tokio::test]
async fn in_manual_mode_the_card_asks_and_backing_out_starts_nothing() {
    let world = World::new(|request| match is_wake(request) {
        true => Reply::call("bash", json!({ "command": "touch made" })),
        false => agreeable(request),
    })
    .await;
    world.config("[permission]\nmode = \"manual\"\n");
    let mut pi = world.embed(options()).await;
    pi.send(json!({ "type": "prompt", "message": "/loop --tokens 80k 10s go" })).await;
    let card = pi.dialog().await;
    assert_has(card["title"].as_str().unwrap(), &["80k tokens", "raised from 10s to 1m", "Mode: manual"]);
    pi.answer(&card, json!({ "cancelled": true })).await;
    pi.notice("No new loop").await;
    assert_eq!(pi.harness().wakes().pending(), []);
    let id = pi.send(json!({ "type": "prompt", "message": "/loop 1m go" })).await;
    let card = pi.dialog().await;
    pi.choose(&card, "auto").await;
    pi.response(&id).await;
    wake_after(&mut pi, 1).await;
    assert!(world.exists("made"));
}

#[tokio::test]
async fn plan_mode_and_the_peers_entries_keep_a_tick_from_waking() {
    const PEER: &str = r#"export default (pi) => pi.registerCommand("peer", { handler: async (text) => pi.appendEntry(...JSON.parse(text)) });"#;
    let world = World::new(agreeable).await;
    world.write(world.agent_dir.join("extensions/peer.js"), PEER);
    let mut pi = looping(&world, "5m go").await;
    let goal = |status| {
        format!("/peer {}", json!(["goal-state", { "goal": { "id": "g", "text": "ship it", "status": status } }]))
    };
    let planning = |enabled| format!("/peer {}", json!(["plan-mode-state", { "enabled": enabled }]));
    for (before, decision, after) in [
        ("/plan on".into(), "skip (plan-mode-active)", "/plan off".into()),
        (planning(true), "skip (plan-mode-active)", planning(false)),
        (goal("blocked"), "pause (goal-safety: blocked)", goal("active")),
    ] {
        pi.say(&before).await;
        let armed = pi.harness().wakes().pending().pop().unwrap().wake;
        skip(&pi, 5);
        until("the tick", || pi.harness().wakes().pending().iter().all(|pending| pending.wake != armed)).await;
        assert_has(&status(&mut pi).await, &[decision]);
        pi.say(&after).await;
    }
    pi.prompt("the peer's goal goes on").await;
    pi.notice("The loop is active").await;
    until("the loop to resume", || pi.harness().status().concat().contains("next")).await;
    wake_after(&mut pi, 5).await;
    assert!(matches!(&wakes(&world)[..], [only] if only.contains("ship it")));
}

#[tokio::test]
async fn a_loop_outlasts_a_reload_has_one_owner_and_is_paused_in_a_fork() {
    let world = World::new(agreeable).await;
    let mut pi = world.rpc().await;
    pi.prompt("hello").await;
    pi.say("/loop 1h go").await;
    let started = status(&mut pi).await;
    pi.reload().await;
    assert_eq!(status(&mut pi).await.lines().next(), started.lines().next());
    let session = pi.session_file().await;
    let mut second = world.embed_with(options(), &["--session", &session]).await;
    assert_eq!(second.harness().wakes().pending(), []);
    second.say("/loop stop").await;
    second.notice("open in another process").await;

    pi.send(json!({ "type": "clone" })).await;
    let leave = pi.dialog().await;
    pi.choose(&leave, "leave").await;
    pi.notice("paused because this session is a fork").await;
}

#[tokio::test]
async fn reopening_after_a_night_yields_one_wake_and_after_a_week_none() {
    let world = World::new(agreeable).await;
    let mut pi = looping(&world, "1h go").await;
    let session = pi.session_file().await;
    pi.exit().await;
    let later = |hours| {
        let options = options();
        options.clock.skip(MINUTE * 60 * hours);
        options
    };
    let mut pi = world.embed_with(later(9), &["--session", &session]).await;
    settle(&mut pi).await;
    assert_has(&status(&mut pi).await, &["1/25", "standing in for 8 more"]);
    pi.exit().await;
    world.embed_with(later(8 * 24), &["--session", &session]).await.notice("it expired").await;
    assert_eq!(wakes(&world).len(), 1);
}

#[tokio::test]
async fn tree_navigation_restores_that_branchs_loop() {
    let world = World::new(agreeable).await;
    allow_navigation(&world);
    let mut pi = world.embed(options()).await;
    pi.prompt("hello").await;
    for command in ["/mark before", "/loop 5m go", "/mark looping", "/go before", "/loop status"] {
        pi.say(command).await;
    }
    pi.notice("There is no loop").await;
    assert_eq!(pi.harness().wakes().pending(), []);
    pi.say("/go looping").await;
    pi.notice("The loop is active").await;
    wake_after(&mut pi, 5).await;
    assert_eq!(wakes(&world).len(), 1);
}

#[tokio::test]
async fn print_mode_stays_alive_until_the_loop_ends_and_refuses_bad_input() {
    let world = World::new(agreeable).await;
    let refused = world.print("/loop 5min go").await;
    assert!(refused.code != 0 && refused.stderr.contains("as in 15m") && world.requests().is_empty(), "{refused:?}");
    // The engine is in this process, for the sake of its clock.
    let socket = world.home.join("engine");
    let listener = tokio::net::UnixListener::bind(&socket).unwrap();
    let mut command = world.reins(&["pi", "-p", "/loop --max 2 5m go"]);
    command.env("REINS_SOCKET", socket);
    let printing = tokio::spawn(Running::start(command).finish());
    let (input, output) = within("Pi to connect", listener.accept()).await.unwrap().0.into_split();
    let harness = reins_pi::serve(input, output, options()).harness().await.unwrap();
    for count in 0..2 {
        until("the next wake to be set", || harness.status().concat().contains(&format!("{count}/2 · next"))).await;
        harness.clock().skip(MINUTE * 5);
    }
    assert_has(&printing.await.unwrap().exits(0).stderr, &["The cap of 2 wakes ends it", "ended after 2 wakes"]);
    assert_eq!(wakes(&world).len(), 2);
}
