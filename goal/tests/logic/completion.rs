//! What it takes for a goal to be complete.

use std::sync::Arc;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_failing_check_goes_back_to_the_model() {
    let rig = Rig::pursuing("--check 'make test' fix it").await;
    rig.shell_exits(2);
    assert_has(&rig.claims().await.text, &["`make test` exited with status 2", "2 failed"]);
    assert_eq!(rig.status(), "active");
    rig.shell_exits(0);
    rig.claims().await;
    assert_has(&rig.notice(), &["complete", "`make test` passed"]);
}

#[tokio::test(start_paused = true)]
async fn five_rejections_with_no_work_between_pause_it_as_unverified() {
    let rig = Rig::pursuing("--check false fix it").await;
    rig.shell_exits(1);
    for round in 0..8 {
        if round == 4 {
            rig.runs("fix", "").await;
        }
        assert!(!rig.claims().await.ends_run);
    }
    assert!(rig.claims().await.ends_run);
    assert_has(&rig.report().reason, &["no_progress", "unverified"]);
    rig.assert_never_woken().await;
    rig.user_types("hello").await;
    rig.is_refused("update_goal", json!({ "status": "active" }), "paused").await;
}

#[tokio::test(start_paused = true)]
async fn a_criterion_needs_verified_and_evidence_even_with_the_judge_off() {
    let rig = Rig::pursuing("--criterion 'all pass' fix it").await;
    rig.config("[goals]\njudge = false");
    for claim in
        [json!({ "status": "complete", "reason": "trust me" }), json!({ "status": "complete", "verified": true })]
    {
        rig.is_refused("update_goal", claim, "verified=true").await;
    }
    rig.claims().await;
    assert_has(&rig.notice(), &["complete", "the model's word alone"]);
}

#[tokio::test(start_paused = true)]
async fn only_an_accept_with_true_quotes_completes_and_every_review_is_saved_and_paid_for() {
    let rig = Rig::pursuing("--criterion 'all pass' fix it").await;
    for (ending, review, why) in [
        (Ending::Finished, "Two fail.\nVERDICT: reject", "Two fail."),
        (Ending::Finished, "QUOTE proof.txt: all 13 pass\nVERDICT: accept", "is not in proof.txt"),
        (Ending::Finished, "Looks good!", "no verdict"),
        (Ending::Failed { error: "it crashed".into() }, ACCEPT, "it crashed"),
    ] {
        rig.judge_says(ending, review);
        assert_has(&rig.claims().await.text, &["not complete", why]);
    }
    rig.judge_says(Ending::Finished, ACCEPT);
    rig.claims().await;
    assert_has(&rig.notice(), &["complete", "the judge accepted"]);
    assert_eq!((rig.used("tokens"), rig.used("turns")), (1000, 5));
    assert_eq!(rig.fake.cwd().join(".pi/goals/reviews").read_dir().unwrap().count(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_silent_judge_is_a_reject_after_ten_minutes() {
    let rig = Rig::pursuing("--criterion 'all pass' fix it").await;
    rig.fake.record().worker = Some(Arc::new(|_, _, _| Box::pin(std::future::pending())));
    assert_has(&rig.claims().await.text, &["not complete", "10 minutes"]);
    assert_eq!(rig.used("time_ms"), 600_000);
}

#[tokio::test(start_paused = true)]
async fn the_model_cannot_make_the_users_goal_easier_unless_they_agree() {
    let rig = Rig::pursuing("fix all tests").await;
    rig.will_answer(&["No", "No", "Allow"]);
    rig.is_refused("update_goal", json!({ "objective": "say hi", "status": "complete" }), "in one call").await;
    rig.is_refused("update_goal", json!({ "objective": "say hi" }), "not confirmed").await;
    rig.runs("ls", "").await;
    rig.is_refused("create_goal", json!({ "objective": "say hi", "replace": true }), "not confirmed").await;
    assert_eq!(rig.report().objective, "fix all tests");
    rig.calls("update_goal", json!({ "objective": "fix the unit tests" })).await;
    assert_eq!(rig.report().objective, "fix the unit tests");
}
