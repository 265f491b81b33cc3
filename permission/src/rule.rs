//! One rule or grant, in our form or a peer's, and what it matches.

use std::path::Path;
use std::sync::OnceLock;

use fancy_regex::Regex;
use globset::{Glob, GlobBuilder, GlobMatcher};
use reins_core::tool_names;
use reins_shell::{Access, Part};

use crate::place::Place;
use crate::subject::{File, Subject};

#[derive(Debug)]
pub(crate) struct Rule {
    /// As the user wrote it.
    pub(crate) text: String,
    pub(crate) reason: Option<String>,
    /// A name, in which a final `*` stands for any ending. `None` is any tool that takes a file.
    tool: Option<String>,
    pattern: Option<Pattern>,
}

#[derive(Debug)]
enum Pattern {
    /// Compiled when first needed: most of a long list never is.
    Glob(Glob, OnceLock<GlobMatcher>),
    Regex(Regex),
}

/// A rule that tightens reaches as far as it can be read to; one that loosens, only as far as it must.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Tightens,
    Loosens,
}

fn is_name(text: &str) -> bool {
    let stem = text.strip_suffix('*').unwrap_or(text);
    !text.is_empty() && stem.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

fn is_shell(tool: &str) -> bool {
    tool_names::is(tool, "bash") || tool_names::is(tool, "powershell")
}

impl Rule {
    /// `Tool` or `Tool(glob)`.
    pub(crate) fn parse(text: &str, reach: Reach) -> Result<Self, String> {
        let (tool, glob) = match text.trim().split_once('(') {
            Some((tool, rest)) => (
                tool.trim(),
                Some(rest.strip_suffix(')').ok_or_else(|| format!("{text:?} lacks its closing `)`"))?.trim()),
            ),
            None => (text.trim(), None),
        };
        if !is_name(tool) {
            return Err(format!(
                "{text:?} is not `Tool` or `Tool(glob)`, such as \"bash(cargo test*)\" or \"read(vault/**)\""
            ));
        }
        let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| Pattern::glob(glob, !is_shell(tool), reach));
        Ok(Self { text: text.into(), reason: None, tool: Some(tool.into()), pattern: glob.transpose()? })
    }

    /// `Tool(glob)`, or a path for every tool.
    pub(crate) fn parse_grant(text: &str) -> Result<Self, String> {
        if text.contains('(') {
            let rule = Self::parse(text, Reach::Loosens)?;
            return if rule.pattern.is_some() {
                Ok(rule)
            } else {
                Err(format!("the grant {text:?} names no command or path"))
            };
        }
        Ok(Self {
            text: text.into(),
            reason: None,
            tool: None,
            pattern: Some(Pattern::glob(text.trim(), true, Reach::Loosens)?),
        })
    }

    /// `tool`, `tool:regex` or a regex for paths. A bare word could be either, so where it tightens it is both.
    pub(crate) fn parse_peer(text: &str, reach: Reach) -> Result<Vec<Self>, String> {
        let rule = |tool: Option<&str>, regex: Option<&str>| -> Result<Self, String> {
            let regex = regex.map(|regex| {
                Regex::new(&format!("(?i){regex}")).map_err(|error| format!("{text:?} is not a valid pattern: {error}"))
            });
            Ok(Self {
                text: text.into(),
                reason: None,
                tool: tool.map(Into::into),
                pattern: regex.transpose()?.map(Pattern::Regex),
            })
        };
        match text.split_once(':') {
            _ if text.trim().is_empty() => Err("a rule is empty".into()),
            Some((tool, regex)) if is_name(tool) => Ok(vec![rule(Some(tool), Some(regex))?]),
            _ if !is_name(text) => Ok(vec![rule(None, Some(text))?]),
            _ if reach == Reach::Loosens || tool_names::is_known(text) => Ok(vec![rule(Some(text), None)?]),
            _ => Ok(vec![rule(Some(text), None)?, rule(None, Some(text))?]),
        }
    }

    /// Whether its tool is none of these, and no MCP server's.
    pub(crate) fn is_for_none_of(&self, tools: &[String]) -> bool {
        self.tool.as_ref().is_some_and(|name| !name.starts_with("mcp")) && !tools.iter().any(|tool| self.is_for(tool))
    }

    fn is_for(&self, tool: &str) -> bool {
        self.tool.as_deref().is_some_and(|name| match name.strip_suffix('*') {
            Some(start) => tool.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start)),
            None => tool_names::is(name, tool),
        })
    }

    /// For `deny` and `ask`: one matching part or file is enough.
    pub(crate) fn catches(&self, subject: &Subject, place: &Place) -> bool {
        let Some(pattern) = &self.pattern else { return self.is_for(subject.tool()) };
        let matches = |text: &str| pattern.matches(text, Reach::Tightens);
        let by_text = || match &subject.shell {
            Some((command, analysis)) => {
                matches(command.trim()) || analysis.parts.iter().flat_map(spellings).any(|text| matches(&text))
            }
            None => subject.files.is_empty() && arguments(subject).any(matches),
        };
        (self.is_for(subject.tool()) && by_text())
            || subject.files.iter().any(|file| self.catches_file(subject.tool(), file, place))
            || subject.exposed.iter().any(|path| self.catches_reading(path, place))
    }

    pub(crate) fn catches_reading(&self, path: &Path, place: &Place) -> bool {
        (self.tool.is_none() || self.is_for("read"))
            && self.pattern.as_ref().is_some_and(|pattern| pattern.matches_path(path, place, Reach::Tightens))
    }

    /// A rule about reading or changing some files holds whichever tool does that.
    fn catches_file(&self, tool: &str, file: &File, place: &Place) -> bool {
        let binds = match file.access {
            _ if self.tool.is_none() || (self.is_for(tool) && !is_shell(tool)) => true,
            Access::Read | Access::Unknown => self.is_for("read"),
            Access::Write => self.is_for("write") || self.is_for("edit"),
            Access::Exists => false,
        };
        let matches =
            |pattern: &Pattern| file.spellings().iter().any(|path| pattern.matches_path(path, place, Reach::Tightens));
        binds && self.pattern.as_ref().is_some_and(matches)
    }

    /// Every call of the tool, whatever its input.
    pub(crate) fn allows_all(&self, tool: &str) -> bool {
        self.pattern.is_none() && self.is_for(tool)
    }

    pub(crate) fn allows_text(&self, tool: &str, text: &str) -> bool {
        self.is_for(tool) && self.pattern.as_ref().is_none_or(|pattern| pattern.matches(text, Reach::Loosens))
    }

    /// Only where the file really is counts, so a link cannot carry an allowance elsewhere.
    pub(crate) fn allows_file(&self, tool: &str, file: &File, place: &Place) -> bool {
        (self.tool.is_none() || (self.is_for(tool) && !is_shell(tool)))
            && self.pattern.as_ref().is_none_or(|pattern| pattern.matches_path(&file.real, place, Reach::Loosens))
    }
}

/// The string arguments of a tool that has neither command nor file, such as an address to fetch.
pub(crate) fn arguments<'a>(subject: &'a Subject) -> impl Iterator<Item = &'a str> {
    subject.call.input.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str())
}

/// A part as written, and with its program's folder left off.
fn spellings(part: &Part) -> impl Iterator<Item = String> {
    let text = part.words.join(" ");
    let folder = part.words.first().and_then(|program| program.rfind('/'));
    folder.map(|end| text[end + 1..].to_owned()).into_iter().chain([text])
}

impl Pattern {
    fn glob(glob: &str, is_path: bool, reach: Reach) -> Result<Self, String> {
        let glob = match glob.strip_suffix('/') {
            Some(folder) if is_path => &format!("{folder}/**"),
            _ => glob,
        };
        let mut builder = GlobBuilder::new(if is_path { glob.trim_start_matches("./") } else { glob });
        builder.literal_separator(is_path).backslash_escape(true).case_insensitive(reach == Reach::Tightens);
        builder.build().map(|glob| Self::Glob(glob, OnceLock::new())).map_err(|error| error.to_string())
    }

    fn matches(&self, text: &str, reach: Reach) -> bool {
        match self {
            Self::Glob(glob, compiled) => {
                let start = glob.glob().split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
                let could =
                    !start.is_ascii() || text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start));
                could && compiled.get_or_init(|| glob.compile_matcher()).is_match(text)
            }
            // A pattern too costly to finish counts against the call.
            Self::Regex(regex) => regex.is_match(text).unwrap_or(reach == Reach::Tightens),
        }
    }

    /// A glob is relative to the project unless it starts with `/` or `~`. With no `/` at all, it is a file's name.
    fn matches_path(&self, path: &Path, place: &Place, reach: Reach) -> bool {
        let inside = path.strip_prefix(&place.cwd).ok();
        let from_home = || path.strip_prefix(&place.home).ok().map(|rest| Path::new("~").join(rest));
        let spelling = match self {
            Self::Glob(glob, _) if glob.glob().starts_with('/') => Some(path.into()),
            Self::Glob(glob, _) if glob.glob().starts_with('~') => from_home(),
            Self::Glob(..) if inside.is_none() && reach == Reach::Loosens => None,
            Self::Glob(glob, _) if !glob.glob().contains('/') => path.file_name().map(Into::into),
            Self::Glob(..) | Self::Regex(_) => Some(inside.unwrap_or(path).into()),
        };
        spelling.is_some_and(|spelling| {
            let spelling = spelling.to_string_lossy();
            // `vault/**` is about the folder too.
            self.matches(&spelling, reach) || (reach == Reach::Tightens && self.matches(&format!("{spelling}/"), reach))
        })
    }
}

/// A glob that matches only `text`.
pub(crate) fn escape(text: &str) -> String {
    globset::escape(text).replace('\\', r"\\")
}
