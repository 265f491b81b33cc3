//! `ask_later`.

use std::sync::Arc;

use super::*;

#[tokio::test]
async fn a_worker_is_shown_what_the_user_said_and_gets_an_answer_while_it_works() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = World::new(move |request| match (is_worker(request), request.tool_results().len()) {
        (true, 0) => ask_later("The Stripe key is missing. Where is it?", "skip payments"),
        (true, 1) => Reply::call("ls", json!({})).once(&held),
        (false, 0) => {
            Reply::call("agent", json!({ "description": "pay", "prompt": "Look.", "subagent_type": "explore" }))
        }
        _ => Reply::text("Done."),
    })
    .await;
    world.config("[permission]\nmode = 'manual'");
    let mut pi = world.rpc().await;
    pi.say("Add payments. STRIPE_KEY is in the vault.").await;
    let has_asked = |request: &Request| is_worker(request) && request.ends_with_tool_result();
    world.wait_for_requests(1, has_asked).await;
    assert_has(&world.requests().last().unwrap().latest(), &["item 1", "STRIPE_KEY is in the vault."]);
    assert_has(&reins(&world, "inbox").await, &["Question (agent-", "Assumed: skip payments"]);

    reins(&world, "inbox answer 1 Take the test key").await;
    latch.open();
    world.wait_for_requests(1, |request| is_worker(request) && request.latest().contains("Take the test key")).await;
    pi.settled().await;
    pi.prompt("Thanks.").await;
    assert_eq!(times_heard(&world, "Take the test key"), 1, "the main agent hears of it too");
    pi.exit().await;
}

#[tokio::test]
async fn the_module_adds_at_most_400_bytes_to_a_new_conversation() {
    let world = World::new(|_| Reply::text("Hello.")).await;
    for modules in [vec![], vec![Arc::new(reins_away::Away::default()) as Arc<_>]] {
        let mut pi = world.embed(reins_pi::Options { modules, ..Default::default() }).await;
        pi.prompt("Hello.").await;
        pi.exit().await;
    }
    let requests = world.requests();
    let added = requests[1].bytes - requests[0].bytes;
    assert!(requests[1].tools().contains(&"ask_later") && added <= 400, "{added} bytes");
}
