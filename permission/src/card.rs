//! The card shown before the user leaves, so that the night is not spent being refused.

use reins_core::services::{Departure, Mode};
use reins_core::{Dialog, Error, Harness, Level, Result};

use crate::commands::meaning;
use crate::guard::Guard;
use crate::rule::escape;
use crate::sources::{Decision, MODE_VARIABLE};

const AUTO: &str = "Run in auto: allow ordinary calls";
const LIST: &str = "Allow the commands that I list";
const KEEP: &str = "Keep asking";

/// False if the user backs out.
pub(crate) async fn show(guard: &Guard, harness: &Harness, departure: Departure) -> Result<bool> {
    let frontend = harness.frontend();
    let is_manual = || guard.rulebook(harness).mode == Mode::Manual;
    let card = || text(guard, harness, &departure);
    if frontend.has_ui() {
        let dialog = harness.dialog().await;
        if is_manual() && !guard.state().choices.settled && !settle(guard, harness, &dialog, &card()).await? {
            return Ok(false);
        }
        offer_grants(guard, harness, &dialog, &departure.paths).await?;
    }
    frontend.notify(Level::Lasting, &card());
    if is_manual() && !frontend.has_ui() {
        let warning = format!(
            "The mode is manual and nobody can be asked, so commands that change anything will be refused.\n help: use --mode auto (for Pi, {MODE_VARIABLE}=auto), or add allow rules"
        );
        frontend.notify(Level::Warning, &warning);
    }
    Ok(true)
}

fn text(guard: &Guard, harness: &Harness, Departure { title, limits, .. }: &Departure) -> String {
    let rulebook = guard.rulebook(harness);
    let grants: Vec<_> = rulebook.rules(Decision::Grant).map(|(rule, _)| rule.text.as_str()).collect();
    let mut lines = vec![title.clone()];
    lines.extend(limits.iter().cloned());
    lines.push(format!("Mode: {} ({})", rulebook.mode, meaning(rulebook.mode)));
    lines.push(format!("Grants: {}", if grants.is_empty() { "none".into() } else { grants.join(", ") }));
    lines.push(format!(
        "An ask that goes unanswered for {} is refused, and the work goes on.",
        humantime::format_duration(rulebook.ask_timeout)
    ));
    lines.join("\n")
}

async fn settle(guard: &Guard, harness: &Harness, dialog: &Dialog<'_>, card: &str) -> Result<bool> {
    let options = [AUTO, LIST, KEEP];
    let title = format!("{card}\n\nHow should calls be approved while you are away?");
    loop {
        let Some(chosen) = dialog.select(&title, &options).await?.map(|index| options[index]) else { return Ok(false) };
        let listed = match chosen {
            LIST => dialog.edit("Commands to allow, one a line, such as: cargo test", "").await?,
            _ => Some(String::new()),
        };
        let Some(listed) = listed else { continue };
        let saved = guard.choose(harness, |choices| {
            choices.settled = true;
            choices.mode = if chosen == AUTO { Some(Mode::Auto) } else { choices.mode };
            for line in listed.lines().map(str::trim).filter(|line| !line.is_empty()) {
                if line.split_once('(').is_some_and(|(tool, _)| !tool.contains(' '))
                    || reins_shell::is_sensitive(line) && !line.contains(' ')
                {
                    choices.grants.push(line.into());
                } else {
                    // More words may follow a listed command, but they do not make a destructive one approved.
                    choices.grants.push(format!("bash({})", escape(line)));
                    choices.allow.push(format!("bash({} *)", line.trim_end_matches(['*', ' '])));
                }
            }
        });
        match saved {
            Err(Error { kind: reins_core::ErrorKind::Usage, cause, .. }) => {
                harness.frontend().notify(Level::Warning, &cause)
            }
            saved => return saved.map(|()| true),
        }
    }
}

async fn offer_grants(guard: &Guard, harness: &Harness, dialog: &Dialog<'_>, paths: &[String]) -> Result<()> {
    let real = paths.iter().map(|path| harness.host().resolve(path)).filter(|path| guard.place.is_sensitive(path));
    let mut wanted: Vec<_> = real.map(|path| escape(&guard.place.shorten(&path).to_string_lossy())).collect();
    let rulebook = guard.rulebook(harness);
    wanted.retain(|path| rulebook.rules(Decision::Grant).all(|(rule, _)| rule.text != *path));
    if wanted.is_empty() {
        return Ok(());
    }
    let title = format!(
        "The work names files that hold secrets:\n{}\n\nMay agents use them without asking, for this session?",
        wanted.join("\n")
    );
    if dialog.select(&title, &["Keep asking", "Grant them"]).await? == Some(1) {
        guard.choose(harness, |choices| choices.grants.extend(wanted))?;
    }
    Ok(())
}
