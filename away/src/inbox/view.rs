//! Items, for people.

use jiff::Timestamp;
use reins_core::text::{for_terminal, one_line};
use reins_core::{AgentId, Result};

use super::{Item, Subject};
use crate::{Records, show};

/// In a list. The whole of an item is shown by its number.
const WIDTH: usize = 300;

fn from(agent: &AgentId) -> String {
    if agent.is_main() { String::new() } else { format!(" ({agent})") }
}

impl Item {
    /// What kind of thing it is, and what it is about.
    pub(crate) fn headline(&self) -> (String, &str) {
        match &self.subject {
            Subject::Refusal { agent, tool, shown, .. } => (format!("Refused {tool}{}", from(agent)), shown),
            Subject::Question { agent, question, .. } => (format!("Question{}", from(agent)), question),
            Subject::Conflict { agent, label, .. } => (format!("Conflict{}", from(agent)), label),
            Subject::Stop(stop) => (format!("Stopped {}", stop.driver), &stop.title),
        }
    }

    pub(crate) fn detail(&self) -> String {
        match &self.subject {
            Subject::Refusal { why, .. } => format!("Why: {why}"),
            Subject::Question { assumption: Some(assumption), .. } => format!("Assumed: {assumption}"),
            Subject::Question { assumption: None, .. } => "Nobody was there to answer.".into(),
            Subject::Conflict { branch, files, .. } => {
                format!("Kept on {branch}; it clashes in {}", show::first(files.iter().cloned(), 5).join(", "))
            }
            Subject::Stop(stop) => format!("{}: {}", stop.state.replace('_', " "), stop.reason),
        }
    }

    /// What the user can type after `command`.
    pub(crate) fn choices(&self, command: &str) -> String {
        let n = self.number;
        let choices = match &self.subject {
            Subject::Refusal { .. } => format!("approve {n}, or dismiss {n}"),
            Subject::Question { assumption: Some(_), .. } => format!("answer {n} <text>, or accept {n}"),
            Subject::Question { .. } => format!("answer {n} <text>, or dismiss {n}"),
            Subject::Conflict { .. } => format!("open {n}, or answer {n} <text>, or dismiss {n}"),
            stop if stop.is_out_of_budget() => {
                format!("resume {n} with a larger --cost, --tokens, --turns or --time, or cancel {n}")
            }
            Subject::Stop(_) => format!("resume {n}, or answer {n} <text>, or cancel {n}"),
        };
        format!("{command} {choices}").trim_start().into()
    }

    pub(crate) fn summary(&self, width: usize) -> String {
        let (kind, about) = self.headline();
        format!("{kind}: {}{}", one_line(about, width), show::times(self.count))
    }

    /// Three lines or so. `command` is how the user reaches the inbox from where they are.
    pub(crate) fn entry(&self, command: &str) -> Vec<String> {
        let (about, number) = (self.headline().1, self.number);
        // A line break separates commands, so one line may not read as the call does.
        let is_whole = one_line(about, WIDTH) == about.trim();
        let next = match self.subject {
            Subject::Refusal { .. } if !is_whole => format!("{command} show {number} has the whole call"),
            _ => self.choices(command),
        };
        let trouble = self.trouble.as_ref().map(|trouble| format!("Your answer failed: {trouble}"));
        let below = [Some(self.detail()), trouble, Some(format!("→ {next}"))].into_iter().flatten();
        let below = below.map(|line| format!("     {}", one_line(&line, WIDTH)));
        [format!("{number:>3}. {}", self.summary(WIDTH))].into_iter().chain(below).collect()
    }

    /// With nothing left out.
    pub fn in_full(&self, command: &str, now: Timestamp) -> String {
        let ((kind, about), when) = (self.headline(), show::time(self.last_at, now));
        let mut text = format!("{}. {kind}, at {when}{}\n\n{about}\n\n", self.number, show::times(self.count));
        if let Subject::Refusal { tool, input, .. } = &self.subject
            && matches!(tool.as_str(), "write" | "edit")
        {
            text += &format!("{input:#}\n\n");
        }
        text += &self.detail();
        text.extend(self.trouble.iter().map(|trouble| format!("\nYour answer failed: {trouble}")));
        match (&self.answer, self.stage) {
            (_, super::Stage::Open) if command.is_empty() => {}
            (_, super::Stage::Open) => text += &format!("\n→ {}", self.choices(command)),
            (Some(answer), _) => text += &format!("\nClosed: {}", answer.in_brief()),
            (None, _) => text += "\nClosed: it came right by itself",
        }
        for_terminal(&text)
    }
}

/// Open items under their sessions.
pub fn listing(records: &Records, items: &[Item], command: &str) -> Result<String> {
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(|item| &item.session);
    let mut groups = Vec::new();
    for group in items.chunk_by(|a, b| a.session == b.session) {
        let lines: Vec<_> = group.iter().flat_map(|item| item.entry(command)).collect();
        groups.push(format!("{}\n{}", records.session(&group[0].session)?.heading(), lines.join("\n")));
    }
    Ok(if groups.is_empty() { "The inbox is empty.".into() } else { for_terminal(&groups.join("\n\n")) })
}
