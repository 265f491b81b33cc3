//! A goal as others see it: the user, the model, other modules and programs.

use jiff::Timestamp;
use reins_core::budget::Limit;
use reins_core::services::GoalStanding;
use reins_core::text::one_line;
use reins_core::{Agent, Harness, Section, Usage};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::goal::{Actor, Goal, State};
use super::{Pursuit, wording};
use crate::{EXIT_LIMITED, EXIT_PAUSED, NAME};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub goal_id: String,
    pub objective: String,
    pub criterion: Option<String>,
    pub check: Option<String>,
    /// `active`, `paused`, `blocked`, `usage_limited`, `budget_limited` or `complete`.
    pub status: &'static str,
    pub reason: String,
    /// Who brought it to this state.
    pub actor: Actor,
    /// When a wait or a spent quota ends.
    pub resumes_at: Option<Timestamp>,
    /// `used`, `limit` and `remaining` for each of `tokens`, `turns`, `time_ms` and `cost_usd`.
    pub budgets: Map<String, Value>,
    pub usage: Usage,
    /// The usage against the budget, for people.
    #[serde(skip)]
    pub spent: String,
    /// The last thing that the agent said, if that was in this process.
    #[serde(skip)]
    pub last_reply: String,
}

impl Report {
    pub(super) fn of(goal: &Goal) -> Self {
        let names = ["tokens", "turns", "time_ms", "cost_usd"];
        let budgets = Limit::ALL.into_iter().zip(names).map(|(limit, name)| {
            let number = |amount: f64| if limit == Limit::Cost { json!(amount) } else { json!(amount as u64) };
            let (used, most) = (goal.used().of(limit), goal.terms.budget.get(limit));
            let remaining = most.map(|most| number((most - used).max(0.0)));
            (name.into(), json!({ "used": number(used), "limit": most.map(number), "remaining": remaining }))
        });
        Self {
            goal_id: goal.id.clone(),
            objective: goal.terms.objective.clone(),
            criterion: goal.terms.criterion.clone(),
            check: goal.terms.check.clone(),
            status: goal.state.name(),
            reason: goal.reason.clone(),
            actor: goal.actor,
            resumes_at: wording::wake(goal).and_then(|wake| wake.due),
            budgets: budgets.collect(),
            usage: goal.used().usage,
            spent: wording::usage(goal),
            last_reply: String::new(),
        }
    }
}

impl Pursuit {
    pub fn report(&self, harness: &Harness) -> Option<Report> {
        let report = Report::of(&self.current(harness)?);
        Some(Report { last_reply: self.live().last_reply.clone(), ..report })
    }

    pub fn status(&self, harness: &Harness) -> Vec<String> {
        let Some(goal) = self.current(harness) else { return Vec::new() };
        let queued = self.live().agenda.queue.len();
        let lines = [
            Some(format!("Goal: {}", goal.terms.objective)),
            goal.terms.criterion.as_ref().map(|criterion| format!("Criterion: {criterion}")),
            goal.terms.check.as_ref().map(|check| format!("Check: {check}")),
            Some(format!("State: {} (set by {})", wording::standing(&goal), json!(goal.actor).as_str().unwrap_or(""))),
            Some(format!("Used: {}", wording::usage(&goal))),
            Some(format!("Budget: {}", goal.terms.budget)),
            (queued > 0).then(|| format!("Queued: {queued}")),
        ];
        lines.into_iter().flatten().collect()
    }

    pub(super) fn queue(&self) -> String {
        let live = self.live();
        let lines = live.agenda.queue.iter().zip(1..).map(|(queued, place)| {
            let priority = if queued.high { "[high] " } else { "" };
            let terms = &queued.goal.terms;
            format!("{place}. {priority}{} ({})", one_line(&terms.objective, 100), terms.budget)
        });
        lines.reduce(|lines, line| format!("{lines}\n{line}")).unwrap_or("The queue is empty.".into())
    }

    pub fn standing(&self, harness: &Harness) -> Option<GoalStanding> {
        let goal = self.current(harness)?;
        Some(GoalStanding {
            state: goal.state.name().into(),
            waiting: goal.wait().is_some(),
            has_next: !self.live().agenda.queue.is_empty(),
            continuations: goal.tally.continuations,
            turns: goal.used().turns as u32,
            tokens: goal.used().usage.tokens(),
            token_budget: goal.terms.budget.get(Limit::Tokens).map(|most| most as u64),
            id: goal.id,
            objective: goal.terms.objective,
        })
    }

    pub fn section(&self, agent: &Agent) -> Option<Section> {
        let live = self.live();
        let goal = live.agenda.goal.as_ref().filter(|goal| goal.is_unfinished())?;
        Some(Section { name: NAME.into(), text: wording::section(goal, agent.id.is_main()) })
    }

    pub fn restatement(&self, harness: &Harness) -> Option<String> {
        self.current(harness).filter(Goal::is_unfinished).as_ref().map(wording::restatement)
    }

    pub fn exit_code(&self) -> Option<u8> {
        let live = self.live();
        Some(match live.agenda.goal.as_ref().filter(|_| live.pursued)?.state {
            State::Complete => 0,
            State::Blocked | State::UsageLimited { .. } | State::BudgetLimited(_) => EXIT_LIMITED,
            // An active goal with nothing coming is held, as by plan mode.
            State::Paused | State::Active | State::Waiting(_) => EXIT_PAUSED,
        })
    }
}
