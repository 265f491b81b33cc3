//! A quick batch of nights, and proof that the checks can fail.

mod planted;
mod recovery;

use reins_sim::{Diary, Night};

const BATCH: u64 = 24;

/// A night that never met one of these would show nothing about it.
const MUST_OCCUR: [&str; 26] = [
    "goal continuation",
    "goal complete",
    "goal out of budget",
    "loop tick",
    "cron fire",
    "task result",
    "swarm returned",
    "swarm report",
    "worker carried on",
    "wakes merged",
    "wake refused",
    "hook block",
    "call denied",
    "message",
    "inbox answer",
    "429",
    "quota",
    "silence",
    "compaction",
    "fork",
    "rewind",
    "sleep",
    "clock set",
    "disk full",
    "engine killed",
    "Pi killed",
];

#[test]
fn a_batch_of_nights_breaks_no_invariant() {
    let mut total = Diary::default();
    for diary in (0..BATCH).map(|seed| Night::new(seed).run()) {
        assert_eq!(diary.breach.as_ref().map(ToString::to_string), None);
        total.tally(&diary);
    }
    let missing: Vec<_> = MUST_OCCUR.into_iter().filter(|kind| !total.counts.contains_key(kind)).collect();
    assert!(missing.is_empty(), "no night had {missing:?}");
}

#[test]
fn a_seed_replays_line_for_line() {
    let [first, again, other] = [1, 1, 2].map(|seed| Night { traced: true, ..Night::new(seed) }.run().trace);
    assert!(first.len() > 100 && first != other);
    assert_eq!(first, again);
}
