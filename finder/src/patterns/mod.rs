//! Groups wordings that ask for the same thing.
//!
//! Groups join, most alike first, for as long as their members are alike on average, so a chain of small differences
//! cannot lead from one task to another. That is done in rounds. Each is less strict than the last, and so asks for
//! more evidence that a group is a habit: unrelated requests about the same things are loosely alike too.

mod links;
mod weights;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::weights::Usage;
use crate::wording::Term;

/// The least likeness, from 0 to 1, of two wordings and then of their groups, in each round.
const NEAR_IDENTICAL: f32 = 0.6;
const ALIKE: f32 = 0.43;
const RELATED: f32 = 0.3;
/// How far a group of the second round, and of the third, must [own](Usage::ownership) its terms.
const ALIKE_OWNS: f32 = 0.4;
const RELATED_OWNS: f32 = 0.6;
/// The last round only takes in groups of this few wordings. Two larger ones that are merely related are two habits.
const STRAGGLERS: usize = 2;
const MOST_GROUP_TERMS: usize = 48;

/// Sorted by term. The dot product of two is their likeness.
type Vector = Vec<(Term, f32)>;

/// For each wording, the index of the first in its group. They come with their counts, the commonest first.
pub(crate) fn group(wordings: &[(&[Term], usize)]) -> Vec<usize> {
    let usage = Usage::of(wordings);
    let (vectors, rarest): (Vec<_>, Vec<_>) =
        wordings.par_iter().map(|&(terms, count)| usage.weigh(terms, count)).unzip();
    let links = links::links(&vectors, &rarest);
    let groups = vectors.into_iter().zip(wordings).enumerate();
    let groups = groups.map(|(parent, (mean, &(_, count)))| Group { parent, mean, count, wordings: 1 });
    let (mut forest, mut firsts) = (Forest(groups.collect()), Vec::from_iter(0..wordings.len()));
    let mut round = |least, most_wordings, is_habit: &dyn Fn(&[usize]) -> bool| {
        let alike = links.iter().take_while(|link| link.0 >= least);
        alike.for_each(|&(_, one, other)| forest.join(one as usize, other as usize, least, most_wordings));
        for members in forest.joined().into_values().filter(|members| is_habit(members)) {
            members.iter().for_each(|&wording| firsts[wording] = members[0]);
        }
    };
    round(NEAR_IDENTICAL, usize::MAX, &|_| true);
    round(ALIKE, usize::MAX, &|members| {
        let recurs_word_for_word = wordings[members[0]].1 > 1;
        recurs_word_for_word || usage.share_a_very_rare_term(members) || usage.ownership(members) > ALIKE_OWNS
    });
    round(RELATED, STRAGGLERS, &|members| usage.ownership(members) > RELATED_OWNS);
    rayon::spawn(move || drop(forest));
    firsts
}

struct Group {
    /// The group that it has joined, or itself.
    parent: usize,
    mean: Vector,
    count: usize,
    wordings: usize,
}

/// Each wording's group.
struct Forest(Vec<Group>);

impl Forest {
    /// Joins the groups of two wordings if they are alike enough, and the smaller has at most `most_wordings`.
    fn join(&mut self, one: usize, other: usize, least: f32, most_wordings: usize) {
        let (one, other) = (self.root(one), self.root(other));
        let Ok([kept, gone]) = self.0.get_disjoint_mut([one.min(other), one.max(other)]) else { return };
        if kept.wordings.min(gone.wordings) <= most_wordings && likeness(&kept.mean, &gone.mean) >= least {
            (kept.count, kept.wordings) = (kept.count + gone.count, kept.wordings + gone.wordings);
            blend(&mut kept.mean, std::mem::take(&mut gone.mean), gone.count as f32 / kept.count as f32);
            gone.parent = kept.parent;
        }
    }

    /// The members, in order, of each group that has several.
    fn joined(&mut self) -> FxHashMap<usize, Vec<usize>> {
        let mut members = FxHashMap::<_, Vec<_>>::default();
        for wording in 0..self.0.len() {
            let root = self.root(wording);
            if self.0[root].wordings > 1 {
                members.entry(root).or_default().push(wording);
            }
        }
        members
    }

    fn root(&mut self, mut wording: usize) -> usize {
        while self.0[wording].parent != wording {
            self.0[wording].parent = self.0[self.0[wording].parent].parent;
            wording = self.0[wording].parent;
        }
        wording
    }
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
