//! Jobs and fires as people, models and programs read them.

use std::time::Duration;

use jiff::Timestamp;
use reins_core::budget::short_time;
use reins_core::text::{for_terminal, one_line};
use serde_json::{Value, json};

use crate::{Fire, Job};

const LINE_WIDTH: usize = 200;

impl Job {
    pub fn kind(&self) -> String {
        let kind = if self.recurring { "recurring" } else { "one-shot" };
        self.detached.as_ref().map_or(kind.into(), |launch| format!("{kind}, detached in {} mode", launch.mode))
    }

    pub fn next_fire(&self) -> Option<String> {
        self.due().map(|due| self.schedule.show(due))
    }

    /// What is said when it is made.
    pub fn receipt(&self) -> String {
        let (id, words, next) = (&self.id, self.schedule.in_words(), self.next_fire().unwrap_or_default());
        let expiry = self.expiry().map(|expiry| {
            let advice =
                if self.due() > Some(expiry) { ", BEFORE it first fires: make it one-shot or detached" } else { "" };
            format!("\nIt expires at {}{advice}.", self.schedule.show(expiry))
        });
        format!("Cron job {id} ({}): {words}\nNext fire: {next}{}", self.kind(), expiry.unwrap_or_default())
    }

    pub fn summary(&self, now: Timestamp) -> String {
        format!(
            "{}  \"{}\"  {}  {}  age {}{}\n  {}",
            self.id,
            self.schedule.expression(),
            self.kind(),
            self.next_fire().map_or("paused".into(), |next| format!("next {next}")),
            short_time(self.age(now)),
            if self.is_stale(now) { "  stale" } else { "" },
            one_line(&for_terminal(&self.prompt), LINE_WIDTH),
        )
    }

    pub fn to_json(&self, now: Timestamp) -> Value {
        let launch = self.detached.as_ref();
        json!({
            "id": self.id,
            "cron": self.schedule.expression(),
            "zone": self.schedule.zone_name(),
            "schedule": self.schedule.in_words(),
            "recurring": self.recurring,
            "detached": launch.is_some(),
            "paused": self.paused,
            "next": self.next_fire(),
            "age_seconds": self.age(now).as_secs(),
            "stale": self.is_stale(now),
            "prompt": self.prompt,
            "budget": self.budget,
            "session": self.session,
            "session_file": launch.map(|launch| &launch.file),
            "cwd": launch.map(|launch| &launch.cwd),
            "mode": launch.map(|launch| launch.mode),
        })
    }

    fn age(&self, now: Timestamp) -> Duration {
        Duration::from_secs(now.duration_since(self.created).as_secs().try_into().unwrap_or_default())
    }
}

impl Fire {
    /// With the whole answer.
    pub fn report(&self) -> String {
        let answer: String = for_terminal(&self.answer).lines().map(|line| format!("\n  {line}")).collect();
        let merged = if self.count > 1 { format!("  {} merged", self.count) } else { String::new() };
        let stale = if self.stale { "  stale" } else { "" };
        format!("{}  {}  {}{merged}{stale}{answer}", self.job, self.at, self.outcome)
    }
}

/// The jobs, and then the fires with a line of each answer.
pub fn listing(jobs: &[Job], fires: &[Fire], now: Timestamp) -> String {
    let mut lines: Vec<_> = jobs.iter().map(|job| job.summary(now)).collect();
    if lines.is_empty() {
        lines.push("No cron jobs.".into());
    }
    if !fires.is_empty() {
        lines.push("\nPast fires:".into());
        lines.extend(
            fires.iter().map(|fire| Fire { answer: one_line(&fire.answer, LINE_WIDTH), ..fire.clone() }.report()),
        );
    }
    lines.join("\n")
}
