//! What the user is told about a loop.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use reins_core::budget::Used;
use reins_core::text::{count, one_line};

use crate::state::{Loop, Pause, Status, Stop, later};
use crate::tick::Decision;
use crate::values::{Cap, Span, Threshold};

/// Local time, with the date unless it is less than a day from `now`.
fn time(time: Timestamp, now: Timestamp) -> String {
    let format = if time.duration_since(now).as_hours().abs() < 23 { "%H:%M" } else { "%Y-%m-%d %H:%M" };
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

fn progress(it: &Loop) -> String {
    format!("{}/{}", it.count, if it.cap == Cap::Unlimited { "∞".into() } else { it.cap.to_string() })
}

pub(crate) fn footer(it: &Loop, now: Timestamp) -> Option<String> {
    let state = match it.status {
        Status::Active { .. } if it.is_capped() => "last wake".into(),
        Status::Active { next } if next >= it.expires => format!("ends {}", time(it.expires, now)),
        Status::Active { next } => format!("next {}", time(next, now)),
        Status::Paused(_) => "paused".into(),
        Status::Stopped(_) => return None,
    };
    Some(format!("loop {} · {} · {state}", it.interval, progress(it)))
}

pub(crate) fn title(it: &Loop) -> String {
    format!("Loop: {}", it.prompt.as_deref().map_or("wake toward the goal".into(), |prompt| one_line(prompt, 100)))
}

pub(crate) fn raised(asked: Span) -> Option<String> {
    let least = Span::SHORTEST_INTERVAL;
    (asked < least).then(|| format!("The interval was raised from {asked} to {least}, the shortest there is."))
}

/// The limits in force on a loop that starts at `now`, a line each.
pub(crate) fn limits(it: &Loop, threshold: Threshold, now: Timestamp) -> Vec<String> {
    let (first, expires) = (later(now, it.interval.duration()), time(it.expires, now));
    let end = match it.cap {
        _ if first >= it.expires => format!("It expires at {expires}, before its first wake: --for sets a longer time"),
        Cap::Unlimited => format!("No cap on wakes; it ends at {expires}"),
        Cap::Wakes(most) => {
            match (count(most as usize, "wake"), later(now, it.interval.duration().saturating_mul(most))) {
                (wakes, last) if last < it.expires => {
                    format!("The cap of {wakes} ends it at about {}; it expires at {expires}", time(last, now))
                }
                (wakes, _) => format!("It expires at {expires}, before its cap of {wakes}"),
            }
        }
    };
    vec![
        format!("Every {}, first at {}", it.interval, time(first, now)),
        end,
        format!("Budget: {}", if it.budget.is_empty() { "none".into() } else { it.budget.to_string() }),
        format!("Compaction threshold: {threshold}"),
    ]
}

/// One sentence on the state that it is in.
pub(crate) fn standing(it: &Loop, now: Timestamp) -> String {
    match &it.status {
        Status::Active { next } if *next <= now => "The loop is active, and a tick is due.".into(),
        Status::Active { next } => format!("The loop is active. Its next wake is at {}.", time(*next, now)),
        Status::Paused(Pause::Goal { state, .. }) => {
            format!("The loop is paused because the goal is {}. It resumes when the goal does.", one_line(state, 40))
        }
        Status::Paused(pause) => {
            let why = match pause {
                Pause::Fork => " because this session is a fork",
                Pause::Rewound => " because it was stopped on another branch",
                Pause::User | Pause::Goal { .. } => "",
            };
            format!("The loop is paused{why}. /loop resume carries it on.")
        }
        Status::Stopped(stop) => {
            let why = match stop {
                Stop::User => "you stopped it".into(),
                Stop::Expired => format!("it expired at {}", time(it.expires, now)),
                Stop::GoalComplete => "the goal is complete".into(),
                Stop::GoalGone => "its goal is gone, and it has no prompt".into(),
                Stop::Cap => "it reached its cap".into(),
                Stop::Budget(limit) => format!("it reached its budget of {limit}"),
            };
            format!("The loop ended after {}: {why}.", count(it.count as usize, "wake"))
        }
    }
}

/// `held` is the decision on a tick that is due and cannot go out yet.
pub(crate) fn status(it: &Loop, held: Option<Decision>, threshold: Threshold, used: &Used, now: Timestamp) -> String {
    let last_tick = match (held, &it.last_tick) {
        (Some(held), _) => held.to_string(),
        (None, Some(tick)) => {
            let missed = (tick.missed > 0 && it.is_live()).then(|| format!(", standing in for {} more", tick.missed));
            format!("{} at {}{}", tick.decision, time(tick.at, now), missed.unwrap_or_default())
        }
        (None, None) => "none yet".into(),
    };
    [
        standing(it, now),
        format!("Prompt: {}", it.prompt.as_deref().unwrap_or("none; it wakes the agent toward the goal")),
        format!("Interval: {}", it.interval),
        format!("Wakes: {}", progress(it)),
        format!("Expires: {}", time(it.expires, now)),
        format!("Spent: {}", it.budget.against(used)),
        format!("Compaction threshold: {threshold}"),
        format!("Last tick: {last_tick}"),
    ]
    .join("\n")
}
