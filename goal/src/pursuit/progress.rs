//! Tells, without the model's help, whether its turns change anything.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use reins_core::ToolCall;
use serde::{Deserialize, Serialize};

const IDLE_TURNS: u32 = 3;
const FIRST_BACK_OFF: Duration = Duration::from_mins(1);
const LONGEST_BACK_OFF: Duration = Duration::from_hours(1);
const PATIENCE: Duration = Duration::from_hours(8);
/// Enough to see a cycle of several calls come round again.
const CALLS_REMEMBERED: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    recent_calls: VecDeque<u64>,
    idle_turns: u32,
    stalled_since: Option<Timestamp>,
    /// Claims of completion that were turned back, with no work between.
    pub rejections: u32,
    /// The normalised reason for being blocked, and in how many runs in a row it was given.
    strikes: Option<(String, u32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Pace {
    GoOn,
    BackOff(Duration),
    GiveUp,
}

impl Progress {
    /// Whether this is something that has not been seen lately.
    pub fn is_news(&mut self, fingerprint: u64) -> bool {
        let seen = self.recent_calls.iter().position(|&other| other == fingerprint);
        if seen.is_some() || self.recent_calls.len() == CALLS_REMEMBERED {
            self.recent_calls.remove(seen.unwrap_or(0));
        }
        self.recent_calls.push_back(fingerprint);
        seen.is_none()
    }

    pub fn worked(&mut self) {
        (self.idle_turns, self.stalled_since, self.rejections) = (0, None, 0);
    }

    pub fn idled(&mut self, now: Timestamp) -> Pace {
        self.idle_turns += 1;
        let Some(doublings) = self.idle_turns.checked_sub(IDLE_TURNS) else { return Pace::GoOn };
        if now.duration_since(*self.stalled_since.get_or_insert(now)).unsigned_abs() >= PATIENCE {
            return Pace::GiveUp;
        }
        Pace::BackOff(FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_BACK_OFF))
    }

    /// As [`idled`](Self::idled), but the host has already had its tries, so it backs off at once.
    pub fn failed(&mut self, now: Timestamp) -> Pace {
        self.idle_turns = self.idle_turns.max(IDLE_TURNS - 1);
        self.idled(now)
    }

    /// A wait ended with an event, so the turn that began it was not idle after all.
    pub fn excuse_wait(&mut self) {
        self.idle_turns = self.idle_turns.saturating_sub(1);
        self.stalled_since.take_if(|_| self.idle_turns < IDLE_TURNS);
    }

    /// Returns how many runs in a row have now given this reason. A run counts once.
    pub fn strike(&mut self, reason: &str, is_new_run: bool) -> u32 {
        let reason = normalised(reason);
        let before = self.strikes.take().filter(|(earlier, _)| *earlier == reason).map_or(0, |(_, count)| count);
        self.strikes.insert((reason, (before + u32::from(is_new_run)).max(1))).1
    }

    pub fn forget_strikes(&mut self) {
        self.strikes = None;
    }
}

/// The words of `text` in lower case, without those that hold a digit: times, counters and ids.
fn normalised(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty() && !word.contains(char::is_numeric))
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}

pub(super) fn fingerprint(call: &ToolCall, output: &str) -> u64 {
    hash(&(&call.tool, call.input.to_string(), normalised(output)))
}

pub(super) fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
