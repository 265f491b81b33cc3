//! Collects parts and paths, and sums them up.

use std::collections::HashSet;
use std::hash::Hash;

use crate::catalog::LISTS;
use crate::{Access, Analysis, Class, Part, PathUse, sensitive, wildcard};

const SHOWN_CHARS: usize = 60;

/// A class, and the reason for it worded to follow a command in a sentence.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub class: Class,
    pub why: &'static str,
}

impl Verdict {
    pub const READS: Self = Self { class: Class::ReadOnly, why: "only reads" };
    pub const CHANGES: Self = Self::ordinary("is not known to be read-only");
    pub const WRITES: Self = Self::ordinary("writes to a file");

    pub const fn ordinary(why: &'static str) -> Self {
        Self { class: Class::Ordinary, why }
    }

    pub const fn opaque(why: &'static str) -> Self {
        Self { class: Class::Opaque, why }
    }

    pub const fn destructive(why: &'static str) -> Self {
        Self { class: Class::Destructive, why }
    }

    pub fn raise(&mut self, other: Self) {
        if other.class > self.class {
            *self = other;
        }
    }

    pub fn part(self, words: Vec<String>) -> Part {
        let reason = format!("`{}` {}", shortened(words.iter().map(String::as_str)), self.why);
        Part { words, wrapper: false, effect: self.class, reason, controls_harness: false }
    }
}

/// One line of bounded length, safe to show in a terminal.
fn shortened<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let spaced = words.into_iter().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut chars = spaced.map(|c| if c.is_control() { ' ' } else { c });
    let mut shown: String = chars.by_ref().take(SHOWN_CHARS).collect();
    shown.extend(chars.next().map(|_| '…'));
    shown
}

#[derive(Default)]
pub struct Findings {
    pub parts: Vec<Part>,
    pub paths: Vec<PathUse>,
}

impl Findings {
    pub fn conclude(self) -> Analysis {
        let (parts, paths) = (distinct(self.parts), distinct(self.paths));
        let (mut class, mut reason) = (Class::ReadOnly, "The command only reads".to_owned());
        for part in &parts {
            if part.effect > class {
                (class, reason) = (part.effect, part.reason.clone());
            }
        }
        for path in &paths {
            let verdict = judge(path);
            if verdict.class > class {
                (class, reason) = (verdict.class, format!("`{}` {}", shortened([path.path.as_str()]), verdict.why));
            }
        }
        Analysis { class, reason, parts, paths }
    }
}

impl PathUse {
    pub fn overwrites_disk(&self) -> bool {
        self.access == Access::Write && wildcard::matches_any(&LISTS.disks, &self.path)
    }
}

fn judge(path: &PathUse) -> Verdict {
    let written = path.access == Access::Write;
    if path.overwrites_disk() {
        Verdict::destructive("is a disk, and would be overwritten")
    } else if path.access != Access::Exists && sensitive::names_secrets(&path.path, path.glob, path.recursive) {
        let why = if written { "holds secrets, and would be changed" } else { "holds secrets" };
        Verdict { class: Class::Sensitive, why }
    } else if written {
        Verdict::ordinary("would be written")
    } else {
        Verdict::READS
    }
}

/// Loops are followed once for each value, which repeats findings.
fn distinct<T: Eq + Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut is_first = items.iter().map(|item| seen.insert(item)).collect::<Vec<_>>().into_iter();
    items.retain(|_| is_first.next() == Some(true));
    items
}
