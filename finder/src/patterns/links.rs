//! Finds the pairs of wordings that are alike, in time that grows with their number and not with its square.
//!
//! Two wordings are compared only if they share a rare term, or a pair of their rarer ones.

use rayon::prelude::*;

use super::weights::{PAIRED, Rarest};
use super::{RELATED, Vector, likeness};
use crate::hash;

/// Of the wordings that share a key, each is compared with the commonest few and with those just before it.
const LEADERS: usize = 2;
const NEIGHBOURS: usize = 4;
/// Keys are sorted in batches of about this many wordings' worth, to bound the memory.
const BATCH: usize = 100_000;

/// The likeness and the two wordings of each link, the most alike first.
pub(super) fn links(vectors: &[Vector], rarest: &[Rarest]) -> Vec<(f32, u32, u32)> {
    let batches = vectors.len().div_ceil(BATCH);
    let mut links = Vec::new();
    for batch in 0..batches {
        let keys = rarest.par_iter().enumerate().flat_map_iter(|(wording, Rarest { terms, alone })| {
            let pairs = (1..PAIRED)
                .flat_map(move |second| (0..second).filter_map(move |first| terms[first].zip(terms[second])));
            let keys = pairs.map(hash).chain(terms[..*alone].iter().map(hash));
            let keys = keys.map(|key| key as u32).filter(|&key| key as usize % batches == batch);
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
                let alike = leaders.iter().chain(neighbours).map(compare).filter(|link| link.0 >= RELATED);
                alike.max_by(|one, other| one.0.total_cmp(&other.0))
            })
        }));
    }
    links.par_sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then((one.1, one.2).cmp(&(other.1, other.2))));
    links.dedup();
    links
}
