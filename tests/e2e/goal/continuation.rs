//! Exactly one continuation follows each way in which a run can end, and the provider's cache holds.

use super::*;

/// How many of the goal's own wakes the conversation has had. Compaction hides none of them from the session file.
async fn wakes(world: &World, pi: &mut Rpc) -> usize {
    let session = world.read(pi.session_file().await);
    session.lines().filter(|entry| entry.contains(r#""customType":"reins-goal""#) && entry.contains("wakes")).count()
}

/// Plays the main agent with `replies`, then claims completion. Summaries get a reply of their own.
fn then_done(replies: &[Reply]) -> impl Fn(&Request) -> Reply + Send + Sync + use<> {
    let script = in_order([replies, &[claim(), Reply::text("Done.")]].concat());
    move |request| if is_summary(request) { Reply::text("A summary.") } else { script(request) }
}

/// The goal has had its first wake and exactly one continuation.
async fn completes_after_one_continuation(world: &World, mut pi: Rpc) {
    pi.notice("The goal is complete").await;
    world.wait_for_requests(1, |request| request.latest().contains("The goal is complete")).await;
    assert_eq!(wakes(world, &mut pi).await, 2);
    pi.exit().await;
}

fn held() -> Reply {
    Reply::text("never").once(&Latch::default())
}

/// Enough conversation for Pi to have something to summarise.
fn long_step() -> Reply {
    Reply { text: "Thinking it over. ".repeat(50), ..bash("true") }
}

#[tokio::test]
async fn one_continuation_follows_a_normal_end() {
    let world = World::new(then_done(&[Reply::text("A start.")])).await;
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    completes_after_one_continuation(&world, pi).await;
    assert_eq!(world.requests().len(), 3);
}

#[tokio::test]
async fn one_continuation_follows_a_retry() {
    let world = World::new(then_done(&[Reply::error(500, "Internal server error"), Reply::text("A start.")])).await;
    world.settings(json!({ "retry": { "baseDelayMs": 1, "provider": { "maxRetries": 0 } } }));
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    pi.event("auto_retry_end").await;
    completes_after_one_continuation(&world, pi).await;
    assert_eq!(world.requests().len(), 4);
}

#[tokio::test]
async fn one_continuation_follows_a_manual_compaction() {
    let world = World::new(then_done(&[long_step(), bash("ls"), held()])).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    world.wait_for_requests(3, is_main).await;
    pi.command(json!({ "type": "compact" })).await;
    completes_after_one_continuation(&world, pi).await;
}

#[tokio::test]
async fn one_continuation_follows_an_automatic_compaction() {
    let world = World::new(then_done(&[long_step(), Reply::text("word ".repeat(20_000).replace(' ', "-"))])).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1, "reserveTokens": 980_000 } }));
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    assert_eq!(pi.event("compaction_end").await["reason"], "threshold");
    completes_after_one_continuation(&world, pi).await;
}

#[tokio::test]
async fn one_continuation_follows_a_reload() {
    let latch = Latch::default();
    let world = World::new(then_done(&[Reply::text("A start.").once(&latch)])).await;
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    world.wait_for_requests(1, is_main).await;
    pi.reload().await;
    latch.open();
    completes_after_one_continuation(&world, pi).await;
}

#[tokio::test]
async fn one_continuation_follows_a_killed_engine() {
    let latch = Latch::default();
    let world = World::new(then_done(&[Reply::text("A start.").once(&latch)])).await;
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    world.wait_for_requests(1, is_main).await;
    signal(pi.engine_pid(), Signal::KILL);
    latch.open();
    completes_after_one_continuation(&world, pi).await;
}

#[tokio::test]
async fn an_overflow_that_compaction_does_not_cure_blocks() {
    let overflow = Reply::error(400, "This model's maximum context length is 128000 tokens: context_length_exceeded");
    let script = in_order([long_step(), overflow]);
    let world =
        World::new(move |request| if is_summary(request) { Reply::text("A summary.") } else { script(request) });
    let world = world.await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    assert_has(&world.run(&["goal", "fix it"]).await.exits(3).stdout, &["blocked", "no longer fits"]);
}

#[tokio::test]
async fn each_request_extends_the_last_across_continued_typed_and_loop_turns() {
    let replies = [bash("ls"), Reply::text("A start."), wait_for_hours(9), bash("pwd"), wait_for_hours(9)];
    let world = World::new(then_done(&replies)).await;
    let (mut pi, goals) = embed(&world).await;
    pi.say("/goal --turns 40 fix it").await;
    at_rest(&pi).await;
    pi.say("/goal budget 30 turns").await;
    pi.prompt("mind the parser").await;
    pi.say("/loop 1h").await;
    at_rest(&pi).await;
    pi.harness().clock().skip(HOUR);
    assert_eq!(ended(&pi, &goals).await.status, "complete");
    let requests = world.requests();
    assert_eq!(requests.len(), 7);
    assert_has(&requests[5].latest(), &["pi-loop-poke"]);
    assert_has(&requests[0].system(), &["<untrusted_objective>\nfix it\n"]);
    for pair in requests.windows(2) {
        let [earlier, later] = [&pair[0], &pair[1]].map(|request| request.body["messages"].to_string());
        assert!(later.starts_with(earlier.trim_end_matches(']')), "{earlier}\n{later}");
        assert_eq!(pair[0].body["tools"].to_string(), pair[1].body["tools"].to_string());
    }
    pi.exit().await;
}

#[tokio::test]
async fn the_objective_and_the_users_corrections_outlast_five_compactions() {
    let script = |request: &Request| match request.ends_with_tool_result() {
        _ if is_summary(request) => Reply::text("Nothing of note."),
        true => wait_for_hours(9),
        false => Reply { text: "Thinking it over. ".repeat(50), ..work(request) },
    };
    let world = World::new(script).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 20 } }));
    let (mut pi, _) = embed(&world).await;
    pi.say("/goal fix it").await;
    at_rest(&pi).await;
    pi.prompt("leave the parser alone").await;
    for _ in 0..5 {
        pi.command(json!({ "type": "compact" })).await;
        pi.prompt("go on").await;
    }
    let said = world.requests().last().unwrap().prompts().join("\n");
    assert_has(&said, &["<untrusted_objective>\nfix it\n"]);
    assert_eq!(said.matches("leave the parser alone").count(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn esc_pauses_and_the_commands_work_while_the_provider_hangs() {
    let world = World::new(|_| held()).await;
    let mut pi = world.rpc().await;
    pi.say("/goal fix it").await;
    world.wait_for_requests(1, is_main).await;
    pi.abort().await;
    pi.notice("paused: interrupted").await;
    for (count, command, notice) in [(2, "replace other", ""), (3, "pause", "paused: by"), (4, "cancel", "cancelled")] {
        if command != "pause" {
            pi.say("/goal resume").await;
        }
        world.wait_for_requests(count, is_main).await;
        pi.say("/goal status").await;
        pi.notice("State: the goal is active").await;
        pi.say(&format!("/goal {command}")).await;
        pi.notice(notice).await;
    }
    assert_eq!((pi.state().await["pendingMessageCount"].as_u64(), world.requests().len()), (Some(0), 4));
    pi.exit().await;
}

#[tokio::test]
async fn a_reopened_goal_waits_and_a_second_opener_or_a_fork_does_not_pursue_it() {
    let world = World::new(then_done(&[wait_for_hours(9), Reply::text("Hello.")])).await;
    let mut first = world.rpc().await;
    first.say("/goal fix it").await;
    first.settled().await;
    let session = first.session_file().await;
    let second = world.print_with(&session, "--session", "/goal resume").await;
    assert_has(&second.stderr, &["another process"]);
    assert_has(&world.print_with(&session, "--fork", "/goal").await.exits(0).stderr, &["paused", "fork"]);
    first.exit().await;

    let mut pi = world.reopen(&session).await;
    pi.notice("goes on at your next message").await;
    assert_eq!(world.requests().len(), 1);
    pi.say("I am back").await;
    completes_after_one_continuation(&world, pi).await;
    assert!(world.requests()[1].tools().contains(&"update_goal"));
}

impl World {
    async fn print_with(&self, session: &str, flag: &str, prompt: &str) -> Ran {
        self.run(&["pi", flag, session, "-p", prompt]).await
    }
}
