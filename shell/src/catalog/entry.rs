//! One section of the data: what a program's flags and operands mean.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::condition::Condition;
use crate::Class;
use crate::findings::Verdict;

/// What an operand, or the value of a flag, is.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Text,
    /// A flag whose value, if any, is attached to it.
    Optional,
    /// A flag followed by two words of text.
    Pair,
    /// A flag followed by a name and a file that is read.
    NamedFile,
    /// A flag that takes every word up to the next flag as text.
    Rest,
    /// A file whose contents are not touched.
    Name,
    Read,
    Write,
    Unknown,
    /// A pattern for the files that are read.
    Filter,
    /// A pattern for the names that are printed.
    Select,
    /// A regular expression that picks lines, which may be file names, from standard input.
    Pattern,
    /// Text, or a file that is read if it follows `@`.
    Upload,
    /// The directory to work in.
    Directory,
    /// The name of a variable that is set from standard input.
    Variable,
    Assignment,
    /// `$0`, `$1` and so on, for the code.
    Parameter,
    /// The word that is replaced with each name from standard input.
    Placeholder,
    /// Code in the entry's language.
    Code,
    /// Code for a shell.
    Shell,
    GitSetting,
    /// A file of code; the words after it are its arguments.
    Script,
    /// With the words after it, arguments of unknown use.
    Tail,
    /// With the words after it, a command.
    Command,
    /// Joined to the words after it, code for a shell.
    CommandLine,
    /// With the words up to `;` or `+`, a command that is run on each file found.
    Exec,
}

impl Role {
    /// The words after this one are not the program's own.
    pub fn takes_the_rest(self) -> bool {
        matches!(self, Self::Script | Self::Tail | Self::Command | Self::CommandLine)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Shell,
    Sed,
    Awk,
    Sql,
    Script,
    /// Words that the program would also take as arguments.
    Arguments,
    /// A language that is not parsed at all.
    Foreign,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trait {
    /// Long flags may be cut short.
    Abbreviates,
    /// `-name` is one flag, not a cluster.
    SingleDash,
    /// The first word is a cluster even without a dash, as for `tar`.
    Bundled,
    /// `if=x` is the flag `-if`, as for `dd`.
    KeyValue,
    /// It only runs other commands.
    Wrapper,
    /// What it does, or runs, can change the shell's directory.
    SameShell,
    /// It hands names from standard input to the command it runs.
    Feeds,
    /// Its output is its arguments.
    Prints,
    /// Without arguments, its output is its input.
    Copies,
    /// It reads everything below the directories it is given.
    Recursive,
    /// Given nothing to read, it reads the working directory.
    DefaultsToHere,
    /// What it would read, it only lists.
    NamesOnly,
    /// Paths may follow a host or revision and a colon.
    EmbeddedPaths,
    /// Given no other code, it runs standard input.
    CodeOnInput,
    ControlsHarness,
    /// It changes to the home directory.
    GoesHome,
    /// It changes to the previous directory.
    GoesBack,
}

pub enum Setting {
    Effect(Verdict),
    /// Roles in order, and the position of the one that repeats.
    Operands(Vec<Role>, usize),
    Language(Language),
    Trait(Trait, bool),
}

#[derive(Default)]
pub struct Entry {
    /// Flags that take a value.
    pub flags: Vec<(&'static str, Role)>,
    /// Flags that are only tested for.
    pub switches: Vec<&'static str>,
    pub settings: Vec<(Condition, Setting)>,
}

fn named<T: for<'de> Deserialize<'de>>(name: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(name)).ok()
}

impl Entry {
    /// Fails with the line that is wrong.
    pub fn parse(body: &'static str) -> Result<Self, &'static str> {
        let mut entry = Self::default();
        for line in super::lines(body) {
            let (condition, statements) =
                line.strip_prefix("when ").and_then(|l| l.split_once("=>")).unwrap_or(("", line));
            let condition = Condition(condition);
            entry.switches.extend(condition.flags());
            for statement in statements.split(';') {
                entry.add(condition, statement.trim()).ok_or(line)?;
            }
        }
        Ok(entry)
    }

    /// Stands in for an entry that does not parse, so that a slip in the data lets nothing through.
    pub fn broken() -> Self {
        let effect = Setting::Effect(Verdict::opaque("has a faulty entry in the analyser's data"));
        Self { settings: vec![(Condition::default(), effect)], ..Self::default() }
    }

    fn add(&mut self, condition: Condition, statement: &'static str) -> Option<()> {
        let (keyword, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        let words = rest.split_ascii_whitespace();
        let setting = match keyword {
            "read_only" if rest.is_empty() => Setting::Effect(Verdict::READS),
            "ordinary" if rest.is_empty() => Setting::Effect(Verdict::CHANGES),
            "opaque:" | "destructive:" => {
                Setting::Effect(Verdict { class: named::<Class>(keyword.trim_end_matches(':'))?, why: rest })
            }
            "operands" => {
                let roles: Vec<_> =
                    words.clone().map(|role| named(role.trim_end_matches('*'))).collect::<Option<_>>()?;
                let last = roles.len().checked_sub(1)?;
                Setting::Operands(roles, words.clone().position(|role| role.ends_with('*')).unwrap_or(last))
            }
            "language" => Setting::Language(named(rest)?),
            "not" => Setting::Trait(named(rest)?, false),
            _ if rest.is_empty() => Setting::Trait(named(keyword)?, true),
            _ => {
                let role = named(keyword).filter(|_| condition.0.is_empty())?;
                self.flags.extend(words.map(|flag| (flag, role)));
                return Some(());
            }
        };
        self.settings.push((condition, setting));
        Some(())
    }
}
