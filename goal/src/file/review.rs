//! The review, whose Ready is the only way in which a goals file starts.

use reins_core::background::given;
use reins_core::budget::short_time;
use reins_core::services::Departure;
use reins_core::text::count;
use reins_core::{Error, Harness, Level, Result};

use super::document::{Document, with_line_feeds};
use super::{Attachment, Phase, disk, wording};
use crate::{Goals, folder, fresh_id, judge, time_of_day};

const OPTIONS: [&str; 4] = ["Ready", "Refine", "Edit", "Cancel"];

pub(super) enum Decision {
    Started,
    /// What the agent is to be told.
    Refine(String),
    Declined,
}

pub(super) async fn review(goals: &Goals, harness: &Harness) -> Result<Decision> {
    let attachment = goals.file.attachment()?;
    let (path, label) = (attachment.path(harness), attachment.label());
    if !harness.frontend().has_ui() {
        return Err(Error::refused("only the user can approve a goals file, and nobody can be asked")
            .help("open this session in Pi, and type /goals review"));
    }
    let warn = |text: &str| harness.frontend().notify(Level::Warning, text);
    let dialog = harness.dialog().await;
    let approved = loop {
        let shown = disk::read(&path)?;
        let chosen = dialog.review(&format!("Review {label}"), &with_line_feeds(&shown.text), &OPTIONS).await?;
        match chosen.map(|index| OPTIONS[index]) {
            Some("Ready") if disk::read(&path)?.text != shown.text => warn("The file has changed. Here it is again."),
            Some("Ready") if shown.unfinished() == 0 => {
                warn("It has no unfinished goal. Under ## Goals, add a line such as: 1. [ ] goal: the tests pass");
            }
            Some("Ready") => break shown,
            Some("Refine") => {
                let Some(feedback) = given(dialog.edit("What should change?", "").await?) else { continue };
                disk::add_to_interview(&path, &time_of_day(harness.clock().now()), &feedback)?;
                return Ok(Decision::Refine(wording::refine(&label, &feedback)));
            }
            Some("Edit") => {
                let Some(edited) = dialog.edit(&label, &with_line_feeds(&shown.text)).await? else { continue };
                if let Err(error) = save_edit(harness, &attachment, &shown, &edited) {
                    warn(&error.to_string());
                }
            }
            Some(_) if attachment.phase == Phase::Drafting => {
                goals.file.pause(harness, "the review was cancelled")?;
                warn(&format!("Drafting has stopped, and {label} is kept. /goals resume goes back to it."));
                return Ok(Decision::Declined);
            }
            Some(_) | None => return Ok(Decision::Declined),
        }
    };
    drop(dialog);
    start(goals, harness, &attachment, &approved).await.map(|()| Decision::Started)
}

/// If the file was saved from elsewhere while the dialog was open, neither version is lost.
fn save_edit(harness: &Harness, attachment: &Attachment, shown: &Document, edited: &str) -> Result<()> {
    disk::edit(&attachment.path(harness), |current| {
        if current.text == shown.text {
            return Ok(current.in_own_line_endings(edited));
        }
        let aside = format!("{}.edit-{}", attachment.name, fresh_id());
        folder::save(harness, &aside, edited)?;
        Err(Error::refused("the file changed on disk while you edited it, and was left as it is")
            .help(format!("your version is in {}/{aside}", folder::FOLDER)))
    })
}

async fn start(goals: &Goals, harness: &Harness, attachment: &Attachment, document: &Document) -> Result<()> {
    goals.file.require_budget(harness, attachment.budget).await?;
    let departure = Departure {
        title: format!("Goals: {} in {}", count(document.unfinished(), "unfinished goal"), attachment.label()),
        limits: vec![
            format!("Budget: {}", attachment.budget),
            format!("Wakes: every {}, until no goal is unfinished", short_time(attachment.interval(harness))),
            format!("Judge: {}", judge::choice(harness)?),
        ],
        paths: document.resource_paths(),
    };
    goals.make_way_for_file(harness, Some(departure)).await?;
    goals.file.update(harness, |live| {
        if live.attachment()?.name != attachment.name {
            return Err(Error::refused("another goals file was attached meanwhile").help("/goals review shows it"));
        }
        live.attachment()?.approved = true;
        live.enter(Phase::Running);
        live.reschedule(harness);
        live.schedule.message = Some(wording::start(&attachment.label()));
        Ok(())
    })
}
