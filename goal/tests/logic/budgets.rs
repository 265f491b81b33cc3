//! Budgets, and what the model may do to them.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn workers_summaries_and_warming_spend_one_budget_which_stops_them_all() {
    for flag in ["--tokens 400", "--cost 0.04"] {
        let rig = Rig::pursuing(&format!("{flag} fix it")).await;
        rig.runs("ls", "").await;
        for purpose in [Purpose::Summary, Purpose::Warming] {
            assert!(rig.request(purpose).await);
        }
        assert!(rig.request_by(&rig.worker(), Purpose::Turn).await);
        assert!(!rig.request_by(&rig.worker(), Purpose::Turn).await && !rig.request(Purpose::Turn).await);
        assert_eq!((rig.status(), rig.used("tokens"), rig.used("turns")), ("budget_limited", 400, 1));
        assert_eq!(*rig.crew.0.lock().unwrap(), ["abort"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_gets_one_wrap_up_and_then_nothing_until_the_user_is_back() {
    let rig = Rig::pursuing("--turns 1 fix it").await;
    rig.says_something().await;
    assert_has(&rig.woken().await, &["1 turn is spent", "one reply"]);
    assert_eq!(rig.harness.restrictions()[0].scope, services::Scope::Only(vec!["get_goal".into()]));
    let status: Value = serde_json::from_str(&rig.calls("get_goal", json!({})).await.text).unwrap();
    assert_eq!(status["budgets"]["turns"], json!({ "used": 2, "limit": 1, "remaining": 0 }));
    rig.calls("get_goal", json!({})).await;
    assert!(!rig.request(Purpose::Turn).await);
    rig.settle(Outcome::Refused);
    rig.assert_never_woken().await;
    assert!(!rig.request(Purpose::Turn).await);

    rig.user_types("what happened?").await;
    rig.says_something().await;
    assert_eq!((rig.harness.restrictions(), rig.used("turns")), (vec![], 3));
    assert_has(&rig.refusal("goal", "resume").await, &["raise it first"]);
    rig.goal("budget 9 turns").await;
    rig.goal("resume").await;
    assert_has(&rig.woken().await, &["3 turns of 9 turns"]);
}

#[tokio::test(start_paused = true)]
async fn the_clock_ends_a_run_that_makes_no_request() {
    let rig = Rig::pursuing("--time 8h fix it").await;
    rig.goal("budget 90 s").await;
    tokio::time::sleep(Duration::from_secs(89)).await;
    assert_eq!((rig.status(), rig.fake.record().interrupts), ("active", 0));
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!((rig.status(), rig.fake.record().interrupts), ("budget_limited", 1));
    rig.settle(Outcome::Aborted);
    assert_has(&rig.woken().await, &["1m 30s is spent"]);
}

#[tokio::test(start_paused = true)]
async fn setting_the_clock_alters_no_budget() {
    let rig = Rig::pursuing("--time 10m fix it").await;
    let clock = rig.harness.clock();
    for hours in [9, -30] {
        clock.set(clock.now() + jiff::SignedDuration::from_hours(hours));
        tokio::time::sleep(4 * MINUTE).await;
        assert_eq!(rig.status(), "active");
    }
    tokio::time::sleep(3 * MINUTE).await;
    assert_eq!(rig.status(), "budget_limited");
}

#[tokio::test(start_paused = true)]
async fn nothing_counts_while_the_goal_is_paused() {
    let rig = Rig::pursuing("fix it").await;
    tokio::time::sleep(12 * MINUTE).await;
    rig.runs("ls", "").await;
    assert_eq!(rig.fake.record().status["goal"], "[goal ● active · 12m · 1 turn]");
    rig.settle(Outcome::Aborted);
    rig.user_types("chat").await;
    tokio::time::sleep(HOUR).await;
    rig.says_something().await;
    rig.goal("resume --turns 40").await;
    assert_eq!(rig.fake.record().status["goal"], "[goal ● active · 12m · 1/40 turns]");
    assert_eq!(rig.used("tokens"), 100);
}

#[tokio::test(start_paused = true)]
async fn there_is_no_budget_but_the_users_own_defaults() {
    let rig = Rig::new().await;
    assert_has(&rig.goal("fix it").await, &["no budget"]);
    rig.config("[goal.budget]\ntokens = '80k'\ntime = '8h'");
    assert_has(&rig.goal("replace --time 1h other").await, &["80k tokens, 1h"]);
    rig.config("[goal.budget]\ntoken = 5");
    assert_has(&rig.refusal("goal", "replace third").await, &["reins.toml:", "tokens"]);
}

#[tokio::test(start_paused = true)]
async fn an_amount_in_the_objective_is_offered_as_a_flag() {
    let rig = Rig::new().await;
    rig.will_answer(&["Add --cost 2.50", "Add --time 3h", "Start without it", "Cancel"]);
    assert_has(&rig.goal("tune it for 3 Hours, spending under $2.50").await, &["Budget: 3h, $2.50"]);
    assert_has(&rig.goal("replace make the 30-minute job faster").await, &["no budget"]);
    assert_has(&rig.refusal("goal", "replace spend 5 dollars").await, &["nothing was started"]);
    rig.goal("replace --time 1h work for 2 hours").await;
    rig.fake.record().has_ui = false;
    rig.goal("replace work for 2 hours").await;
    assert_has(&rig.fake.record().notices.join("\n"), &["add --time 2h"]);
}

#[tokio::test(start_paused = true)]
async fn under_a_cost_budget_a_model_with_no_price_is_refused() {
    let rig = Rig::pursuing("--cost 5 fix it").await;
    let free = ModelId { provider: "local".into(), id: "free".into() };
    let refused = rig.worker().request(free, Purpose::Turn).await.err().unwrap();
    assert_has(&refused.to_string(), &["local/free has no price"]);
}

#[tokio::test(start_paused = true)]
async fn a_limit_from_the_model_needs_the_users_word_and_cannot_loosen_theirs() {
    let rig = Rig::pursuing("--turns 10 fix it").await;
    let limit = |name: &str| rig.report().budgets[name]["limit"].clone();
    rig.is_refused("set_goal_budget", json!({ "budget": 11, "unit": "turns" }), "only they can raise").await;
    rig.is_refused("set_goal_budget", json!({ "budget": 5, "unit": "minutes" }), "not confirmed").await;
    assert_eq!(limit("time_ms"), Value::Null);
    rig.runs("ls", "").await;
    rig.is_refused("set_goal_budget", json!({ "budget": 5, "unit": "days" }), "hours, usd").await;
    rig.will_answer(&["Allow"]);
    rig.calls("set_goal_budget", json!({ "budget": 1.5, "unit": "hours" })).await;
    assert_eq!([limit("time_ms"), limit("turns")], [5_400_000, 10]);
}

#[tokio::test(start_paused = true)]
async fn replacing_keeps_the_usage_the_limits_and_the_criterion() {
    let rig = Rig::new().await;
    rig.config("[goal.budget]\nturns = 10");
    rig.user_types("set a goal").await;
    let limits = |turns| json!({ "turnBudget": turns, "tokenBudget": 9000 });
    rig.is_refused("create_goal", json!({ "objective": "a", "budgetLimits": limits(11) }), "only they").await;
    rig.is_refused("create_goal", json!({ "objective": "a", "budgetLimits": { "tokens": 5 } }), "tokenBudget").await;
    rig.calls(
        "create_goal",
        json!({ "objective": "a", "completion_criterion": "tests pass", "budgetLimits": limits(8) }),
    )
    .await;
    rig.woken().await;
    let first = rig.report().goal_id;
    rig.calls("create_goal", json!({ "objective": "b", "replace": true, "goal_id": first })).await;
    let report = rig.report();
    assert_eq!((report.objective.as_str(), report.criterion.as_deref()), ("b", Some("tests pass")));
    assert_eq!(report.budgets["turns"], json!({ "used": 1, "limit": 8, "remaining": 7 }));
    rig.woken().await;
    rig.is_refused("update_goal", json!({ "status": "paused", "goal_id": first }), "not that of the current goal")
        .await;
}

#[tokio::test(start_paused = true)]
async fn ending_a_goal_is_no_way_out_of_its_budget() {
    let rig = Rig::pursuing("--turns 1 fix it").await;
    rig.claims().await;
    rig.is_refused("create_goal", json!({ "objective": "more" }), "has just ended").await;
    assert!(!rig.request(Purpose::Turn).await);
    rig.settle(Outcome::Refused);
    assert_eq!(rig.harness.quiet().await, Some(0));
}

#[tokio::test(start_paused = true)]
async fn pausing_its_goal_does_not_free_the_models_agents_from_the_budget() {
    let rig = Rig::pursuing("--tokens 300 fix it").await;
    rig.calls("update_goal", json!({ "status": "paused", "reason": "the agents are at it" })).await;
    rig.settle(Outcome::Completed);
    for admitted in [true, true, false] {
        assert_eq!(rig.request_by(&rig.worker(), Purpose::Turn).await, admitted);
    }
    rig.user_types("what happened?").await;
    assert!(rig.request_by(&rig.worker(), Purpose::Turn).await);
    assert_eq!((rig.status(), rig.used("tokens")), ("paused", 300));
}

#[tokio::test(start_paused = true)]
async fn a_goal_that_is_replaced_or_skipped_takes_its_agents_with_it() {
    for command in ["replace another", "skip"] {
        let rig = Rig::pursuing("fix it").await;
        rig.goal("add a third").await;
        rig.goal(command).await;
        assert_eq!(*rig.crew.0.lock().unwrap(), ["abort"], "{command}");
    }
}
