//! `enter_plan_mode` and `exit_plan_mode`.

use reins_core::{Error, Harness, Invocation, Result, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file::PlanFile;
use crate::options::{self, Approach};
use crate::review::{self, Decision};
use crate::state::{Event, Phase};
use crate::{Plans, briefing};

pub(crate) const ENTER: &str = "enter_plan_mode";
pub(crate) const EXIT: &str = "exit_plan_mode";

#[derive(JsonSchema)]
#[schemars(extend("properties" = {}))]
struct EnterInput {}

#[derive(Deserialize, JsonSchema)]
struct ExitInput {
    /// 1-3 approaches that the plan describes, for the user to choose among
    options: Option<Vec<Approach>>,
    /// Must be the current plan file
    plan_file: Option<String>,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let enter = "Before a large or unclear change: explore read-only, then write a plan for the user to approve.";
    let exit = "Show the user the plan file for approval. Write the file first, and call this by itself.";
    vec![ToolSpec::new::<EnterInput>(ENTER, enter).sequential(), ToolSpec::new::<ExitInput>(EXIT, exit).deferred()]
}

pub(crate) fn enter(plans: &Plans, harness: &Harness) -> Result<ToolOutput> {
    if plans.active_file().is_none() && harness.is_unattended() && !review::is_automatic(harness) {
        return Err(Error::refused("nobody may be there to review a plan, and the work would wait for them")
            .help("carry on without plan mode"));
    }
    Ok(briefing::rules(&plans.enter(harness)?).into())
}

pub(crate) async fn exit(plans: &Plans, harness: &Harness, invocation: &Invocation) -> Result<ToolOutput> {
    let ExitInput { options, plan_file } = invocation.input()?;
    let file = file_to_review(plans, harness, plan_file.as_deref())?;
    let options = options::checked(options.unwrap_or_default())?;
    review::written_plan(&file)?;
    if !plans.advance(harness, Event::Submitted)? {
        return Err(Error::refused("the plan is already under review").help("wait for the result of that call"));
    }
    let mut changes = plans.plan.subscribe();
    let decision = tokio::select! { biased;
        _ = changes.changed() => return Ok(overtaken(plans).into()),
        () = invocation.interrupted.cancelled() => Ok(Decision::Dismissed),
        decision = review::decide(harness, &file, &options) => decision,
    };
    let event = match &decision {
        Ok(Decision::Approved(approval)) => Event::Approved(approval.clone()),
        Ok(Decision::RejectedAndExited) => Event::Abandoned,
        _ => Event::Returned,
    };
    plans.advance(harness, event)?;
    let output = outcome(decision?, &file);
    if output.ends_run {
        plans.run().end_after(&invocation.call.id);
    }
    Ok(output)
}

fn file_to_review(plans: &Plans, harness: &Harness, named: Option<&str>) -> Result<PlanFile> {
    let Some(file) = plans.active_file() else {
        let why = if matches!(plans.plan().phase, Phase::Approved(_)) { ": the plan is already approved" } else { "" };
        return Err(Error::usage(format!("plan mode is off{why}")).help(format!("{ENTER} starts a new plan")));
    };
    match named.filter(|named| !named.is_empty() && harness.host().resolve(named) != file.path()) {
        Some(other) => Err(Error::usage(format!("{other} is not the current plan"))
            .help(format!("write the plan to {file}, and leave plan_file out"))),
        None => Ok(file),
    }
}

/// The user changed the mode or the branch with the review still open.
fn overtaken(plans: &Plans) -> String {
    let mode = plans.active_file().map_or(briefing::TURNED_OFF.into(), |file| briefing::rules(&file));
    format!("The review was closed with no answer. {mode}")
}

fn outcome(decision: Decision, file: &PlanFile) -> ToolOutput {
    let still_on = format!("Plan mode is still on, and the draft is still in {file}");
    let ends_run = matches!(decision, Decision::Rejected | Decision::RejectedAndExited);
    let text = match decision {
        Decision::Approved(approval) => briefing::approved(&approval),
        Decision::Revise(feedback) if feedback.trim().is_empty() => {
            format!("The user wants the plan revised, but did not say how: ask them. {still_on}")
        }
        Decision::Revise(feedback) => {
            format!("The user wants the plan revised. {still_on}\nEdit it and call {EXIT} again. They say:\n{feedback}")
        }
        Decision::Rejected => format!("The user rejected the plan. Wait for their next message. {still_on}"),
        Decision::RejectedAndExited => {
            "The user rejected the plan and turned plan mode off. Do not carry it out; wait for their next message."
                .into()
        }
        Decision::Dismissed => {
            format!("The user closed the review without approving. Stop, and wait for their next message. {still_on}")
        }
        Decision::NobodyToAsk => {
            format!("Nobody is there to approve the plan, so it was printed. Stop here, and say so. {still_on}")
        }
    };
    ToolOutput { ends_run, ..text.into() }
}
