//! Ordinary jobs, in an open session.

use std::sync::Arc;
use std::time::Duration;

use reins_core::clock::Clock;
use reins_pi::Options;

use super::*;

async fn scheduling() -> Machine {
    Machine::new(|request| match request.latest().as_str() {
        "Schedule it." => Reply::call("cron_create", json!({ "cron": "@hourly", "prompt": "/cron add @daily Again." })),
        "Detach it." => Reply::call("cron_create", json!({ "cron": "@daily", "prompt": "Go.", "detached": true })),
        "List them." => Reply::call("cron_list", json!({})),
        _ => Reply::text("Done."),
    })
    .await
}

fn cron_tools(request: &Request) -> Vec<&str> {
    request.tools().into_iter().filter(|name| name.starts_with("cron_")).collect()
}

#[tokio::test]
async fn the_models_job_fires_as_plain_text_when_its_time_comes() {
    let (machine, clock) = (scheduling().await, Clock::default());
    let modules = vec![Arc::new(reins_cron::Cron::default()) as _];
    let mut pi = machine.embed(Options { modules, clock: clock.clone(), ..Options::default() }).await;
    pi.prompt("Schedule it.").await;
    let id = machine.jobs()[0].id.clone();
    assert_has(&pi.tool_result("cron_create").await.text, &[&id, "Next fire: 2"]);
    let requests = machine.requests();
    assert_eq!((cron_tools(&requests[0]), cron_tools(&requests[1]).len()), (vec!["cron_create"], 3));
    clock.skip(Duration::from_secs(4000));
    assert_eq!(machine.ended_fire().await.answer, "Done.");
    assert_has(&machine.requests()[2].latest(), &[&id, "<prompt>\n/cron add @daily Again.\n</prompt>"]);
    pi.prompt("List them.").await;
    assert_has(&pi.tool_result("cron_list").await.text, &[&id, "@hourly", "recurring", "age 1h"]);
    assert_eq!(machine.jobs().len(), 1);
    pi.exit().await;
}

#[tokio::test]
async fn a_question_that_nobody_answers_makes_no_job_and_the_work_goes_on() {
    let machine = scheduling().await;
    let modules = vec![Arc::new(reins_cron::Cron::default()) as _];
    let mut pi = machine.embed(Options { modules, ..Options::default() }).await;
    pi.say("Detach it.").await;
    pi.dialog().await;
    pi.harness().clock().skip(Duration::from_secs(301));
    assert_has(&pi.tool_result("cron_create").await.text, &["did not answer"]);
    pi.settled().await;
    assert!(machine.jobs().is_empty());
    pi.exit().await;
}

#[tokio::test]
async fn print_mode_leaves_a_recurring_job_and_catches_up_once_on_reopening() {
    let machine = scheduling().await;
    machine.print("Schedule it.").await.exits(0);
    machine.make_due();
    machine.run(&["pi", "--continue", "-p", "Hello."]).await.exits(0);
    assert_eq!(machine.ended_fire().await.outcome, "completed");
    assert_has(&machine.requests().last().unwrap().prompts().concat(), &["Hello.", "<cron-fire"]);
}

#[tokio::test]
async fn a_fork_from_before_the_job_copies_it_and_a_new_session_does_not() {
    let machine = scheduling().await;
    let mut pi = machine.pi(&[]).await;
    pi.prompt("Hello.").await;
    pi.prompt("Schedule it.").await;
    let messages = pi.command(json!({ "type": "get_fork_messages" })).await;
    pi.command(json!({ "type": "fork", "entryId": messages["messages"][1]["entryId"] })).await;
    pi.say("/cron").await;
    pi.notice("\"@hourly\"").await;
    pi.command(json!({ "type": "new_session" })).await;
    pi.say("/cron").await;
    pi.notice("No cron jobs").await;
    assert_eq!(machine.jobs().len(), 2);
    pi.exit().await;
}

#[tokio::test]
async fn backing_out_of_the_card_makes_no_job_and_an_unsaved_session_leaves_none_behind() {
    let machine = scheduling().await;
    machine.config("[permission]\nmode = \"manual\"");
    let mut pi = machine.pi(&[]).await;
    for (answer, notice) in
        [(json!({ "cancelled": true }), "backed out"), (json!({ "value": "Keep asking" }), "Next fire")]
    {
        pi.send(json!({ "type": "prompt", "message": "/cron add @daily Look." })).await;
        let card = pi.dialog().await;
        assert_has(card["title"].as_str().unwrap(), &["Cron job: Look.", "Expires after 7 days", "Mode: manual"]);
        pi.answer(&card, answer).await;
        pi.notice(notice).await;
    }
    assert_eq!(machine.jobs().len(), 1);
    pi.exit().await;
    assert!(machine.jobs().is_empty() && machine.requests().is_empty());
}

#[tokio::test]
async fn kimis_switch_turns_cron_off() {
    let machine = scheduling().await;
    let mut command = machine.reins(&["pi", "-p", "Hello."]);
    command.env("KIMI_DISABLE_CRON", "1");
    Running::start(command).finish().await.exits(0);
    assert_eq!(cron_tools(&machine.requests()[0]), [""; 0]);
}
