//! A goal's transitions. They are handed the time, and touch nothing but the goal.

use std::time::Duration;

use jiff::Timestamp;
use reins_core::budget::{Budget, Limit, Used};
use reins_core::text::one_line;
use reins_core::{Error, Failure, FailureKind, Result};

use super::goal::{Actor, Goal, State, Wait, WaitCause, WrapUp};
use super::progress::{Pace, Progress, hash};
use crate::LONGEST_DELAY;
use crate::judge::MOST_REJECTIONS;

pub(super) const STRIKES: u32 = 3;
const STRIKE_WAITS: [Duration; 2] = [Duration::from_mins(1), Duration::from_mins(10)];
const QUOTA_RETRY: Duration = Duration::from_mins(15);
/// A provider that says "try again at once", for ever, must not be asked at once.
const SOONEST_QUOTA_RETRY: Duration = Duration::from_mins(1);

fn after(now: Timestamp, delay: Duration) -> Timestamp {
    now.saturating_add(delay.min(LONGEST_DELAY)).unwrap_or(Timestamp::MAX)
}

impl Goal {
    pub fn enter(&mut self, state: State, actor: Actor, reason: impl Into<String>) {
        (self.state, self.actor, self.reason) = (state, actor, reason.into());
    }

    pub fn require_active(&self) -> Result<()> {
        if self.is_active() { Ok(()) } else { Err(self.stopped()) }
    }

    fn stopped(&self) -> Error {
        let remedy = if self.is_unfinished() { "the user can type /goal resume" } else { "start another" };
        Error::refused(format!("the goal is {}: {}", self.state.name(), self.reason)).help(remedy)
    }

    pub fn resume(&mut self) -> Result<()> {
        self.require_resumable()?;
        (self.tally.progress, self.tally.dormant) = (Progress::default(), false);
        self.enter(State::Active, Actor::User, "");
        Ok(())
    }

    /// `attended` when the user typed what started this run.
    pub fn resume_for_model(&mut self, attended: bool) -> Result<()> {
        let is_allowed = match (&self.state, self.actor) {
            (State::Active | State::Waiting(_), _) | (State::Paused, Actor::Model) => true,
            (State::Paused, Actor::Runtime) | (State::Blocked | State::UsageLimited { .. }, _) => attended,
            (State::Paused | State::BudgetLimited(_) | State::Complete, _) => false,
        };
        if !is_allowed {
            return Err(self.stopped());
        }
        self.require_resumable()?;
        if attended {
            self.tally.progress = Progress::default();
        }
        self.enter(State::Active, Actor::Model, "");
        Ok(())
    }

    fn require_resumable(&self) -> Result<()> {
        match self.terms.budget.reached(self.used()) {
            _ if !self.is_unfinished() => Err(self.stopped()),
            Some(limit) => Err(Error::refused(self.spent(limit)).help(format!(
                "raise it first, with /goal budget <n> <unit>, or with --{} on `reins goal --resume`",
                limit.flag().name
            ))),
            None => Ok(()),
        }
    }

    pub fn spent(&self, limit: Limit) -> String {
        let [used, most] = [self.used().of(limit), self.terms.budget.get(limit).unwrap_or_default()];
        format!("the budget of {} is spent ({} used)", limit.show(most), limit.show(used))
    }

    /// Stops an active goal if `used` reaches its budget, and says whether it did.
    pub fn enforce_budget(&mut self, used: Used) -> bool {
        let reached = self.terms.budget.reached(&used).filter(|_| self.is_active());
        reached.map(|limit| self.enter(State::BudgetLimited(WrapUp::Owed), Actor::Runtime, self.spent(limit))).is_some()
    }

    pub fn set_user_limits(&mut self, limits: Budget) {
        (self.terms.budget, self.ceiling) = (limits.or(self.terms.budget), limits.or(self.ceiling));
    }

    pub fn begin_wait(
        &mut self,
        cause: WaitCause,
        reason: &str,
        delay: Duration,
        until: Option<String>,
        now: Timestamp,
    ) {
        let actor = if matches!(cause, WaitCause::Asked | WaitCause::Strike) { Actor::Model } else { Actor::Runtime };
        self.enter(State::Waiting(Wait { cause, deadline: after(now, delay), until, not_before: now }), actor, reason);
    }

    /// The wait's command has exited 0.
    pub fn condition_met(&mut self, command: &str, now: Timestamp) {
        let State::Waiting(wait) = &mut self.state else { return };
        if wait.until.take_if(|until| until == command).is_none() {
            return;
        }
        // The same command again, such as a sleep, is only a timer by another name.
        if self.tally.progress.is_news(hash(&command)) {
            self.tally.progress.excuse_wait();
            wait.not_before = now;
        }
        (wait.cause, wait.deadline) = (WaitCause::Met, wait.not_before.max(now));
    }

    /// A run is starting, or a message has come.
    pub fn rouse(&mut self, now: Timestamp) {
        self.tally.dormant = false;
        match &self.state {
            State::Waiting(wait) if wait.cause == WaitCause::Asked && now < wait.deadline => {
                self.tally.progress.excuse_wait();
            }
            State::Waiting(_) => {}
            State::UsageLimited { resume_at: Some(time) } if *time <= now => {}
            _ => return,
        }
        self.enter(State::Active, Actor::Runtime, "");
    }

    /// An automatic turn has changed nothing.
    pub fn idled(&mut self, now: Timestamp) {
        let pace = self.tally.progress.idled(now);
        self.slow_down(pace, WaitCause::Stalled, "the last turns changed nothing", now);
    }

    pub fn failed(&mut self, failure: &Failure, auto_resume: bool, now: Timestamp) {
        let message = one_line(&failure.message, 300);
        match failure.kind {
            FailureKind::Quota | FailureKind::RateLimit => {
                let delay = failure.retry_after.map_or(QUOTA_RETRY, |delay| delay.max(SOONEST_QUOTA_RETRY));
                let resume_at = auto_resume.then(|| after(now, delay));
                let reset = failure.retry_after.filter(|_| !auto_resume).map(|delay| after(now, delay));
                let reset = reset.map(|time| format!(" (it resets at {})", crate::time_of_day(time)));
                self.enter(State::UsageLimited { resume_at }, Actor::Runtime, message + &reset.unwrap_or_default());
            }
            FailureKind::Transient => {
                let pace = self.tally.progress.failed(now);
                self.slow_down(pace, WaitCause::Outage, &format!("the provider is failing: {message}"), now);
            }
            FailureKind::Lasting => self.enter(State::Paused, Actor::Runtime, message),
        }
    }

    fn slow_down(&mut self, pace: Pace, cause: WaitCause, why: &str, now: Timestamp) {
        match (pace, &mut self.state) {
            (Pace::GoOn, _) => {}
            (Pace::BackOff(delay), State::Waiting(wait)) => {
                wait.not_before = after(now, delay);
                wait.deadline = wait.deadline.max(wait.not_before);
            }
            (Pace::BackOff(delay), _) => self.begin_wait(cause, why, delay, None, now),
            (Pace::GiveUp, _) => self.enter(State::Paused, Actor::System, format!("no_progress for 8 hours: {why}")),
        }
    }

    /// The model says that it is blocked. Returns in how many runs in a row it has.
    pub fn strike(&mut self, reason: &str, is_new_run: bool, now: Timestamp) -> u32 {
        let count = self.tally.progress.strike(reason, is_new_run);
        match STRIKE_WAITS.get(count as usize - 1) {
            Some(&delay) => self.begin_wait(WaitCause::Strike, reason, delay, None, now),
            None => self.enter(State::Blocked, Actor::Model, reason),
        }
        count
    }

    /// A claim of completion was turned back.
    pub fn rejected(&mut self, why: &str) {
        self.tally.progress.rejections += 1;
        if self.tally.progress.rejections >= MOST_REJECTIONS {
            let last = one_line(why, 200);
            let reason = format!(
                "no_progress: {MOST_REJECTIONS} claims of completion were rejected with no work between, so the goal \
                 is unverified. The last: {last}"
            );
            self.enter(State::Paused, Actor::System, reason);
        }
    }
}

/// Refuses `limits` where they would loosen the user's.
pub(super) fn keep_within(ceiling: Budget, limits: Budget) -> Result<()> {
    let loosened = ceiling.limits().find(|(limit, most)| limits.get(*limit).is_some_and(|asked| asked > *most));
    loosened.map_or(Ok(()), |(limit, most)| {
        Err(Error::refused(format!("the user set a limit of {}, and only they can raise it", limit.show(most)))
            .help("work within it, or say in your reply why more is needed"))
    })
}
