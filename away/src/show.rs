//! Times and amounts, for people.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use reins_core::Usage;
use reins_core::budget::{Limit, short_time};

/// Local time, with the date unless it is today's.
pub(crate) fn time(time: Timestamp, now: Timestamp) -> String {
    let date = |time| local(time, "%F");
    local(time, if date(time) == date(now) { "%H:%M" } else { "%b %-d %H:%M" })
}

pub(crate) fn local(time: Timestamp, format: &str) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

pub(crate) fn span(milliseconds: i64) -> String {
    short_time(Duration::from_millis(milliseconds.max(0).unsigned_abs()))
}

pub(crate) fn cost(usage: &Usage) -> String {
    Limit::Cost.show(usage.cost)
}

pub(crate) fn tokens(usage: &Usage) -> String {
    Limit::Tokens.show(usage.tokens() as f64)
}

pub(crate) fn spend(usage: &Usage) -> String {
    format!("{}, {}{}", cost(usage), tokens(usage), if usage.estimated { " (partly estimated)" } else { "" })
}

/// " (3 times)", or nothing for once.
pub(crate) fn times(count: u32) -> String {
    if count > 1 { format!(" ({count} times)") } else { String::new() }
}

/// The first `most` of `all`, and then how many are left out.
pub(crate) fn first(all: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = all.len().saturating_sub(most);
    all.take(most).chain((more > 0).then(|| format!("and {more} more"))).collect()
}
