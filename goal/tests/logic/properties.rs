//! Promises that hold whatever happens, in whatever order.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rig::*;

async fn play(rig: &Rig, step: u8) {
    let commands =
        ["pause", "resume", "cancel", "skip", "add more", "replace other", "budget 500 tokens", "fresh goal"];
    let is_running = rig.harness.main_state().running;
    match step {
        0..8 => drop(rig.harness.run_command("goal", commands[usize::from(step)]).await),
        8 => rig.user_types("hello").await,
        9 => tokio::time::sleep(20 * MINUTE).await,
        _ if !is_running => tokio::task::yield_now().await,
        10 => rig.settle(Outcome::Aborted),
        11 => rig.fails(FailureKind::Quota, None),
        12 => rig.fails(FailureKind::Transient, None),
        13 => drop(rig.request_by(&rig.worker(), Purpose::Turn).await),
        _ if Seat::new(&rig.harness, Agent::main()).request(Fake::model(), Purpose::Turn).await.is_err() => {
            rig.settle(Outcome::Refused);
        }
        14 => drop(rig.claims().await),
        15 => drop(rig.calls("goal_wait", json!({ "reason": "news" })).await),
        16 => drop(rig.calls("update_goal", json!({ "status": "blocked", "reason": "no key" })).await),
        17 => rig.runs("ls", "").await,
        _ => rig.says_something().await,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_active_goal_is_always_running_or_has_a_wake_and_a_stopped_one_has_none(steps in prop::collection::vec(0..21_u8, 60)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.block_on(async {
            let rig = Rig::pursuing("fix it").await;
            for step in steps {
                play(&rig, step).await;
                let wakes = rig.harness.wakes().pending().len();
                match rig.goals.report(&rig.harness).map(|report| report.status) {
                    Some("active" | "usage_limited") => assert!(wakes == 1 || rig.harness.main_state().running),
                    Some("budget_limited") => assert!(wakes <= 1),
                    _ => assert_eq!(wakes, 0),
                }
            }
        });
    }
}
