//! Answers the arbiter when one of the loop's wakes is due.

use reins_core::wake::{Delivery, Wake};
use reins_core::{Harness, Result};

use crate::compaction::{COMPACT, FOLLOW_UP};
use crate::settings::Settings;
use crate::state::{Event, Loop, WATCH};
use crate::tick::{self, Decision, Situation};
use crate::{Pacemaker, messages, peers};

impl Pacemaker {
    /// A change of state replaces or withdraws the wake, so holding it is right for all that starts nothing.
    pub(crate) async fn compose(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        let situation = peers::situation(harness).await?;
        // Read after the wait, in which the user may have changed it.
        let Some(it) = self.current().filter(Loop::is_live) else { return Ok(Delivery::Drop) };
        if let Some(stop) = it.ending(&situation) {
            return self.advance(harness, &it, Event::Decided(Decision::Stop(stop))).map(|()| Delivery::Drop);
        }
        if self.enforce_budget(harness)? {
            return Ok(Delivery::Drop);
        }
        let may_spend = it.is_active() && !it.goal(&situation).is_some_and(tick::is_stopped);
        match wake.key.as_str() {
            WATCH if it.is_released(&situation) => self.advance(harness, &it, Event::Resume).map(|()| Delivery::Hold),
            COMPACT if may_spend => {
                Ok(Delivery::Compact(messages::summary_instructions(Settings::or_default(harness))))
            }
            WATCH | COMPACT => Ok(Delivery::Hold),
            FOLLOW_UP if may_spend && needs_follow_up(harness, &it, &situation) => {
                Ok(Delivery::Turn(messages::follow_up(&it)))
            }
            FOLLOW_UP => {
                self.live().context.forgo_follow_up();
                Ok(Delivery::Drop)
            }
            key if key == it.tick_key() => self.tick(harness, &it, &situation).await,
            _ => Ok(Delivery::Drop),
        }
    }

    async fn tick(&self, harness: &Harness, it: &Loop, situation: &Situation) -> Result<Delivery> {
        match it.decide(situation) {
            Decision::Wake(poke) => {
                self.refresh_prices(harness).await?;
                self.live().composed = poke;
                Ok(Delivery::Turn(messages::poke(it, poke, it.goal(situation), &Settings::or_default(harness))))
            }
            Decision::NotActive | Decision::HoldForAgent | Decision::HoldForCompaction => Ok(Delivery::Hold),
            decision => self.advance(harness, it, Event::Decided(decision)).map(|()| Delivery::Hold),
        }
    }

    pub(crate) fn delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        self.live().context.delivered(&wake.key);
        let Some(it) = self.current().filter(|it| it.tick_key() == wake.key) else {
            return self.live().sync_wakes(harness);
        };
        let poke = self.live().composed;
        self.advance(harness, &it, Event::Delivered { iteration: it.count + 1, poke })?;
        let goals = harness.goals().filter(|_| peers::own_goal_is_active(harness));
        goals.map_or(Ok(()), |goals| goals.rouse(harness))
    }
}

/// Not when another run will bring the restatement to the model: a tick that is due, or our own goal's next turn.
fn needs_follow_up(harness: &Harness, it: &Loop, situation: &Situation) -> bool {
    let is_left_to_goal = peers::own_goal_is_active(harness) || it.goal(situation).is_some_and(|goal| goal.waiting);
    !situation.planning && !is_left_to_goal && it.next().is_some_and(|next| next > situation.now)
}
