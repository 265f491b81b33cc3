//! The goal from outside the conversation: its changes as facts, and the user's word in return.

use reins_core::bus::Fact;
use reins_core::control::{Direction, Driver, Standing};
use reins_core::{Error, Harness, Result};

use super::goal::{Actor, Goal, State};
use super::{Effect, Live};
use crate::Goals;

impl Goal {
    fn needs_user(&self) -> bool {
        self.is_unfinished() && !self.is_active() && self.actor != Actor::User
    }

    fn as_standing(&self) -> Standing {
        Standing {
            driver: Driver::Goal,
            id: self.id.clone(),
            title: self.terms.objective.clone(),
            state: self.state.name().into(),
            reason: if self.is_active() { String::new() } else { self.reason.clone() },
            needs_user: self.needs_user(),
            is_news: self.state == State::Complete || (self.needs_user() && !self.is_going()),
        }
    }
}

impl Live {
    pub(super) fn publish_change(&mut self, harness: &Harness, before: Option<&Goal>) -> Result<()> {
        let publish = |standing| harness.bus().publish(&Fact::DriverChanged(standing));
        let (rewound, goal) = (std::mem::take(&mut self.rewound), self.agenda.goal.as_ref());
        if let Some(gone) = before.filter(|old| old.is_unfinished() && goal.is_none_or(|goal| goal.id != old.id)) {
            let reason = match self.effects.contains(&Effect::Cancel) {
                true => "by the user",
                false if rewound => "left on another branch of the conversation",
                false => "another goal took its place",
            };
            let (state, reason) = ("cancelled".into(), reason.into());
            publish(Standing { state, reason, needs_user: false, is_news: false, ..gone.as_standing() })?;
        }
        fn gist(goal: &Goal) -> (&str, &str, &str, bool) {
            (&goal.id, &goal.terms.objective, goal.state.name(), goal.needs_user())
        }
        let changed = goal.filter(|goal| before.map(gist) != Some(gist(goal))).map(Goal::as_standing);
        changed.map_or(Ok(()), |standing| publish(Standing { is_news: standing.is_news && !rewound, ..standing }))
    }
}

impl Goals {
    pub(crate) async fn direct_goal(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        let pursuit = &self.pursuit;
        let require = |id: &str| {
            let is_current = pursuit.live().agenda.goal.as_ref().is_some_and(|goal| goal.id == id);
            is_current.then_some(()).ok_or_else(|| Error::refused("the session no longer has that goal"))
        };
        match direction {
            Direction::Halt if pursuit.is_going() => pursuit.pause(harness, "by `reins stop`")?,
            Direction::Answered if !self.file.is_going() => {
                pursuit.unblock(harness).and_then(|()| pursuit.rouse(harness))?
            }
            Direction::Resume { driver: Driver::Goal, id, limits } => {
                require(id)?;
                if self.file.is_going() {
                    return Err(Error::refused("the goals file is running").help("/goals pause stops it"));
                }
                self.carry_on(harness, *limits).await?;
            }
            Direction::Cancel { driver: Driver::Goal, id } => {
                require(id)?;
                pursuit.cancel(harness)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
