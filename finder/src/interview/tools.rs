//! `finder_ask` and `finder_save`. The user sees each question, and approves each file, in a dialog.

use reins_core::files::write_atomically;
use reins_core::secrets::mask;
use reins_core::text::for_terminal;
use reins_core::{Dialog, Error, Harness, Level, Result, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use super::artifacts::{self, NOTES};
use super::launch::{self, Runner};
use super::{Agenda, briefing};

pub(super) const ASK: &str = "finder_ask";
pub(super) const SAVE: &str = "finder_save";
const LONGEST_NAME: usize = 64;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Question {
    /// Exactly one question
    question: String,
    /// The answer that their history suggests
    recommended: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Workflow {
    /// In kebab-case
    name: String,
    /// The whole spec in Markdown: trigger, steps, limits, exceptions, any checkpoint and its brief
    spec: String,
    /// The user's terms and patterns that you learned, to append to NOTES.md
    notes: String,
    /// Its few essential rules for the user's global instruction file, saying when they apply
    rules: String,
    /// loop: at an interval, in an open session. cron: at set times. goal: once, until done, as for an event
    runner: Runner,
    /// loop: an interval such as 30m. cron: five fields. goal: a shell command that passes once it is done, if any
    #[serde(default)]
    setting: String,
}

pub(super) fn specs() -> Vec<ToolSpec> {
    let ask = ToolSpec::new::<Question>(ASK, "In a /loop-finder interview, ask the user one question.");
    let save =
        ToolSpec::new::<Workflow>(SAVE, "End a /loop-finder interview: save the workflow, if the user approves.");
    [ask, save].map(|tool| tool.sequential().deferred()).into()
}

pub(super) fn dismissed() -> ToolOutput {
    ending("The user closed the dialog. Wait for their next message.")
}

fn ending(text: &str) -> ToolOutput {
    ToolOutput { ends_run: true, ..text.to_owned().into() }
}

/// What is approved is what is written: no secret, and nothing that a terminal would hide.
fn clean(text: &str) -> String {
    mask(for_terminal(text).trim()).into()
}

fn require(fields: &[(&str, &str)]) -> Result<()> {
    let empty = fields.iter().find(|(_, value)| value.trim().is_empty());
    empty.map_or(Ok(()), |(name, _)| Err(Error::usage(format!("{name} is empty")).help("fill it in and call again")))
}

pub(super) async fn ask(harness: &Harness, agenda: Agenda, input: Question) -> Result<ToolOutput> {
    let (question, recommended) = (clean(&input.question), clean(&input.recommended));
    require(&[("question", &question), ("recommended", &recommended)])?;
    let title = format!("{question}\n\nRecommended: {recommended}");
    let options =
        ["Take the recommended answer", "Type another answer", "End the interview", "Skip to the next pattern"];
    let dialog = harness.dialog().await;
    loop {
        return Ok(match dialog.select(&title, &options[..if agenda.picks.len() > 1 { 4 } else { 3 }]).await? {
            None => dismissed(),
            Some(0) => format!("The user agrees: {recommended}").into(),
            Some(1) => match dialog.line(&question).await?.filter(|answer| !answer.trim().is_empty()) {
                Some(answer) => format!("The user answers: {}", clean(&answer)).into(),
                None => continue,
            },
            Some(2) => Agenda::default().save(harness).map(|()| ending("The user ended the interview."))?,
            Some(_) => move_on(harness, agenda, "The user skipped this pattern.".into())?,
        });
    }
}

fn move_on(harness: &Harness, mut agenda: Agenda, outcome: String) -> Result<ToolOutput> {
    agenda.picks.remove(0);
    agenda.save(harness)?;
    Ok(match agenda.picks.first() {
        Some(pick) => format!("{outcome}\n\n{}", briefing::next(pick)).into(),
        // The user has been shown it all, so another request would add nothing.
        None => ending(&outcome),
    })
}

pub(super) async fn save(harness: &Harness, agenda: Agenda, workflow: Workflow) -> Result<ToolOutput> {
    let name = checked_name(&workflow.name)?;
    let [spec, notes, rules] = [&workflow.spec, &workflow.notes, &workflow.rules].map(|text| clean(text));
    require(&[("spec", &spec), ("notes", &notes)])?;
    let file = format!("workflows/{name}.md");
    let line = launch::line(workflow.runner, &workflow.setting, &file)?;
    // With links followed, so that the user sees where the text would really go.
    let [spec_path, notes_path] = [&file, NOTES].map(|path| harness.host().resolve(path));
    let notes = format!("## {name}\n\n{notes}");

    let dialog = harness.dialog().await;
    let existed = spec_path.exists();
    let document = format!("{spec}\n\n---\n\nTo be added to {}:\n\n{notes}", notes_path.display());
    let (title, options) = match existed {
        true => (
            format!("{} exists. Overwrite it?", spec_path.display()),
            ["Keep it, and use another name", "Overwrite it"],
        ),
        false => (format!("Save this as {}?", spec_path.display()), ["Save", "Change something first"]),
    };
    match (dialog.review(&title, &document, &options).await?, existed) {
        (None, _) => return Ok(dismissed()),
        (Some(0), true) => return Ok(format!("The user keeps {file}. Call {SAVE} again with another name.").into()),
        (Some(1), false) => {
            let Some(wish) = dialog.line("What should change?").await? else { return Ok(dismissed()) };
            return Ok(format!("Nothing was saved. The user wants a change: {}", clean(&wish)).into());
        }
        _ if !existed && spec_path.exists() => {
            return Err(Error::refused(format!("{file} was made while the user was deciding")).help("call again"));
        }
        _ => {}
    }
    artifacts::edit(&notes_path, |text| Ok(artifacts::appended(text, &notes)))?;
    write_atomically(&spec_path, format!("{spec}\n").as_bytes())?;
    let rules = format!("{rules}\nThe whole workflow is in {}", spec_path.display());
    let rules = match workflow.rules.trim() {
        "" => Ok("Your instructions are unchanged.".into()),
        _ => offer_rules(harness, &dialog, name, &rules).await,
    };
    let rules = rules.unwrap_or_else(|error| format!("Your instructions are unchanged: {error}"));
    let outcome = format!(
        "Saved {}\nAdded notes to {}\n{rules}\nNothing has been started. To start it, type:\n{line}",
        spec_path.display(),
        notes_path.display()
    );
    harness.frontend().notify(Level::Lasting, &outcome);
    move_on(harness, agenda, format!("The user was told:\n{outcome}"))
}

fn checked_name(name: &str) -> Result<&str> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
    if name.len() <= LONGEST_NAME && name.split('-').all(is_word) && mask(name) == name {
        return Ok(name);
    }
    Err(Error::usage("name is not in kebab-case")
        .help(format!("use lower-case words joined by dashes, up to {LONGEST_NAME} bytes, such as weekly-release")))
}

/// Returns what to tell the user.
async fn offer_rules(harness: &Harness, dialog: &Dialog<'_>, name: &str, rules: &str) -> Result<String> {
    let (path, block) = (artifacts::instruction_file(harness.agent_dir()), artifacts::block(name, rules));
    let title = format!("Add this to {}? Pi reads it in every project.", path.display());
    if dialog.review(&title, &block, &["Add it", "Leave the file as it is"]).await? != Some(0) {
        return Ok("Your instructions are unchanged.".into());
    }
    artifacts::edit(&path, |text| artifacts::with_block(text, name, &block))?;
    Ok(format!("Added its rules to {}", path.display()))
}
