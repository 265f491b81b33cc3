//! `/goals`.

use reins_core::budget::{Budget, Flags};
use reins_core::text::first_word;
use reins_core::{CommandSpec, Error, Harness, Level, Result};

use super::review::{Decision, review};
use super::{Attachment, GoalsFile, Phase, Schedule, TOPIC, disk, tools, wording};
use crate::judge::{self, Choice};
use crate::settings::{GoalSettings, Span};
use crate::user;
use crate::{Goals, folder, time_of_day};

const SUBCOMMANDS: [&str; 10] =
    ["new", "review", "status", "every", "pause", "resume", "clear", "judge", "judge on", "judge off"];

pub(crate) fn spec() -> CommandSpec {
    CommandSpec::new(TOPIC, "Draft a file of goals, then work through it on hourly wakes", &SUBCOMMANDS)
}

pub(crate) async fn run(goals: &Goals, harness: &Harness, arguments: &str) -> Result<()> {
    let file = &goals.file;
    let (word, rest) = first_word(arguments);
    let word = word.to_lowercase();
    if !matches!(word.as_str(), "" | "status") {
        harness.own().await?;
    }
    let status = || Some(file.status(harness).join("\n")).filter(|status| !status.is_empty());
    let said = match (word.as_str(), rest) {
        ("" | "status", "") => status(),
        ("new", _) => Some(draft(goals, harness, rest).await?),
        ("review", "") => {
            let Decision::Refine(message) = review(goals, harness).await? else { return Ok(()) };
            return file.update(harness, |live| {
                if !live.attachment()?.approved {
                    live.enter(Phase::Drafting);
                }
                live.schedule.message = Some(message);
                Ok(())
            });
        }
        ("every", _) => file.set_interval(harness, rest).map(|()| status())?,
        ("pause", "") => file.pause(harness, "by /goals pause").map(|()| status())?,
        ("resume", _) => resume(goals, harness, Budget::for_resume(rest)?).await.map(|()| status())?,
        ("clear", "") => {
            let label = file.attachment()?.label();
            file.clear(harness)?;
            Some(format!("{label} is kept, but no longer attached to this session."))
        }
        ("judge", "") => Some(format!("Judge: {}", judge::choice(harness)?)),
        ("judge", _) => {
            let choice = Choice::try_from(serde_json::Value::from(rest))?;
            judge::choose(harness, &choice).await?;
            Some(format!("Judge: {choice}"))
        }
        _ => {
            return Err(Error::usage(format!("/goals cannot read {:?}", reins_core::text::one_line(arguments, 40))).help(
                "use new <idea>, review, status, every <interval>, pause, resume, clear, or judge off|on|<provider/model>",
            ));
        }
    };
    harness
        .frontend()
        .notify(Level::Info, &said.unwrap_or("No goals file is attached. /goals new <idea> drafts one.".into()));
    Ok(())
}

async fn draft(goals: &Goals, harness: &Harness, arguments: &str) -> Result<String> {
    let flags = Flags::split(arguments, &Budget::FLAGS)?;
    flags.refuse_strays(&Budget::FLAGS)?;
    let (idea, budget) = (flags.rest, Budget::from_flags(&flags)?);
    if idea.is_empty() {
        return Err(Error::usage("/goals new needs an idea").help("for example, /goals new make the CSV import faster"));
    }
    goals.file.require_no_plan_mode(harness)?;
    if let Ok(old) = goals.file.attachment()
        && old.phase == Phase::Running
        && !user::agrees(harness, &format!("{} is running. Stop it and draft another?", old.label()), "Stop it").await?
    {
        return Err(Error::refused(format!("{} is still running", old.label())).help("/goals pause stops it"));
    }
    let budget = user::offer_limits(harness, idea, budget).await?.or(harness.config().get::<GoalSettings>()?.budget);
    user::check_prices(harness, budget, true).await?;
    goals.make_way_for_file(harness, None).await?;
    let session = &harness.session().0;
    let stem: String = session.chars().skip(session.chars().count().saturating_sub(6)).collect();
    let mut names = (1..).map(|version| format!("{stem}-v{version}.md"));
    let name = names.find(|name| !folder::path(harness, name).exists()).expect("the names never run out");
    let owner = harness.session().clone();
    let attachment = Attachment { name, phase: Phase::Drafting, approved: false, interval: None, budget, owner };
    folder::save(harness, &attachment.name, &wording::skeleton())?;
    disk::add_to_interview(&attachment.path(harness), &time_of_day(harness.clock().now()), idea)?;
    harness.frontend().add_tools(&tools::NAMES);
    let label = attachment.label();
    goals.file.update(harness, |live| {
        live.schedule = Schedule { message: Some(wording::drafting(&label, idea)), ..Schedule::default() };
        (live.attachment, live.owes_file) = (Some(attachment), false);
        Ok(format!("Drafting {label}, with {budget}. Nothing starts until you answer Ready in /goals review."))
    })
}

pub(super) async fn resume(goals: &Goals, harness: &Harness, limits: Budget) -> Result<()> {
    let attachment = goals.file.attachment()?;
    let budget = limits.or(attachment.budget);
    goals.file.require_budget(harness, budget).await?;
    if !attachment.approved {
        goals.file.require_no_plan_mode(harness)?;
    } else if disk::read(&attachment.path(harness))?.unfinished() == 0 {
        return Err(Error::refused(format!("{} has no unfinished goal", attachment.label()))
            .help("add one to it, or draft another file with /goals new <idea>"));
    }
    goals.make_way_for_file(harness, None).await?;
    goals.file.update(harness, |live| {
        (live.attachment()?.budget, live.halted) = (budget, false);
        live.enter(if attachment.approved { Phase::Running } else { Phase::Drafting });
        live.reschedule(harness);
        live.give_file_if_owed(harness);
        Ok(())
    })
}

impl GoalsFile {
    fn require_no_plan_mode(&self, harness: &Harness) -> Result<()> {
        if harness.is_exploring() && !self.live().is_in(&Phase::Drafting) {
            return Err(
                Error::refused("plan mode is on, so the goals file could not be written").help("leave it first")
            );
        }
        Ok(())
    }

    /// Fails if `budget` is spent already, or cannot be kept.
    pub(super) async fn require_budget(&self, harness: &Harness, budget: Budget) -> Result<()> {
        let used = self.live_schedule().meter.used;
        if let Some(limit) = budget.reached(&used) {
            return Err(Error::refused(format!("the budget is spent: {}", budget.against(&used)))
                .help(format!("raise it with /goals resume --{} <more>", limit.flag().name)));
        }
        let prices = user::check_prices(harness, budget, true).await?;
        self.live().prices = prices;
        Ok(())
    }

    fn set_interval(&self, harness: &Harness, typed: &str) -> Result<()> {
        let Span(interval) = typed.to_owned().try_into()?;
        self.update(harness, |live| {
            live.attachment()?.interval = Some(interval);
            if live.is_working() {
                live.reschedule(harness);
            }
            Ok(())
        })
    }
}
