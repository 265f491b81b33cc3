//! The loop from outside the conversation: its changes as facts, and the user's word in return.

use reins_core::budget::Budget;
use reins_core::bus::Fact;
use reins_core::control::{Direction, Driver, Standing};
use reins_core::{Error, Harness, Result};

use crate::state::{Event, Loop, Pause, Status, Stop};
use crate::{Pacemaker, display};

pub(crate) fn publish(harness: &Harness, it: &Loop) {
    let state = match &it.status {
        Status::Active { .. } => "active",
        Status::Paused(_) => "paused",
        Status::Stopped(Stop::User | Stop::GoalGone) => "cancelled",
        Status::Stopped(Stop::GoalComplete) => "complete",
        Status::Stopped(Stop::Cap | Stop::Expired) => "ran_out",
        Status::Stopped(Stop::Budget(_)) => "budget_limited",
    };
    let needs_user = matches!(it.status, Status::Stopped(Stop::Cap | Stop::Expired | Stop::Budget(_)));
    harness.warn_once(harness.bus().publish(&Fact::DriverChanged(Standing {
        driver: Driver::Loop,
        id: it.id.clone(),
        title: it.prompt.clone().unwrap_or("wake toward the goal".into()),
        state: state.into(),
        reason: if it.is_active() { String::new() } else { display::standing(it, harness.clock().now()) },
        needs_user,
        is_news: needs_user || it.status == Status::Stopped(Stop::GoalComplete),
    })));
}

impl Pacemaker {
    pub(crate) async fn heed(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        let named = |id: &str| {
            self.current().filter(|it| it.id == id).ok_or_else(|| Error::refused("the session no longer has that loop"))
        };
        match (direction, self.current().filter(Loop::is_active)) {
            (Direction::Halt, Some(it)) => self.advance(harness, &it, Event::Pause(Pause::User))?,
            (Direction::Resume { driver: Driver::Loop, id, limits }, _) => {
                self.renew(harness, &named(id)?, *limits).await?;
            }
            (Direction::Cancel { driver: Driver::Loop, id }, _) => {
                self.advance(harness, &named(id)?, Event::Stop(Stop::User))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    async fn renew(&self, harness: &Harness, it: &Loop, limits: Budget) -> Result<()> {
        let (budget, used) = (limits.or(it.budget), self.live().used(harness)?);
        if let Some(limit) = budget.reached(&used) {
            return Err(Error::refused(format!("the loop's budget is spent: {}", budget.against(&used)))
                .help(format!("raise it with --{}", limit.flag().name)));
        }
        self.live().overspent = None;
        self.live().ended_by_budget = false;
        let event = if it.is_live() && limits.is_empty() { Event::Resume } else { Event::Renew(budget) };
        self.advance(harness, it, event)?;
        self.refresh_prices(harness).await
    }
}
