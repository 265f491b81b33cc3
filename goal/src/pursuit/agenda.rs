//! The goal and its queue: the state that follows the conversation's branch.

use reins_core::{Error, Harness, Result, SessionId};
use serde::{Deserialize, Serialize};

use super::goal::{Actor, Goal, State, Tally};
use crate::NAME;

const LONGEST_QUEUE: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Agenda {
    pub goal: Option<Goal>,
    /// In the order in which they will start.
    pub queue: Vec<Queued>,
    /// The session that holds the tallies, which a fork copies.
    owner: Option<SessionId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Queued {
    pub goal: Goal,
    pub high: bool,
}

impl Agenda {
    /// Returns its place, from 1.
    pub fn enqueue(&mut self, goal: Goal, high: bool) -> Result<usize> {
        if self.queue.len() == LONGEST_QUEUE {
            return Err(Error::refused(format!("the queue holds {LONGEST_QUEUE} goals already"))
                .help("remove one with /goal drop <n>"));
        }
        let index = self.queue.iter().position(|other| high && !other.high).unwrap_or(self.queue.len());
        self.queue.insert(index, Queued { goal, high });
        Ok(index + 1)
    }

    /// Takes out the entry whose place was typed.
    pub fn take(&mut self, typed: &str) -> Result<Goal> {
        let place = typed.parse().ok().filter(|place| (1..=self.queue.len()).contains(place));
        place.map(|place| self.queue.remove(place - 1).goal).ok_or_else(|| {
            Error::usage(format!("the queue has no entry {typed:?}"))
                .help("give a number that /goal queue lists; to start an objective with this word, put -- before it")
        })
    }

    pub fn prioritize(&mut self, typed: &str) -> Result<()> {
        self.take(typed).map(|goal| self.queue.insert(0, Queued { goal, high: true }))
    }

    /// The first of the queue takes the goal's place.
    pub fn advance(&mut self) {
        self.goal = (!self.queue.is_empty()).then(|| self.queue.remove(0).goal);
        self.goal.iter_mut().for_each(|goal| goal.tally.dormant = false);
    }

    pub fn advance_if_complete(&mut self) {
        if self.goal.as_ref().is_some_and(|goal| !goal.is_unfinished()) && !self.queue.is_empty() {
            self.advance();
        }
    }

    /// What the current branch points at, and whether it came from the session that this one was forked from.
    pub fn load(harness: &Harness) -> Result<(Self, bool)> {
        let Some(revision) = harness.branch().load::<Self>(NAME)? else { return Ok(Default::default()) };
        let mut agenda = revision.value;
        for goal in agenda.goal.iter_mut().chain(agenda.queue.iter_mut().map(|queued| &mut queued.goal)) {
            let stored = |session| harness.store().get::<Tally>(session, &tally_key(goal));
            goal.tally = match (stored(harness.session())?, &agenda.owner) {
                (None, Some(owner)) => stored(owner)?.unwrap_or_default(),
                (own, _) => own.unwrap_or_default(),
            };
        }
        agenda.goal.take_if(|goal| goal.tally.cancelled);
        agenda.queue.retain(|queued| !queued.goal.tally.cancelled);
        if revision.inherited {
            agenda.advance_if_complete();
            if let Some(goal) = &mut agenda.goal {
                goal.tally.meter.stop();
                if goal.is_going() {
                    goal.enter(State::Paused, Actor::System, "this session is a fork of the one that was pursuing it");
                }
            }
        }
        Ok((agenda, revision.inherited))
    }

    pub fn save(&mut self, harness: &Harness) -> Result<()> {
        self.owner = Some(harness.session().clone());
        harness.branch().save(NAME, self)
    }

    /// Differs whenever there is something new to save on the branch.
    pub fn digest(&self) -> u64 {
        super::progress::hash(&serde_json::to_string(self).unwrap_or_default())
    }
}

fn tally_key(goal: &Goal) -> String {
    format!("goal.tally.{}", goal.first_id.as_ref().unwrap_or(&goal.id))
}

pub(super) fn save_tally(harness: &Harness, goal: &Goal, tally: &Tally) -> Result<()> {
    harness.store().set(harness.session(), &tally_key(goal), tally)
}
