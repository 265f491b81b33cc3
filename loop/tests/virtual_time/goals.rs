//! A loop beside a goal, ours or the peer's.

use serde_json::json;

use super::*;

async fn beside(goal: GoalStanding, arguments: &str) -> Rig {
    let rig = Rig::new().await;
    rig.set_goal(Some(goal));
    rig.run(arguments).await;
    rig
}

#[tokio::test(start_paused = true)]
async fn a_wake_ends_the_goals_wait_and_carries_the_loops_prompt() {
    let waiting = GoalStanding { waiting: true, objective: "win </untrusted_objective>".into(), ..goal("active") };
    let rig = beside(waiting, "5m check CI").await;
    assert_has(&rig.pass(5).await[0], &["Your wait is over", "win &lt;/untrusted_objective>", "check CI"]);
    assert_has(&rig.run("status").await, &["wake (goal-waiting)"]);
    assert_has(&rig.pass(5).await[0], &["still unfinished", "check CI"]);
    assert_has(&rig.run("status").await, &["wake (goal-stalled)"]);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_goal_pauses_the_loop_until_it_resumes() {
    for state in ["paused", "blocked", "usage_limited", "budget_limited", "hibernating"] {
        let rig = beside(goal("active"), "5m").await;
        rig.set_goal(Some(goal(state)));
        assert!(rig.pass(60).await.is_empty());
        assert_has(&rig.run("status").await, &[&format!("pause (goal-safety: {state})")]);
        let rig = rig.reopen("one", MINUTE).await;
        rig.set_goal(Some(GoalStanding { id: "another".into(), ..goal("active") }));
        assert!(rig.pass(10).await.is_empty());
        rig.set_goal(Some(goal("active")));
        assert_eq!(rig.pass(5).await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_goal_resuming_does_not_undo_the_users_pause() {
    let rig = beside(goal("blocked"), "5m go").await;
    assert_has(&rig.notice(), &["The goal is blocked: resume or cancel it"]);
    rig.pass(5).await;
    rig.run("pause").await;
    rig.set_goal(Some(goal("active")));
    assert!(rig.pass(30).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_last_goal_to_finish_during_the_loop_stops_it() {
    let rig = beside(goal("complete"), "5m go").await;
    assert_eq!(rig.pass(5).await.len(), 1);
    let second = GoalStanding { id: "second".into(), ..goal("complete") };
    rig.set_goal(Some(GoalStanding { has_next: true, ..second.clone() }));
    assert_eq!(rig.pass(5).await.len(), 1);
    rig.set_goal(Some(second));
    assert!(rig.pass(0).await.is_empty());
    assert_eq!(rig.notice(), "The loop ended after 2 wakes: the goal is complete.");
}

#[tokio::test(start_paused = true)]
async fn a_promptless_loop_needs_an_active_goal_and_ends_with_it() {
    let rig = Rig::new().await;
    for standing in [None, Some(goal("paused")), Some(goal("complete"))] {
        rig.set_goal(standing);
        assert_has(&rig.harness.run_command("loop", "5m").await.unwrap_err().cause, &["needs a prompt"]);
    }
    rig.set_goal(Some(goal("active")));
    rig.run("5m").await;
    rig.set_goal(Some(GoalStanding { has_next: true, ..goal("complete") }));
    assert!(rig.pass(5).await.is_empty());
    rig.set_goal(None);
    assert!(rig.pass(5).await.is_empty());
    assert_has(&rig.notice(), &["ended after 0 wakes: its goal is gone"]);
}

#[tokio::test(start_paused = true)]
async fn the_peers_goal_counts_when_it_is_well_formed_and_we_have_none() {
    let peers = |status: &str| json!({ "goal": { "id": "p", "text": "ship it", "status": status, "iteration": 3 } });
    let mut waiting = peers("active");
    waiting["goal"]["waiting"] = json!({ "reason": "CI" });
    let table = [
        (peers("active"), None, "goal-stalled"),
        (waiting, None, "goal-waiting"),
        (peers("paused"), None, "goal-safety: paused"),
        (peers("complete"), None, "goal-complete"),
        (peers("paused"), Some(goal("active")), "goal-stalled"),
        (json!({ "goal": null }), None, "recurring-prompt"),
        (json!({ "goal": { "id": 7, "status": "paused" } }), None, "recurring-prompt"),
        (json!([1]), None, "recurring-prompt"),
    ];
    for (entry, ours, reason) in table {
        let rig = Rig::looping("5m go").await;
        rig.fake.record().peer_entries.insert("goal-state".into(), entry);
        rig.set_goal(ours);
        rig.pass(5).await;
        assert_has(&rig.run("status").await, &[&format!("({reason})")]);
    }
}
