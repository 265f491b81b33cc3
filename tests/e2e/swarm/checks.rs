//! `check`: a command decides when a member is done.

use super::*;

#[tokio::test]
async fn a_failed_check_goes_back_to_its_member_three_times_at_most() {
    let world = World::new(cast(|item, request| match item {
        "learns" if request.latest().contains("learns is missing") => write(item, ""),
        _ => Reply::text(format!("claim {}", request.prompts().len())),
    }))
    .await;
    world.write("ready", "");
    let mut pi = world.rpc().await;
    let check = "test -e {{item}} || { echo {{item}} is missing >&2; exit 7; }";
    let report = run(&mut pi, &swarm(&["ready", "learns", "stubborn"], json!({ "check": check }))).await;
    report.expect_status("partial");
    report.expect("state", &["done", "done", "failed"]);
    report.expect("reason", &["", "", "check_failed"]);
    assert_eq!(report.all("body")[..2], ["claim 1", "claim 2"]);
    assert_has(report.all("body")[2], &["status 7", "stubborn is missing", "<partial_answer>\nclaim 4"]);
    assert_eq!(requests_for(&world, "stubborn").len(), 4);
    pi.exit().await;
}

#[tokio::test]
async fn an_odd_item_reaches_its_check_as_text() {
    let items = ["two words", "it's", "\"quoted\"", "$(touch ran)", "`touch ran`", "x; touch ran", "*", "日本語"];
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    let more = json!({ "check": "printf '%s\\n' {{item}} >> seen", "max_concurrency": 1 });
    run(&mut pi, &swarm(&items, more)).await.expect_status("completed");
    assert_eq!(world.read("seen").lines().collect::<Vec<_>>(), items);
    assert!(!world.exists("ran"));
    pi.exit().await;
}

#[tokio::test]
async fn a_check_ends_even_if_its_child_keeps_the_pipe_open() {
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    run(&mut pi, &agent("job a", json!({ "check": "sleep 200 & echo $! > pid" }))).await.expect("state", &["done"]);
    pi.exit().await;
    all_end(&[world.read("pid").trim().parse().unwrap()]).await;
}

#[tokio::test]
async fn esc_ends_a_running_check_and_keeps_the_unchecked_answer_as_partial() {
    let world = World::new(cast(answer)).await;
    let mut pi = world.rpc().await;
    pi.say(&swarm(&["a"], json!({ "check": LINGER }))).await;
    let pids = world.listed_processes().await;
    pi.abort().await;
    let report = outcome(&mut pi).await;
    report.expect("state", &["aborted"]);
    assert_has(&report.text, &["<partial_answer>\na answered"]);
    all_end(&pids).await;
    pi.exit().await;
}
