//! What the model is told about the goals file.

use reins_core::text::body;

use super::document::Document;

const DEFAULT_LOOP_STATEMENT: &str = "On each wake, check the last result against its goal's discriminator, name what \
    you are least sure I want, and take the next step that settles it.";

const STANDING_RULES: &str = "Mark the goal that you work on [/], keep its tasks and evidence current, and add a line \
    to the Log for each result or assumption. Only CompleteGoal finishes a goal. The user may edit the file at any \
    time; get their consent before you alter Loop statement or User voice.";

pub(super) fn skeleton() -> String {
    format!(
        "# Untitled\n\n## Loop statement\n\n{DEFAULT_LOOP_STATEMENT}\n\n## User-visible result\n\n## User voice\n\n\
         ## Resources\n\n## Goals\n\n## Log\n\n## Interview\n"
    )
}

fn enclose(tag: &str, text: &str) -> String {
    format!("<{tag}>\n{}\n</{tag}>", body(text, &["goals_file", "idea", "feedback"]))
}

pub(super) fn drafting(file: &str, idea: &str) -> String {
    format!(
        "Draft the goals file {file} for this idea of the user's. It is the only file that you may write. Start no work \
         on the goals yet.\n{}\n\
         - Explore first, and try the resources that the work will need. Then ask about whatever only the user can decide.\n\
         - Give it a title. Under User-visible result, say what they will see at the end.\n\
         - Under User voice, quote their own words, with the question that each answered.\n\
         - Under Resources, list compute, limits and where credentials live. Never write a credential's value.\n\
         - The Loop statement is shown to you at every wake. Alter it, or User voice, only with their consent. \
         The default is: {DEFAULT_LOOP_STATEMENT}\n\
         - Leave the Interview to reins, which adds each message of theirs to it.\n\
         - Write a few goals, each an outcome that files can show, in this form:\n\
         1. [ ] goal: what will be true\n   - references: the files that matter\n   \
         - subtle failure mode: how it could seem done and not be\n   - discriminator: what tells the two apart\n   \
         - tasks:\n     1. [ ] the first step\n   - evidence:\n\
         When the draft is ready, call RequestPlanReview.",
        enclose("idea", idea)
    )
}

pub(super) fn refine(file: &str, feedback: &str) -> String {
    format!("The user wants {file} refined. Revise it, then call RequestPlanReview.\n{}", enclose("feedback", feedback))
}

pub(super) fn start(file: &str) -> String {
    format!(
        "The user has approved {file}, and drafting is over. Read it, and start on the first unfinished goal. {STANDING_RULES}"
    )
}

pub(super) fn wake(file: &str, document: &Document) -> String {
    let statement = Some(document.loop_statement()).filter(|statement| !statement.is_empty());
    format!(
        "{}\n\nThis is {file} as it stands, above its Log:\n{}\n{STANDING_RULES}\n\
         Before you wait for an answer, search the file, its Interview and the project for one; failing that, log an \
         assumption and go on.",
        statement.as_deref().unwrap_or(DEFAULT_LOOP_STATEMENT),
        enclose("goals_file", &document.above_log())
    )
}

pub(super) fn whole_file(file: &str, standing: &str, document: &Document) -> String {
    format!("The goals file {file} is {standing}. {STANDING_RULES}\n{}", enclose("goals_file", &document.text))
}
