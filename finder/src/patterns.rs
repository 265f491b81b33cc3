//! Groups wordings that ask for the same thing, in time that grows with their number and not with its square.
//!
//! Two wordings are compared only if they share a pair of their rarer terms. Groups then join, most alike first, for
//! as long as their members are alike on average, so a chain of small differences cannot lead from one task to another.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::hash;
use crate::wording::Term;

/// The least likeness, from 0 to 1, of two wordings and then of their groups.
const ALIKE: f32 = 0.45;
/// No term counts as rarer than one that this many wordings have: a habit's own terms recur.
const LEAST_SPREAD: f32 = 10.0;
/// Wordings made of common terms are easily alike by chance, so they count as up to this much longer.
const COMMONNESS: f32 = 1.3;
/// A term that no other wording has marks a one-off, and so counts this much more.
const NOVELTY: f32 = 2.0;
/// How many of a wording's terms are paired.
const PAIRED: usize = 6;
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
    let mut spread = FxHashMap::<Term, u32>::default();
    wordings.iter().flat_map(|(terms, _)| *terms).for_each(|&term| *spread.entry(term).or_default() += 1);
    let (mut vectors, rarest): (Vec<_>, Vec<_>) =
        wordings.par_iter().map(|(terms, _)| weigh(terms, &spread, wordings.len())).unzip();
    let mut counts: Vec<_> = wordings.iter().map(|&(_, count)| count as f32).collect();
    let mut parents: Vec<_> = (0..wordings.len()).collect();
    for (_, one, other) in links(&vectors, &rarest) {
        let (one, other) = (root(&mut parents, one as usize), root(&mut parents, other as usize));
        let (kept, gone) = (one.min(other), one.max(other));
        if kept != gone && likeness(&vectors[kept], &vectors[gone]) >= ALIKE {
            let joining = std::mem::take(&mut vectors[gone]);
            counts[kept] += counts[gone];
            blend(&mut vectors[kept], joining, counts[gone] / counts[kept]);
            parents[gone] = kept;
        }
    }
    (0..parents.len()).map(|wording| root(&mut parents, wording)).collect()
}

/// A term counts for more the fewer wordings have it. Those that no other has only add to the length.
fn weigh(terms: &[Term], spread: &FxHashMap<Term, u32>, wordings: usize) -> (Vector, [Option<Term>; PAIRED]) {
    // A small history is no guide to which words are common, so it is padded.
    let rarity = |spread: u32| ((wordings + 1000) as f32 / (spread as f32).max(LEAST_SPREAD)).ln().max(0.5);
    let mut weighed: Vec<_> =
        terms.iter().map(|term| (*term, spread[term], term.weight() * rarity(spread[term]))).collect();
    let whole: f32 = weighed.iter().map(|(_, _, weight)| weight).sum();
    let at_rarest = rarity(0) * terms.iter().map(|term| term.weight()).sum::<f32>();
    let novel: f32 = weighed.iter().filter(|(_, spread, _)| *spread == 1).map(|(_, _, weight)| weight).sum();
    let whole = at_rarest.min(whole * COMMONNESS) + novel * (NOVELTY - 1.0);
    weighed.retain(|&(_, spread, _)| spread > 1);
    let vector = weighed.iter().map(|&(term, _, weight)| (term, (weight / whole).sqrt())).collect();
    weighed.sort_unstable_by_key(|&(term, spread, _)| (term.is_light(), spread, term));
    (vector, std::array::from_fn(|rank| weighed.get(rank).map(|&(term, ..)| term)))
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
