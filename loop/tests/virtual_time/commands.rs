//! Starting, the manager and inline use.

use super::*;

fn typed(text: &str) -> Prompt {
    Prompt::typed(text)
}

#[tokio::test(start_paused = true)]
async fn the_user_is_told_of_an_interval_that_is_raised_or_outlasts_the_loop() {
    let rig = Rig::looping("10s go").await;
    assert_has(&rig.notice(), &["Every 1m", "raised from 10s to 1m"]);
    assert_eq!(rig.pass(2).await.len(), 2);
    assert_has(&Rig::looping("10d go").await.notice(), &["before its first wake"]);
}

#[tokio::test(start_paused = true)]
async fn a_loop_is_replaced_only_with_a_yes() {
    let rig = Rig::looping("5m old").await;
    rig.will_answer(&["Keep it"]);
    assert_eq!(rig.run("5m new").await, "No new loop was started.");
    rig.run("pause").await;
    rig.fake.record().has_ui = false;
    assert_has(&rig.harness.run_command("loop", "5m new").await.unwrap_err().to_string(), &["/loop stop"]);
    assert_has(&rig.run("").await, &["Prompt: old"]);
    rig.run("stop").await;
    assert_has(&rig.run("5m new").await, &["Loop: new"]);
}

#[tokio::test(start_paused = true)]
async fn with_no_loop_each_order_says_how_to_start_one() {
    let rig = Rig::new().await;
    for order in ["status", "pause", "resume", "stop"] {
        assert!(rig.run(order).await.starts_with("There is no loop. Start one with /loop"));
    }
    assert_eq!(rig.fake.record().notices.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn the_manager_edits_pauses_resumes_and_stops() {
    let rig = Rig::looping("5m old").await;
    rig.pass(5).await;
    let visits: [(&[&str], &str); 8] = [
        (&["Edit", "Prompt", " ", "new\nprompt"], "Prompt: new\nprompt"),
        (&["Edit", "Interval: 5m", "ten", "10m"], "Interval: 10m"),
        (&["Edit", "Cap on wakes: 25", "3"], "Wakes: 1/3"),
        (&["Edit", "Compaction threshold: 70%", "off"], "threshold: off"),
        (&["Pause"], "The loop is paused"),
        (&["Status"], "Last tick: wake"),
        (&["Resume"], "The loop is active"),
        (&["Stop"], "ended after 2 wakes: you stopped it"),
    ];
    for (answers, told) in visits {
        if answers == ["Stop"] {
            assert_has(&rig.pass(10).await.concat(), &["iteration 2 of 3, every 10m", "new\nprompt"]);
        }
        rig.will_answer(answers);
        assert_has(&rig.run("").await, &[told]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inline_loop_starts_and_leaves_the_prose_for_the_agent() {
    let rig = Rig::new().await;
    let outcome = rig.harness.receive(typed("tidy the branch first /loop 20m look for new review notes")).await;
    assert_eq!(outcome, Interception::Transform { text: "tidy the branch first".into() });
    assert_has(&rig.pass(20).await[0], &["look for new review notes"]);
    assert_eq!(rig.harness.receive(typed(" /loop stop")).await, Interception::Handled);
    assert_eq!(rig.footer(), "");
}

#[tokio::test(start_paused = true)]
async fn other_messages_are_delivered_whole() {
    let rig = Rig::new().await;
    let inline = typed("first /loop 5m go");
    let others = [
        typed("the /loop command is slow"),
        typed("what does `a /loop 5m go` do"),
        Prompt { has_images: true, ..inline.clone() },
        Prompt { from_user: false, ..inline.clone() },
    ];
    for prompt in others {
        assert_eq!(rig.harness.receive(prompt).await, Interception::Continue);
    }
    assert_eq!(rig.notice(), "");
    assert_eq!(rig.harness.receive(typed("first /loop --maxx 3 5m go")).await, Interception::Continue);
    assert_has(&rig.notice(), &["was not run", "--max 8"]);
    rig.write("pi-loop.json", r#"{"inlineInvocation": false}"#);
    assert_eq!((rig.harness.receive(inline).await, rig.footer()), (Interception::Continue, String::new()));
}

#[tokio::test(start_paused = true)]
async fn the_largest_values_overflow_nothing() {
    let rig = Rig::looping("--max 4294967295 --for 100y 24d go").await.reopen("one", MINUTE).await;
    assert_has(&rig.run("status").await, &["The loop is active", "0/4294967295", "Expires: 21"]);
}
