//! Sorts a command's arguments into flags and operands, and works out which settings apply to them.

use crate::catalog::{Entry, Facts, LISTS, Language, Role, Setting, Trait};
use crate::findings::Verdict;
use crate::value::Arg;
use crate::wildcard;

/// The settings in force for one command. Where several lines set the same thing, the last wins.
#[derive(Default)]
pub struct Profile {
    pub effect: Option<Verdict>,
    /// The effect came from a `when` line, so it also holds for a subcommand.
    pub effect_is_conditional: bool,
    pub language: Option<Language>,
    operands: Option<(&'static [Role], usize)>,
    traits: u32,
}

impl Profile {
    /// Without `facts`, only unconditional lines apply.
    pub fn new(entries: &[&'static Entry], facts: Option<&Facts>) -> Self {
        let mut profile = Self::default();
        for (condition, setting) in entries.iter().flat_map(|entry| &entry.settings) {
            let is_conditional = !condition.0.is_empty();
            if is_conditional && !facts.is_some_and(|facts| condition.holds(facts)) {
                continue;
            }
            match setting {
                Setting::Effect(effect) => {
                    (profile.effect, profile.effect_is_conditional) = (Some(*effect), is_conditional)
                }
                Setting::Operands(roles, repeated) => profile.operands = Some((roles, *repeated)),
                Setting::Language(language) => profile.language = Some(*language),
                Setting::Trait(name, true) => profile.traits |= 1 << *name as u32,
                Setting::Trait(name, false) => profile.traits &= !(1 << *name as u32),
            }
        }
        profile
    }

    pub fn has(&self, name: Trait) -> bool {
        self.traits & (1 << name as u32) != 0
    }

    /// The role of the operand at `index`, out of `count`.
    pub fn role(&self, index: usize, count: usize) -> Role {
        let Some((roles, repeated)) = self.operands else { return Role::Unknown };
        let from_end = count - index;
        match index {
            _ if index < repeated => roles[index],
            _ if from_end < roles.len() - repeated && index > repeated => roles[roles.len() - from_end],
            _ => roles[repeated],
        }
    }
}

pub struct Flag {
    /// With its dashes, and in full if it was abbreviated.
    pub name: String,
    pub role: Option<Role>,
    pub values: Vec<Arg>,
}

#[derive(Default)]
pub struct Options {
    pub flags: Vec<Flag>,
    pub operands: Vec<Arg>,
    /// How many operands came before `--`.
    pub separator: Option<usize>,
}

pub struct Parser<'e, 'a> {
    entries: &'e [&'static Entry],
    profile: Profile,
    pub rest: &'a [Arg],
    pub options: Options,
}

impl<'e, 'a> Parser<'e, 'a> {
    pub fn new(entries: &'e [&'static Entry], args: &'a [Arg]) -> Self {
        Self { entries, profile: Profile::new(entries, None), rest: args, options: Options::default() }
    }

    /// Reads flags up to the next operand, which it leaves in `rest`.
    pub fn read_flags(&mut self) {
        while let Some((arg, rest)) = self.rest.split_first() {
            let is_first = self.options.flags.is_empty() && self.options.operands.is_empty();
            let text = arg.text.as_str();
            let is_dashed = text.len() > 1 && text.starts_with('-');
            let is_bundle = is_first && self.profile.has(Trait::Bundled);
            let is_keyed = self.profile.has(Trait::KeyValue) && text.contains('=');
            let is_flag = is_dashed || is_bundle || is_keyed || self.role(text).is_some();
            if !is_flag || self.options.separator.is_some() {
                return;
            }
            self.rest = rest;
            let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            if text == "--" {
                self.options.separator = Some(self.options.operands.len());
            } else if text.starts_with("--") || self.profile.has(Trait::SingleDash) || self.is_whole_flag(name) {
                self.flag(self.unabbreviated(name), attached.map(|value| arg.with_text(value)));
            } else if is_keyed {
                self.flag(&format!("-{name}"), attached.map(|value| arg.with_text(value)));
            } else {
                self.cluster(arg, text.trim_start_matches('-'));
            }
        }
    }

    pub fn finish(mut self) -> Options {
        loop {
            self.read_flags();
            let Some((operand, rest)) = self.rest.split_first() else { return self.options };
            if self.profile.role(self.options.operands.len(), usize::MAX).takes_the_rest() {
                self.options.operands.extend_from_slice(self.rest);
                return self.options;
            }
            self.options.operands.push(operand.clone());
            self.rest = rest;
        }
    }

    fn role(&self, name: &str) -> Option<Role> {
        self.entries
            .iter()
            .flat_map(|entry| &entry.flags)
            .rfind(|(flag, _)| wildcard::matches(flag, name))
            .map(|(_, role)| *role)
    }

    fn known_flags(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().flat_map(|entry| entry.flags.iter().map(|(flag, _)| flag).chain(&entry.switches)).copied()
    }

    /// Whether a word such as `-cmd` or `+o` is one flag rather than a cluster.
    fn is_whole_flag(&self, name: &str) -> bool {
        name.starts_with('+') || name.len() > 2 && self.known_flags().any(|flag| flag == name)
    }

    fn unabbreviated<'n>(&self, name: &'n str) -> &'n str {
        if !self.profile.has(Trait::Abbreviates) || name.len() < 3 {
            return name;
        }
        self.known_flags().filter(|flag| flag.starts_with(name)).min_by_key(|flag| flag.len()).unwrap_or(name)
    }

    fn cluster(&mut self, arg: &Arg, letters: &str) {
        // No real cluster is this long, and each letter costs a search of the entry.
        for (index, letter) in letters.char_indices().take(64) {
            let name = format!("-{letter}");
            let attached = &letters[index + letter.len_utf8()..];
            if self.role(&name).is_some() {
                let value = attached.strip_prefix('=').unwrap_or(attached);
                return self.flag(&name, (!attached.is_empty()).then(|| arg.with_text(value)));
            }
            self.flag(&name, None);
        }
    }

    fn flag(&mut self, name: &str, attached: Option<Arg>) {
        let takes_text = || name.starts_with("--") && wildcard::matches_any(&LISTS.text_flags, name);
        let mut role = self.role(name);
        let wanted: usize = match role {
            // The flag may be a switch after all, so only a plain word is taken for its value.
            None if takes_text() && (self.profile.operands.is_none() || attached.is_some()) => {
                role = Some(Role::Text);
                self.rest.first().is_some_and(|next| !next.text.starts_with('-')).into()
            }
            None | Some(Role::Optional) => 0,
            Some(Role::Pair | Role::NamedFile) => 2,
            Some(Role::Rest) => self.rest.iter().take_while(|next| !next.text.starts_with('-')).count(),
            Some(Role::Exec) => self.exec_length(),
            Some(role) if role.takes_the_rest() => usize::MAX,
            Some(_) => 1,
        };
        let (taken, rest) = self.rest.split_at(wanted.saturating_sub(attached.iter().len()).min(self.rest.len()));
        let terminator = usize::from(role == Some(Role::Exec));
        self.rest = rest.get(terminator..).unwrap_or_default();
        let is_negated = self.options.flags.last().is_some_and(|flag| flag.name == "-not" || flag.name == "!");
        if role == Some(Role::Select) && (is_negated || rest.first().is_some_and(|next| next.text == "-prune")) {
            role = Some(Role::Text);
        }
        let values = attached.into_iter().chain(taken.iter().cloned()).collect();
        self.options.flags.push(Flag { name: name.to_owned(), role, values });
    }

    fn exec_length(&self) -> usize {
        let ends_at = |index: usize| match self.rest[index].text.as_str() {
            "+" => index > 0 && self.rest[index - 1].text == "{}",
            text => text == ";",
        };
        (0..self.rest.len()).find(|&index| ends_at(index)).unwrap_or(usize::MAX)
    }
}
