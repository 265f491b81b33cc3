//! Reads a goals file as people write it, and changes it without disturbing a byte of the rest.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};
use regex::Regex;
use reins_core::text::one_line;
use reins_core::{Error, Result};

use crate::user::pattern;

const LOOP_STATEMENT: &str = "loop statement";
const RESOURCES: &str = "resources";
const GOALS: &str = "goals";
const LOG: &str = "log";
const INTERVIEW: &str = "interview";

/// Indent, mark, the optional word `goal:`, and the text.
static CHECKBOX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(\s*)(?:[0-9]+[.)]|[-*+•])\s*\[([^\]]{0,3})\](?:\s*([*_]*goal[*_]*\s*:[*_]*)\s*|\s+)(.*\S)")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Open,
    Active,
    SelfVerified,
    Accepted,
    Cancelled,
}

impl Mark {
    fn read(text: &str) -> Self {
        match text.trim().chars().next() {
            Some('/') => Self::Active,
            Some('x' | 'X') => Self::SelfVerified,
            Some('✓' | '✔' | '✅') => Self::Accepted,
            Some('-') => Self::Cancelled,
            // A mark that means nothing to us must not finish a goal.
            _ => Self::Open,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Open => " ",
            Self::Active => "/",
            Self::SelfVerified => "x",
            Self::Accepted => "✓",
            Self::Cancelled => "-",
        }
    }

    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Open | Self::Active)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct GoalLine {
    pub text: String,
    pub mark: Mark,
    mark_at: Range<usize>,
}

struct Section {
    /// In lower case.
    name: String,
    start: usize,
    body: Range<usize>,
}

pub(super) struct Document {
    pub text: String,
    pub goals: Vec<GoalLine>,
    sections: Vec<Section>,
}

impl Document {
    pub fn parse(text: String) -> Self {
        // Of the same length, so that places in it are places in the text.
        let plain = text.replace("\r\n", " \n").replace('\r', "\n");
        let (sections, code) = outline(&plain);
        let (mut goals, mut end, mut goal_indent) = (Vec::new(), 0, None);
        for line in plain.split_inclusive('\n') {
            let start = end;
            end += line.len();
            let section = sections.iter().find(|section| section.body.contains(&start)).map(|section| &*section.name);
            let is_skipped = matches!(section, Some(LOG | INTERVIEW)) || code.iter().any(|code| code.contains(&start));
            let Some(found) = CHECKBOX.captures(line).filter(|_| !is_skipped) else { continue };
            let (indent, mark) = (found[1].len(), found.get(2).expect("the mark is not optional"));
            // Without the word, it is a goal only if it is not a task under one.
            if found.get(3).is_some() || section == Some(GOALS) && goal_indent.is_none_or(|outer| indent <= outer) {
                goal_indent = Some(indent);
                let mark_at = start + mark.start()..start + mark.end();
                goals.push(GoalLine { text: found[4].into(), mark: Mark::read(mark.as_str()), mark_at });
            }
        }
        Self { text, goals, sections }
    }

    fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    fn body(&self, name: &str) -> String {
        self.section(name).map(|section| clean(&self.text[section.body.clone()])).unwrap_or_default()
    }

    pub fn loop_statement(&self) -> String {
        self.body(LOOP_STATEMENT)
    }

    pub fn interview(&self) -> String {
        self.body(INTERVIEW)
    }

    pub fn above_log(&self) -> String {
        let end = self.section(LOG).or(self.section(INTERVIEW)).map_or(self.text.len(), |section| section.start);
        clean(&self.text[..end])
    }

    /// What looks like a path under `## Resources`.
    pub fn resource_paths(&self) -> Vec<String> {
        let resources = self.body(RESOURCES);
        let (prose, code) = (resources.split('`').step_by(2), resources.split('`').skip(1).step_by(2));
        let words = prose.flat_map(|prose| prose.split(|c: char| c.is_whitespace() || "\"'(),;<>[]".contains(c)));
        let paths = words.map(|word| word.trim_end_matches(['.', ':'])).filter(|word| word.contains(['/', '.']));
        paths.chain(code).map(Into::into).collect()
    }

    pub fn unfinished(&self) -> usize {
        self.goals.iter().filter(|goal| goal.mark.is_unfinished()).count()
    }

    /// "1 accepted by the judge, 2 unfinished".
    pub fn summary(&self) -> String {
        let marked = |mark| self.goals.iter().filter(|goal| goal.mark == mark).count();
        let counts = [
            (marked(Mark::Accepted), "accepted by the judge"),
            (marked(Mark::SelfVerified), "self-verified"),
            (marked(Mark::Cancelled), "cancelled"),
            (self.unfinished(), "unfinished"),
        ];
        let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        parts.reduce(|parts, part| format!("{parts}, {part}")).unwrap_or("no goals".into())
    }

    /// The one goal that `name` is the text of, the number of, or a part of.
    pub fn identify(&self, name: &str) -> Result<&GoalLine> {
        let line = CHECKBOX.captures(name).map(|found| found[4].to_owned());
        let wanted = one_line(line.as_deref().unwrap_or(name), usize::MAX).to_lowercase();
        let wanted = wanted.trim_start_matches("goal:").trim();
        let fit = |goal: &GoalLine, number: usize| {
            let text = one_line(&goal.text, usize::MAX).to_lowercase();
            let is_part = !wanted.is_empty() && wanted.parse::<usize>().is_err() && text.contains(wanted);
            [text == wanted, wanted.parse() == Ok(number), is_part].iter().position(|fits| *fits)
        };
        let fits: Vec<_> = self.goals.iter().zip(1..).filter_map(|(goal, n)| Some((fit(goal, n)?, goal))).collect();
        let best = fits.iter().map(|(rank, _)| *rank).min();
        match fits.iter().filter(|(rank, _)| Some(*rank) == best).collect::<Vec<_>>()[..] {
            [(_, goal)] => Ok(goal),
            ref others => {
                let goals = self.goals.iter().zip(1..).map(|(goal, n)| format!("\n{n}. {}", one_line(&goal.text, 200)));
                Err(Error::usage(format!("{:?} fits {} goal lines, not one", one_line(name, 100), others.len()))
                    .help(format!("give the text or the number of one of these:{}", goals.collect::<String>())))
            }
        }
    }

    /// The text with these goals marked so. They must be in the file's order.
    pub fn with_marks(&self, marks: &[(&GoalLine, Mark)]) -> String {
        let mut text = self.text.clone();
        marks.iter().rev().for_each(|(goal, mark)| text.replace_range(goal.mark_at.clone(), mark.symbol()));
        text
    }

    /// The text with `entry` at the end of the Interview, in the file's own line endings.
    pub fn with_interview_entry(&self, entry: &str) -> String {
        let interview = self.section(INTERVIEW);
        let (before, after) = self.text.split_at(interview.map_or(self.text.len(), |section| section.body.end));
        let gap = if before.ends_with(['\n', '\r']) { "" } else { "\n" };
        let heading = if interview.is_some() { "" } else { "\n## Interview\n" };
        let addition = format!("{gap}{heading}\n{entry}\n{}", if after.is_empty() { "" } else { "\n" });
        format!("{before}{}{after}", self.in_own_line_endings(&addition))
    }

    pub fn in_own_line_endings(&self, text: &str) -> String {
        let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| self.text.contains(ending));
        with_line_feeds(text).replace('\n', ending.unwrap_or("\n"))
    }
}

pub(super) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn clean(text: &str) -> String {
    with_line_feeds(text).trim().into()
}

/// The sections, and where the fenced code is.
fn outline(text: &str) -> (Vec<Section>, Vec<Range<usize>>) {
    let (mut sections, mut code) = (Vec::<Section>::new(), Vec::new());
    let (mut title, mut quotes) = (String::new(), 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => code.push(range),
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) => title.push_str(&text),
            Event::End(TagEnd::Heading(level)) if quotes == 0 => {
                let name = one_line(title.trim().trim_end_matches(':'), usize::MAX).to_lowercase();
                let is_ours = [LOOP_STATEMENT, RESOURCES, GOALS, LOG, INTERVIEW].contains(&name.as_str());
                let is_new = sections.iter().all(|section| section.name != name);
                if level <= HeadingLevel::H2 || is_ours && is_new {
                    sections.last_mut().into_iter().for_each(|last| last.body.end = range.start);
                    sections.push(Section { name, start: range.start, body: range.end..text.len() });
                }
            }
            _ => {}
        }
    }
    (sections, code)
}
