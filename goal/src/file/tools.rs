//! The tools of the goals file.

use reins_core::{Error, Harness, Invocation, Result, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Mark;
use super::review::{Decision, review};
use super::{GoalsFile, disk};
use crate::judge::{self, Case, MOST_REJECTIONS, Ruling};
use crate::{Goals, NoInput, last_word};

pub(super) const REVIEW: &str = "RequestPlanReview";
const COMPLETE: &str = "CompleteGoal";
pub(crate) const NAMES: [&str; 2] = [REVIEW, COMPLETE];

#[derive(Deserialize, JsonSchema)]
struct CompleteInput {
    /// The text of one goal line
    goal: String,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let complete = "Finish one goal of the goals file. First list under its evidence the files that show it is met: a \
        judge who sees only files will read them.";
    vec![
        ToolSpec::new::<NoInput>(REVIEW, "Show the drafted goals file to the user for approval. Call it alone.")
            .deferred(),
        ToolSpec::new::<CompleteInput>(COMPLETE, complete).deferred(),
    ]
}

pub(crate) async fn run(goals: &Goals, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
    if invocation.call.tool == COMPLETE {
        return goals.file.complete(harness, &invocation.input::<CompleteInput>()?.goal).await;
    }
    // The dialog would hold up the work until morning.
    if goals.file.attachment()?.approved && harness.is_unattended() && goals.file.live().is_working() {
        return Err(Error::refused("the file is approved already, and the user may be away")
            .help("log your question and your assumption, and go on"));
    }
    Ok(match review(goals, harness).await? {
        Decision::Started => last_word("The user answered Ready. End your turn; the start prompt follows.".into()),
        Decision::Refine(feedback) => feedback.into(),
        Decision::Declined => last_word("The user has not approved it. Wait for their next message.".into()),
    })
}

impl GoalsFile {
    async fn complete(&self, harness: &Harness, name: &str) -> Result<ToolOutput> {
        let attachment = self.attachment()?;
        let (path, label) = (attachment.path(harness), attachment.label());
        if !attachment.approved {
            return Err(Error::refused(format!("the user has not approved {label}")).help("call RequestPlanReview"));
        }
        let document = disk::read(&path)?;
        let goal = document.identify(name)?;
        if matches!(goal.mark, Mark::Accepted | Mark::Cancelled) {
            return Err(Error::refused(format!("that goal is marked [{}] already", goal.mark.symbol())));
        }
        if self.live().rejections >= MOST_REJECTIONS {
            let text = format!(
                "{MOST_REJECTIONS} claims were rejected since the last wake, so it stays open and unverified until the next."
            );
            return Ok(ToolOutput { is_error: true, ..last_word(text) });
        }
        let claim =
            format!("The goal's discriminator and evidence are under its line in {label}:\n\n{}", document.above_log());
        let mark =
            match judge::rule(harness, &Case { title: goal.text.clone(), goal: goal.text.clone(), claim }).await? {
                Ruling::Unjudged => Mark::SelfVerified,
                Ruling::Accepted => Mark::Accepted,
                Ruling::Rejected(why) => {
                    self.live().rejections += 1;
                    return Ok(ToolOutput { is_error: true, ..format!("The goal stays open: {why}").into() });
                }
            };
        let twins_before =
            document.goals.iter().take_while(|other| *other != goal).filter(|other| other.text == goal.text);
        let twins_before = twins_before.count();
        disk::edit(&path, |now| {
            let same = now.goals.iter().filter(|other| other.text == goal.text).nth(twins_before);
            let same = same.filter(|same| same.mark != Mark::Cancelled).ok_or_else(|| {
                Error::refused("the goal was changed while it was judged, so it is not ticked")
                    .help("read the file again")
            })?;
            Ok(now.with_marks(&[(same, mark)]))
        })?;
        let how = if mark == Mark::Accepted { "The judge accepted it" } else { "The judge is off" };
        Ok(format!("{how}, so it is marked [{}]. Goals now: {}.", mark.symbol(), disk::read(&path)?.summary()).into())
    }
}
