//! Seeing and changing the mode.

use reins_core::services::Mode;
use reins_core::{CommandSpec, Error, Harness, Level, Result, SessionId};

use crate::guard::Guard;
use crate::sources::MODE_VARIABLE;

const GREETED_KEY: &str = "permission.greeted";
const MODES: [Mode; 3] = [Mode::Manual, Mode::Yolo, Mode::Auto];

pub(crate) fn specs() -> Vec<CommandSpec> {
    vec![
        CommandSpec::new(
            "mode",
            "Show or set how much the agent may do unasked",
            &["auto", "yolo", "manual", "status"],
        ),
        CommandSpec::new("permission", "Pick the permission mode", &[]),
        CommandSpec::new("yolo", "Allow ordinary calls without asking", &["on", "off"]),
        CommandSpec::new("auto", "Allow ordinary calls, and never stop for questions", &["on", "off"]),
    ]
}

pub(crate) fn meaning(mode: Mode) -> &'static str {
    match mode {
        Mode::Manual => "asks, unless a call only reads, edits this git project, or fits a rule",
        Mode::Yolo => "runs ordinary calls unasked; questions, plan review and ask rules still stop it",
        Mode::Auto => "runs ordinary calls unasked, refuses questions and accepts plans unseen",
    }
}

/// Shows the mode in the footer and, the very first time, says that reins asks.
pub(crate) fn greet(guard: &Guard, harness: &Harness) -> Result<()> {
    let everyone = SessionId(String::new());
    if guard.rulebook(harness).mode == Mode::Manual
        && harness.frontend().has_ui()
        && harness.store().get::<bool>(&everyone, GREETED_KEY)?.is_none()
    {
        let greeting = "reins now asks before the agent runs a command that changes something, or touches secrets.\n\
            To be asked less, type /mode yolo or /mode auto, or set permission.mode in reins.toml.";
        harness.frontend().notify(Level::Info, greeting);
        harness.store().set(&everyone, GREETED_KEY, &true)?;
    }
    Ok(())
}

pub(crate) async fn run(guard: &Guard, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
    let current = guard.rulebook(harness).wanted_mode;
    let wanted = match (name, arguments.to_lowercase().as_str()) {
        ("mode", "" | "status") => None,
        ("permission", "") => pick(harness, current).await?,
        ("mode" | "permission", word) => Some(word.parse()?),
        (_, "") if current == name.parse()? => Some(Mode::Manual),
        (_, "" | "on") => Some(name.parse()?),
        (_, "off") => (current == name.parse()?).then_some(Mode::Manual),
        _ => {
            return Err(Error::usage(format!("/{name} does not take {arguments:?}"))
                .help(format!("type /{name} on or /{name} off")));
        }
    };
    if let Some(mode) = wanted
        && (mode == current || mode == Mode::Manual || confirm(harness, mode).await?)
    {
        guard.choose(harness, |choices| choices.mode = Some(mode))?;
    }
    let rulebook = guard.rulebook(harness);
    let held_back = (rulebook.mode != rulebook.wanted_mode)
        .then(|| format!(" It will be {} once the broken rule file is corrected.", rulebook.wanted_mode));
    let said =
        format!("The mode is {}: it {}.{}", rulebook.mode, meaning(rulebook.mode), held_back.unwrap_or_default());
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}

async fn pick(harness: &Harness, current: Mode) -> Result<Option<Mode>> {
    let options = MODES.map(|mode| format!("{mode}: {}", meaning(mode)));
    let chosen = harness
        .dialog()
        .await
        .pick(&format!("Permission mode (now {current})"), &options.each_ref().map(String::as_str))
        .await?;
    Ok(chosen.map(|index| MODES[index]))
}

async fn confirm(harness: &Harness, mode: Mode) -> Result<bool> {
    if !harness.frontend().has_ui() {
        return Err(Error::refused(format!(
            "moving to {mode} needs a confirmation, and nobody can be asked in this run"
        ))
        .help(format!("start it with {MODE_VARIABLE}={mode}, or set permission.mode in reins.toml")));
    }
    let title = format!(
        "Switch to {mode}?\nIt {}. Destructive commands, secrets and control files are still asked about.",
        meaning(mode)
    );
    Ok(harness.dialog().await.select(&title, &[&format!("Yes, switch to {mode}"), "No"]).await? == Some(0))
}
