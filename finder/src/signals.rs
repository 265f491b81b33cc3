//! Tests all messages for the five signals.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::candidate::{Candidate, Occurrence, Signal};
use crate::history::Session;
use crate::patterns;
use crate::sequences::{self, Step};
use crate::wording::Kind;

pub(crate) const LEAST_COUNT: usize = 3;
/// "Restore the staging database from the backup" is a task of its own, where "revert that" is not.
const TASK_TERMS: usize = 4;

/// The candidates, best first.
pub(crate) fn identify(sessions: &[Session]) -> Vec<Candidate> {
    let mut all = occurrences(sessions);
    let nudges: Vec<_> = all.extract_if(.., |seen| seen.kind() == Kind::Nudge).collect();
    let requests = all;
    let mut found = vec![(Signal::ContinueChain, vec![chained(&nudges)])];
    let (mut reversals, mut upkeep, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for positions in alike(&requests).chunk_by(|one, next| one.0 == next.0) {
        let members = || positions.iter().map(|&(_, position)| &requests[position]);
        if let Some(signal) = signal_of(members()) {
            found.push((signal, vec![members().collect()]));
        } else {
            reversals.extend(members().filter(|seen| seen.kind() == Kind::Reversal));
            upkeep.extend(members().filter(|seen| seen.kind() == Kind::Upkeep));
        }
        if positions.len() >= LEAST_COUNT && members().any(|seen| seen.kind() != Kind::Reversal) {
            steps.extend(positions.iter().map(|&(pattern, position)| Step {
                pattern,
                session: requests[position].index,
                position,
            }));
        }
    }
    steps.sort_unstable_by_key(|step| step.position);
    for spans in sequences::find(&steps) {
        let step = |nth: usize| spans.iter().map(|span| &requests[steps[span.start + nth].position]).collect();
        found.push((Signal::MultiStepTask, (0..spans[0].len()).map(step).collect()));
    }
    let mut candidates: Vec<_> = found
        .par_iter()
        .filter(|(_, steps)| !steps[0].is_empty())
        .map(|(signal, steps)| Candidate::new(*signal, steps))
        .collect();
    for (signal, name, pool) in [
        (Signal::Reversal, "Taking back the agent's changes", reversals),
        (Signal::ToolchainMaintenance, "Keeping tools up to date", upkeep),
    ] {
        candidates.extend(
            (pool.len() >= LEAST_COUNT).then(|| Candidate { name: name.into(), ..Candidate::new(signal, &[pool]) }),
        );
    }
    candidates.sort_by_cached_key(|it| (it.roi, Reverse(it.count), it.signal, Reverse(it.sessions), it.name.clone()));
    candidates
}

/// In order, without chatter. A run of the same message is one occurrence.
fn occurrences(sessions: &[Session]) -> Vec<Occurrence<'_>> {
    let all = sessions.iter().enumerate().flat_map(|(index, session)| {
        let runs = session.messages.chunk_by(|one, next| one.wording.sameness == next.wording.sameness);
        runs.map(move |run| Occurrence { session, index, message: &run[0], run: run.len() })
    });
    all.filter(|seen| seen.kind() != Kind::Chatter).collect()
}

/// The nudges of the sessions that needed several.
fn chained<'a>(nudges: &'a [Occurrence<'a>]) -> Vec<&'a Occurrence<'a>> {
    let sessions = nudges.chunk_by(|one, next| one.index == next.index);
    sessions.filter(|nudges| nudges.iter().map(|seen| seen.run).sum::<usize>() >= LEAST_COUNT).flatten().collect()
}

/// Each request's pattern and position, sorted.
fn alike(requests: &[Occurrence]) -> Vec<(usize, usize)> {
    let terms = requests.par_iter().map(|seen| &*seen.message.wording.terms);
    // The first term spares most comparisons a look at the rest.
    let mut sorted: Vec<_> =
        terms.enumerate().map(|(position, terms)| (terms.first().copied(), terms, position)).collect();
    sorted.par_sort_unstable();
    let mut wordings: Vec<_> = sorted.par_chunk_by(|one, next| one.1 == next.1).collect();
    wordings.sort_by_key(|uses| Reverse(uses.len()));
    let groups = patterns::group(&wordings.iter().map(|uses| (uses[0].1, uses.len())).collect::<Vec<_>>());
    let members = wordings.iter().zip(groups).flat_map(|(uses, group)| uses.iter().map(move |used| (group, used.2)));
    let mut members: Vec<_> = members.collect();
    members.par_sort_unstable();
    members
}

/// `None` if the pattern is no candidate by itself.
fn signal_of<'a>(members: impl ExactSizeIterator<Item = &'a Occurrence<'a>> + Clone) -> Option<Signal> {
    let mostly =
        |holds: fn(&Occurrence) -> bool| members.clone().filter(|seen| holds(seen)).count() * 2 > members.len();
    let mut sessions = members.clone().map(|seen| seen.index);
    if members.len() < LEAST_COUNT {
        None
    } else if mostly(|seen| seen.kind() == Kind::Reversal) {
        mostly(|seen| seen.message.wording.terms.len() >= TASK_TERMS).then_some(Signal::Reversal)
    } else if mostly(|seen| matches!(seen.kind(), Kind::Upkeep | Kind::Refresh)) {
        Some(Signal::ToolchainMaintenance)
    } else {
        let first = sessions.next()?;
        sessions.any(|session| session != first).then_some(Signal::RepeatedInstruction)
    }
}
