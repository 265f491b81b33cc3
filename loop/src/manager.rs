//! The menu that a bare `/loop` opens.

use reins_core::{Dialog, Harness, Level, Result};

use crate::settings::Settings;
use crate::state::{Edit, Event, Loop};
use crate::syntax::{Command, checked_prompt};
use crate::values::Span;
use crate::{Pacemaker, command, display, peers};

pub(crate) async fn run(pacemaker: &Pacemaker, harness: &Harness) -> Result<()> {
    let live = pacemaker.current().filter(Loop::is_live);
    let mut entries = vec![("Status", Some(Command::Status)), ("Settings", Some(Command::Settings))];
    let mut title = command::no_loop();
    if let Some(it) = &live {
        let toggle = if it.is_active() { ("Pause", Some(Command::Pause)) } else { ("Resume", Some(Command::Resume)) };
        entries.splice(1..1, [toggle, ("Edit", None)]);
        entries.push(("Stop", Some(Command::Stop)));
        title = format!("{}\n{}", display::title(it), display::standing(it, harness.clock().now()));
    }
    let labels: Vec<_> = entries.iter().map(|(label, _)| *label).collect();
    let Some(chosen) = harness.dialog().await.pick(&title, &labels).await? else { return Ok(()) };
    match (entries.swap_remove(chosen).1, live) {
        (Some(command), _) => Box::pin(pacemaker.obey(harness, command)).await,
        (None, Some(it)) => edit(pacemaker, harness, &it).await,
        (None, None) => Ok(()),
    }
}

async fn edit(pacemaker: &Pacemaker, harness: &Harness, it: &Loop) -> Result<()> {
    harness.own().await?;
    let (dialog, situation) = (harness.dialog().await, peers::situation(harness).await?);
    let threshold = Settings::or_default(harness).threshold(it.threshold);
    let fields = [
        "Prompt",
        &format!("Interval: {}", it.interval),
        &format!("Cap on wakes: {}", it.cap),
        &format!("Compaction threshold: {threshold}"),
    ];
    let edit = match dialog.pick("Edit the loop. Its count and expiry carry on", &fields).await? {
        Some(0) => {
            let read = |typed: &str| {
                let prompt = checked_prompt(typed)?;
                command::require_purpose(prompt.as_deref(), &situation).map(|()| Edit::Prompt(prompt))
            };
            ask_text(&dialog, "The loop's prompt", it.prompt.as_deref().unwrap_or_default(), read).await?
        }
        Some(1) => ask(&dialog, "Interval, such as 15m", Span::interval).await?.map(Edit::Interval),
        Some(2) => ask(&dialog, "Cap on wakes: a number, or unlimited", str::parse).await?.map(Edit::Cap),
        Some(_) => ask(&dialog, "Threshold, such as 65%, or off", str::parse).await?.map(Edit::Threshold),
        None => None,
    };
    let Some(edit) = edit else { return Ok(()) };
    if let Edit::Interval(asked) = edit
        && let Some(raised) = display::raised(asked)
    {
        harness.frontend().notify(Level::Warning, &raised);
    }
    pacemaker.advance(harness, it, Event::Edit(edit))?;
    Box::pin(pacemaker.obey(harness, Command::Status)).await
}

/// Asks for a line until `read` takes it, or the user gives up.
pub(crate) async fn ask<T>(dialog: &Dialog<'_>, title: &str, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let mut asking = title.to_owned();
    while let Some(typed) = dialog.line(&asking).await?.filter(|typed| !typed.trim().is_empty()) {
        match read(typed.trim()) {
            Ok(value) => return Ok(Some(value)),
            Err(error) => asking = format!("{error}\n{title}"),
        }
    }
    Ok(None)
}

/// As [`ask`], in an editor that keeps what was typed.
async fn ask_text<T>(
    dialog: &Dialog<'_>,
    title: &str,
    text: &str,
    read: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    let (mut asking, mut text) = (title.to_owned(), text.to_owned());
    while let Some(typed) = dialog.edit(&asking, &text).await? {
        match read(&typed) {
            Ok(value) => return Ok(Some(value)),
            Err(error) => (asking, text) = (format!("{error}\n{title}"), typed),
        }
    }
    Ok(None)
}
