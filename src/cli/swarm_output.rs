//! What `reins swarm` prints: progress on stderr, the result on stdout.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use reins_core::Harness;
use reins_core::text::{for_terminal, one_line};
use reins_swarm::{Member, State, Swarm, Tally};
use serde_json::{Value, json};

/// How often progress gets a line where no bar can be drawn, as in a CI log.
const LINE_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    last_line: Arc<Mutex<Instant>>,
}

impl Default for Progress {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{bar:24} {elapsed:>3} {wide_msg}").expect("the template is valid");
        Self { bar: ProgressBar::no_length().with_style(style), last_line: Arc::new(Mutex::new(Instant::now())) }
    }
}

impl Progress {
    pub fn say(&self, text: &str) {
        self.bar.suspend(|| eprintln!("{text}"));
    }

    pub fn show(&self, tally: Tally) {
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.bar.is_hidden() {
            self.bar.set_length(tally.total() as u64);
            self.bar.set_position((tally.done + tally.failed + tally.aborted) as u64);
            self.bar.set_message(tally.to_string());
            self.bar.enable_steady_tick(Duration::from_secs(1));
        } else if last_line.elapsed() >= LINE_EVERY {
            *last_line = Instant::now();
            eprintln!("{tally}");
        }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

pub fn plain(swarm: &Swarm) -> String {
    let entry = |member: &Member| {
        let item = one_line(member.item.as_deref().unwrap_or_default(), 200);
        let stop = member.state.stop().map(|stop| {
            let resets = stop.resets_at.map(|time| format!(" (resets at {time:.0})")).unwrap_or_default();
            format!("{}: {}{resets}\n", stop.reason, stop.detail)
        });
        let hurried = if member.hurried { ", told to wrap up" } else { "" };
        let text =
            format!("== {item} [{}{hurried}]\n{}{}", member.state.name(), stop.unwrap_or_default(), member.answer);
        let change = member.change.as_ref().map(|change| format!("\n-- {}", change.summary()));
        text.trim_end().to_owned() + &change.unwrap_or_default()
    };
    for_terminal(&swarm.members.iter().map(entry).collect::<Vec<_>>().join("\n\n"))
}

pub fn summary(swarm: &Swarm) -> String {
    let usage = swarm.usage();
    let shared =
        swarm.shared_files().into_keys().map(|path| format!("More than one member wrote {}\n", path.display()));
    let stranded = swarm.members.iter().filter_map(Member::stranded_change);
    let stranded = stranded.map(|change| format!("Not applied: {}\n", change.branch));
    for_terminal(&format!(
        "{}{}: {}; {} tokens, ${:.4}",
        shared.chain(stranded).collect::<String>(),
        swarm.status(),
        swarm.tally(),
        usage.tokens(),
        usage.cost
    ))
}

pub fn json(swarm: &Swarm, harness: &Harness) -> String {
    let entry = |member: &Member| {
        let stop = member.state.stop();
        let structured = swarm.schema.is_some() && member.state == State::Done;
        let answer = structured.then(|| serde_json::from_str::<Value>(&member.answer).ok()).flatten();
        json!({
            "item": member.item,
            "state": member.state.name(),
            "answer": answer.unwrap_or_else(|| member.answer.clone().into()),
            "reason": stop.map(|stop| stop.reason),
            "error": stop.map(|stop| &stop.detail),
            "resets_at": stop.and_then(|stop| stop.resets_at),
            "hurried": member.hurried,
            "change": member.change,
            "agent": member.agent,
            "model": member.model.model.to_string(),
            "duration_ms": member.duration_ms,
            "turns": member.turns,
            "tokens": member.usage.tokens(),
            "cost": member.usage.cost,
        })
    };
    let result = json!({
        "status": swarm.status(),
        "id": harness.session(),
        "members": swarm.members.iter().map(entry).collect::<Vec<_>>(),
        "tokens": swarm.usage().tokens(),
        "cost": swarm.usage().cost,
        "shared_files": swarm.shared_files().into_iter().map(|(path, agents)| json!({ "path": path.to_string_lossy(), "agents": agents })).collect::<Vec<_>>(),
        "transcripts": harness.transcripts().to_string_lossy(),
    });
    format!("{result:#}")
}
