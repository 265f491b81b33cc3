//! Compacting early, and what follows any compaction.

use super::*;

impl Rig {
    fn compactions(&self) -> usize {
        self.fake.record().compactions.len()
    }

    async fn end_full_run(&self, context_used: f64) -> Vec<String> {
        self.start_typed_run();
        self.settle(context_used);
        self.pass(0).await
    }
}

#[tokio::test(start_paused = true)]
async fn at_the_threshold_one_compaction_brings_one_restatement_and_one_uncounted_follow_up() {
    let rig = Rig::looping("1h /deploy the site").await;
    assert_eq!((rig.end_full_run(0.69).await.len(), rig.compactions()), (0, 0));
    let turns = rig.end_full_run(0.7).await;
    assert_has(&rig.fake.record().compactions[0], &["word for word", "abandoned", "every earlier summary"]);
    assert!(matches!(&turns[..], [only] if only.contains("not a new iteration") && only.contains("pi-loop-poke:")));
    let restated = rig.fake.record().context.clone();
    assert!(matches!(&restated[..], [only] if only.text.contains("<loop_prompt>\n/deploy the site\n")));
    assert_has(&rig.footer(), &["0/25"]);
    rig.end_full_run(0.8).await;
    assert_eq!(rig.compactions(), 2, "the first one helped, so another may follow");
}

#[tokio::test(start_paused = true)]
async fn a_compaction_that_fails_or_does_not_help_is_tried_once_for_each_wake() {
    for (fails, turns) in [(true, 3), (false, 6)] {
        let rig = Rig::looping("1h go").await;
        rig.fake.record().compaction_fails = fails;
        assert_eq!((rig.pass_with_context(200, 0.9).await.len(), rig.compactions()), (turns, 3));
        assert_has(&rig.footer(), &["3/25"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tick_that_is_due_waits_for_the_compaction_and_stands_in_for_the_follow_up() {
    for fails in [false, true] {
        let rig = Rig::looping("5m go").await;
        rig.fake.record().compaction_fails = fails;
        rig.start_typed_run();
        rig.pass(6).await;
        rig.settle(0.9);
        let turn = rig.fake.next_turn().await;
        assert!(matches!(&turn[..], [only] if only.text.contains("iteration 1 of")) && rig.compactions() == 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_flag_outranks_the_settings_and_a_paused_loop_compacts_nothing() {
    let table =
        [("--compact-at off", true, 0), ("--compact-at 95%", true, 0), ("", false, 0), ("--compact-at 0.5", false, 1)];
    for (flag, enabled, compactions) in table {
        let rig = Rig::looping(&format!("{flag} 1h go")).await;
        rig.write("reins.toml", format!("loop.compaction.enabled = {enabled}"));
        rig.end_full_run(0.9).await;
        assert_eq!(rig.compactions(), compactions, "{flag}");
    }
    let rig = Rig::looping("1h go").await;
    rig.run("pause").await;
    rig.end_full_run(0.9).await;
    assert_eq!((rig.compactions(), rig.harness.restatement().await), (0, None));
}

#[tokio::test(start_paused = true)]
async fn anyones_compaction_restates_the_goal_but_starts_no_run_for_it() {
    for standing in [goal("blocked"), goal("active"), GoalStanding { waiting: true, ..goal("active") }] {
        let rig = Rig::looping("1h go").await;
        rig.set_goal(Some(standing));
        rig.harness.frontend().compact("the user's").await.unwrap();
        assert!(rig.pass(5).await.is_empty());
        let facts = ["make the tests pass", "iteration 4 after 9 automatic turns", "token budget of 80000"];
        assert_has(&rig.fake.record().context[0].text, &facts);
    }
}

#[tokio::test(start_paused = true)]
async fn no_follow_up_runs_in_plan_mode_after_esc_or_when_it_is_turned_off() {
    let obstacles: [fn(&Rig); 3] = [
        |rig| {
            drop(
                rig.fake.record().peer_entries.insert("plan-mode-state".into(), serde_json::json!({ "enabled": true })),
            )
        },
        |rig| rig.harness.observe(&SessionEvent::Settled { outcome: Outcome::Aborted, context_used: None }),
        |rig| rig.write("pi-loop.json", r#"{"compaction": {"postCompactContinuation": false}}"#),
    ];
    for obstruct in obstacles {
        let rig = Rig::looping("1h go").await;
        obstruct(&rig);
        rig.harness.frontend().compact("the user's").await.unwrap();
        assert!(rig.pass(5).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_goes_on_after_a_compaction_needs_no_follow_up() {
    let rig = Rig::looping("1h go").await;
    rig.start_typed_run();
    rig.harness.observe(&SessionEvent::CompactionEnded { succeeded: true });
    rig.harness.observe(&SessionEvent::Responded { text: "done".into(), calls: vec![] });
    rig.settle(0.1);
    assert!(rig.pass(5).await.is_empty());
}
