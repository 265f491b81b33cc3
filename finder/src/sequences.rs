//! Finds patterns that keep coming in the same order.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::signals::LEAST_COUNT;

const MOST_STEPS: usize = 12;
/// How many other requests may come between two steps.
const MOST_BETWEEN: usize = 2;

/// A request that belongs to a pattern.
pub(crate) struct Step {
    pub(crate) pattern: usize,
    pub(crate) session: usize,
    /// Among the requests of all sessions.
    pub(crate) position: usize,
}

/// Each sequence, as its occurrences in `steps`. No step is in two of them.
pub(crate) fn find(steps: &[Step]) -> Vec<Vec<Range<usize>>> {
    let patterns: Vec<_> = steps.iter().map(|step| step.pattern).collect();
    let leads_on = habitual_links(steps);
    let mut starts = FxHashMap::<&[usize], Vec<usize>>::default();
    for start in 0..steps.len() {
        let goes_on = |&last: &usize| leads_on[last - 1] && !patterns[start..last].contains(&patterns[last]);
        for last in (start + 1..steps.len().min(start + MOST_STEPS)).take_while(goes_on) {
            starts.entry(&patterns[start..=last]).or_default().push(start);
        }
    }
    let mut sequences: Vec<_> = starts.into_iter().filter(|(_, starts)| starts.len() >= LEAST_COUNT).collect();
    sequences
        .sort_by_key(|(sequence, starts)| (Reverse((sequence.len() - 1) * starts.len()), starts[0], sequence.len()));
    let mut is_taken = vec![false; steps.len()];
    let claim = |(sequence, starts): (&[usize], Vec<usize>)| {
        let spans = starts.into_iter().map(|start| start..start + sequence.len());
        let free: Vec<_> = spans.filter(|span| !is_taken[span.clone()].contains(&true)).collect();
        (free.len() >= LEAST_COUNT).then(|| {
            free.iter().for_each(|span| is_taken[span.clone()].fill(true));
            free
        })
    };
    sequences.into_iter().filter_map(claim).collect()
}

/// Whether each step leads to the next out of habit. Two frequent requests also meet by chance.
fn habitual_links(steps: &[Step]) -> Vec<bool> {
    let link = |pair: &[Step]| {
        let is_near = pair[0].session == pair[1].session && pair[1].position - pair[0].position <= MOST_BETWEEN + 1;
        is_near.then_some((pair[0].pattern, pair[1].pattern))
    };
    let (mut alone, mut together) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    steps.iter().for_each(|step| *alone.entry(step.pattern).or_default() += 1);
    steps.windows(2).filter_map(link).for_each(|link| *together.entry(link).or_default() += 1);
    let is_habit = |link: (usize, usize)| {
        let (seen, first, second) = (together[&link], alone[&link.0], alone[&link.1]);
        let is_usual_for_both = seen * 2 > first.max(second);
        let is_beyond_chance = seen * 5 >= first.min(second) * 2 && seen * steps.len() >= 5 * first * second;
        seen >= LEAST_COUNT && (is_usual_for_both || is_beyond_chance)
    };
    steps.windows(2).map(|pair| link(pair).is_some_and(is_habit)).collect()
}
