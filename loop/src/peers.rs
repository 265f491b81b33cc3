//! The goal and plan mode, be they ours or those of other Pi extensions.

use reins_core::services::GoalStanding;
use reins_core::{Harness, Result};
use serde_json::Value;

use crate::tick::{Situation, is_active};

fn own_goal(harness: &Harness) -> Option<GoalStanding> {
    harness.goals()?.standing(harness)
}

pub(crate) fn own_goal_is_active(harness: &Harness) -> bool {
    own_goal(harness).as_ref().is_some_and(is_active)
}

pub(crate) async fn situation(harness: &Harness) -> Result<Situation> {
    let entry = async |kind| harness.frontend().peer_entry(kind).await.map(Option::unwrap_or_default);
    let peer_is_planning = entry("plan-mode-state").await?["enabled"] == true;
    let goal = match own_goal(harness) {
        Some(goal) => Some(goal),
        None => goal_in(&entry("goal-state").await?),
    };
    let planning = peer_is_planning || harness.is_exploring();
    Ok(Situation { now: harness.clock().now(), planning, main: harness.main_state(), goal })
}

/// Bad counters are read as zero: they must not hide a goal that is paused.
pub(crate) fn goal_in(entry: &Value) -> Option<GoalStanding> {
    let goal = &entry["goal"];
    let text = |name: &str| goal[name].as_str().map(String::from);
    let number = |name: &str| goal[name].as_f64().unwrap_or_default();
    Some(GoalStanding {
        id: text("id")?,
        objective: text("text")?,
        state: text("status")?,
        waiting: goal["waiting"].is_object(),
        has_next: false,
        continuations: number("iteration") as u32,
        turns: number("automaticModelTurns") as u32,
        tokens: number("tokensUsed") as u64,
        token_budget: goal["tokenBudget"].as_u64(),
    })
}
