//! `/plan`.

use reins_core::text::one_line;
use reins_core::{CommandSpec, Error, Harness, Level, Message, Result};

use crate::state::Event;
use crate::{NAME, Plans, briefing};

const WORDS: [&str; 5] = ["on", "off", "toggle", "clear", "status"];

pub(crate) fn spec() -> CommandSpec {
    CommandSpec::new(NAME, "Plan mode: the agent changes nothing until you approve its plan", &WORDS)
}

pub(crate) fn run(plans: &Plans, harness: &Harness, arguments: &str) -> Result<()> {
    let said = match (arguments.to_lowercase().as_str(), plans.active_file()) {
        ("" | "toggle" | "on", None) => {
            let file = plans.enter(harness)?;
            // Otherwise the next run's system prompt says it.
            if harness.main_state().running {
                harness.frontend().add_context(Message::hidden(NAME, briefing::rules(&file)));
            }
            format!("Plan mode is on. The agent may write only {file}")
        }
        ("" | "toggle" | "off", Some(file)) => {
            plans.advance(harness, Event::Off)?;
            harness.frontend().add_context(Message::hidden(NAME, briefing::TURNED_OFF));
            let kept = if file.path().exists() { format!(" The draft is kept in {file}") } else { String::new() };
            format!("Plan mode is off, with no plan approved.{kept}")
        }
        ("on" | "off" | "status", _) => status(plans),
        ("clear", _) => clear(plans, harness)?,
        _ => {
            return Err(Error::usage(format!("/plan does not take {:?}", one_line(arguments, 60)))
                .help(format!("type /plan alone or with one of {}; then send your task", WORDS.join(", "))));
        }
    };
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}

pub(crate) fn status(plans: &Plans) -> String {
    let plan = plans.plan();
    let mode = if plan.active_file().is_some() { "on" } else { "off" };
    let file = plan.file.map(|file| format!(" ({}): {file}", plan.phase.name()));
    format!("Plan mode is {mode}{}", file.unwrap_or(".".into()))
}

fn clear(plans: &Plans, harness: &Harness) -> Result<String> {
    let Some(file) = plans.plan().file else { return Ok("There is no plan to clear.".into()) };
    file.clear()?;
    plans.advance(harness, Event::Cleared)?;
    harness.frontend().add_context(Message::hidden(NAME, format!("The user emptied the plan file, {file}")));
    Ok(format!("Emptied {file}"))
}
