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
    uses: FxHashMap<Term, Use>,
}

struct Use {
    /// How many wordings have the term.
    spread: u32,
    rarity: f32,
    first_wording: u32,
    /// As bits over the terms of its first wording: the commoner ones that it is never seen without, if it is well
    /// used. Together they are one name, and count once.
    companions: u64,
}

impl<'a> Usage<'a> {
    pub(super) fn of(wordings: &'a [(&'a [Term], usize)]) -> Self {
        let mut uses = FxHashMap::<Term, Use>::default();
        for (first_wording, (terms, _)) in (0..).zip(wordings) {
            for (at, &term) in terms.iter().enumerate() {
                let companions = ((1 << terms.len()) - 1) ^ (1 << at);
                let used = uses.entry(term).or_insert(Use { spread: 0, rarity: 0.0, first_wording, companions });
                if used.spread > 0 {
                    used.companions = used.companions_that(wordings, |other| terms.contains(&other));
                }
                used.spread += 1;
            }
        }
        let mut usage = Self { wordings, uses };
        let settled = usage.uses.iter().map(|(&term, used)| {
            let is_commoner = |other| (usage.uses[&other].spread, other) > (used.spread, term);
            let companions = if used.spread > LEAST_SPREAD { used.companions_that(wordings, is_commoner) } else { 0 };
            (term, Use { companions, rarity: usage.rarity(used.spread), ..*used })
        });
        usage.uses = settled.collect();
        usage
    }

    /// From 0 to 1: of the uses of the terms that most of these wordings share, how many are theirs.
    pub(super) fn ownership(&self, members: &[usize]) -> f32 {
        let (mut owned, mut whole) = (0.0, f32::EPSILON);
        for (term, uses) in self.shared(members) {
            owned += term.weight() * uses as f32 / self.uses[&term].spread as f32;
            whole += term.weight();
        }
        owned / whole
    }

    pub(super) fn share_a_very_rare_term(&self, members: &[usize]) -> bool {
        self.shared(members).iter().any(|(term, _)| self.uses[term].spread <= VERY_RARE)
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
        let mut implied = Vec::new();
        let weigh = |term: &Term| {
            let used = &self.uses[term];
            implied.extend(used.companions(self.wordings).map(|(_, other)| other));
            (*term, used.spread, term.weight() * used.rarity)
        };
        let mut weighed: Vec<_> = terms.iter().map(weigh).collect();
        weighed.iter_mut().filter(|(term, ..)| implied.contains(term)).for_each(|(_, _, weight)| *weight = 0.0);
        let share = |term: &Term| if implied.contains(term) { 0.0 } else { term.weight() };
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

impl Use {
    /// Each with its bit.
    fn companions(&self, wordings: &[(&[Term], usize)]) -> impl Iterator<Item = (u64, Term)> {
        let terms = if self.companions == 0 { &[] } else { wordings[self.first_wording as usize].0 };
        terms.iter().enumerate().map(|(at, &term)| (1 << at, term)).filter(|(bit, _)| self.companions & bit != 0)
    }

    fn companions_that(&self, wordings: &[(&[Term], usize)], holds: impl Fn(Term) -> bool) -> u64 {
        self.companions(wordings).filter(|&(_, other)| holds(other)).map(|(bit, _)| bit).sum()
    }
}
