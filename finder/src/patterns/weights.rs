//! How much each term of a wording counts, given how all the wordings use it.

use rustc_hash::FxHashMap;

use super::Vector;
use crate::wording::Term;

/// No term counts as rarer than one that this many wordings have: a habit's own terms recur.
const LEAST_SPREAD: u32 = 10;
/// Wordings made of common terms are easily alike by chance, so they count as up to this much longer.
const COMMONNESS: f32 = 1.3;
/// A term that no other wording has marks a one-off, and so counts this much more.
const NOVELTY: f32 = 2.0;
/// How many of a wording's terms are paired.
pub(super) const PAIRED: usize = 6;

pub(super) struct Usage {
    wordings: usize,
    /// How many wordings have each term.
    spread: FxHashMap<Term, u32>,
    /// The commoner terms that a well-used term is never seen without. Together they are one name, and count once.
    companions: FxHashMap<Term, Vec<Term>>,
}

impl Usage {
    pub(super) fn of(wordings: &[(&[Term], usize)]) -> Self {
        let mut uses = FxHashMap::<Term, (u32, Vec<Term>)>::default();
        for (terms, _) in wordings {
            for &term in *terms {
                let (spread, companions) = uses.entry(term).or_insert_with(|| (0, terms.to_vec()));
                companions.retain(|other| *other != term && terms.contains(other));
                *spread += 1;
            }
        }
        let spread: FxHashMap<_, _> = uses.iter().map(|(&term, &(spread, _))| (term, spread)).collect();
        let companions = uses.into_iter().filter_map(|(term, (own, mut companions))| {
            companions.retain(|other| own > LEAST_SPREAD && (spread[other], *other) > (own, term));
            (!companions.is_empty()).then_some((term, companions))
        });
        Self { wordings: wordings.len(), companions: companions.collect(), spread }
    }

    pub(super) fn spread(&self, term: Term) -> u32 {
        self.spread[&term]
    }

    fn rarity(&self, spread: u32) -> f32 {
        // A small history is no guide to which words are common, so it is padded.
        ((self.wordings + 1000) as f32 / spread.max(LEAST_SPREAD) as f32).ln().max(0.5)
    }

    /// A wording's vector, and its rarest terms. Those that no other wording has only add to its length.
    pub(super) fn weigh(&self, terms: &[Term]) -> (Vector, [Option<Term>; PAIRED]) {
        let implied: Vec<_> = terms.iter().filter_map(|term| self.companions.get(term)).flatten().collect();
        let share = |term: &Term| if implied.contains(&term) { 0.0 } else { term.weight() };
        let spreads = terms.iter().map(|term| (term, self.spread(*term)));
        let mut weighed: Vec<_> =
            spreads.map(|(term, spread)| (*term, spread, share(term) * self.rarity(spread))).collect();
        let whole: f32 = weighed.iter().map(|(_, _, weight)| weight).sum();
        let at_rarest = self.rarity(0) * terms.iter().map(share).sum::<f32>();
        let novel: f32 = weighed.iter().filter(|(_, spread, _)| *spread == 1).map(|(_, _, weight)| weight).sum();
        let whole = at_rarest.min(whole * COMMONNESS) + novel * (NOVELTY - 1.0);
        weighed.retain(|&(_, spread, _)| spread > 1);
        let vector = weighed.iter().map(|&(term, _, weight)| (term, (weight / whole).sqrt())).collect();
        weighed.sort_unstable_by_key(|&(term, spread, _)| (term.is_light(), spread, term));
        (vector, std::array::from_fn(|rank| weighed.get(rank).map(|&(term, ..)| term)))
    }
}
