//! What the model is told about plan mode.

use reins_core::text::body;

use crate::file::PlanFile;
use crate::state::{Approval, Approver, Phase, Plan};

/// A longer plan would fill the context that a compaction has just freed.
const MOST_RESTATED_BYTES: usize = 40_000;

pub(crate) const TURNED_OFF: &str = "The user turned plan mode off, so its rules no longer apply. \
    That approved no plan: carry one out only if they ask you to.";

/// A run keeps the system prompt that it started with, so these say themselves when they lapse.
pub(crate) fn rules(file: &PlanFile) -> String {
    format!(
        "Plan mode is on. These rules hold until a later tool result or message says that it is off.
- The plan file is {file}
- Change nothing else. Other writes, shell commands that are not read-only and coder agents are refused.
- Explore first, and ask the user about what the code cannot tell you.
- Write the plan to that file with write or edit: the steps, the files they touch, and how to verify the result.
- Then call exit_plan_mode by itself. It shows the user the file; do not ask for approval in a reply."
    )
}

pub(crate) fn advice(file: &PlanFile) -> String {
    format!("Put the change in the plan, {file}, and have it approved with exit_plan_mode.")
}

pub(crate) fn approved(approval: &Approval) -> String {
    format!("{} Plan mode is off: carry out the plan.\n\n{}", who_approved(approval), envelope(&approval.text))
}

/// `draft` is what the file holds, while plan mode is on.
pub(crate) fn restatement(plan: &Plan, draft: Option<&str>) -> Option<String> {
    let file = plan.file.as_ref()?;
    let quoted = |text: &str| match text.len() {
        0..=MOST_RESTATED_BYTES => envelope(text),
        _ => format!("It is too long to repeat here: read {file}"),
    };
    match &plan.phase {
        Phase::Approved(Some(approval)) => Some(format!(
            "{} Plan mode is off. The plan, some or all of which may be done by now:\n{}",
            who_approved(approval),
            quoted(&approval.text)
        )),
        Phase::Exploring | Phase::Writing | Phase::Reviewing => {
            let draft = draft.map(|text| format!("\n\nThe plan so far, not yet approved:\n{}", quoted(text)));
            Some(rules(file) + &draft.unwrap_or_default())
        }
        Phase::Inactive | Phase::Approved(None) | Phase::Rejected => None,
    }
}

fn who_approved(approval: &Approval) -> String {
    match &approval.by {
        Approver::User { option: None } => "The user approved the plan.".into(),
        Approver::User { option: Some(option) } => {
            format!("The user approved the plan and chose the option {option:?}, not any other.")
        }
        Approver::AutoMode => "The plan was accepted because the mode is auto. Nobody read it, \
            so it is not the user's consent to anything that they did not ask for."
            .into(),
    }
}

fn envelope(text: &str) -> String {
    format!("<plan>\n{}\n</plan>", body(text.trim_end(), &["plan"]))
}
