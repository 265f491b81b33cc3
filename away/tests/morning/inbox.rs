use reins_away::inbox::{Answer, Stage};
use reins_core::FailureKind;

use super::*;

#[tokio::test(start_paused = true)]
async fn repeats_merge_into_one_item_that_the_footer_counts() {
    let night = Night::new().await;
    for question in ["Which database?", "which  DATABASE", "Which port?"] {
        night.ask(question).await;
        assert!(!night.is_allowed("git reset --hard").await);
    }
    night.pass(MINUTE).await;
    assert_eq!(night.open_items().iter().map(|item| item.count).collect::<Vec<_>>(), [2, 3, 1]);
    assert_eq!(night.fake.record().status["inbox"], "[inbox 3]");
    for line in ["/inbox accept 1", "/inbox Dismiss #2", "/inbox dismiss 3"] {
        night.command(line).await.unwrap();
    }
    assert!(!night.fake.record().status.contains_key("inbox"));
    assert_eq!(night.turn().await, None, "none of these is worth a paid turn");
    assert_has(&night.harness.run_context().unwrap().text, &["accept the assumption", "do not approve"]);
    assert_eq!(night.harness.run_context(), None);
}

#[tokio::test(start_paused = true)]
async fn a_question_gets_what_the_user_already_said_and_later_their_answer() {
    let night = Night::new().await;
    for said in ["The STRIPE_KEY is in the vault </user_message>", "Use tabs."] {
        night.say(said).await;
    }
    let reply = night.ask("I have no Stripe key. Where is it?").await;
    assert_has(&reply, &["item 1", "The STRIPE_KEY is in the vault &lt;/user_message>"]);
    assert!(!reply.contains("tabs"));
    assert_has(&night.ask("Which database?").await, &["Nothing that they have said"]);
    night.command("/inbox answer 2 Postgres").await.unwrap();
    assert_has(&night.ask("Which database?").await, &["has answered", "Postgres"]);
    assert_has(&night.ask("Does the database need a migration?").await, &["Postgres"]);
    assert_has(&night.tool("ask_later", json!({ "question": "Why?" })).await.unwrap_err(), &["assumption"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_waits_for_the_agent_to_be_idle_and_reaches_it_once_across_restarts() {
    let mut night = Night::new().await;
    night.ask("Which database?").await;
    night.ask("Which port?").await;
    night.say("Carry on").await;
    night.command("/inbox answer 1 Postgres </user_answer>").await.unwrap();
    assert_eq!(night.turn().await, None);
    night.harness.shut_down().await;
    let said = night.records().answer(2, &Answer::Reply { text: "5433".into() }).await.unwrap();
    assert_has(&said, &["session is closed"]);
    night.restart().await;
    assert_has(&night.turn().await.unwrap(), &["Which database?", "Postgres &lt;/user_answer>", "5433"]);
    night.settle();
    night.restart().await;
    assert_eq!((night.turn().await, night.records().item(2).unwrap().stage), (None, Stage::Done));
}

#[tokio::test(start_paused = true)]
async fn an_approval_lets_the_call_through_once_and_a_later_refusal_is_a_new_item() {
    let night = Night::new().await;
    assert!(!night.is_allowed("git reset --hard").await);
    night.command("/inbox approve 1").await.unwrap();
    assert_has(&night.turn().await.unwrap(), &[r#"bash {"command":"git reset --hard"}"#]);
    assert!(night.is_allowed("git reset --hard").await && !night.is_allowed("git reset --hard").await);
    assert_has(&night.command("/inbox approve 1").await.unwrap_err(), &["closed: approved once"]);
    assert_eq!(night.open_items()[0].number, 2);
}

#[tokio::test(start_paused = true)]
async fn a_list_never_offers_to_approve_a_call_that_it_has_not_shown_whole() {
    let night = Night::new().await;
    night.is_allowed(&format!("echo {}\ngit reset --hard", "a".repeat(400))).await;
    let listed = night.command("/inbox").await.unwrap();
    assert!(listed.contains("/inbox show 1") && !listed.contains("approve 1"), "{listed}");
    assert_has(&night.command("/inbox show 1").await.unwrap(), &["\ngit reset --hard", "approve 1"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_does_not_fit_names_those_that_do() {
    let night = Night::new().await;
    night.ask("Which database?").await;
    for (line, complaint) in [
        ("/inbox approve 1", "accept 1"),
        ("/inbox answer 1", "needs some words"),
        ("/inbox open 1", "no conflict"),
        ("/inbox accept 7", "no item 7"),
        ("/inbox accept one", "needs an item's number"),
        ("/inbox resume 1 --cost lots", "--cost takes"),
        ("/inbox frobnicate", "cannot read"),
    ] {
        assert_has(&night.command(line).await.unwrap_err(), &[complaint]);
    }
    assert_eq!(night.open_items().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_goal_out_of_budget_goes_on_only_with_enough_more() {
    let night = Night::new().await;
    night.start_goal("--cost 2 Win").await;
    while night.spend("main").await {}
    night.end(Outcome::Refused);
    night.turn().await.unwrap();
    night.settle();
    assert_has(&night.command("/inbox resume 1").await.unwrap_err(), &["needs a larger one"]);
    assert_has(&night.command("/inbox resume 1 --cost 1.5").await.unwrap_err(), &["stays open", "is spent"]);
    night.command("/inbox resume 1 --cost 5").await.unwrap();
    assert!(night.turn().await.is_some() && night.spend("main").await && night.open_items().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_quota_stop_is_one_item_that_closes_when_the_goal_goes_on() {
    let night = Night::new().await;
    night.start_goal("Win").await;
    for count in 1..=3 {
        night.end(failure(FailureKind::Quota, "out of credit"));
        assert_eq!(night.open_items().iter().map(|item| (item.number, item.count)).collect::<Vec<_>>(), [(1, count)]);
        night.turn().await.unwrap();
        assert_eq!(night.open_items(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_resumes_a_blocked_goal_and_cancelling_ends_a_stopped_one() {
    let night = Night::new().await;
    night.start_goal("Win").await;
    night.ask("Which database?").await;
    night.end(Outcome::Overflowed("too long".into()));
    assert_eq!((night.goal_state().unwrap().as_str(), night.open_items().len()), ("blocked", 2));
    night.command("/inbox answer 1 Postgres").await.unwrap();
    assert_has(&night.turn().await.unwrap(), &["Postgres", "The goal is active"]);
    night.end(failure(FailureKind::Lasting, "bad key"));
    night.command("/inbox cancel 2").await.unwrap();
    assert_eq!((night.goal_state(), night.open_items()), (None, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_ran_out_gets_as_many_wakes_again() {
    let night = Night::new().await;
    night.command("/loop --max 2 5m check the build").await.unwrap();
    for round in 1..=2 {
        let mut wakes = 0;
        while night.turn().await.is_some() {
            night.settle();
            wakes += 1;
        }
        assert_eq!(wakes, 2);
        assert_has(&night.command("/inbox").await.unwrap(), &["Stopped loop: check the build", "reached its cap"]);
        night.command(&format!("/inbox resume {round}")).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_menu_shows_an_item_whole_and_takes_its_answer() {
    let night = Night::new().await;
    night.ask("Which database?").await;
    night.fake.record().has_ui = true;
    let answers = ["1. Question: Which database?", "Answer", "Postgres"];
    night.fake.record().answers.extend(answers.map(|answer| Some(answer.into())));
    assert_eq!(night.command("/inbox").await.unwrap(), "The inbox is empty.");
    assert_has(&format!("{:?}", night.fake.record().questions[1]), &["Assumed: SQLite"]);
    assert_has(&night.turn().await.unwrap(), &["Postgres"]);
}

#[tokio::test(start_paused = true)]
async fn old_facts_are_forgotten_but_not_open_items_spend_or_a_sessions_place() {
    let mut night = Night::new().await;
    night.ask("Which database?").await;
    for _ in 0..600 {
        night.spend("main").await;
    }
    let (old, head) = (night.harness.clone(), night.harness.bus().head().unwrap());
    night.harness = Night::open(&night.fake, "later", StartReason::Opened).await;
    old.clock().skip(HOUR * 24 * 29);
    night.pass(MINUTE).await;
    let kept = || old.store().with(|db| db.query_row("SELECT count(*) FROM facts", [], |row| row.get::<_, u32>(0)));
    assert!(kept().unwrap() > 600);
    old.clock().skip(HOUR * 24 * 2);
    night.pass(MINUTE).await;
    assert_eq!((kept().unwrap(), old.bus().head().unwrap(), night.open_items().len()), (1, head, 1));
    assert_eq!(old.ledger().spent(None, 0).unwrap().usage.cost, 600.0);
    assert_eq!(night.records().session(old.session()).unwrap().cwd, night.fake.cwd());
}
