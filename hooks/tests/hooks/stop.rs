//! Hooks that keep the agent from stopping, and what overrules them.

use async_trait::async_trait;
use reins_core::services::{GoalStanding, Goals};
use reins_core::wake::{Delivery, Wake};

use super::*;

const NAG: &str = "cat >> stops; echo more >&2; exit 2";

/// A goal that stays in one state.
struct Goal(&'static str);

#[async_trait]
impl Module for Goal {
    fn name(&self) -> &'static str {
        "goal"
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        match (event, self.0) {
            (SessionEvent::Settled { .. }, "active") => harness.wakes().request("goal", Wake::soon("next", "next")),
            _ => Ok(()),
        }
    }

    async fn compose_wake(&self, _: &Harness, _: &Wake) -> Result<Delivery> {
        Ok(Delivery::Turn(Message::visible("goal", "carry on")))
    }

    fn goals(&self) -> Option<&dyn Goals> {
        Some(self)
    }
}

impl Goals for Goal {
    fn standing(&self, _: &Harness) -> Option<GoalStanding> {
        Some(GoalStanding {
            id: "g".into(),
            objective: "work".into(),
            state: self.0.into(),
            waiting: false,
            has_next: false,
            continuations: 0,
            turns: 0,
            tokens: 0,
            token_budget: None,
        })
    }

    fn pause(&self, _: &Harness, reason: &str) -> Result<()> {
        panic!("nothing here should pause the goal: {reason}")
    }

    fn rouse(&self, _: &Harness) -> Result<()> {
        Ok(())
    }
}

async fn nagged_with_goal(state: &'static str) -> Rig {
    let rig = Rig::with(&[(OURS, &hook("Stop", "", NAG))], vec![Arc::new(Goal(state))]).await;
    rig.begin("work").await;
    rig.settle(Outcome::Completed);
    rig
}

fn active_flags(rig: &Rig) -> Vec<bool> {
    rig.read("stops").lines().map(|line| line.contains(r#""stop_hook_active":true"#)).collect()
}

#[tokio::test]
async fn three_blocks_switch_stop_hooks_off_until_the_next_human_prompt() {
    let rig = Rig::new(&hook("Stop", "", NAG)).await;
    for _ in 0..2 {
        rig.begin("work").await;
        for _ in 0..3 {
            rig.settle(Outcome::Completed);
            assert_has(&rig.fake.next_turn().await[0].text, &["\nmore\n"]);
        }
        rig.settle(Outcome::Completed);
        rig.harness.quiet().await;
        rig.harness.receive(Prompt { from_user: false, ..Prompt::typed("from an extension") }).await;
        assert_has(&rig.report().await, &["Stop hooks are off"]);
    }
    assert_eq!(active_flags(&rig), [false, true, true].repeat(2));
    assert_eq!((rig.mirrored("Stop").len(), rig.fake.record().notices.len()), (8, 2));
    assert_has(&rig.notices(), &["echo more", "reins.toml:1", "blocked 3 stops in a row"]);
    assert_eq!(rig.mirrored("TurnStarted")[1]["origin_name"], "stop_hook");
}

#[tokio::test]
async fn an_unblocked_stop_resets_the_count() {
    let all_but_the_third = "cat >> stops; [ $(wc -l < stops) = 3 ] || exit 2";
    let rig = Rig::with(&[(OURS, &hook("Stop", "", all_but_the_third))], vec![Arc::new(Goal("active"))]).await;
    rig.begin("work").await;
    for _ in 0..8 {
        rig.settle(Outcome::Completed);
        rig.fake.next_turn().await;
    }
    assert_eq!(active_flags(&rig), [false, true, true, false, true, true]);
}

#[tokio::test]
async fn a_block_shares_one_turn_with_a_goal_continuation() {
    let rig = nagged_with_goal("active").await;
    let topics: Vec<_> = rig.fake.next_turn().await.into_iter().map(|message| message.topic).collect();
    assert_eq!((topics, rig.harness.wakes().pending().len()), (vec!["goal".into(), "hooks".into()], 0));
}

#[tokio::test]
async fn a_block_cannot_override_a_halted_goal() {
    for state in ["paused", "budget_limited", "usage_limited", "blocked"] {
        let rig = nagged_with_goal(state).await;
        rig.harness.quiet().await;
        assert_has(&rig.notices(), &["cannot make the agent go on", state]);
    }
}

#[tokio::test]
async fn only_a_normal_ending_raises_stop() {
    let rig = Rig::new(&hook("Stop", "", NAG)).await;
    for outcome in [Outcome::Aborted, Outcome::Refused, Outcome::Preempted, Outcome::Overflowed("full".into())] {
        rig.begin("work").await;
        rig.settle(outcome);
        rig.harness.quiet().await;
    }
    assert_eq!(["Stop", "Interrupt", "StopFailure"].map(|event| rig.mirrored(event).len()), [0, 1, 1]);
}

#[tokio::test]
async fn a_block_that_comes_after_the_user_has_moved_on_is_dropped() {
    let rig = Rig::new(&hook("Stop", "", "until [ -e go ]; do sleep 0.01; done; exit 2")).await;
    rig.begin("work").await;
    rig.settle(Outcome::Completed);
    rig.begin("never mind").await;
    rig.settle(Outcome::Aborted);
    rig.write("go", "");
    rig.harness.quiet().await;
    assert_has(&rig.report().await, &["exit 2"]);
    assert!(rig.fake.record().turns.is_empty());
}

#[tokio::test]
async fn context_from_a_stop_waits_for_the_next_run() {
    let rig = Rig::new(&hook("Stop", "", "echo later")).await;
    rig.begin("work").await;
    rig.settle(Outcome::Completed);
    rig.harness.quiet().await;
    rig.begin("again").await;
    assert_has(&rig.harness.run_context().unwrap().text, &["hook_event=\"Stop\">\nlater\n"]);
    assert_eq!(rig.harness.run_context(), None);
}

#[tokio::test]
async fn with_no_stop_rule_there_is_no_wake() {
    let rig = Rig::new("").await;
    rig.begin("work").await;
    rig.settle(Outcome::Completed);
    assert_eq!((rig.harness.wakes().pending(), rig.mirrored("Stop").len()), (Vec::new(), 1));
}
