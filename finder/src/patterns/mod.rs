//! Groups wordings that ask for the same thing, in time that grows with their number and not with its square.
//!
//! Two wordings are compared only if they share a pair of their rarer terms. Groups then join, most alike first, for
//! as long as their members are alike on average, so a chain of small differences cannot lead from one task to another.

mod weights;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::weights::{PAIRED, Usage};
use crate::hash;
use crate::wording::Term;

/// The least likeness, from 0 to 1, of two wordings and then of their groups.
const ALIKE: f32 = 0.43;
/// Wordings this alike are one pattern with no further evidence.
const NEAR_IDENTICAL: f32 = 0.7;
/// A group's terms are its own if it has this share of the wordings with them.
const OWNED: f32 = 0.4;
/// Of the wordings that share a pair, each is compared with the commonest few and with those just before it.
const LEADERS: usize = 2;
const NEIGHBOURS: usize = 4;
/// Pairs are sorted in batches of about this many wordings' worth, to bound the memory.
const BATCH: usize = 100_000;
const MOST_GROUP_TERMS: usize = 48;

/// Sorted by term. The dot product of two is their likeness.
type Vector = Vec<(Term, f32)>;

/// For each wording, the index of the first in its group. They come with their counts, the commonest first.
pub(crate) fn group(wordings: &[(&[Term], usize)]) -> Vec<usize> {
    let usage = Usage::of(wordings);
    let (mut vectors, rarest): (Vec<_>, Vec<_>) = wordings.par_iter().map(|(terms, _)| usage.weigh(terms)).unzip();
    let links = links(&vectors, &rarest);
    let mut counts: Vec<_> = wordings.iter().map(|&(_, count)| count as f32).collect();
    let mut parents: Vec<_> = (0..wordings.len()).collect();
    let mut join = |least: f32| -> Vec<usize> {
        for &(_, one, other) in links.iter().take_while(|link| link.0 >= least) {
            let (one, other) = (root(&mut parents, one as usize), root(&mut parents, other as usize));
            let (kept, gone) = (one.min(other), one.max(other));
            if kept != gone && likeness(&vectors[kept], &vectors[gone]) >= least {
                let joining = std::mem::take(&mut vectors[gone]);
                counts[kept] += counts[gone];
                blend(&mut vectors[kept], joining, counts[gone] / counts[kept]);
                parents[gone] = kept;
            }
        }
        (0..parents.len()).map(|wording| root(&mut parents, wording)).collect()
    };
    let (mut groups, loose) = (join(NEAR_IDENTICAL), join(ALIKE));
    let mut members: Vec<_> = (0..wordings.len()).collect();
    members.sort_by_key(|&wording| loose[wording]);
    for members in members.chunk_by(|&one, &other| loose[one] == loose[other]).filter(|members| members.len() > 1) {
        if is_habit(members.iter().map(|&wording| wordings[wording]), &usage) {
            members.iter().for_each(|&wording| groups[wording] = members[0]);
        }
    }
    groups
}

/// Unrelated requests about the same things are loosely alike too. A habit shows more: it comes again in the same
/// words, or the terms that most of its wordings share are little used elsewhere.
fn is_habit<'a>(wordings: impl ExactSizeIterator<Item = (&'a [Term], usize)>, usage: &Usage) -> bool {
    let (size, mut within) = (wordings.len(), FxHashMap::<Term, usize>::default());
    for (terms, count) in wordings {
        if count > 1 {
            return true;
        }
        terms.iter().for_each(|&term| *within.entry(term).or_default() += 1);
    }
    let shared = within.into_iter().filter(|&(term, uses)| uses > 1 && uses * 2 >= size && !term.is_light());
    let surplus = |(term, uses): (Term, usize)| term.weight() * (uses as f32 / usage.spread(term) as f32 - OWNED);
    shared.map(surplus).sum::<f32>() > 0.0
}

/// Pairs of wordings that are alike, the most alike first.
fn links(vectors: &[Vector], rarest: &[[Option<Term>; PAIRED]]) -> Vec<(f32, u32, u32)> {
    let batches = vectors.len().div_ceil(BATCH);
    let mut links = Vec::new();
    for batch in 0..batches {
        let keys = rarest.par_iter().enumerate().flat_map_iter(|(wording, terms)| {
            let pairs = (1..PAIRED)
                .flat_map(move |second| (0..second).filter_map(move |first| terms[first].zip(terms[second])));
            let keys = pairs.map(|pair| hash(pair) as u32).filter(|&key| key as usize % batches == batch);
            keys.map(move |key| u64::from(key) << 32 | wording as u64)
        });
        let mut keys: Vec<u64> = keys.collect();
        keys.par_sort_unstable();
        links.par_extend(keys.par_chunk_by(|one, other| one >> 32 == other >> 32).flat_map_iter(|sharers| {
            (1..sharers.len()).filter_map(|at| {
                let leaders = &sharers[..LEADERS.min(at)];
                let neighbours = &sharers[at.saturating_sub(NEIGHBOURS).max(leaders.len())..at];
                let wording = sharers[at] as u32;
                let compare = |&other: &u64| {
                    (likeness(&vectors[wording as usize], &vectors[other as u32 as usize]), other as u32, wording)
                };
                let alike = leaders.iter().chain(neighbours).map(compare).filter(|link| link.0 >= ALIKE);
                alike.max_by(|one, other| one.0.total_cmp(&other.0))
            })
        }));
    }
    links.par_sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then((one.1, one.2).cmp(&(other.1, other.2))));
    links.dedup();
    links
}

fn likeness(one: &Vector, other: &Vector) -> f32 {
    let (mut left, mut right, mut sum) = (0, 0, 0.0);
    while let (Some(a), Some(b)) = (one.get(left), other.get(right)) {
        sum += f32::from(a.0 == b.0) * a.1 * b.1;
        left += usize::from(a.0 <= b.0);
        right += usize::from(b.0 <= a.0);
    }
    sum
}

/// Makes `mean` the mean of both groups, of which `joining` is this `share`.
fn blend(mean: &mut Vector, joining: Vector, share: f32) {
    mean.iter_mut().for_each(|(_, value)| *value *= 1.0 - share);
    mean.extend(joining.into_iter().map(|(term, value)| (term, value * share)));
    mean.sort_by_key(|&(term, _)| term);
    mean.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
        next.0 == kept.0
    });
    if mean.len() > MOST_GROUP_TERMS {
        mean.sort_by(|one, other| other.1.total_cmp(&one.1));
        mean.truncate(MOST_GROUP_TERMS);
        mean.sort_by_key(|&(term, _)| term);
    }
}

fn root(parents: &mut [usize], mut wording: usize) -> usize {
    while parents[wording] != wording {
        parents[wording] = parents[parents[wording]];
        wording = parents[wording];
    }
    wording
}
