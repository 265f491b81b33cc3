//! A loop, and how events change it.

use std::time::Duration;

use jiff::Timestamp;
use reins_core::budget::Budget;
use reins_core::wake::Wake;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::syntax::Request;
use crate::tick::{Decision, Poke};
use crate::values::{Cap, Span, Threshold};

pub(crate) const WATCH: &str = "watch";

/// A stored format, like the types in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Loop {
    pub(crate) id: String,
    /// With none, it only wakes the agent toward its goal.
    pub(crate) prompt: Option<String>,
    pub(crate) interval: Span,
    pub(crate) cap: Cap,
    pub(crate) expires: Timestamp,
    /// From its start to its expiry.
    pub(crate) lifetime: Span,
    /// With none, the settings decide.
    pub(crate) threshold: Option<Threshold>,
    pub(crate) budget: Budget,
    /// The id of a goal that was complete before the loop began.
    pub(crate) earlier_goal: Option<String>,
    /// Of delivered wakes.
    pub(crate) count: u32,
    pub(crate) status: Status,
    pub(crate) last_tick: Option<Tick>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Active { next: Timestamp },
    Paused(Pause),
    Stopped(Stop),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pause {
    User,
    Fork,
    /// The user stopped it, then went back in the tree to where it ran.
    Rewound,
    Goal {
        id: String,
        state: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stop {
    User,
    Expired,
    GoalComplete,
    GoalGone,
    Cap,
    /// With the limit, as the user reads it.
    Budget(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tick {
    pub(crate) at: Timestamp,
    pub(crate) decision: Decision,
    /// Further ticks that fell due before this one could be decided.
    pub(crate) missed: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// Any decision but a wake, which counts only once it is delivered.
    Decided(Decision),
    Delivered {
        iteration: u32,
        poke: Poke,
    },
    Pause(Pause),
    Resume,
    /// Carries on under this budget. One that ran out of wakes or of time gets as much again.
    Renew(Budget),
    Stop(Stop),
    Edit(Edit),
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Prompt(Option<String>),
    Interval(Span),
    Cap(Cap),
    Threshold(Threshold),
}

pub(crate) fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.saturating_add(by).unwrap_or(Timestamp::MAX)
}

impl Loop {
    pub(crate) fn start(request: Request, settings: &Settings, earlier_goal: Option<String>, now: Timestamp) -> Self {
        let interval = request.interval.max(Span::SHORTEST_INTERVAL);
        let lifetime = request.lifetime.unwrap_or(settings.max_loop_duration);
        Self {
            id: format!("{:08x}", now.as_microsecond() as u32),
            prompt: request.prompt,
            interval,
            cap: request.cap.unwrap_or(request.lifetime.map_or(settings.max_iterations, |_| Cap::Unlimited)),
            expires: later(now, lifetime.duration()),
            lifetime,
            threshold: request.threshold,
            budget: request.budget,
            earlier_goal,
            count: 0,
            status: Status::Active { next: later(now, interval.duration()) },
            last_tick: None,
        }
    }

    #[must_use]
    pub(crate) fn after(mut self, event: Event, now: Timestamp) -> Self {
        match event {
            Event::Delivered { iteration, poke } if iteration > self.count => {
                self.count = iteration;
                self.record(Decision::Wake(poke), now);
                // The tick that finds the cap reached need not wait an interval.
                self.rearm(if self.is_capped() { now } else { self.one_interval_from(now) });
            }
            Event::Decided(decision) if self.is_live() => {
                self.record(decision.clone(), now);
                match decision {
                    Decision::Pause(pause) => self.status = Status::Paused(pause),
                    Decision::Stop(stop) => self.status = Status::Stopped(stop),
                    _ => self.rearm(self.one_interval_from(now)),
                }
            }
            Event::Pause(pause) if self.is_live() => self.status = Status::Paused(pause),
            Event::Stop(stop) if self.is_live() => self.status = Status::Stopped(stop),
            Event::Resume if matches!(self.status, Status::Paused(_)) => {
                self.status = Status::Active { next: self.one_interval_from(now) };
            }
            Event::Renew(budget) => {
                if self.is_capped() {
                    self.count = 0;
                }
                if self.one_interval_from(now) >= self.expires {
                    self.expires = later(now, self.lifetime.duration());
                }
                (self.budget, self.status) = (budget, Status::Active { next: self.one_interval_from(now) });
            }
            Event::Edit(Edit::Prompt(prompt)) => self.prompt = prompt,
            Event::Edit(Edit::Cap(cap)) => self.cap = cap,
            Event::Edit(Edit::Threshold(threshold)) => self.threshold = Some(threshold),
            Event::Edit(Edit::Interval(interval)) => {
                self.interval = interval.max(Span::SHORTEST_INTERVAL);
                self.rearm(self.one_interval_from(now));
            }
            Event::Delivered { .. } | Event::Decided(_) | Event::Pause(_) | Event::Stop(_) | Event::Resume => {}
        }
        self
    }

    fn record(&mut self, decision: Decision, at: Timestamp) {
        let late = self.next().and_then(|next| Duration::try_from(at.duration_since(next)).ok()).unwrap_or_default();
        self.last_tick = Some(Tick { at, decision, missed: late.as_secs() / self.interval.duration().as_secs() });
    }

    fn rearm(&mut self, time: Timestamp) {
        if let Status::Active { next } = &mut self.status {
            *next = time;
        }
    }

    fn one_interval_from(&self, now: Timestamp) -> Timestamp {
        later(now, self.interval.duration())
    }

    /// `None` unless it is active.
    pub(crate) fn next(&self) -> Option<Timestamp> {
        if let Status::Active { next } = self.status { Some(next) } else { None }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.next().is_some()
    }

    /// Active or paused.
    pub(crate) fn is_live(&self) -> bool {
        !matches!(self.status, Status::Stopped(_))
    }

    pub(crate) fn is_capped(&self) -> bool {
        matches!(self.cap, Cap::Wakes(most) if self.count >= most)
    }

    /// Names the loop and the iteration, so that a stale wake is known, and none is counted twice.
    pub(crate) fn tick_key(&self) -> String {
        format!("tick:{}:{}", self.id, self.count + 1)
    }

    /// What it needs of the arbiter. The watch is always held, and so gets a look at the goal after every event.
    pub(crate) fn wakes(&self) -> Vec<Wake> {
        if !self.is_live() {
            return Vec::new();
        }
        let due = self.next().map_or(self.expires, |next| next.min(self.expires));
        let tick = Wake::soon(self.tick_key(), format!("the loop, every {}", self.interval)).at(due);
        let watch = Wake::soon(WATCH, "the loop's watch on the goal");
        vec![Wake { keeps_alive: self.is_active(), ..tick }, Wake { keeps_alive: false, ..watch }]
    }
}
