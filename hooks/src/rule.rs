//! `[[hooks]]` tables: reading them, and matching them to events.

use std::sync::Arc;
use std::time::Duration;

use fancy_regex::Regex;
use reins_core::files::Source;
use reins_core::text::{for_terminal, one_line};
use reins_core::{Error, Result, tool_names};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::NAME;
use crate::event::{Event, Kind, Subjects};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT_SECONDS: u64 = 600;
/// An event's hooks all run at once, each with three pipes.
const MOST_RULES: usize = 200;

/// Whose file a rule is in, and so whose names its command expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Pi,
    Kimi,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) kind: Kind,
    pub(crate) matcher: Option<Regex>,
    pub(crate) command: String,
    pub(crate) timeout: Duration,
    pub(crate) dialect: Dialect,
    /// Its file and line.
    pub(crate) origin: String,
}

/// What one file holds.
#[derive(Debug, Default)]
pub(crate) struct RuleSet {
    pub(crate) rules: Vec<Arc<Rule>>,
    /// Rules that were skipped, or can never apply.
    pub(crate) faults: Vec<Error>,
}

/// A shell command that runs on an event.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with event and command")]
pub(crate) struct Written {
    /// The event, such as "PreToolUse".
    #[schemars(with = "String")]
    event: Spanned<String>,
    /// A regular expression for the event's subject, such as a tool's name. Default: all.
    #[schemars(with = "Option<String>")]
    matcher: Option<Spanned<String>>,
    /// The command. It gets the event as JSON on stdin.
    #[schemars(with = "String")]
    command: Spanned<String>,
    /// Seconds, 1 to 600. Default: 30.
    #[schemars(with = "Option<u16>")]
    timeout: Option<Spanned<toml::Value>>,
}

/// Fails only if the file is not TOML, or has too many rules.
pub(crate) fn parse(source: &Source, dialect: Dialect) -> Result<RuleSet> {
    let unreadable = |error: toml::de::Error| source.fault(error.span().map_or(0, |span| span.start), error.message());
    let mut set = RuleSet::default();
    for (name, value) in DeTable::parse(&source.text).map_err(unreadable)?.into_inner() {
        match (name.get_ref().as_ref(), value.into_inner()) {
            (NAME, DeValue::Array(tables)) if tables.len() > MOST_RULES => {
                let fault = format!("a file may hold {MOST_RULES} hooks; have one script do the work of several");
                return Err(source.fault(tables[MOST_RULES].span().start, &fault));
            }
            (NAME, DeValue::Array(tables)) => {
                for table in tables {
                    match Rule::read(source, table, dialect) {
                        Ok(rule) => set.add(rule),
                        Err(fault) => set.faults.push(fault.help("this hook is skipped until that is corrected")),
                    }
                }
            }
            (other, _) if [NAME, "hook"].iter().any(|near| near.eq_ignore_ascii_case(other)) => {
                set.faults.push(source.fault(name.span().start, "each hook must be under its own [[hooks]] line"));
            }
            _ => {}
        }
    }
    Ok(set)
}

impl RuleSet {
    fn add(&mut self, rule: Rule) {
        if let Subjects::OneOf(subjects) = rule.kind.subjects()
            && !rule.matches_any(subjects.iter().copied())
        {
            let seen = if subjects == [""] { "an empty text".into() } else { subjects.join(", ") };
            let cause = format!("{}: this matcher can never match: {} offers it only {seen}", rule.origin, rule.kind);
            self.faults.push(Error::config(cause).help("correct the matcher, or leave it out"));
        }
        self.rules.push(Arc::new(rule));
    }
}

impl Rule {
    fn read(source: &Source, table: Spanned<DeValue<'_>>, dialect: Dialect) -> Result<Self> {
        let start = table.span().start;
        let Written { event, matcher, command, timeout } = Written::deserialize(table.into_deserializer())
            .map_err(|error| source.fault(error.span().map_or(start, |span| span.start), error.message()))?;
        let kind = Kind::named(event.get_ref()).ok_or_else(|| {
            let fault = format!("there is no event {:?}; the events are {:?}", event.get_ref(), Kind::ALL);
            source.fault(event.span().start, &fault)
        })?;
        let matcher = matcher.filter(|pattern| !pattern.get_ref().is_empty()).map(|pattern| {
            // A multi-line string ends with a line break that its writer did not mean.
            Regex::new(pattern.get_ref().trim_end_matches(['\r', '\n'])).map_err(|error| {
                let fault = format!("the matcher is not a regular expression ({error}); leave it out to match all");
                source.fault(pattern.span().start, &fault)
            })
        });
        if command.get_ref().trim().is_empty() {
            return Err(source.fault(command.span().start, "the command is empty"));
        }
        let timeout = timeout.map(|value| {
            let seconds = value.get_ref().as_integer().and_then(|seconds| u64::try_from(seconds).ok());
            seconds.filter(|seconds| (1..=LONGEST_TIMEOUT_SECONDS).contains(seconds)).ok_or_else(|| {
                let fault = format!("the timeout must be whole seconds, from 1 to {LONGEST_TIMEOUT_SECONDS}");
                source.fault(value.span().start, &fault)
            })
        });
        Ok(Self {
            kind,
            matcher: matcher.transpose()?,
            command: command.get_ref().replace("\r\n", "\n"),
            timeout: timeout.transpose()?.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            dialect,
            origin: format!("{}:{}", source.path.display(), 1 + source.text[..start].matches('\n').count()),
        })
    }

    /// The subject on which the rule applies to `event`. Of a tool's two names, it tries its own dialect's first.
    pub(crate) fn subject<'a>(&self, event: &'a Event) -> Result<Option<&'a str>> {
        let mut subjects: Vec<_> = event.subjects.iter().collect();
        if self.dialect == Dialect::Kimi {
            subjects.reverse();
        }
        for subject in subjects {
            if self.matches(subject)? {
                return Ok(Some(subject));
            }
        }
        Ok(None)
    }

    fn matches(&self, subject: &str) -> Result<bool> {
        self.matcher.as_ref().map_or(Ok(true), |matcher| matcher.is_match(subject)).map_err(|error| {
            Error::config(format!("{} did not run, because its matcher gave up: {error}", self.name()))
                .help("simplify the matcher")
        })
    }

    fn matches_any<'a>(&self, mut subjects: impl Iterator<Item = &'a str>) -> bool {
        subjects.any(|subject| self.matches(subject) == Ok(true))
    }

    /// Not a fault, since an extension or an MCP server may bring such a tool.
    pub(crate) fn misses_known_tools(&self) -> bool {
        matches!(self.kind.subjects(), Subjects::Tools) && !self.matches_any(tool_names::all())
    }

    /// As a fault, given the names of all tools but those of MCP servers.
    pub(crate) fn misses(&self, tools: &[String]) -> Option<Error> {
        let misses = self.misses_known_tools() && !self.matches_any(tools.iter().map(String::as_str));
        (misses && !self.pattern().contains("__")).then(|| {
            Error::config(format!("{}: the matcher {:?} matches no tool", self.origin, self.pattern()))
                .help("correct the matcher, or leave it out")
        })
    }

    pub(crate) fn pattern(&self) -> &str {
        self.matcher.as_ref().map_or("", Regex::as_str)
    }

    /// For people. The model is not told commands, which can hold secrets.
    pub(crate) fn name(&self) -> String {
        format!("the {} hook `{}` ({})", self.kind, one_line(&for_terminal(&self.command), 60), self.origin)
    }
}
