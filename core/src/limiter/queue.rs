//! Decides which waiting requests may go to a provider whose limits are unknown. No clock, lock or I/O in here.
//!
//! A provider limits requests at once, or requests a second, and a 429 does not say which. So a refusal narrows
//! both estimates to the most that was lately accepted. When just one of them then holds the queue up, it is
//! widened on trial: the one that was never the real limit doubles out of the way, and the real one is tried
//! ever more seldom.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use governor::clock::{Clock, FakeRelativeClock};
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

use super::Ceilings;
use super::estimate::Estimate;
use crate::clock::Uptime;

/// A second, and a little for requests that reach the provider later than they left.
const PERIOD: Duration = Duration::from_millis(1020);
/// And a little less for counting what was accepted, so that the count is never more than a second really held.
const SURE_PERIOD: Duration = Duration::from_millis(980);
/// How far back "lately" goes.
const MEMORY: Duration = Duration::from_millis(2100);
/// Estimates this stale are dropped.
const FORGET_AFTER: Duration = Duration::from_secs(300);
const SHORTEST_HOLD: Duration = Duration::from_millis(20);
const LONGEST_HOLD: Duration = Duration::from_secs(60);

/// A place in the queue. The main agent goes first, then the oldest ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(super) is_worker: bool,
    pub(super) ticket: u64,
    pub(crate) not_before: Uptime,
}

impl Place {
    fn rank(self) -> (bool, u64) {
        (self.is_worker, self.ticket)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Answered,
    Refused {
        retry_after: Option<Duration>,
    },
    /// Failed or given up for a reason that says nothing of the limits.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Limit {
    AtOnce,
    PerSecond,
}

#[derive(Clone, Copy, Debug)]
struct Flight {
    start: Uptime,
    /// The estimate that was on trial when it left.
    trying: Option<Limit>,
}

type Pacer = RateLimiter<NotKeyed, InMemoryState, FakeRelativeClock, NoOpMiddleware<Nanos>>;

#[derive(Default)]
pub(super) struct Queue {
    waiting: BTreeMap<(bool, u64), Place>,
    flying: HashMap<u64, Flight>,
    /// Start and end of the requests that lately ended unrefused.
    landed: VecDeque<(Uptime, Uptime)>,
    at_once: Estimate,
    per_second: Estimate,
    /// The estimate last widened, and when a refusal of that would have come back.
    trial: Option<(Limit, Uptime)>,
    quickest_refusal: Option<Duration>,
    /// Workers send nothing for `hold` from `held_at`.
    held_at: Uptime,
    hold: Duration,
    last_use: Uptime,
    ceilings: Ceilings,
    pacer: Option<Pacer>,
}

impl Queue {
    pub(super) fn set_ceilings(&mut self, ceilings: Ceilings) {
        if ceilings.requests_per_minute != self.ceilings.requests_per_minute {
            // Evenly spaced: any burst would let some minute hold more than the ceiling.
            let quota =
                ceilings.requests_per_minute.and_then(|rate| Quota::with_period(Duration::from_secs(60) / rate.get()));
            self.pacer = quota.map(|quota| RateLimiter::direct_with_clock(quota, FakeRelativeClock::default()));
        }
        self.ceilings = ceilings;
    }

    pub(super) fn join(&mut self, place: Place, now: Uptime) {
        if self.flying.is_empty() && now > self.last_use + FORGET_AFTER {
            (self.at_once, self.per_second, self.hold) = Default::default();
        }
        self.waiting.insert(place.rank(), place);
    }

    pub(super) fn leave(&mut self, place: Place, outcome: Outcome, now: Uptime) {
        self.waiting.remove(&place.rank());
        let Some(flight) = self.flying.remove(&place.ticket) else { return };
        self.last_use = now;
        while self.landed.front().is_some_and(|&(_, end)| end + MEMORY < now) {
            self.landed.pop_front();
        }
        match outcome {
            Outcome::Refused { retry_after } => return self.refused(flight, retry_after, now),
            Outcome::Answered => {
                flight.trying.into_iter().for_each(|limit| self.estimate(limit).try_succeeded(flight.start))
            }
            Outcome::Other => {}
        }
        self.landed.push_back((flight.start, now));
    }

    /// The tickets that may go now, and when to ask again even if nothing joins or leaves.
    #[must_use]
    pub(super) fn admit(&mut self, now: Uptime) -> (Vec<u64>, Option<Uptime>) {
        let mut admitted = Vec::new();
        loop {
            match self.admit_one(now) {
                Ok(ticket) => admitted.push(ticket),
                Err(look_again) => return (admitted, look_again),
            }
        }
    }

    fn admit_one(&mut self, now: Uptime) -> Result<u64, Option<Uptime>> {
        let held_until = self.held_at + self.hold;
        let ready_at =
            |place: &Place| if place.is_worker { place.not_before.max(held_until) } else { place.not_before };
        let mut ready = self.waiting.values().copied().filter(|place| ready_at(place) <= now);
        let Some(first) = ready.next() else { return Err(self.waiting.values().map(ready_at).min()) };
        if self.ceilings.concurrent.is_some_and(|most| self.flying.len() >= most.get() as usize) {
            return Err(None);
        }
        let rate_frees_at = self.rate_frees_at(now);
        let in_the_way = match (self.at_once.is_reached(self.flying.len()), rate_frees_at) {
            (false, None) => None,
            (true, None) => Some(Limit::AtOnce),
            (false, Some(_)) => Some(Limit::PerSecond),
            (true, Some(_)) => return Err(rate_frees_at),
        };
        // A trial risks a refusal, so it takes the request that had longest to wait anyway.
        let place = if in_the_way.is_some() { ready.next_back().unwrap_or(first) } else { first };
        if let Some(limit) = in_the_way {
            let try_at = self.estimate(limit).next_try.max(self.trial.map_or(now, |(_, verdict_at)| verdict_at));
            if try_at > now {
                return Err(Some(rate_frees_at.map_or(try_at, |at| at.min(try_at))));
            }
        }
        self.pace(now).map_err(Some)?;
        if let Some(limit) = in_the_way {
            self.estimate(limit).widen();
            self.trial = Some((limit, now + (2 * self.quickest_refusal.unwrap_or_default()).max(SHORTEST_HOLD)));
        }
        let trying = self.trial.filter(|&(_, verdict_at)| now < verdict_at).map(|(limit, _)| limit);
        self.waiting.remove(&place.rank());
        self.flying.insert(place.ticket, Flight { start: now, trying });
        Ok(place.ticket)
    }

    fn refused(&mut self, flight: Flight, retry_after: Option<Duration>, now: Uptime) {
        let took = now - flight.start;
        self.quickest_refusal = Some(self.quickest_refusal.map_or(took, |quickest| quickest.min(took)));
        let (at_once, per_second) = self.lately_accepted(now);
        for (limit, accepted) in [(Limit::AtOnce, at_once), (Limit::PerSecond, per_second)] {
            if flight.trying.is_none_or(|trying| trying == limit) {
                self.estimate(limit).narrow(accepted);
            }
        }
        if let Some(limit) = flight.trying {
            return self.estimate(limit).try_failed(now);
        }
        // Requests that left before the last hold began were refused for the same reason as the one that began it.
        if flight.start >= self.held_at {
            let recovered = self.starts().any(|start| start > self.held_at && start < flight.start);
            let doubled = if recovered { SHORTEST_HOLD } else { (self.hold * 2).max(SHORTEST_HOLD) };
            // With nothing accepted lately the provider is shut to everyone, for as long as it says.
            // One that keeps saying "in 6 ms" is soon asked only once a second.
            let shut = |told: Duration| told.max(doubled.min(Duration::from_secs(1)));
            let hold = retry_after.map_or(doubled, |told| if per_second == 0 { shut(told) } else { doubled.min(told) });
            (self.held_at, self.hold) = (now, hold.clamp(SHORTEST_HOLD, LONGEST_HOLD));
        }
    }

    /// The most requests at once, and in one period, among those lately sent and not refused.
    fn lately_accepted(&self, now: Uptime) -> (usize, usize) {
        let spans =
            || self.landed.iter().copied().chain(self.flying.values().map(|flight| (flight.start, Uptime::MAX)));
        let recent = self.starts().filter(|&start| start + MEMORY >= now);
        (most_overlapping(spans()), most_overlapping(recent.map(|start| (start, start + SURE_PERIOD))))
    }

    /// While the last period holds as many starts as the estimate allows: when it no longer will.
    fn rate_frees_at(&self, now: Uptime) -> Option<Uptime> {
        let limit = self.per_second.limit()?;
        let mut starts: Vec<_> = self.starts().filter(|&start| start + PERIOD > now).collect();
        let surplus = starts.len().checked_sub(limit)?;
        Some(*starts.select_nth_unstable(surplus).1 + PERIOD)
    }

    fn starts(&self) -> impl Iterator<Item = Uptime> {
        self.landed.iter().map(|&(start, _)| start).chain(self.flying.values().map(|flight| flight.start))
    }

    /// Takes a turn under the user's `requests_per_minute`, or says when the next one is.
    fn pace(&self, now: Uptime) -> Result<(), Uptime> {
        let Some(pacer) = &self.pacer else { return Ok(()) };
        pacer.clock().advance(now.saturating_sub(pacer.clock().now().into()));
        pacer.check().map_err(|early| early.earliest_possible().into())
    }

    fn estimate(&mut self, limit: Limit) -> &mut Estimate {
        match limit {
            Limit::AtOnce => &mut self.at_once,
            Limit::PerSecond => &mut self.per_second,
        }
    }
}

fn most_overlapping(spans: impl Iterator<Item = (Uptime, Uptime)>) -> usize {
    let mut edges: Vec<(Uptime, isize)> = spans.flat_map(|(start, end)| [(start, 1), (end, -1)]).collect();
    edges.sort_unstable();
    let levels = edges.iter().scan(0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.max().unwrap_or(0).unsigned_abs()
}
