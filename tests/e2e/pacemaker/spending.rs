//! A loop's budget, over the whole tree.

use super::*;

#[tokio::test]
async fn workers_spend_the_loops_budget_and_stop_with_it() {
    let world = World::new(|request| match (request.tools().contains(&"agent"), is_wake(request)) {
        (true, true) => Reply::call("agent", json!({ "description": "dig", "prompt": "dig for ever" })),
        (true, false) => agreeable(request),
        (false, _) => Reply::call("bash", json!({ "command": "echo digging" })),
    })
    .await;
    let mut pi = looping(&world, "--tokens 12k 5m go").await;
    wake_after(&mut pi, 5).await;
    pi.notice("it reached its budget of 12k tokens").await;
    let spent: Vec<_> = world.requests()[1..].iter().map(|request| request.bytes / 4).collect();
    let before_the_last: usize = spent[..spent.len() - 1].iter().sum();
    assert!(spent.len() > 2 && before_the_last < 12_000, "{spent:?}");
    assert!(!world.requests().pop().unwrap().tools().contains(&"agent"), "the main agent was asked again");
    assert_eq!(pi.prompt("are you there?").await, "done");
}

#[tokio::test]
async fn time_running_out_ends_a_long_command() {
    let world = World::new(|request| match is_wake(request) {
        true => Reply::call("bash", json!({ "command": "touch started; sleep 600" })),
        false => agreeable(request),
    })
    .await;
    let mut pi = looping(&world, "--time 1h 5m go").await;
    skip(&pi, 5);
    until("the command to start", || world.exists("started")).await;
    wake_after(&mut pi, 55).await;
    pi.notice("it reached its budget of 1h").await;
    assert_eq!(world.requests().len(), 2);
}
