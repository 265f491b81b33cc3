//! Steering a session from outside its conversation: holding all of it, or directing the work that goes on by itself.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::{Harness, Result, SessionEvent};

/// What starts turns with nobody typing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    Goal,
    GoalsFile,
    Loop,
    Cron,
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Goal => "goal",
            Self::GoalsFile => "goals file",
            Self::Loop => "loop",
            Self::Cron => "cron job",
        })
    }
}

/// A state that a [`Driver`] has just entered. Stored as JSON: a released field is never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub driver: Driver,
    pub id: String,
    /// The objective, file or prompt.
    pub title: String,
    /// One of a [goal's](crate::services::GoalStanding::state), or `cancelled`, `ran_out`, `interrupted` or `failed`.
    pub state: String,
    /// Why it stopped, or what its completion rests on.
    pub reason: String,
    /// It has stopped short, and not at the user's word.
    pub needs_user: bool,
    /// Someone who has left would want to be told.
    pub is_news: bool,
}

impl Standing {
    pub fn is_active(&self) -> bool {
        self.state == "active"
    }
}

/// The user's word, for whichever module it concerns.
#[derive(Clone, Debug, PartialEq)]
pub enum Direction {
    /// End what runs and pause what would go on. Nothing is discarded.
    Halt,
    /// The user has answered something: a goal that waits for them goes on.
    Answered,
    /// `limits` replace those of their kinds.
    Resume {
        driver: Driver,
        id: String,
        limits: Budget,
    },
    Cancel {
        driver: Driver,
        id: String,
    },
}

/// While the session is held, no wake goes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// Every agent waits before its next request, and a headless run stays alive.
    Paused,
    /// A headless run ends.
    Stopped,
}

impl Harness {
    pub fn hold(&self) -> Option<Hold> {
        self.wakes().desk.borrow().hold
    }

    pub fn set_hold(&self, hold: Option<Hold>) {
        if self.wakes().desk.send_if_modified(|desk| std::mem::replace(&mut desk.hold, hold) != hold) {
            self.observe(&SessionEvent::HoldChanged);
        }
    }

    /// Puts `direction` to every module, even if one fails. False if it concerned none of them.
    pub async fn direct(&self, direction: &Direction) -> Result<bool> {
        self.require_ownership()?;
        let mut heeded = Ok(false);
        for module in self.modules() {
            let also = module.direct(self, direction).await;
            heeded = heeded.and_then(|so_far| Ok(so_far | also?));
        }
        heeded
    }

    /// A request of the main agent's outside any run is one that the user has just asked for, such as a compaction.
    pub(crate) async fn unpaused(&self, is_main: bool) {
        let mut desk = self.wakes().desk.subscribe();
        let free = desk.wait_for(|desk| desk.hold != Some(Hold::Paused) || (is_main && !desk.main.running));
        free.await.map(drop).expect("the harness holds the sender");
    }
}
