//! What the user can do to a goal.

use reins_core::budget::{Budget, short_time};
use reins_core::services::Departure;
use reins_core::text::one_line;
use reins_core::{Error, Harness, Result};

use super::goal::{Actor, Goal, State, Terms, check_text};
use super::{Effect, Live, Pursuit, tools, wording};
use crate::settings::GoalSettings;
use crate::{Goals, fresh_id, judge, user};

impl Live {
    /// Stops the run and the workers of a goal that is about to go.
    fn abandon(&mut self, why: &str) {
        if self.agenda.goal.as_ref().is_some_and(|goal| goal.is_going() || goal.is_winding_down()) {
            self.effects.push(Effect::AbortWorkers(why.into()));
        }
        self.interrupt();
    }

    pub(super) fn require_vacancy(&self) -> Result<()> {
        self.agenda.goal.as_ref().filter(|goal| goal.is_unfinished()).map_or(Ok(()), |goal| {
            let objective = one_line(&goal.terms.objective, 80);
            Err(Error::refused(format!("there is a goal already, and it is {}: {objective}", goal.state.name()))
                .help("/goal add queues another, /goal replace swaps it, and /goal cancel ends it"))
        })
    }
}

pub(super) fn departure(harness: &Harness, goal: &Goal) -> Result<Departure> {
    let Terms { objective, criterion, check, budget } = &goal.terms;
    let timeout = short_time(harness.config().get::<GoalSettings>()?.check_timeout.0);
    let judge = criterion.as_ref().map(|_| judge::choice(harness)).transpose()?;
    let limits = [
        Some(format!("Budget: {budget}")),
        check.as_ref().map(|check| format!("Check: {} (within {timeout})", one_line(check, 200))),
        criterion
            .as_ref()
            .zip(judge)
            .map(|(text, judge)| format!("Criterion: {} (judge {judge})", one_line(text, 200))),
    ];
    let title = format!("Goal: {}", one_line(objective, 200));
    Ok(Departure { title, limits: limits.into_iter().flatten().collect(), paths: Vec::new() })
}

impl Pursuit {
    /// A goal of the user's, with their defaults, that is fit to start or to queue.
    async fn prepare(&self, harness: &Harness, mut terms: Terms) -> Result<Goal> {
        let defaults = harness.config().get::<GoalSettings>()?.budget;
        terms.budget = user::offer_limits(harness, &terms.objective, terms.budget).await?.or(defaults);
        self.check_prices(harness, &terms).await?;
        let ceiling = terms.budget;
        Ok(Goal::new(fresh_id(), terms, Actor::User, ceiling))
    }

    pub(super) async fn check_prices(&self, harness: &Harness, terms: &Terms) -> Result<()> {
        if let Some(prices) = user::check_prices(harness, terms.budget, terms.criterion.is_some()).await? {
            self.live().prices = Some(prices);
        }
        Ok(())
    }

    pub(super) async fn enqueue(&self, harness: &Harness, terms: Terms, high: bool) -> Result<String> {
        terms.validate()?;
        let goal = self.prepare(harness, terms).await?;
        let budget = goal.terms.budget;
        let place = self.update(harness, |live, _| {
            let place = live.agenda.enqueue(goal, high)?;
            // The goal may have finished while the user was being asked.
            if !harness.main_state().running {
                live.agenda.advance_if_complete();
            }
            Ok(place)
        })?;
        Ok(format!("Queued as number {place}, with {budget}."))
    }

    pub fn pause(&self, harness: &Harness, reason: &str) -> Result<()> {
        self.update(harness, |live, _| {
            let goal = live.goal()?;
            if !goal.is_unfinished() || matches!(goal.state, State::BudgetLimited(_)) {
                return goal.require_active();
            }
            goal.enter(State::Paused, Actor::User, reason);
            live.interrupt();
            live.effects.push(Effect::AnnounceState);
            Ok(())
        })
    }

    /// The user has answered what the goal was blocked on.
    pub fn unblock(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |live, _| {
            live.agenda.goal.as_mut().filter(|goal| goal.state == State::Blocked).map_or(Ok(()), Goal::resume)
        })
    }

    pub(super) fn cancel(&self, harness: &Harness) -> Result<String> {
        self.update(harness, |live, _| {
            let goal = live.goal()?.clone();
            live.abandon("the goal was cancelled");
            live.effects.push(Effect::Cancel);
            (live.agenda.goal, live.untold) = (None, goal.is_unfinished());
            let queue = if live.agenda.queue.is_empty() { "" } else { " The queue is kept; /goal skip starts it." };
            Ok(format!("The goal is cancelled. Used: {}.{queue}", wording::usage(&goal)))
        })
    }

    /// Changes the terms, and tells a model that is at work at once.
    fn amend(&self, harness: &Harness, amend: impl FnOnce(&mut Goal)) -> Result<()> {
        self.update(harness, |live, _| {
            let goal = live.goal()?;
            if !goal.is_unfinished() {
                return goal.require_active();
            }
            amend(goal);
            live.untold = true;
            if harness.main_state().running {
                live.tell_model(harness);
            }
            Ok(())
        })
    }

    pub(super) fn edit(&self, harness: &Harness, objective: &str) -> Result<()> {
        check_text("objective", objective)?;
        self.amend(harness, |goal| (goal.terms.objective, goal.creator) = (objective.into(), Actor::User))
    }

    pub(super) async fn set_limits(&self, harness: &Harness, limits: Budget) -> Result<()> {
        let terms = self.require_goal(harness)?.terms;
        self.check_prices(harness, &Terms { budget: limits.or(terms.budget), ..terms }).await?;
        if limits.is_empty() { Ok(()) } else { self.amend(harness, |goal| goal.set_user_limits(limits)) }
    }
}

impl Goals {
    /// Starts a goal of the user's. Its first turn begins as soon as the session is idle.
    pub async fn start(&self, harness: &Harness, terms: Terms) -> Result<()> {
        self.begin(harness, terms, false).await
    }

    pub(super) async fn begin(&self, harness: &Harness, terms: Terms, replace: bool) -> Result<()> {
        terms.validate()?;
        harness.own().await?;
        let check_vacancy = |live: &Live| if replace { Ok(()) } else { live.require_vacancy() };
        check_vacancy(&self.pursuit.live())?;
        if harness.host().catalog().await?.primary.is_none() {
            return Err(Error::refused("Pi has no model to work on a goal").help("run `reins`, and there /login"));
        }
        let goal = self.pursuit.prepare(harness, terms).await?;
        self.make_way_for_goal(harness, Some(departure(harness, &goal)?)).await?;
        harness.frontend().add_tools(&tools::DEFERRED);
        self.pursuit.update(harness, |live, _| {
            check_vacancy(live)?;
            live.abandon("the goal was replaced");
            live.agenda.goal = Some(goal);
            Ok(())
        })
    }

    /// Carries a stopped or reopened goal on. `limits` replace those of their kinds.
    pub async fn resume(&self, harness: &Harness, limits: Budget) -> Result<()> {
        harness.own().await?;
        self.carry_on(harness, limits).await
    }

    pub(super) async fn carry_on(&self, harness: &Harness, limits: Budget) -> Result<()> {
        self.pursuit.set_limits(harness, limits).await?;
        self.pursuit.require_goal(harness)?.resume()?;
        self.make_way_for_goal(harness, None).await?;
        self.pursuit.update(harness, |live, _| live.goal()?.resume().map(|()| live.effects.push(Effect::AnnounceState)))
    }

    pub(super) async fn skip(&self, harness: &Harness) -> Result<String> {
        if self.pursuit.live().agenda.queue.is_empty() {
            return Err(Error::refused("no goal is queued, so nothing was skipped").help("/goal cancel ends this one"));
        }
        self.make_way_for_goal(harness, None).await?;
        harness.frontend().add_tools(&tools::DEFERRED);
        self.pursuit.update(harness, |live, _| {
            live.abandon("the goal was skipped");
            live.agenda.advance();
            Ok(wording::next_in_queue(live.goal()?))
        })
    }
}
