//! `/goal`: one objective, pursued turn after turn.
//!
//! Every change goes through [`Pursuit::update`]. It meters, applies the change, stores the result, and then brings
//! the wake, the gate and the footer into line with it. So an active goal always has a run under way or a wake to come.

mod agenda;
pub(crate) mod commands;
mod completion;
mod direction;
mod events;
mod goal;
mod machine;
mod progress;
mod report;
mod start;
mod timers;
pub(crate) mod tools;
mod wording;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use reins_core::services::{Restriction, Scope};
use reins_core::{Catalog, Error, Harness, Level, Message, Result};
use tokio_util::sync::DropGuard;

use self::agenda::{Agenda, save_tally};
pub use self::goal::{Actor, Terms};
use self::goal::{Goal, State};
pub use self::report::Report;
use crate::NAME;

const WAKE: &str = "continue";

/// Clones share everything.
#[derive(Clone, Default)]
pub(crate) struct Pursuit(Arc<Mutex<Live>>);

#[derive(Default)]
struct Live {
    agenda: Agenda,
    saved_digest: u64,
    run: events::Run,
    /// Known only under a cost budget.
    prices: Option<Catalog>,
    /// The model has not heard of the latest change.
    untold: bool,
    /// A goal has been worked on in this process, so its state is the exit status.
    pursued: bool,
    /// The goal has just been read from another branch, so how it stands is no news.
    rewound: bool,
    /// The goal has come from the queue, with no command of the user's to take one first.
    owes_snapshot: bool,
    last_reply: String,
    footer: Option<String>,
    restricting: bool,
    /// Dropping either ends its task.
    ticker: Option<DropGuard>,
    poller: Option<(String, DropGuard)>,
    effects: Vec<Effect>,
}

#[derive(PartialEq)]
enum Effect {
    Interrupt,
    Cancel,
    Announce(String),
    /// Tells the user how the goal now stands.
    AnnounceState,
    AbortWorkers(String),
    ResumeWorkers,
}

impl Live {
    fn goal(&mut self) -> Result<&mut Goal> {
        self.agenda.goal.as_mut().ok_or_else(|| Error::refused("there is no goal").help("/goal <objective> starts one"))
    }

    /// Ends the run that is working on the goal, without that being taken for Esc.
    fn interrupt(&mut self) {
        if self.run.engaged {
            self.run.cut_short = true;
            self.effects.push(Effect::Interrupt);
        }
    }

    fn store(&mut self, harness: &Harness, before: Option<&Goal>) -> Result<()> {
        let current = self.agenda.goal.as_ref().map(|goal| &goal.id);
        if let Some(gone) = before.filter(|before| Some(&before.id) != current) {
            let mut tally = gone.tally.clone();
            tally.meter.stop();
            tally.cancelled = self.effects.contains(&Effect::Cancel);
            save_tally(harness, gone, &tally)?;
        }
        if let Some(goal) = &mut self.agenda.goal {
            // A run that the user typed is their word, even if this process did not see it start.
            let main = harness.main_state();
            goal.tally.dormant &= !main.running || main.automatic;
            let is_awake = goal.is_active() && !goal.tally.dormant;
            self.pursued |= is_awake;
            self.run.engaged |= is_awake && main.running;
            // What a run spends after the goal has stopped, such as its last reply, is still the goal's.
            let is_counting = goal.is_going()
                || goal.is_winding_down()
                || self.run.engaged
                || (goal.is_left_running() && !self.run.attended);
            let is_timing = is_awake && goal.wait().is_none() && harness.hold().is_none();
            goal.tally.meter.switch(harness, is_counting, is_timing)?;
            if before.is_none_or(|before| before.id != goal.id || before.tally != goal.tally) {
                save_tally(harness, goal, &goal.tally)?;
            }
        }
        if self.agenda.digest() != self.saved_digest {
            self.agenda.save(harness)?;
            self.saved_digest = self.agenda.digest();
        }
        Ok(())
    }

    /// What follows from a change of state, whoever made it.
    fn note_change(&mut self, before: Option<&Goal>) {
        let Some(goal) = &self.agenda.goal else { return };
        let Some(before) = before.filter(|before| before.id == goal.id) else { return };
        let began_waiting = goal.wait().is_some() && before.wait().is_none();
        if before.state.name() == goal.state.name() && !began_waiting {
            return;
        }
        self.effects.push(Effect::AnnounceState);
        self.untold |= goal.actor != Actor::Model && !began_waiting;
        match (&before.state, &goal.state) {
            (_, State::BudgetLimited(_)) => self.effects.push(Effect::AbortWorkers(goal.reason.clone())),
            (State::UsageLimited { .. }, State::Active) => self.effects.push(Effect::ResumeWorkers),
            _ => {}
        }
    }

    fn align(&mut self, harness: &Harness) -> Result<()> {
        let goal = self.agenda.goal.as_ref();
        let footer = goal.map(wording::footer);
        if footer != self.footer {
            harness.frontend().set_status(NAME, footer.as_deref());
            self.footer = footer;
        }
        if goal.is_some_and(Goal::is_winding_down) != self.restricting {
            self.restricting = !self.restricting;
            let restriction = Restriction {
                name: "the goal's spent budget".into(),
                advice: "tell the user what is done and what is left".into(),
                scope: Scope::Only(vec![tools::GET.into()]),
            };
            harness.restrict(NAME, self.restricting.then_some(restriction));
        }
        crate::align_wake(harness, WAKE, goal.and_then(wording::wake))
    }

    fn tell_model(&mut self, harness: &Harness) {
        if std::mem::take(&mut self.untold) {
            harness.frontend().add_context(Message::hidden(NAME, wording::change(self.agenda.goal.as_ref())));
        }
    }
}

impl Pursuit {
    fn live(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whatever `change` did is stored, even if it then fails.
    fn update<T>(&self, harness: &Harness, change: impl FnOnce(&mut Live, Timestamp) -> Result<T>) -> Result<T> {
        harness.require_ownership()?;
        let mut live = self.live();
        let mut before = live.agenda.goal.clone();
        if let (Some(goal), Some(before)) = (&mut live.agenda.goal, &mut before) {
            goal.tally.meter.catch_up(harness)?;
            if goal.tally != before.tally {
                save_tally(harness, goal, &goal.tally)?;
                before.tally.clone_from(&goal.tally);
            }
        }
        let next = live.agenda.queue.first().map(|queued| queued.goal.id.clone());
        let changed = change(&mut live, harness.clock().now());
        live.owes_snapshot |= live.agenda.goal.as_ref().is_some_and(|goal| Some(&goal.id) == next.as_ref());
        live.note_change(before.as_ref());
        let stored = live.store(harness, before.as_ref()).and_then(|()| live.align(harness));
        harness.warn_once(live.publish_change(harness, before.as_ref()));
        self.align_timers(harness, &mut live, before.as_ref());
        let mut effects = std::mem::take(&mut live.effects);
        effects.dedup();
        // Other modules may ask about the goal as they act.
        drop(live);
        for effect in effects {
            match (effect, harness.workers()) {
                (Effect::Interrupt, _) => harness.frontend().interrupt(),
                (Effect::Announce(text), _) => harness.frontend().notify(Level::Info, &text),
                (Effect::AnnounceState, _) => self.announce(harness),
                (Effect::AbortWorkers(why), Some(workers)) => workers.abort_all(&why),
                (Effect::ResumeWorkers, Some(workers)) => drop(harness.warn_once(workers.resume_parked(harness))),
                (Effect::Cancel, _) | (Effect::AbortWorkers(_) | Effect::ResumeWorkers, None) => {}
            }
        }
        stored.and(changed)
    }

    fn announce(&self, harness: &Harness) {
        let Some(goal) = self.current(harness) else { return };
        let needs_user = goal.is_unfinished() && !goal.is_active() && goal.actor != Actor::User;
        let text = wording::announcement(&goal, harness.frontend().has_ui());
        harness.frontend().notify(if needs_user { Level::Warning } else { Level::Info }, &text);
    }

    /// A copy of the goal, with its usage up to date.
    fn current(&self, harness: &Harness) -> Option<Goal> {
        let mut goal = self.live().agenda.goal.clone()?;
        harness.warn_once(goal.tally.meter.catch_up(harness));
        Some(goal)
    }

    fn require_goal(&self, harness: &Harness) -> Result<Goal> {
        self.update(harness, |live, _| live.goal().cloned())
    }

    pub fn take_owed_snapshot(&self) -> bool {
        std::mem::take(&mut self.live().owes_snapshot)
    }

    pub fn is_going(&self) -> bool {
        self.live().agenda.goal.as_ref().is_some_and(Goal::is_going)
    }
}
