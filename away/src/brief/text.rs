//! The brief in a terminal. Long lists are cut, so that a night fits a screen.

use reins_core::text::{count, for_terminal, one_line};

use super::wording::Tone;
use super::{Brief, Chapter, Share};
use crate::show;

const WIDTH: usize = 200;
const MOST_ITEMS: usize = 8;
const MOST_CHAPTERS: usize = 3;
const MOST_HEADINGS: usize = 10;
const MOST_OUTCOMES: usize = 8;
const MOST_ENTRIES: usize = 4;
const MOST_FILES: usize = 8;

impl Brief {
    /// `inbox` is the command by which the reader reaches the inbox.
    pub fn text(&self, inbox: &str) -> String {
        let mut lines = vec![format!("Brief, {}: {}", self.period(), show::spend(&self.spend.usage))];
        lines.extend(self.caveats());
        lines.push(match self.needs_you.len() {
            0 => "\nNothing needs you.".into(),
            open => format!("\nNeeds you ({open})"),
        });
        let mut latest: Vec<_> = self.needs_you.iter().rev().take(MOST_ITEMS).rev().collect();
        latest.sort_by_key(|item| &item.session);
        for group in latest.chunk_by(|a, b| a.session == b.session) {
            lines.extend(self.home_of(group[0]).map(|home| format!("  In {home}")));
            lines.extend(group.iter().flat_map(|item| item.entry(inbox)));
        }
        let older = self.needs_you.len() - latest.len();
        lines.extend((older > 0).then(|| format!("  and {older} older, in {inbox}")));

        let (told, listed) = self.sessions.split_at(self.sessions.len().min(MOST_CHAPTERS));
        for chapter in told {
            lines.push(format!("\n{}", chapter.info.heading()));
            lines.extend(chapter.lines().iter().map(|line| format!("  {line}")));
        }
        if !listed.is_empty() {
            lines.push("\nEarlier sessions (`reins brief --session <id>` tells of one)".into());
            lines.extend(
                show::first(listed.iter().map(Chapter::gist), MOST_HEADINGS).iter().map(|line| format!("  {line}")),
            );
        }
        lines.extend(
            self.sessions.is_empty().then(|| "Nothing ran in this time. --since 7d looks further back.".into()),
        );
        for_terminal(&lines.join("\n"))
    }

    /// Its session, unless the brief is of that one alone.
    pub(super) fn home_of(&self, item: &crate::inbox::Item) -> Option<String> {
        let is_plain =
            self.homes.len() == 1 && matches!(&self.sessions[..], [only] if only.info.session == item.session);
        self.homes.get(&item.session).filter(|_| !is_plain).map(crate::SessionInfo::heading)
    }
}

fn shares(all: &[Share]) -> String {
    let share = |share: &Share| {
        let amount = if share.usage.cost > 0.0 { show::cost(&share.usage) } else { show::tokens(&share.usage) };
        format!("{} {amount}", one_line(&share.name, 50))
    };
    show::first(all.iter().map(share), MOST_ENTRIES).join(", ")
}

impl Chapter {
    fn gist(&self) -> String {
        let outcome = self.outcomes.last().map(|outcome| format!("{}, ", outcome.verdict(self.is_live)));
        format!("{}: {}{}", self.info.heading(), outcome.unwrap_or_default(), show::cost(&self.spend.total.usage))
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let under = |text: &str| format!("    {}", one_line(text, WIDTH));
        let (earlier, outcomes) = self.outcomes.split_at(self.outcomes.len().saturating_sub(MOST_OUTCOMES));
        lines.extend(
            (!earlier.is_empty()).then(|| format!("({} earlier outcomes are in --html and --json)", earlier.len())),
        );
        for outcome in outcomes {
            let mark = match outcome.tone() {
                Tone::Good => '✓',
                Tone::Bad => '✗',
                Tone::Neutral => '○',
            };
            lines.push(format!("{mark} {}: {}", outcome.verdict(self.is_live), one_line(&outcome.title, 100)));
            lines.extend(outcome.notes().iter().map(|note| under(note)));
        }
        lines.extend(self.last_error.iter().map(|error| format!("✗ The last run failed: {}", one_line(error, WIDTH))));
        if !self.last_reply.is_empty() && outcomes.iter().all(|outcome| !outcome.reason.starts_with(&self.last_reply)) {
            lines.push(format!("Last reply: {}", one_line(&self.last_reply, WIDTH)));
        }
        if !self.workers.is_empty() {
            lines.push(format!("Workers: {}", self.worker_tally()));
            let short: Vec<_> = self.workers.iter().filter(|worker| worker.fell_short()).collect();
            let short = short.iter().map(|worker| format!("{} {}: {}", worker.agent, worker.ending(), worker.label));
            lines.extend(show::first(short, MOST_ENTRIES).iter().map(|line| under(line)));
        }
        lines.extend((!self.tasks.is_empty()).then(|| format!("Background tasks: {}", self.task_tally())));
        if !self.files.is_empty() {
            let names = show::first(self.files.iter().map(|file| one_line(file, 60)), MOST_FILES);
            lines.push(format!("Changed {}: {}", count(self.files.len(), "file"), names.join(", ")));
        }
        lines.extend(self.undo_hint());
        for (title, entries) in self.lists() {
            lines.push(format!("{title}:"));
            let entries = entries.iter().map(|(what, more)| {
                format!("{} — {}", one_line(what, 100), one_line(more, WIDTH)).trim_end_matches(['—', ' ']).to_owned()
            });
            lines.extend(show::first(entries, MOST_ENTRIES).iter().map(|line| format!("    {line}")));
        }
        let spend = &self.spend;
        lines.push(format!(
            "Spent {} in {}",
            show::spend(&spend.total.usage),
            count(spend.total.requests as usize, "request")
        ));
        let splits = [("goal", &spend.by_goal), ("worker", &spend.by_worker), ("model", &spend.by_model)];
        let splits = splits.into_iter().filter(|(_, all)| !all.is_empty());
        lines.extend(splits.map(|(by, all)| format!("    by {by}: {}", shares(all))));
        lines.push(format!("Time: {}", self.time.sentence()));
        lines
    }
}
