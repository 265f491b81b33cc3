//! `reins status`, `pause`, `resume` and `stop`, and who may use them.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[tokio::test]
async fn a_headless_goal_is_paused_resumed_and_stopped_from_another_terminal() {
    let latch = Latch::default();
    let replies = [
        bash("true").once(&latch),
        Reply::call("run_background", json!({ "command": "echo $$ > pids; exec sleep 600" })),
        Reply::call("agent", json!({ "description": "think", "prompt": "Think." })),
        Reply::text("Thinking").ending(Ending::Silent),
    ];
    let world = World::new(in_order(replies)).await;
    let goal = Running::start(world.reins(&["goal", "--cost", "5", "Open the shop"]));
    world.wait_for_requests(1, |_| true).await;
    assert_has(&reins(&world, "status").await, &["Working", "Goal: Open the shop", "of $5.00"]);

    assert_has(&reins(&world, "pause").await, &["Paused"]);
    latch.open();
    status_with(&world, "1 request, for `reins resume`").await;
    assert_eq!(world.requests().len(), 1);
    reins(&world, "resume").await;
    world.wait_for_requests(1, is_worker).await;
    let pids = world.listed_processes().await;
    status_with(&world, "think: 1 running").await;

    assert_has(&reins(&world, "stop").await, &["Stopped", "paused: by `reins stop`"]);
    goal.finish().await.exits(6);
    all_end(&pids).await;
    assert_eq!(world.requests().len(), 4);
    assert_eq!(reins_json(&world, "status").await, json!({ "sessions": [], "inbox": 0 }));
}

#[tokio::test]
async fn status_covers_every_live_session_and_an_order_needs_one() {
    let world = World::new(|_| Reply::text("Hello.")).await;
    assert_has(&world.run(&["pause"]).await.exits(1).stderr, &["no session is live"]);
    let (mut first, second) = tokio::join!(world.rpc(), world.rpc());
    let id = first.state().await["sessionId"].as_str().unwrap().to_owned();
    assert_has(&world.run(&["stop"]).await.exits(2).stderr, &["2 sessions are live", &id[id.len() - 8..]]);
    assert_has(&world.run(&["stop", "zzz"]).await.exits(2).stderr, &["no live session \"zzz\""]);
    assert_has(&world.run(&["brief", "--since", "12"]).await.exits(2).stderr, &["--since 12h"]);
    reins(&world, &format!("pause {}", &id[id.len() - 8..])).await;

    let state = world.agent_dir.join("reins");
    for private in ["", "store.db", "store.db-wal", "live", &format!("live/{id}.sock")] {
        assert_eq!(state.join(private).metadata().unwrap().permissions().mode() & 0o077, 0, "{private}");
    }

    // One that hangs is named, and hides none of the others.
    signal(second.engine_pid(), Signal::STOP);
    let status = reins(&world, "status").await;
    signal(second.engine_pid(), Signal::CONT);
    assert_has(&status, &["Paused · ", "No answer · "]);
    first.exit().await;
    second.exit().await;
}

#[tokio::test]
async fn an_agent_cannot_answer_the_inbox_through_the_reins_command_or_a_script() {
    let program = env!("CARGO_BIN_EXE_reins");
    let replies = [
        ask_later("May I spend more?", "no"),
        bash(&format!("{program} inbox accept 1")),
        bash(&format!("{program} inbox resume 1 --cost 500")),
        bash("sh answer.sh"),
        bash(&format!("{program} inbox")),
        Reply::text("Done."),
    ];
    let world = World::new(in_order(replies)).await;
    world.config(AUTO);
    world.write("answer.sh", format!("{program} inbox accept 1"));
    world.print("Go.").await.exits(0);
    let results = world.requests().last().unwrap().tool_results();
    for (result, part) in results[1..].iter().zip(["Not run", "Not run", "only the user may", "May I spend more?"]) {
        assert_has(result, &[part]);
    }
    assert_eq!(reins_json(&world, "inbox show 1").await["stage"], "open");
    assert_eq!(told(&world), ["inbox.opened"]);
}
