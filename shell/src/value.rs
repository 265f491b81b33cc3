//! What is known of an argument, and of the data that flows between commands.

use std::rc::Rc;

use crate::{sensitive, wildcard};

const MAX_NAMES: usize = 16;
const MAX_NAME_BYTES: usize = 256;

/// File names, or patterns for them, that a value unknown until run time may turn out to be.
#[derive(Clone, Default, PartialEq)]
pub struct Names(Vec<Rc<str>>);

impl Names {
    /// The list is bounded, so once it is full a name gets in only if it is sensitive.
    pub fn add(&mut self, name: &str) {
        if name.is_empty() || name.len() > MAX_NAME_BYTES || self.iter().any(|known| known == name) {
            return;
        }
        if self.0.len() < MAX_NAMES {
            self.0.push(name.into());
        } else if sensitive::names_secrets(name, wildcard::is_pattern(name), false) {
            self.0[0] = name.into();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|name| self.add(name));
    }

    pub fn add_value(&mut self, value: &Arg) {
        self.merge(&value.candidates);
        self.add(&value.text);
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(AsRef::as_ref)
    }
}

/// How sure we are of an argument's text, surest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Literal,
    /// Taken from a variable that the command itself set.
    Variable,
    /// Not known until run time.
    Computed,
    /// Appended by `xargs` or the like; it has no text.
    Appended,
}

/// A word after expansion.
#[derive(Clone, Default, PartialEq)]
pub struct Arg {
    pub text: String,
    pub glob: bool,
    pub origin: Origin,
    pub candidates: Names,
}

impl Arg {
    pub fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn computed(text: &str, candidates: Names) -> Self {
        Self { origin: Origin::Computed, candidates, ..Self::literal(text) }
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), glob: self.glob, origin: self.origin, candidates: self.candidates.clone() }
    }

    pub fn is_computed(&self) -> bool {
        self.origin >= Origin::Computed
    }

    /// Whether this is `<(...)` or `>(...)`, whose candidates are its contents rather than its name.
    pub fn is_process(&self) -> bool {
        self.is_computed() && (self.text.starts_with("<(") || self.text.starts_with(">("))
    }

    /// Takes on the doubts about a value that went into this one.
    pub fn inherit(&mut self, other: &Self) {
        self.glob |= other.glob;
        self.origin = self.origin.max(other.origin.min(Origin::Computed));
        self.candidates.merge(&other.candidates);
    }

    pub fn joined(args: &[Self]) -> Self {
        let mut joined = Self::literal(&args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" "));
        args.iter().for_each(|arg| joined.inherit(arg));
        joined
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    #[default]
    Terminal,
    File,
    HereDocument,
    Pipe,
}

/// A command's standard input or output.
#[derive(Clone, Default)]
pub struct Stream {
    pub source: Source,
    /// Literal text that went into the stream, perhaps filtered since.
    pub text: Option<Rc<str>>,
    /// The text is all of the stream.
    pub exact: bool,
    pub names: Names,
}

impl Stream {
    pub fn of(source: Source, value: &Arg) -> Self {
        let mut names = value.candidates.clone();
        if value.text.len() <= MAX_NAME_BYTES {
            value.text.split_whitespace().for_each(|name| names.add(name));
        }
        Self { source, text: Some(value.text.as_str().into()), exact: !value.is_computed(), names }
    }

    /// The output of several commands, one after another.
    pub fn concatenated(mut streams: Vec<Self>) -> Self {
        if streams.len() == 1 {
            return streams.remove(0);
        }
        let mut names = Names::default();
        streams.iter().for_each(|stream| names.merge(&stream.names));
        let mut texts: Vec<_> = streams.iter().filter_map(|stream| stream.text.clone()).collect();
        texts.dedup_by(|a, b| Rc::ptr_eq(a, b));
        Self { text: (!texts.is_empty()).then(|| texts.join("\n").into()), names, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.text.as_ref().map_or(0, |text| text.len())
    }
}
