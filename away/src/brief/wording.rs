//! The sentences that the terminal and the page share.

use std::collections::BTreeMap;

use reins_core::control::Driver;
use reins_core::text::count;

use super::{Brief, Chapter, Outcome, Time, Worker};
use crate::inbox::{Answer, Subject};
use crate::show;

/// Something told in a line, and what there is to add.
pub(super) type Entry = (String, String);

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Good,
    Bad,
    Neutral,
}

impl Brief {
    pub(super) fn period(&self) -> String {
        let first = self.sessions.iter().map(|chapter| chapter.from).min();
        match self.since.or(first) {
            Some(from) => {
                format!("{} to {}", show::local(from, "%b %-d %H:%M"), show::local(self.until, "%b %-d %H:%M"))
            }
            None => format!("up to {}", show::local(self.until, "%b %-d %H:%M")),
        }
    }
}

impl Outcome {
    pub(super) fn tone(&self) -> Tone {
        match self.state.as_str() {
            "complete" => Tone::Good,
            _ if self.is_setback => Tone::Bad,
            _ => Tone::Neutral,
        }
    }

    /// "Goal complete".
    pub(super) fn verdict(&self, is_live: bool) -> String {
        let state = match (self.state.as_str(), self.item) {
            (_, Some(number)) => format!("stopped, see item {number}"),
            ("active", _) if is_live => "still going".into(),
            ("active", _) => "unfinished, and its session is closed".into(),
            (state, _) => state.replace('_', " "),
        };
        let driver = self.driver.to_string();
        let fires =
            (self.driver == Driver::Cron && self.starts > 1).then(|| format!(" (last of {} fires)", self.starts));
        format!("{}{} {state}{}", driver[..1].to_uppercase(), &driver[1..], fires.unwrap_or_default())
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let name = match (self.state.as_str(), self.driver) {
            ("complete", Driver::Cron) => "Answer",
            ("complete", Driver::Goal | Driver::GoalsFile) => "Evidence",
            _ => "Why",
        };
        let reason = (!self.reason.is_empty()).then(|| format!("{name}: {}", self.reason));
        let setbacks = self.setbacks.iter().map(|setback| {
            format!("On the way, {}{}: {}", setback.state.replace('_', " "), show::times(setback.count), setback.reason)
        });
        reason.into_iter().chain(setbacks).collect()
    }
}

impl Worker {
    pub(super) fn ending(&self) -> String {
        self.reason.as_ref().map_or_else(|| self.state.clone(), |reason| format!("{} ({reason})", self.state))
    }

    pub(super) fn fell_short(&self) -> bool {
        !matches!(self.state.as_str(), "done" | "running")
    }
}

impl Time {
    pub(super) fn waiting_ms(&self) -> i64 {
        self.waiting_for_you_ms + self.waiting_for_quota_ms + self.waiting_for_wake_ms
    }

    pub(super) fn sentence(&self) -> String {
        let waits = [
            (self.waiting_for_you_ms, "you"),
            (self.waiting_for_quota_ms, "quota"),
            (self.waiting_for_wake_ms, "the next wake"),
        ];
        let waits = waits.iter().filter(|(time, _)| *time >= 1000);
        let waits: Vec<_> = waits.map(|(time, what)| format!("{} for {what}", show::span(*time))).collect();
        let waited = if waits.is_empty() { "no waiting".into() } else { format!("waited {}", waits.join(", ")) };
        format!("worked {}; {waited}", show::span(self.working_ms))
    }
}

/// "6 done, 1 failed".
fn tally<'a>(states: impl Iterator<Item = &'a String>) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    states.for_each(|state| *counts.entry(state).or_default() += 1);
    counts.iter().map(|(state, count)| format!("{count} {state}")).collect::<Vec<_>>().join(", ")
}

impl Chapter {
    pub(super) fn worker_tally(&self) -> String {
        tally(self.workers.iter().map(|worker| &worker.state))
    }

    pub(super) fn task_tally(&self) -> String {
        tally(self.tasks.iter().map(|task| &task.state))
    }

    pub(super) fn undo_hint(&self) -> Option<String> {
        let (first, taken) = (self.snapshots.first()?, count(self.snapshots.len(), "snapshot"));
        Some(format!("{taken}, the first {first}. `reins undo` shows every change since, and takes it back."))
    }

    /// Titled lists, none of them empty.
    pub(super) fn lists(&self) -> Vec<(&'static str, Vec<Entry>)> {
        let (mut assumed, mut refused, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
        for item in &self.settled {
            let ending = item.answer.as_ref().map_or("applied later".into(), Answer::in_brief);
            let entry =
                (format!("{}{}", item.headline().1, show::times(item.count)), format!("{} [{ending}]", item.detail()));
            match item.subject {
                Subject::Question { .. } => assumed.push(entry),
                Subject::Refusal { .. } => refused.push(entry),
                Subject::Conflict { .. } => conflicts.push(entry),
                Subject::Stop(_) => {}
            }
        }
        refused.extend(self.denials.iter().map(|denial| {
            let call = format!("{} {}", denial.tool, denial.subject);
            (format!("{}{}", call.trim_end(), show::times(denial.count)), denial.reason.clone())
        }));
        let granted = self.grants.iter().map(|(grant, uses)| (format!("{grant}{}", show::times(*uses)), String::new()));
        let failed = self.tasks.iter().filter(|task| task.state != "completed").map(|task| {
            (
                format!("{}: {}", task.task, task.description),
                format!("{} {}", task.state, task.reason.as_deref().unwrap_or("")),
            )
        });
        let lists = [
            ("Assumptions", assumed),
            ("Refusals", refused),
            ("Conflicts", conflicts),
            ("Tasks that fell short", failed.collect()),
            ("Grants used", granted.collect()),
        ];
        lists.into_iter().filter(|(_, entries)| !entries.is_empty()).collect()
    }
}
