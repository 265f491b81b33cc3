//! Classifies a shell command, and finds the files it names, without running it.
//!
//! ```
//! use reins_shell::{Class, analyse};
//!
//! assert_eq!(analyse("git log --oneline | head").class, Class::ReadOnly);
//! assert_eq!(analyse("grep KEY .env").class, Class::Sensitive);
//! ```

mod catalog;
mod code;
mod expand;
mod findings;
mod invoke;
mod languages;
mod operands;
mod options;
mod paths;
mod sensitive;
mod syntax;
mod value;
mod walk;
mod wildcard;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use sensitive::{is_sensitive, names_secrets};

/// A longer command is [`Class::Opaque`].
pub const MAX_BYTES: usize = 1 << 20;

/// A command that nests groups, substitutions and wrappers more deeply is [`Class::Opaque`].
pub const MAX_DEPTH: usize = 32;

/// How much care a command calls for, mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Changes nothing.
    ReadOnly,
    /// May change things, in the way everyday work does.
    Ordinary,
    /// Reads or writes a secrets file.
    Sensitive,
    /// What would run cannot be told from the text.
    Opaque,
    /// Loses work or data in a way that is hard to undo.
    Destructive,
}

impl Class {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::ReadOnly => "read_only",
            Self::Ordinary => "ordinary",
            Self::Sensitive => "sensitive",
            Self::Opaque => "opaque",
            Self::Destructive => "destructive",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What a command would do.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Analysis {
    /// The strictest class of any part or path.
    pub class: Class,
    /// One sentence for a user: which part decided the class, and why.
    pub reason: String,
    /// Every simple command that would run, wherever it stands. A wrapper comes before what it runs.
    pub parts: Vec<Part>,
    /// Every word or redirect target that names, or may name, a file.
    pub paths: Vec<PathUse>,
}

/// One simple command. Text that cannot be parsed is an opaque part of one word.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Quoting is undone; expansions that cannot be resolved are kept as written.
    pub words: Vec<String>,
    /// It only runs other parts and does nothing itself, like `timeout` or `sh -c`.
    pub wrapper: bool,
    /// The class of this part alone, leaving out sensitive names and redirects.
    pub effect: Class,
    pub reason: String,
    /// It starts `pi`, or is a `reins` command that changes state.
    pub controls_harness: bool,
}

/// One use of a file.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct PathUse {
    /// Joined onto any `cd` in force, with the home directory written as `~`.
    pub path: String,
    pub access: Access,
    /// The path is a pattern.
    pub glob: bool,
    pub redirect: bool,
    /// Everything below this directory is read or copied.
    pub recursive: bool,
}

/// What is done with a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Only its name or metadata is looked at.
    Exists,
    Read,
    /// It is created, changed, moved or deleted.
    Write,
    /// It is given to a program whose use of it is not known, and may not be a file at all.
    Unknown,
}

/// Classifies a Bash command. Input that is malformed or past a limit is [`Class::Opaque`].
pub fn analyse(command: &str) -> Analysis {
    let mut walker = walk::Walker::default();
    walker.source(command, &value::Stream::default());
    walker.findings.conclude()
}
