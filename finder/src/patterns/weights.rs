//! How much each term of a wording counts, given how all the wordings use it.

use rustc_hash::FxHashMap;

use super::Vector;
use crate::wording::Term;

/// No term counts as rarer than one that this many wordings have: a habit's own terms recur.
const LEAST_SPREAD: u32 = 10;
/// Wordings made of common terms are easily alike by chance, so they count as up to this much longer.
const COMMONNESS: f32 = 1.3;
/// A term that no other message has marks a one-off, and so counts this much more.
const NOVELTY: f32 = 3.0;
/// How many of a wording's terms are paired.
pub(super) const PAIRED: usize = 6;
/// Wordings are compared if they share just one term, provided that at most this many have it.
const MOST_SPREAD_ALONE: u32 = 20;
const VERY_RARE: u32 = 6;

/// A wording's terms that others have too, the rarest first.
pub(super) struct Rarest {
    pub(super) terms: [Option<Term>; PAIRED],
    /// How many of them are rare enough to be looked up by themselves.
    pub(super) alone: usize,
}

pub(super) struct Usage<'a> {
    wordings: &'a [(&'a [Term], usize)],
    /// How many wordings have each term.
    spread: FxHashMap<Term, u32>,
    /// The commoner terms that a well-used term is never seen without. Together they are one name, and count once.
    companions: FxHashMap<Term, Vec<Term>>,
}

impl<'a> Usage<'a> {
    pub(super) fn of(wordings: &'a [(&'a [Term], usize)]) -> Self {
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
        Self { wordings, companions: companions.collect(), spread }
    }

    /// From 0 to 1: of the uses of the terms that most of these wordings share, how many are theirs.
    pub(super) fn ownership(&self, members: &[usize]) -> f32 {
        let (mut owned, mut whole) = (0.0, f32::EPSILON);
        for (term, uses) in self.shared(members) {
            owned += term.weight() * uses as f32 / self.spread[&term] as f32;
            whole += term.weight();
        }
        owned / whole
    }

    pub(super) fn share_a_very_rare_term(&self, members: &[usize]) -> bool {
        self.shared(members).iter().any(|(term, _)| self.spread[term] <= VERY_RARE)
    }

    /// The terms that most of these wordings have, and how many have each.
    fn shared(&self, members: &[usize]) -> Vec<(Term, usize)> {
        let terms = members.iter().flat_map(|&wording| self.wordings[wording].0);
        let mut terms: Vec<_> = terms.filter(|term| !term.is_light()).collect();
        terms.sort_unstable();
        let uses = terms.chunk_by(PartialEq::eq).map(|same| (*same[0], same.len()));
        uses.filter(|&(_, uses)| uses > 1 && uses * 2 >= members.len()).collect()
    }

    fn rarity(&self, spread: u32) -> f32 {
        // A small history is no guide to which words are common, so it is padded.
        ((self.wordings.len() + 1000) as f32 / spread.max(LEAST_SPREAD) as f32).ln().max(0.5)
    }

    /// For a wording that was used `count` times. Terms that no other wording has only add to its length.
    pub(super) fn weigh(&self, terms: &[Term], count: usize) -> (Vector, Rarest) {
        let implied: Vec<_> = terms.iter().filter_map(|term| self.companions.get(term)).flatten().collect();
        let share = |term: &Term| if implied.contains(&term) { 0.0 } else { term.weight() };
        let spreads = terms.iter().map(|term| (term, self.spread[term]));
        let mut weighed: Vec<_> =
            spreads.map(|(term, spread)| (*term, spread, share(term) * self.rarity(spread))).collect();
        let whole: f32 = weighed.iter().map(|(_, _, weight)| weight).sum();
        let at_rarest = self.rarity(0) * terms.iter().map(share).sum::<f32>();
        let novel: f32 = weighed.iter().filter(|(_, spread, _)| *spread == 1).map(|(_, _, weight)| weight).sum();
        let whole = at_rarest.min(whole * COMMONNESS) + if count == 1 { novel * (NOVELTY - 1.0) } else { 0.0 };
        weighed.retain(|&(_, spread, _)| spread > 1);
        let vector = weighed.iter().map(|&(term, _, weight)| (term, (weight / whole).sqrt())).collect();
        weighed.sort_unstable_by_key(|&(term, spread, _)| (term.is_light(), spread, term));
        let is_rare = |(term, spread, _): &&(Term, u32, f32)| !term.is_light() && *spread <= MOST_SPREAD_ALONE;
        let alone = weighed.iter().take(PAIRED).take_while(is_rare).count();
        (vector, Rarest { terms: std::array::from_fn(|rank| weighed.get(rank).map(|&(term, ..)| term)), alone })
    }
}
