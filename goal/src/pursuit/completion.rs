//! What a claim of completion has to pass.

use reins_core::budget::short_time;
use reins_core::text::one_line;
use reins_core::{Error, Harness, Result, ToolOutput};

use super::goal::{Actor, Goal, State};
use super::timers::run_within;
use super::wording::{enclose, standing};
use super::{Effect, Pursuit};
use crate::judge::{self, Case, Ruling};
use crate::settings::GoalSettings;

pub(super) struct Claim {
    pub evidence: Option<String>,
    pub verified: bool,
}

impl Pursuit {
    pub(super) async fn complete(&self, harness: &Harness, claim: Claim) -> Result<ToolOutput> {
        let claimed = self.require_goal(harness)?;
        claimed.require_active()?;
        let outcome = examine(harness, &claimed, &claim).await?;
        self.update(harness, |live, _| {
            let goal = live.goal()?;
            goal.require_active()?;
            if (&goal.id, &goal.terms.objective) != (&claimed.id, &claimed.terms.objective) {
                return Err(Error::refused("the goal changed while this was checked").help("call get_goal"));
            }
            let why = match outcome {
                Ok(proof) => {
                    let evidence = claim.evidence.map(|evidence| format!(". The model says: {evidence}"));
                    goal.enter(State::Complete, Actor::Model, proof + &evidence.unwrap_or_default());
                    return Ok(String::from("The goal is complete. Tell the user briefly what was done.").into());
                }
                Err(why) => why,
            };
            goal.rejected(&why);
            let ends_run = !goal.is_active();
            let next = if ends_run { format!("Now {}.", standing(goal)) } else { "Put that right first.".into() };
            let notice = format!(
                "A claim of completion was turned back: {}",
                one_line(why.lines().next().unwrap_or_default(), 200)
            );
            live.effects.push(Effect::Announce(notice));
            live.run.turn.iter_mut().for_each(|turn| turn.excused = true);
            Ok(ToolOutput { text: format!("The goal is not complete: {why}\n{next}"), is_error: true, ends_run })
        })
    }
}

/// What the completion rests on, or why it is turned back.
async fn examine(harness: &Harness, goal: &Goal, claim: &Claim) -> Result<Result<String, String>> {
    let terms = &goal.terms;
    let mut proofs = Vec::new();
    if terms.criterion.is_some() && !(claim.verified && claim.evidence.is_some()) {
        return Ok(Err("it has a criterion. Check that it holds, then pass verified=true and the evidence, with the \
            files that show it, in reason."
            .into()));
    }
    if let Some(check) = &terms.check {
        let limit = harness.config().get::<GoalSettings>()?.check_timeout.0;
        let Some(outcome) = run_within(harness, check, limit).await? else {
            return Ok(Err(format!("the check `{check}` did not end within {}", short_time(limit))));
        };
        let ending = outcome.exit_code.map_or("was killed".into(), |code| format!("exited with status {code}"));
        if outcome.exit_code != Some(0) {
            return Ok(Err(format!("the check `{check}` {ending}\n{}", enclose("check", outcome.output.trim_end()))));
        }
        proofs.push(format!("the check `{check}` passed"));
    }
    if let Some(criterion) = &terms.criterion {
        let passed =
            proofs.iter().map(|proof| format!("\n\nreins has just confirmed that {proof}.")).collect::<String>();
        let case = Case {
            title: one_line(&terms.objective, 100),
            goal: format!("{}\n\nIt is met only if: {criterion}{passed}", terms.objective),
            claim: claim.evidence.clone().unwrap_or_default(),
        };
        match judge::rule(harness, &case).await? {
            Ruling::Rejected(why) => return Ok(Err(why)),
            Ruling::Accepted => proofs.push("the judge accepted it".into()),
            Ruling::Unjudged => {}
        }
    }
    Ok(Ok(if proofs.is_empty() { "on the model's word alone".into() } else { proofs.join(", and ") }))
}
