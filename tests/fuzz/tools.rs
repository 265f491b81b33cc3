//! The arguments that a model gives to tools.

use serde_json::{Value, json};

use crate::fuzzer::Fuzzer;
use crate::session::Session;

/// None has an `output_path` or a job's `command`, which would act on the real machine.
fn calls() -> Vec<(&'static str, Value)> {
    let limits = json!({ "tokenBudget": 80000, "turnBudget": 40, "wallClockBudgetMs": 3_600_000, "costUsd": 5.5 });
    let swarm = json!({
        "description": "d", "prompt_template": "Do {{item}}", "items": ["a", "b c"], "max_concurrency": 2,
        "model_map": { "0": "fake/model:high" }, "check": "test -e '{{item}}'", "model_tier": "cheap",
    });
    vec![
        (
            "create_goal",
            json!({ "objective": "o", "completion_criterion": "c", "budgetLimits": limits, "replace": true }),
        ),
        ("update_goal", json!({ "status": "blocked", "reason": "r 1", "verified": true })),
        ("set_goal_budget", json!({ "budget": 2.5, "unit": "hours" })),
        ("goal_wait", json!({ "reason": "r", "resume_after_ms": 20000, "until": "test -e done" })),
        ("get_goal", json!({ "goal_id": "" })),
        ("agent", json!({ "description": "d", "prompt": "/skill:a b", "subagent_type": "explore", "model": "model" })),
        ("agent", json!({ "description": "d", "prompt": "p", "resume": "agent-1", "run_in_background": true })),
        ("agent_swarm", swarm),
        ("agent_steer", json!({ "agent_id": "agent-1", "message": "m" })),
        ("task_output", json!({ "task_id": "bg-1", "block": true, "timeout": 5, "offset": 1, "limit": 2, "tail": 3 })),
        ("task_stop", json!({ "task_id": "bg-1", "reason": "r" })),
        ("cron_create", json!({ "cron": "*/5 8-18 * * 1-5", "prompt": "p", "recurring": false })),
        ("cron_delete", json!({ "id": "3fa91c07" })),
        ("exit_plan_mode", json!({ "options": [{ "label": "A (Recommended)", "description": "d" }] })),
    ]
}

/// Changes one value somewhere in `value`.
pub fn mutate(fuzzer: &mut Fuzzer, value: &mut Value) {
    let strange = [json!(null), json!([]), json!({}), json!(""), json!(true), json!(7), json!([[null]])];
    if fuzzer.dice.u8(..12) == 0 {
        return value.clone_from(&strange[fuzzer.dice.usize(..strange.len())]);
    }
    let mut inner: Vec<_> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        Value::String(text) => return *text = fuzzer.mutate(text, &["{{item}} 1"]),
        _ => return *value = serde_json::from_str(fuzzer.number()).unwrap_or_default(),
    };
    if !inner.is_empty() {
        let at = fuzzer.dice.usize(..inner.len());
        mutate(fuzzer, inner[at]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_call_is_carried_out_or_refused() {
    let (mut fuzzer, calls, mut done) = (Fuzzer::new(600), calls(), 0);
    while fuzzer.goes_on() {
        let session = Session::open().await;
        session.tool("create_goal", json!({ "objective": "o" })).await.unwrap();
        for _ in 0..60 {
            let (tool, mut input) = calls[fuzzer.dice.usize(..calls.len())].clone();
            mutate(&mut fuzzer, &mut input);
            fuzzer.begin(&format!("{tool} {input}"));
            session.judge(tool, input.clone()).await;
            done += usize::from(session.tool(tool, input).await.is_some());
        }
        session.pass_time().await;
        session.close().await;
    }
    assert!(done > 50, "only {done} cases got past the parsers");
}
