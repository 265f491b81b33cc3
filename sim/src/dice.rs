//! Chance. It comes from the thread's generator, as the modules' own does, so one seed decides both.

use std::ops::Range;
use std::time::Duration;

pub(crate) fn one_in(chances: u32) -> bool {
    fastrand::u32(..chances) == 0
}

/// Short times are as likely as long ones, since races are between things that are close.
pub(crate) fn seconds(range: Range<f64>) -> Duration {
    let spread = range.start * (range.end / range.start).powf(fastrand::f64());
    Duration::from_millis((spread * 1000.0) as u64)
}

pub(crate) async fn pause(range: Range<f64>) {
    tokio::time::sleep(seconds(range)).await;
}

pub(crate) fn pick<T: Clone>(choices: &[T]) -> Option<T> {
    fastrand::choice(choices).cloned()
}

pub(crate) fn weighted<T: Clone>(choices: &[(u32, T)]) -> T {
    let mut roll = fastrand::u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
    let chosen = choices.iter().find(|(weight, _)| roll.checked_sub(*weight).map(|rest| roll = rest).is_none());
    chosen.expect("the roll is below the sum").1.clone()
}
