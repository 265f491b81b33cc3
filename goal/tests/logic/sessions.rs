//! Restarts, reopening, forks, the tree and compaction.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn after_a_restart_the_goal_its_spend_and_its_queue_go_on_unasked() {
    let rig = Rig::pursuing("--tokens 300 first").await;
    rig.goal("add second").await;
    rig.runs("ls", "").await;
    rig.request_by(&rig.worker(), Purpose::Turn).await;
    let rig = rig.reopen(StartReason::Restarted).await;
    assert_has(&rig.woken().await, &["200 tokens of 300"]);
    rig.assert_never_woken().await;
    rig.claims().await;
    let rig = rig.reopen(StartReason::Restarted).await;
    assert_has(&rig.woken().await, &["second"]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_outlasts_a_restart() {
    let rig = Rig::pursuing("fix it").await;
    rig.calls("goal_wait", json!({ "reason": "the build" })).await;
    tokio::time::sleep(20 * MINUTE).await;
    rig.reopen(StartReason::Restarted).await.woken_after(40 * MINUTE).await;
}

#[tokio::test(start_paused = true)]
async fn the_longest_wait_that_a_model_can_ask_for_is_stored() {
    let rig = Rig::pursuing("fix it").await;
    rig.calls("goal_wait", json!({ "reason": "for ever", "resume_after_ms": i64::MAX })).await;
    assert!(rig.reopen(StartReason::Restarted).await.report().resumes_at.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_reopened_goal_waits_for_a_word_with_its_clock_stopped() {
    for word in ["message", "resume", "tick"] {
        let rig = Rig::pursuing("fix it").await.reopen(StartReason::Opened).await;
        assert_has(&rig.notice(), &["/goal resume"]);
        let rig = rig.reopen(StartReason::Restarted).await;
        rig.assert_never_woken().await;
        assert_eq!((rig.used("time_ms"), rig.harness.quiet().await), (0, None));
        match word {
            "message" => {
                rig.user_types("go on").await;
                rig.says_something().await;
            }
            "resume" => drop(rig.goal("resume").await),
            _ => rig.harness.goals().unwrap().rouse(&rig.harness).unwrap(),
        }
        rig.woken().await;
    }
}

#[tokio::test(start_paused = true)]
async fn handing_over_a_reopened_session_lets_its_wait_or_its_goals_file_go_on() {
    let waiting = Rig::pursuing("fix it").await;
    waiting.calls("goal_wait", json!({ "reason": "the build" })).await;
    let hand_over = async |rig: Rig| {
        let rig = rig.reopen(StartReason::Opened).await.reopen(StartReason::Restarted).await;
        rig.harness.goals().unwrap().hand_over(&rig.harness).unwrap();
        rig.woken_after(HOUR).await;
    };
    hand_over(waiting).await;
    hand_over(Rig::working("", crate::file::SAMPLE).await).await;
}

#[tokio::test(start_paused = true)]
async fn what_the_session_spends_while_its_goal_is_left_behind_is_not_the_goals() {
    let rig = Rig::pursuing("fix it").await;
    rig.says_something().await;
    let fire = rig.fake.open("session-abc123", StartReason::Opened, Vec::new()).await;
    assert!(rig.request_by(&reins_core::Seat::new(&fire, reins_core::Agent::main()), Purpose::Turn).await);
    assert_eq!(rig.reopen(StartReason::Opened).await.used("tokens"), 100);
}

#[tokio::test(start_paused = true)]
async fn rewinding_past_the_models_replacement_refunds_nothing() {
    let rig = Rig::pursuing("first").await;
    let early = rig.fake.record().pointers.clone();
    rig.will_answer(&["Allow"]);
    assert!(rig.calls("create_goal", json!({ "objective": "second", "replace": true })).await.ends_run);
    rig.request_by(&rig.worker(), Purpose::Turn).await;
    rig.harness.branch_changed(early);
    assert_eq!((rig.report().objective.as_str(), rig.used("tokens")), ("first", 200));
}

#[tokio::test(start_paused = true)]
async fn another_modules_turn_does_not_restart_a_reopened_goal() {
    let rig = Rig::pursuing("fix it").await.reopen(StartReason::Opened).await;
    rig.harness.observe(&reins_core::SessionEvent::RunStarted { automatic: true });
    rig.says_something().await;
    rig.assert_never_woken().await;
}

#[tokio::test(start_paused = true)]
async fn a_fork_gets_the_goal_paused_with_its_spend_and_leaves_the_original_alone() {
    let rig = Rig::pursuing("fix it").await;
    rig.runs("ls", "").await;
    let original = rig.fake.record().pointers.clone();
    let fork = Rig::open(rig.fake, "fork", StartReason::Opened).await;
    assert_eq!((fork.status(), fork.used("tokens")), ("paused", 100));
    fork.assert_never_woken().await;
    fork.goal("cancel").await;
    fork.fake.record().pointers = original;
    assert_eq!(Rig::open(fork.fake, "session-abc123", StartReason::Opened).await.status(), "active");
}

#[tokio::test(start_paused = true)]
async fn rewinding_restores_the_terms_but_refunds_nothing_and_revives_no_cancelled_goal() {
    let rig = Rig::pursuing("first wording").await;
    let early = rig.fake.record().pointers.clone();
    rig.goal("edit second wording").await;
    rig.says_something().await;
    rig.harness.branch_changed(early.clone());
    assert_eq!((rig.report().objective.as_str(), rig.used("tokens")), ("first wording", 100));
    rig.assert_never_woken().await;
    rig.harness.branch_changed(Default::default());
    assert_eq!(rig.goals.report(&rig.harness), None);
    rig.harness.branch_changed(early.clone());
    rig.goal("cancel").await;
    rig.harness.branch_changed(early);
    assert_eq!(rig.goals.report(&rig.harness), None);
}

#[tokio::test(start_paused = true)]
async fn turns_add_no_entry_to_the_session() {
    let rig = Rig::pursuing("fix it").await;
    let pointers = rig.fake.record().pointers.clone();
    for step in 0..20 {
        rig.runs(&format!("step {step}"), "").await;
        rig.says_something().await;
        rig.woken().await;
    }
    assert_eq!(rig.fake.record().pointers, pointers);
}

#[tokio::test(start_paused = true)]
async fn the_terms_and_the_users_corrections_return_after_a_compaction() {
    let rig = Rig::pursuing("--check 'make test' fix it").await;
    rig.user_types("leave the parser alone").await;
    let rig = rig.reopen(StartReason::Restarted).await;
    assert_has(
        &rig.harness.restatement().await.unwrap().text,
        &["fix it", "make test", "active", "leave the parser alone"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_typed_run_under_way_is_the_word_that_a_reopened_goal_waits_for() {
    let rig = Rig::pursuing("fix it").await;
    rig.says_something().await;
    let rig = rig.reopen(StartReason::Opened).await;
    rig.user_types("go on").await;
    let pointers = rig.fake.record().pointers.clone();
    rig.harness.branch_changed(pointers);
    rig.says_something().await;
    assert_has(&rig.woken().await, &["Continue"]);
}

#[tokio::test(start_paused = true)]
async fn a_continuation_that_is_reported_after_its_run_has_ended_leaves_another() {
    let rig = Rig::pursuing("fix it").await;
    rig.says_something().await;
    let before = rig.harness.wakes().pending().remove(0);
    rig.goals.wake_delivered(&rig.harness, &before.wake).unwrap();
    assert_ne!(rig.harness.wakes().pending()[0], before);
}
