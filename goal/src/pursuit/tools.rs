//! The tools through which the model creates, reads and ends a goal.

use std::time::Duration;

use reins_core::background::given;
use reins_core::budget::{Budget, Limit};
use reins_core::text::one_line;
use reins_core::{Agent, Error, Harness, Invocation, Result, Seat, ToolCall, ToolOutput, ToolSpec, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::completion::Claim;
use super::goal::{Actor, Goal, State, Terms, WaitCause, check_text};
use super::machine::{STRIKES, keep_within};
use super::timers::run_within;
use super::{Pursuit, Report, commands, start, wording};
use crate::settings::GoalSettings;
use crate::user;
use crate::{Goals, NoInput, fresh_id, last_word};

const CREATE: &str = "create_goal";
pub(super) const GET: &str = "get_goal";
const UPDATE: &str = "update_goal";
const BUDGET: &str = "set_goal_budget";
const WAIT: &str = "goal_wait";
pub(super) const DEFERRED: [&str; 4] = [GET, UPDATE, BUDGET, WAIT];

const LONGEST_WAIT_REASON: usize = 1000;
const SHORTEST_WAIT: Duration = Duration::from_secs(10);
const USUAL_WAIT: Duration = Duration::from_hours(1);
/// The first look at `until` happens inside the call, so it has to be quick.
const FIRST_POLL_LIMIT: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CreateInput {
    objective: String,
    completion_criterion: Option<String>,
    #[serde(rename = "budgetLimits")]
    limits: Option<LimitsInput>,
    replace: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LimitsInput {
    token_budget: Option<u64>,
    turn_budget: Option<u64>,
    wall_clock_budget_ms: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UpdateInput {
    status: Option<Status>,
    /// New wording. The user must agree if the goal is theirs
    objective: Option<String>,
    /// For complete, the evidence and the files that show it. For blocked, what you need
    reason: Option<String>,
    /// True only if you have just checked the result
    verified: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Paused,
    Blocked,
    Complete,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BudgetInput {
    budget: f64,
    /// turns, tokens, ms, s, minutes, hours or usd
    unit: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitInput {
    reason: String,
    /// The longest wait: at least 10000, one hour by default
    resume_after_ms: Option<i64>,
    /// Shell command that is polled; the wait ends when it exits 0
    until: Option<String>,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let create = "Start a goal that you then pursue, turn after turn, until it is met. Only when the user asks for one. \
        Set only limits that they named.";
    let wait =
        "End your turn and wait, at no cost, for a message, a finished task, a command or a time. Call it alone.";
    vec![
        ToolSpec::new::<CreateInput>(CREATE, create),
        ToolSpec::new::<NoInput>(GET, "The goal's state, with what is used and left of each budget.").deferred(),
        ToolSpec::new::<UpdateInput>(UPDATE, "Complete, block, pause, resume or reword the goal.").deferred(),
        ToolSpec::new::<BudgetInput>(BUDGET, "Set one limit of the goal, only if the user named it.").deferred(),
        ToolSpec::new::<WaitInput>(WAIT, wait).deferred(),
    ]
}

pub(crate) fn is_ours(call: &ToolCall) -> bool {
    call.tool == CREATE || DEFERRED.contains(&call.tool.as_str())
}

pub(crate) async fn run(goals: &Goals, harness: &Harness, mut invocation: Invocation) -> Result<ToolOutput> {
    let pursuit = &goals.pursuit;
    let current = pursuit.current(harness);
    let named = invocation.call.input.as_object_mut().and_then(|input| input.remove("goal_id"));
    if named.is_some_and(|id| !id.is_null() && id != "" && current.as_ref().is_none_or(|goal| id != goal.id)) {
        return Err(Error::refused("goal_id is not that of the current goal, so nothing was changed")
            .help("call get_goal to see which goal stands"));
    }
    match invocation.call.tool.as_str() {
        CREATE => create(goals, harness, invocation.input()?).await,
        UPDATE => update(goals, harness, invocation.input()?).await,
        BUDGET => set_budget(pursuit, harness, invocation.input()?).await,
        WAIT => wait(pursuit, harness, &invocation.call.id, invocation.input()?).await,
        _ => Ok(current.map_or("There is no goal.".into(), |goal| json!(Report::of(&goal)).to_string()).into()),
    }
}

/// The terms of the user's goal change only on the user's word.
async fn require_consent(harness: &Harness, goal: &Goal, change: &str) -> Result<()> {
    let question = format!("The model wants to {change}. Allow it?");
    if goal.creator != Actor::User || user::agrees(harness, &question, "Allow").await? {
        return Ok(());
    }
    Err(Error::refused("the goal is the user's, and they have not confirmed this, so nothing was changed")
        .help("go on under the present terms, and mention it in your reply"))
}

/// Fails if another goal has taken the place of `asked` while the user was being asked about it.
fn amend(pursuit: &Pursuit, harness: &Harness, asked: &Goal, amend: impl FnOnce(&mut Goal)) -> Result<()> {
    pursuit.update(harness, |live, _| match live.goal()? {
        goal if goal.id == asked.id && goal.is_active() => {
            amend(goal);
            Ok(())
        }
        _ => Err(Error::refused("the goal changed or stopped meanwhile").help("call get_goal")),
    })
}

async fn create(goals: &Goals, harness: &Harness, input: CreateInput) -> Result<ToolOutput> {
    let pursuit = &goals.pursuit;
    let LimitsInput { token_budget, turn_budget, wall_clock_budget_ms, cost_usd } = input.limits.unwrap_or_default();
    let [tokens, turns, time] = [token_budget, turn_budget, wall_clock_budget_ms].map(|n| n.map(|n| n as f64));
    let mut amounts = Limit::ALL.into_iter().zip([tokens, turns, time, cost_usd]);
    let budget =
        amounts.try_fold(Budget::default(), |budget, (limit, n)| n.map_or(Ok(budget), |n| budget.with(limit, n)))?;
    let mut terms =
        Terms { objective: input.objective, criterion: given(input.completion_criterion), check: None, budget };
    terms.validate()?;
    harness.own().await?;
    let (attended, engaged) = pursuit.update(harness, |live, _| Ok((live.run.attended, live.run.engaged)))?;
    match pursuit.current(harness).filter(Goal::is_unfinished) {
        Some(old) if input.replace == Some(true) => return replace(pursuit, harness, old, terms).await,
        Some(old) => {
            return Err(Error::refused(format!("there is a goal already, and it is {}", old.state.name()))
                .help("finish that one; pass replace=true only if the user asked for a different goal"));
        }
        // Or finishing one goal would be a way out of its budget.
        None if engaged && !attended => {
            return Err(Error::refused("a goal has just ended, and the user has not asked for another")
                .help("tell them what you would do next"));
        }
        None => {}
    }
    let ceiling = harness.config().get::<GoalSettings>()?.budget;
    keep_within(ceiling, budget)?;
    terms.budget = budget.or(ceiling);
    pursuit.check_prices(harness, &terms).await?;
    let goal = Goal::new(fresh_id(), terms, Actor::Model, ceiling);
    let departure = start::departure(harness, &goal)?;
    if !attended {
        user::announce(harness, &departure);
    }
    goals.make_way_for_goal(harness, attended.then_some(departure)).await?;
    harness.frontend().add_tools(&DEFERRED);
    // Ending the run lets the new tools and the objective enter the prompt together, at one cost to the cache.
    let text = format!("Goal {} is active, with {}.", goal.id, goal.terms.budget);
    pursuit.update(harness, |live, _| live.require_vacancy().map(|()| live.agenda.goal = Some(goal)))?;
    Ok(last_word(text))
}

/// The new goal keeps the old one's usage, check, criterion and the user's limits.
async fn replace(pursuit: &Pursuit, harness: &Harness, old: Goal, new: Terms) -> Result<ToolOutput> {
    old.require_active()?;
    keep_within(old.ceiling, new.budget)?;
    let criterion = match (old.terms.criterion.clone(), new.criterion) {
        (Some(old), Some(new)) if !old.contains(&new) => Some(format!("{old}\nAnd: {new}")),
        (old, new) => old.or(new),
    };
    let terms = Terms { criterion, check: old.terms.check.clone(), budget: new.budget.or(old.terms.budget), ..new };
    terms.validate()?;
    pursuit.check_prices(harness, &terms).await?;
    let id = fresh_id();
    let text = format!("Goal {id} is active, with {}. Its usage, criterion and check carry over.", terms.budget);
    let change = format!("replace your goal with \"{}\" ({})", terms.objective, terms.budget);
    require_consent(harness, &old, &change).await?;
    amend(pursuit, harness, &old, |goal| {
        goal.first_id.get_or_insert(old.id.clone());
        (goal.id, goal.terms) = (id, terms);
    })?;
    Ok(last_word(text))
}

async fn update(goals: &Goals, harness: &Harness, input: UpdateInput) -> Result<ToolOutput> {
    let pursuit = &goals.pursuit;
    let (goal, reason) = (pursuit.require_goal(harness)?, given(input.reason));
    let objective = given(input.objective).filter(|objective| *objective != goal.terms.objective);
    let status = match (input.status, objective) {
        (None | Some(Status::Active), Some(objective)) => {
            check_text("objective", &objective)?;
            goal.require_active()?;
            require_consent(harness, &goal, &format!("reword your goal as \"{objective}\"")).await?;
            amend(pursuit, harness, &goal, |goal| goal.terms.objective = objective)?;
            return Ok(String::from("The objective is changed. Its criterion, check and usage stand.").into());
        }
        (Some(_), Some(_)) => {
            return Err(Error::usage("a goal cannot be reworded and ended in one call").help("leave out objective"));
        }
        (None, None) => return Err(Error::usage("nothing was asked for").help("give a status, or a new objective")),
        (Some(status), None) => status,
    };
    match status {
        Status::Complete => {
            pursuit.complete(harness, Claim { evidence: reason, verified: input.verified == Some(true) }).await
        }
        Status::Active => {
            let attended = pursuit.live().run.attended;
            goal.clone().resume_for_model(attended)?;
            goals.make_way_for_goal(harness, None).await?;
            pursuit.update(harness, |live, _| live.goal()?.resume_for_model(attended))?;
            Ok(String::from("The goal is active.").into())
        }
        Status::Paused => pursuit.update(harness, |live, _| {
            let goal = live.goal()?;
            goal.require_active()?;
            goal.enter(State::Paused, Actor::Model, reason.unwrap_or("by the model".into()));
            Ok(String::from("The goal is paused. Tell the user why.").into())
        }),
        Status::Blocked => pursuit.update(harness, |live, now| {
            let reason = reason.ok_or_else(|| Error::usage("blocked needs a reason").help("say what you need"))?;
            live.goal()?.require_active()?;
            let is_new_run = !std::mem::replace(&mut live.run.struck, true);
            Ok(match live.goal()?.strike(&reason, is_new_run, now) {
                STRIKES.. => String::from("The goal is blocked. Tell the user what you need.").into(),
                count => last_word(format!(
                    "Not blocked yet: this is report {count} of {STRIKES} for \"{}\". You will be woken to try again. \
                     If nothing has changed by then, give the same reason.",
                    one_line(&reason, 400)
                )),
            })
        }),
    }
}

async fn set_budget(pursuit: &Pursuit, harness: &Harness, input: BudgetInput) -> Result<ToolOutput> {
    let limits = commands::limit(&input.budget.to_string(), input.unit.trim())?;
    let goal = pursuit.require_goal(harness)?;
    goal.require_active()?;
    keep_within(goal.ceiling, limits)?;
    let budget = limits.or(goal.terms.budget);
    pursuit.check_prices(harness, &Terms { budget, ..goal.terms.clone() }).await?;
    require_consent(harness, &goal, &format!("limit your goal to {limits}")).await?;
    amend(pursuit, harness, &goal, |goal| match goal.creator {
        Actor::User => goal.set_user_limits(limits),
        _ => goal.terms.budget = limits.or(goal.terms.budget),
    })?;
    Ok(format!("The budget is now {budget}.").into())
}

async fn wait(pursuit: &Pursuit, harness: &Harness, call_id: &str, input: WaitInput) -> Result<ToolOutput> {
    let reason = input.reason.trim();
    if !(1..=LONGEST_WAIT_REASON).contains(&reason.chars().count()) {
        return Err(Error::usage(format!("reason must be 1 to {LONGEST_WAIT_REASON} characters"))
            .help("say briefly what you are waiting for"));
    }
    pursuit.require_goal(harness)?.require_active()?;
    let until = given(input.until);
    if let Some(command) = &until {
        let call =
            ToolCall { id: format!("{call_id}/until"), tool: "bash".into(), input: json!({ "command": command }) };
        if let Verdict::Deny { reason } = Seat::new(harness, Agent::main()).check_call(&call).await {
            return Err(Error::refused(format!("the wait did not begin, because until was refused: {reason}")));
        }
        if run_within(harness, command, FIRST_POLL_LIMIT).await?.is_some_and(|first| first.exit_code == Some(0)) {
            return Ok(String::from("That command exits 0 already, so there is nothing to wait for.").into());
        }
    }
    let asked = input.resume_after_ms.map(|ms| Duration::from_millis(ms.max(0).cast_unsigned()));
    pursuit.update(harness, |live, now| {
        let goal = live.goal()?;
        goal.require_active()?;
        goal.begin_wait(WaitCause::Asked, reason, asked.unwrap_or(USUAL_WAIT).max(SHORTEST_WAIT), until, now);
        Ok(last_word(format!("Now {}. End your turn; you will be woken.", wording::standing(goal))))
    })
}
