//! The words and phrases of `data/words.txt`, looked up by their stems.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::units::{Splitter, Unit};
use super::{Term, Weight};
use crate::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Says nothing of what is asked.
    Filler,
    /// Starts a new clause.
    Joint,
    Nudge,
    /// In too many requests to tell them apart.
    Light,
    /// A light verb whose object is something new, as in "add undo".
    Making,
    Plain,
    Reversal,
    /// Updates any sort of thing, so it means upkeep only of a tool.
    Update,
    Upkeep,
    Tool,
}

#[derive(Clone, Copy)]
pub(super) struct Meaning {
    pub(super) role: Role,
    /// The same for all that share a line.
    pub(super) term: Term,
}

/// By the hash of each phrase's units. What only begins a phrase has no meaning.
static PHRASES: LazyLock<FxHashMap<u64, Option<Meaning>>> = LazyLock::new(|| {
    let (mut phrases, mut splitter) = (FxHashMap::default(), Splitter::default());
    let lines = include_str!("../../data/words.txt").lines().filter(|line| !line.starts_with('#'));
    for (role, list) in lines.filter_map(|line| line.split_once(": ")) {
        let role = role_named(role);
        let weight = if matches!(role, Role::Light | Role::Making) { Weight::Light } else { Weight::Full };
        for phrase in list.split(", ") {
            let mut key = 0;
            for unit in splitter.split(phrase) {
                key = hash((key, unit));
                phrases.entry(key).or_insert(None);
            }
            phrases.insert(key, Some(Meaning { role, term: Term::new(hash(list), weight) }));
        }
    }
    phrases
});

fn role_named(name: &str) -> Role {
    match name {
        "filler" => Role::Filler,
        "joint" => Role::Joint,
        "nudge" => Role::Nudge,
        "light" => Role::Light,
        "making" => Role::Making,
        "same" => Role::Plain,
        "reversal" => Role::Reversal,
        "update" => Role::Update,
        "upkeep" => Role::Upkeep,
        "tool" => Role::Tool,
        _ => panic!("words.txt has no role {name}"),
    }
}

/// The longest phrase that `units` start with, and its length.
pub(super) fn longest(units: &[Unit]) -> Option<(Meaning, usize)> {
    let meanings = units.iter().scan(0, |key, unit| {
        *key = hash((*key, unit));
        PHRASES.get(key)
    });
    meanings.zip(1..).filter_map(|(meaning, length)| Some(((*meaning)?, length))).last()
}
