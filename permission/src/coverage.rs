//! How much of a compound command some approval covers. A harmless part never vouches for its neighbours.

use std::collections::HashSet;

use reins_core::text::shell_word;
use reins_shell::{Class, Part};

use crate::subject::{File, Subject};

#[derive(Default)]
pub(crate) struct Coverage {
    parts: HashSet<Vec<String>>,
    paths: HashSet<String>,
}

impl Coverage {
    /// The parts whose text `approves` accepts, with what each of them runs and names: `npx jest` covers `jest`.
    pub(crate) fn of(subject: &Subject, approves: impl Fn(&str) -> bool) -> Self {
        let mut coverage = Self::default();
        for part in subject.parts().iter().filter(|part| approves(&part.words.join(" "))) {
            let alone =
                reins_shell::analyse(&part.words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "));
            coverage.parts.insert(part.words.clone());
            coverage.parts.extend(alone.parts.into_iter().map(|inner| inner.words));
            coverage.paths.extend(alone.paths.into_iter().map(|used| used.path));
        }
        coverage
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub(crate) fn has_part(&self, part: &Part) -> bool {
        self.parts.contains(&part.words)
    }

    /// A redirect belongs to no part's words, so it is never covered.
    pub(crate) fn has_file(&self, file: &File) -> bool {
        !file.redirect && self.paths.contains(&file.word)
    }

    /// The parts that would change something and are not covered.
    pub(crate) fn gaps<'a>(&self, subject: &'a Subject) -> impl Iterator<Item = &'a Part> {
        subject.parts().iter().filter(|part| part.effect != Class::ReadOnly && !self.has_part(part))
    }
}

/// Whether the call is a shell command that changes nothing, taking commands that start with `prefixes` on trust.
pub(crate) fn is_read_only(subject: &Subject, prefixes: &[String]) -> bool {
    let starts_with = |text: &str, prefix: &str| {
        text.strip_prefix(prefix.trim()).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let trusted = Coverage::of(subject, |text| prefixes.iter().any(|prefix| starts_with(text, prefix)));
    subject.class().is_some_and(|class| class < Class::Opaque)
        && trusted.gaps(subject).next().is_none()
        && !subject.files.iter().any(|file| file.is_changed() && !trusted.has_file(file))
}
