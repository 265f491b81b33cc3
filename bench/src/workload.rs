//! The work that each worker does, and the scripted model that leads it through.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use reins_scripted::{Reply, Request};
use serde_json::json;

use crate::rig::Scratch;

pub const PARENT_PROMPT: &str = "Run the swarm.";
pub const TEMPLATE: &str = "Inspect the files for <job {{item}}> and report.";
/// Every line of every file, so a tool result that holds it is a good one.
const LINE: &str = "This is one line of a file for the benchmark.";

pub fn task(item: usize) -> String {
    TEMPLATE.replace("{{item}}", &item.to_string())
}

/// Each ends with an answer that is streamed in 200 pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// Two reads of small files
    Reads,
    /// A read and a shell command
    Shell,
    /// Thirty reads of 20 KB each
    Long,
}

impl Workload {
    pub fn calls(self) -> usize {
        if self == Self::Long { 30 } else { 2 }
    }

    pub fn write_files(self, scratch: &Scratch<'_>) -> Result<()> {
        let bytes = if self == Self::Long { 20_000 } else { 700 };
        let text = format!("{LINE}\n").repeat(bytes / (LINE.len() + 1));
        (0..self.calls()).try_for_each(|step| scratch.write(format!("{step}.txt"), &text))
    }
}

/// What the model has seen of one swarm.
#[derive(Default)]
pub struct Seen {
    /// When the parent was told to launch it, and when it came back with the result.
    pub launched: Option<Instant>,
    pub returned: Option<Instant>,
    /// What the parent got.
    pub report: String,
    /// By worker: how many of its calls, in order, have given a good result.
    good_calls: HashMap<String, usize>,
}

pub struct Model {
    workload: Workload,
    latency: Duration,
    launch: Option<Reply>,
    seen: Mutex<Seen>,
}

impl Model {
    pub fn new(workload: Workload, latency: Duration, launch: Option<Reply>) -> Self {
        Self { workload, latency, launch, seen: Mutex::default() }
    }

    /// What it has seen since it was last asked, and how many workers did all their work and were given their answer.
    pub fn take(&self) -> (Seen, usize) {
        let seen = std::mem::take(&mut *self.seen());
        let finished = seen.good_calls.values().filter(|&&calls| calls == self.workload.calls()).count();
        (seen, finished)
    }

    pub fn reply(&self, request: &Request) -> Reply {
        let prompts = request.prompts().concat();
        let step = request.messages().iter().filter(|message| message["role"] == "tool").count();
        let worker = prompts.split_once("<job ").and_then(|(_, rest)| rest.split_once('>'));
        match (worker, &self.launch) {
            _ if request.tools().is_empty() => Reply::text("A title"),
            (_, Some(launch)) if prompts.contains(PARENT_PROMPT) => {
                self.parent(request, launch, step < prompts.matches(PARENT_PROMPT).count())
            }
            (Some((worker, _)), _) => self.worker(request, worker, step).after(self.latency),
            (None, _) => Reply::error(400, "the benchmark did not expect this request"),
        }
    }

    fn parent(&self, request: &Request, launch: &Reply, is_new_turn: bool) -> Reply {
        let mut seen = self.seen();
        if is_new_turn {
            seen.launched = Some(Instant::now());
            return launch.clone();
        }
        seen.returned.get_or_insert_with(Instant::now);
        seen.report = request.latest_tool_result().unwrap_or_default();
        Reply::text("Finished.")
    }

    fn worker(&self, request: &Request, worker: &str, step: usize) -> Reply {
        if request.latest_tool_result().is_some_and(|result| result.contains(LINE)) {
            let mut seen = self.seen();
            let good = seen.good_calls.entry(worker.into()).or_default();
            *good += usize::from(*good + 1 == step);
        }
        // Kimi Code's names begin with a capital.
        let tool = |name| request.tools().into_iter().find(|tool| tool.eq_ignore_ascii_case(name)).unwrap_or(name);
        match (self.workload, step) {
            _ if step >= self.workload.calls() => Reply::text("word ".repeat(200)),
            (Workload::Shell, 1) => Reply::call(tool("bash"), json!({ "command": "cat 1.txt" })),
            _ => Reply::call(tool("read"), json!({ "path": format!("{step}.txt") })),
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
