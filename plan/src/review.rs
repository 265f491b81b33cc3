//! Puts the plan to the user.

use reins_core::services::Mode;
use reins_core::{Error, Harness, Level, Result};

use crate::file::PlanFile;
use crate::options::{APPROVE, Approach, REJECT, REJECT_AND_EXIT, REVISE};
use crate::state::{Approval, Approver};

pub(crate) enum Decision {
    Approved(Approval),
    Revise(String),
    Rejected,
    RejectedAndExited,
    Dismissed,
    NobodyToAsk,
}

pub(crate) fn is_automatic(harness: &Harness) -> bool {
    harness.permissions().is_some_and(|permissions| permissions.mode(harness) == Mode::Auto)
}

pub(crate) fn written_plan(file: &PlanFile) -> Result<String> {
    file.read()?.ok_or_else(|| {
        Error::usage(format!("there is no plan to review: {file} is missing or empty"))
            .help("write the plan to that file, then call exit_plan_mode again")
    })
}

pub(crate) async fn decide(harness: &Harness, file: &PlanFile, options: &[Approach]) -> Result<Decision> {
    if is_automatic(harness) {
        return Ok(Decision::Approved(Approval { text: written_plan(file)?, by: Approver::AutoMode }));
    }
    if !harness.frontend().has_ui() {
        let plan = document(&written_plan(file)?, options);
        let note = format!("Nobody can approve this plan here, so nothing was changed. It is kept in {file}");
        let remedy = "Open the session in a terminal to review it, or use auto mode to accept plans unread.";
        harness.frontend().notify(Level::Info, &format!("{plan}\n\n{note}\n{remedy}"));
        return Ok(Decision::NobodyToAsk);
    }
    let labels = options.iter().map(|option| option.label.as_str());
    let choices: Vec<_> = [APPROVE].into_iter().chain(labels).chain([REVISE, REJECT, REJECT_AND_EXIT]).collect();
    let dialog = harness.dialog().await;
    let mut title = "Review the plan";
    loop {
        let text = written_plan(file)?;
        let chosen = dialog.review(title, &document(&text, options), &choices).await?;
        match chosen.map(|index| choices[index]) {
            None => return Ok(Decision::Dismissed),
            Some(REJECT) => return Ok(Decision::Rejected),
            Some(REJECT_AND_EXIT) => return Ok(Decision::RejectedAndExited),
            Some(REVISE) => {
                if let Some(feedback) = dialog.line("What should change in the plan?").await? {
                    return Ok(Decision::Revise(feedback));
                }
            }
            Some(_) if written_plan(file)? != text => title = "The plan changed while you read it. Review it again",
            Some(choice) => {
                let by = Approver::User { option: (choice != APPROVE).then(|| choice.into()) };
                return Ok(Decision::Approved(Approval { text, by }));
            }
        }
    }
}

fn document(plan: &str, options: &[Approach]) -> String {
    let plan = plan.trim_end();
    if options.is_empty() {
        return plan.into();
    }
    let lines: String = options.iter().map(|option| format!("\n- {}: {}", option.label, option.description)).collect();
    format!("{plan}\n\n---\n\nChoosing one of these approves the plan with it:\n{lines}")
}
