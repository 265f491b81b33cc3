//! `/goals`: an approved file of goals, worked through on a schedule of wakes.

pub(crate) mod commands;
mod direction;
mod disk;
mod document;
mod events;
mod guard;
mod review;
pub(crate) mod tools;
mod wording;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use reins_core::budget::{Budget, short_time};
use reins_core::services::{Restriction, Scope};
use reins_core::wake::Wake;
use reins_core::{AgentId, Catalog, Error, Harness, Result, SessionId};
use serde::{Deserialize, Serialize};
use tokio_util::sync::DropGuard;

use self::document::Document;
use crate::meter::Meter;
use crate::settings::FileSettings;
use crate::{folder, time_of_day};

/// The name of the command, the branch topic, the wake, the restriction and the footer item.
pub(crate) const TOPIC: &str = "goals";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Drafting,
    Running,
    /// With the reason.
    Paused(String),
    Finished,
}

/// The file that this branch of the conversation works from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Attachment {
    /// In the goals folder.
    name: String,
    phase: Phase,
    /// The user has said Ready.
    approved: bool,
    /// In place of `goals.interval`.
    interval: Option<Duration>,
    budget: Budget,
    /// The session that holds the schedule, which a fork copies.
    owner: SessionId,
}

/// What ignores branches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Schedule {
    meter: Meter,
    /// `None` in a reopened session, until the user is back.
    next_wake: Option<Timestamp>,
    /// Sent as soon as the session is idle: the drafting rules, feedback or the start prompt.
    message: Option<String>,
}

impl Attachment {
    fn path(&self, harness: &Harness) -> PathBuf {
        folder::path(harness, &self.name)
    }

    /// As people and the model are told it.
    fn label(&self) -> String {
        format!("{}/{}", folder::FOLDER, self.name)
    }

    fn interval(&self, harness: &Harness) -> Duration {
        let settings = || harness.warn_once(harness.config().get::<FileSettings>()).unwrap_or_default();
        self.interval.unwrap_or_else(|| settings().interval.0)
    }

    fn standing(&self) -> String {
        match &self.phase {
            Phase::Drafting => "being drafted, and the only file that may be written".into(),
            Phase::Running => "running".into(),
            Phase::Paused(reason) => format!("paused: {reason}"),
            Phase::Finished => "finished".into(),
        }
    }

    fn schedule_key(&self) -> String {
        format!("goals.schedule.{}", self.name)
    }
}

/// Clones share everything.
#[derive(Clone, Default)]
pub(crate) struct GoalsFile(Arc<Mutex<Live>>);

#[derive(Default)]
struct Live {
    attachment: Option<Attachment>,
    schedule: Schedule,
    /// Known only under a cost budget.
    prices: Option<Catalog>,
    /// Its budget has run out, and no request is sent until the user is back.
    halted: bool,
    /// reins itself has just paused it.
    stopped_short: bool,
    /// The model has not seen the file since the session was opened.
    owes_file: bool,
    /// In the run under way.
    rejections: u32,
    /// The file as it was before each call that may change it unseen.
    snapshots: HashMap<(AgentId, String), Document>,
    ticker: Option<DropGuard>,
}

impl Live {
    fn attachment(&mut self) -> Result<&mut Attachment> {
        let missing = || Error::refused("no goals file is attached").help("/goals new <idea> drafts one");
        self.attachment.as_mut().ok_or_else(missing)
    }

    fn is_in(&self, phase: &Phase) -> bool {
        self.attachment.as_ref().is_some_and(|attachment| attachment.phase == *phase)
    }

    fn is_working(&self) -> bool {
        self.is_in(&Phase::Running) && self.schedule.next_wake.is_some()
    }

    fn enter(&mut self, phase: Phase) {
        (self.schedule.next_wake, self.schedule.message) = (None, None);
        self.attachment.iter_mut().for_each(|attachment| attachment.phase = phase.clone());
    }

    /// The next wake is one interval from now.
    fn reschedule(&mut self, harness: &Harness) {
        let running = self.attachment.as_ref().filter(|attachment| attachment.phase == Phase::Running);
        self.schedule.next_wake = running.map(|attachment| harness.clock().after(attachment.interval(harness)));
    }

    fn wake(&self) -> Option<Wake> {
        let wake = Wake::soon(TOPIC, format!("the goals in {}", self.attachment.as_ref()?.label()));
        if self.schedule.message.is_some() { Some(wake) } else { self.schedule.next_wake.map(|due| wake.at(due)) }
    }

    fn save_schedule(&self, harness: &Harness) -> Result<()> {
        let key = self.attachment.as_ref().map(Attachment::schedule_key);
        key.map_or(Ok(()), |key| harness.store().set(harness.session(), &key, &self.schedule))
    }

    fn load(&mut self, harness: &Harness) -> Result<()> {
        let revision = harness.branch().load::<Option<Attachment>>(TOPIC)?;
        let inherited = revision.as_ref().is_some_and(|revision| revision.inherited);
        (self.attachment, self.schedule) = (revision.and_then(|revision| revision.value), Schedule::default());
        if let Some(attachment) = &mut self.attachment {
            let stored = |session| harness.store().get(session, &attachment.schedule_key());
            self.schedule = stored(harness.session())?.or(stored(&attachment.owner)?).unwrap_or_default();
            attachment.owner = harness.session().clone();
            harness.frontend().add_tools(&tools::NAMES);
        }
        if inherited {
            self.schedule.meter.stop();
            self.schedule.message = None;
            if self.is_in(&Phase::Running) {
                self.enter(Phase::Paused("this session is a fork of the one that was working on it".into()));
            }
        }
        self.show(harness);
        Ok(())
    }

    /// Brings the gate and the footer into line.
    fn show(&self, harness: &Harness) {
        let drafted = self.attachment.as_ref().filter(|attachment| attachment.phase == Phase::Drafting);
        let restriction = drafted.map(|attachment| Restriction {
            name: "goals drafting".into(),
            advice: "Finish the draft, then call RequestPlanReview".into(),
            scope: Scope::Exploring {
                writable: harness.host().resolve(&attachment.label()),
                shell_asks: true,
                tools: vec![tools::REVIEW.into()],
                commands: Vec::new(),
            },
        });
        harness.restrict(TOPIC, restriction);
        let footer = self.attachment.as_ref().map(|attachment| match (&attachment.phase, self.schedule.next_wake) {
            (Phase::Drafting, _) => "[goals ✎ drafting]".into(),
            (Phase::Running, Some(due)) => format!("[goals ● next wake {}]", time_of_day(due)),
            (Phase::Running, None) => "[goals ○ waiting for you]".into(),
            (Phase::Paused(_), _) => "[goals ○ paused]".into(),
            (Phase::Finished, _) => "[goals ✓ finished]".into(),
        });
        harness.frontend().set_status(TOPIC, footer.as_deref());
    }
}

impl GoalsFile {
    fn live(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Meters, applies `change`, stores the result, and brings the wake, the gate and the footer into line with it.
    fn update<T>(&self, harness: &Harness, change: impl FnOnce(&mut Live) -> Result<T>) -> Result<T> {
        harness.require_ownership()?;
        let mut live = self.live();
        let (attachment, wake) = (live.attachment.clone(), live.wake());
        live.schedule.meter.catch_up(harness)?;
        live.save_schedule(harness)?;
        let changed = change(&mut live);
        let is_working = live.is_working();
        live.schedule.meter.switch(harness, is_working, is_working)?;
        live.save_schedule(harness)?;
        if live.attachment != attachment {
            harness.branch().save(TOPIC, &live.attachment)?;
            harness.warn_once(live.publish_change(harness, attachment.as_ref()));
        }
        if live.attachment != attachment || live.wake() != wake {
            live.show(harness);
            live.ticker = None;
        }
        if is_working && live.ticker.is_none() {
            live.ticker = Some(self.keep_time(harness));
        }
        crate::align_wake(harness, TOPIC, live.wake())?;
        changed
    }

    fn attachment(&self) -> Result<Attachment> {
        self.live().attachment().cloned()
    }

    /// It is being drafted, or its wakes are on.
    pub fn is_going(&self) -> bool {
        let live = self.live();
        live.is_in(&Phase::Drafting) || live.is_in(&Phase::Running)
    }

    pub fn pause(&self, harness: &Harness, reason: &str) -> Result<()> {
        self.update(harness, |live| live.attachment().map(drop).map(|()| live.enter(Phase::Paused(reason.into()))))
    }

    /// The file itself is kept.
    fn clear(&self, harness: &Harness) -> Result<()> {
        self.pause(harness, "by /goals clear")?;
        self.update(harness, |live| Ok(live.attachment.take())).map(drop)
    }

    pub fn status(&self, harness: &Harness) -> Vec<String> {
        let (Ok(attachment), mut schedule) = (self.attachment(), self.live_schedule()) else { return Vec::new() };
        harness.warn_once(schedule.meter.catch_up(harness));
        let goals = disk::read(&attachment.path(harness)).map_or_else(|error| error.cause, |file| file.summary());
        let next = schedule.next_wake.map(|due| format!(", next at {}", time_of_day(due))).unwrap_or_default();
        let judge = crate::judge::choice(harness).map_or_else(|error| error.cause, |choice| choice.to_string());
        vec![
            format!("Goals file: {} is {}", attachment.label(), attachment.standing()),
            format!("Goals: {goals}"),
            format!("Wakes: every {}{next}", short_time(attachment.interval(harness))),
            format!("Judge: {judge}"),
            format!("Used: {}", attachment.budget.against(&schedule.meter.used)),
        ]
    }

    fn live_schedule(&self) -> Schedule {
        self.live().schedule.clone()
    }
}
