//! What a loop says to the model.

use reins_core::Message;
use reins_core::services::GoalStanding;
use reins_core::text::body;

use crate::NAME;
use crate::settings::Settings;
use crate::state::Loop;
use crate::tick::Poke;
use crate::values::Cap;

const PREAMBLE: &str = "This prompt recurs on a timer, and the user may be away. Do what it asks now, \
    building on earlier iterations. If there is nothing to do, say so briefly and stop.";

const SUMMARY: &str = "This session is woken on a timer, and will be compacted many times. \
    Keep word for word the objective, the acceptance criteria and the user's corrections. \
    Keep the decisions made, the approaches abandoned and why, the files changed, the commands that matter, \
    the open errors, and the next one to three steps. Carry forward the substance of every earlier summary.";

fn marker(it: &Loop, iteration: u32) -> String {
    format!("<!-- pi-loop-poke:{}:{iteration} -->", it.id)
}

fn position(it: &Loop, iteration: u32) -> String {
    let most = if let Cap::Wakes(most) = it.cap { format!(" of {most}") } else { String::new() };
    format!("iteration {iteration}{most}, every {}", it.interval)
}

/// A peer's goal, or one that the model set, is not the user's word.
fn objective(goal: &GoalStanding) -> String {
    format!("<untrusted_objective>\n{}\n</untrusted_objective>", body(&goal.objective, &["untrusted_objective"]))
}

pub(crate) fn poke(it: &Loop, poke: Poke, goal: Option<&GoalStanding>, settings: &Settings) -> Message {
    let toward_goal = match poke {
        Poke::GoalWaiting => {
            Some("Your wait is over: check whether what you waited for has happened, and go on with the goal.")
        }
        Poke::GoalStalled => Some("The goal is still unfinished: take the next step toward it."),
        Poke::Prompt => None,
    };
    let preamble = settings.poke_preamble.as_deref().or(toward_goal.is_none().then_some(PREAMBLE));
    let heading = format!("Loop {}. {}", position(it, it.count + 1), preamble.unwrap_or_default());
    let goal = toward_goal.zip(goal).map(|(nudge, goal)| format!("{nudge}\n{}", objective(goal)));
    let parts = [Some(heading.trim_end().into()), goal, it.prompt.clone(), Some(marker(it, it.count + 1))];
    Message::visible(NAME, parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

pub(crate) fn summary_instructions(settings: Settings) -> String {
    settings.compaction.instructions.unwrap_or(SUMMARY.into())
}

pub(crate) fn restatement(it: &Loop, goal: Option<&GoalStanding>) -> String {
    let mut text = format!("A loop is running, and has reached {}.", position(it, it.count));
    if let Some(prompt) = &it.prompt {
        text += &format!(
            " Each wake brings this prompt:\n<loop_prompt>\n{}\n</loop_prompt>",
            body(prompt, &["loop_prompt"])
        );
    }
    if let Some(goal) = goal {
        let budget = goal.token_budget.map_or("no token budget".into(), |most| format!("a token budget of {most}"));
        text += &format!(
            "\nIts goal is {}, at iteration {} after {} automatic turns, with {} tokens used and {budget}:\n{}",
            goal.state,
            goal.continuations,
            goal.turns,
            goal.tokens,
            objective(goal)
        );
    }
    text
}

/// Comes straight after the restatement, so it repeats none of it.
pub(crate) fn follow_up(it: &Loop) -> Message {
    let text = "The conversation was compacted. This is not a new iteration of the loop: \
        finish any work that was cut short, or else say in one line that you are waiting for the next wake.";
    Message::visible(NAME, format!("{text}\n\n{}", marker(it, it.count)))
}
