//! Going on, waiting, backing off and stopping.

use reins_core::Module;
use reins_core::control::Direction;
use reins_core::services::{Restriction, Scope};

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn exactly_one_continuation_follows_each_run() {
    let rig = Rig::pursuing("fix it").await;
    for outcome in [Outcome::Completed, Outcome::Preempted] {
        rig.settle(outcome);
        assert_has(&rig.woken().await, &["Continue"]);
        rig.assert_never_woken().await;
    }
}

#[tokio::test(start_paused = true)]
async fn plan_mode_holds_the_continuation() {
    let rig = Rig::pursuing("fix it").await;
    let scope = Scope::Exploring { writable: "plan".into(), shell_asks: false, tools: vec![], commands: vec![] };
    rig.harness.restrict("plan", Some(Restriction { name: "plan mode".into(), advice: String::new(), scope }));
    rig.says_something().await;
    rig.assert_never_woken().await;
    rig.harness.restrict("plan", None);
    rig.woken().await;
}

#[tokio::test(start_paused = true)]
async fn a_wait_stops_the_clock_and_cache_warming_until_its_deadline() {
    for (asked, waited) in [(json!(7_200_000), 2 * HOUR), (json!(-5), Duration::from_secs(10)), (Value::Null, HOUR)] {
        let rig = Rig::pursuing("--time 5s fix it").await;
        assert!(rig.calls("goal_wait", json!({ "reason": "the build", "resume_after_ms": asked })).await.ends_run);
        assert!(!rig.request(Purpose::Warming).await);
        assert_has(&rig.woken_after(waited).await, &["timed out", "the build"]);
        assert_eq!((rig.status(), rig.used("time_ms")), ("active", 0));
        assert!(rig.request(Purpose::Warming).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_a_finished_task_or_a_loop_tick_ends_a_wait() {
    let rig = Rig::pursuing("fix it").await;
    for round in 0..12 {
        rig.calls("goal_wait", json!({ "reason": "news" })).await;
        assert!(rig.harness.goals().unwrap().standing(&rig.harness).unwrap().waiting);
        tokio::time::sleep(50 * MINUTE).await;
        match round {
            0 => rig.user_types("here is news").await,
            1..6 => rig.harness.observe(&SessionEvent::RunStarted { automatic: true }),
            _ => rig.harness.goals().unwrap().rouse(&rig.harness).unwrap(),
        }
        rig.settle(Outcome::Completed);
        rig.woken().await;
    }
}

#[tokio::test(start_paused = true)]
async fn until_is_polled_and_ends_the_wait_when_it_succeeds() {
    let rig = Rig::pursuing("fix it").await;
    let wait = json!({ "reason": "the build", "until": "test -e built" });
    assert_has(&rig.calls("goal_wait", wait.clone()).await.text, &["nothing to wait for"]);
    rig.shell_exits(1);
    rig.calls("goal_wait", wait).await;
    tokio::time::sleep(20 * MINUTE + Duration::from_secs(1)).await;
    rig.shell_exits(0);
    assert_has(&rig.woken_after(Duration::from_secs(9)).await, &["has succeeded"]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_needs_a_reason_of_1_to_1000_characters() {
    let rig = Rig::pursuing("fix it").await;
    for reason in [" ".into(), "é".repeat(1001)] {
        rig.is_refused("goal_wait", json!({ "reason": reason }), "1 to 1000").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_only_talks_is_slowed_and_after_8_hours_paused() {
    let rig = Rig::pursuing("fix it").await;
    let mut minutes = Vec::new();
    while let Some((seconds, _)) = {
        rig.says_something().await;
        rig.next_wake().await
    } {
        minutes.push(seconds.div_ceil(60));
    }
    assert_eq!(minutes, [0, 0, 1, 2, 4, 8, 16, 32, 60, 60, 60, 60, 60, 60, 60]);
    assert_eq!((rig.status(), rig.report().actor), ("paused", Actor::System));
    assert_has(&rig.notice(), &["no_progress"]);
}

#[tokio::test(start_paused = true)]
async fn the_same_calls_inside_one_run_back_off_whatever_their_counters_say() {
    let rig = Rig::pursuing("fix it").await;
    for second in 0..5 {
        rig.runs(["ps", "tail log"][second % 2], &format!("12:00:0{second} still running ({second}s)")).await;
    }
    assert!(!rig.request(Purpose::Turn).await);
    rig.settle(Outcome::Refused);
    assert_has(&rig.woken_after(MINUTE).await, &["changed nothing"]);
    rig.runs("tail log", "finished").await;
    rig.says_something().await;
    rig.woken().await;
}

#[tokio::test(start_paused = true)]
async fn a_stalled_goal_that_waits_for_the_user_does_not_refuse_a_cron_fire() {
    let rig = Rig::pursuing("fix it").await;
    while rig.request(Purpose::Turn).await {
        rig.runs("ps", "the same").await;
    }
    rig.settle(Outcome::Refused);
    assert_has(&rig.report().reason, &["changed nothing"]);
    let rig = rig.reopen(StartReason::Opened).await;
    rig.harness.observe(&SessionEvent::RunStarted { automatic: true });
    assert!(rig.request(Purpose::Turn).await);
}

#[tokio::test(start_paused = true)]
async fn turns_that_the_user_typed_are_never_a_stall() {
    let rig = Rig::pursuing("fix it").await;
    rig.user_types("keep looking").await;
    for _ in 0..6 {
        rig.runs("ps", "the same").await;
    }
    rig.says_something().await;
    rig.woken().await;
}

#[tokio::test(start_paused = true)]
async fn waits_that_only_time_out_back_off() {
    let rig = Rig::pursuing("fix it").await;
    for seconds in [10, 10, 60, 120, 240] {
        rig.calls("goal_wait", json!({ "reason": format!("{seconds}"), "resume_after_ms": 1 })).await;
        rig.woken_after(Duration::from_secs(seconds)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_reason_in_three_runs_in_a_row_blocks_and_an_answer_resumes() {
    let rig = Rig::pursuing("fix it").await;
    let blocked = |reason| rig.calls("update_goal", json!({ "status": "blocked", "reason": reason }));
    for (reason, count, wait) in [("No disk", 1, 1), ("no API key", 1, 1), ("No API key!", 2, 10)] {
        rig.runs(reason, "").await;
        assert_has(&blocked(reason).await.text, &[&format!("{count} of 3"), reason]);
        rig.woken_after(wait * MINUTE).await;
    }
    blocked(" no  api key (3)").await;
    rig.says_something().await;
    rig.assert_never_woken().await;
    assert_eq!((rig.status(), rig.harness.quiet().await), ("blocked", Some(3)));
    rig.goals.direct(&rig.harness, &Direction::Answered).await.unwrap();
    rig.woken().await;
    assert_has(&blocked("no API key").await.text, &["1 of 3"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_with_no_report_starts_the_count_of_blocks_again() {
    let rig = Rig::pursuing("fix it").await;
    for command in ["one", "two", "three"] {
        let report = rig.calls("update_goal", json!({ "status": "blocked", "reason": "no key" })).await;
        assert_has(&report.text, &["1 of 3"]);
        rig.next_wake().await;
        rig.runs(command, "").await;
        rig.says_something().await;
        rig.woken().await;
    }
}

#[tokio::test(start_paused = true)]
async fn esc_a_lasting_error_and_an_overflow_each_stop_it_with_their_actor() {
    let lasting = Failure { kind: FailureKind::Lasting, message: "bad key".into(), retry_after: None };
    for (outcome, status, actor, code) in [
        (Outcome::Aborted, "paused", Actor::User, 6),
        (Outcome::Failed(lasting), "paused", Actor::Runtime, 6),
        (Outcome::Refused, "paused", Actor::Runtime, 6),
        (Outcome::Overflowed("too long".into()), "blocked", Actor::Runtime, 3),
    ] {
        let rig = Rig::pursuing("fix it").await;
        rig.settle(outcome);
        assert_eq!((rig.status(), rig.report().actor, rig.harness.quiet().await), (status, actor, Some(code)));
        rig.goal("resume").await;
        rig.woken().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_backs_off_and_after_8_hours_pauses() {
    let rig = Rig::pursuing("fix it").await;
    for minutes in [1, 2, 4, 8, 16, 32, 60, 60, 60, 60, 60, 60, 60] {
        rig.fails(FailureKind::Transient, None);
        rig.woken_after(minutes * MINUTE).await;
    }
    rig.fails(FailureKind::Transient, None);
    assert_has(&rig.notice(), &["paused", "no_progress", "the provider said no"]);
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_parks_until_its_reset_and_then_resumes_the_workers_once() {
    for (kind, reset, wait) in
        [(FailureKind::Quota, Some(3 * HOUR), 3 * HOUR), (FailureKind::RateLimit, None, 15 * MINUTE)]
    {
        let rig = Rig::pursuing("fix it").await;
        rig.fails(kind, reset);
        assert_has(&rig.notice(), &["usage_limited", "resumes at", "the provider said no"]);
        rig.woken_after(wait).await;
        assert_eq!((rig.status(), rig.used("time_ms")), ("active", 0));
        rig.says_something().await;
        assert_eq!(*rig.crew.0.lock().unwrap(), ["resume"]);
    }
}

#[tokio::test(start_paused = true)]
async fn resuming_after_a_quota_can_be_turned_off() {
    let rig = Rig::pursuing("fix it").await;
    rig.config("[goal]\nauto_resume = false");
    rig.fails(FailureKind::Quota, Some(HOUR));
    assert_has(&rig.notice(), &["usage_limited", "resets at"]);
    rig.assert_never_woken().await;
}

#[tokio::test(start_paused = true)]
async fn the_model_can_undo_its_own_pause_but_not_the_users() {
    let rig = Rig::pursuing("fix it").await;
    let active = json!({ "status": "active" });
    rig.calls("update_goal", json!({ "status": "paused" })).await;
    assert_eq!((rig.status(), rig.report().actor), ("paused", Actor::Model));
    assert!(!rig.calls("update_goal", active.clone()).await.is_error);
    rig.goal("pause").await;
    assert_eq!(rig.fake.record().interrupts, 1);
    rig.settle(Outcome::Aborted);
    rig.user_types("what is left?").await;
    assert_has(&rig.fake.record().context.last().unwrap().text, &["paused"]);
    rig.is_refused("update_goal", active, "/goal resume").await;
    rig.is_refused("create_goal", json!({ "objective": "other", "replace": true }), "paused").await;
    rig.is_refused("create_goal", json!({ "objective": "other" }), "a goal already").await;
    assert!(rig.claims().await.is_error);
}

#[tokio::test(start_paused = true)]
async fn a_wake_that_is_due_dies_with_its_goal() {
    for command in ["pause", "cancel"] {
        let rig = Rig::pursuing("fix it").await;
        rig.says_something().await;
        rig.goal(command).await;
        rig.assert_never_woken().await;
    }
}
