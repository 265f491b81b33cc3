//! Raising an event: the mirror, the rules that match, their runs, and what they add up to.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reins_core::clock::Uptime;
use reins_core::{AgentId, Harness, Level};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::answer::{Answer, envelope, excerpt, joined};
use crate::command::{Shell, Status};
use crate::event::{Event, Kind, Subjects};
use crate::locked;
use crate::rule::{Dialect, Rule};
use crate::sources::{Reading, Sources};

/// How long hooks that nobody waits for may still run once the session closes.
pub(crate) const CLOSING_GRACE: Duration = Duration::from_secs(3);
const KEPT_RUNS: usize = 3;
/// More would use up the process's file descriptors, and a guard that cannot start fails open.
const OBSERVERS_AT_ONCE: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) status: Status,
    pub(crate) blocked: bool,
    pub(crate) trouble: Option<String>,
    pub(crate) stderr: String,
    pub(crate) took: Duration,
    pub(crate) ended: Uptime,
}

/// A rule that applies, with its input.
pub(crate) struct Job {
    rule: Arc<Rule>,
    input: String,
}

/// What an event's hooks said between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decision {
    pub(crate) block: Option<Block>,
    /// In its envelope.
    pub(crate) context: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) reason: String,
    /// Names the hooks that blocked.
    pub(crate) by: String,
}

pub(crate) struct Runner {
    pub(crate) sources: Sources,
    shell: Arc<dyn Shell>,
    pub(crate) title: Mutex<String>,
    /// Newest first, by event and command, so that they outlast an edit of the file.
    runs: Mutex<HashMap<(Kind, String), VecDeque<Run>>>,
    background: TaskTracker,
    observers: Semaphore,
}

impl Runner {
    pub(crate) fn new(sources: Sources, shell: Arc<dyn Shell>) -> Arc<Self> {
        let (background, observers) = (TaskTracker::new(), Semaphore::new(OBSERVERS_AT_ONCE));
        // A closed tracker still takes tasks, and can be waited for.
        background.close();
        Arc::new(Self { sources, shell, title: Mutex::default(), runs: Mutex::default(), background, observers })
    }

    /// Mirrors `event` to the host's other extensions, and returns the hooks to run for it.
    pub(crate) fn raise(&self, harness: &Harness, mut event: Event) -> Vec<Job> {
        self.complete(harness, &mut event);
        let jobs = jobs(harness, &event, &self.sources.in_force(harness));
        harness.frontend().emit(&format!("hooks:{}", event.kind), &Value::Object(event.fields));
        jobs
    }

    /// The project's hooks for an event that was raised before the project was trusted.
    pub(crate) fn catch_up(&self, harness: &Harness, mut event: Event) -> Vec<Job> {
        self.complete(harness, &mut event);
        jobs(harness, &event, &self.sources.project())
    }

    fn complete(&self, harness: &Harness, event: &mut Event) {
        let common = [
            ("hook_event_name", event.kind.to_string()),
            ("session_id", harness.session().0.clone()),
            ("session_title", locked(&self.title).clone()),
            ("cwd", harness.cwd().to_string_lossy().into()),
            ("client_type", "reins".into()),
        ];
        for (name, value) in common {
            event.fields.entry(name).or_insert(value.into());
        }
    }

    /// Raises `event` and waits for its hooks.
    pub(crate) async fn ask(&self, harness: &Harness, event: Event) -> Decision {
        self.run(harness, self.raise(harness, event)).await
    }

    /// Raises `event`, and lets its hooks run by themselves.
    pub(crate) fn tell(self: &Arc<Self>, harness: &Harness, event: Event) {
        self.start(harness, self.raise(harness, event));
    }

    pub(crate) fn start(self: &Arc<Self>, harness: &Harness, jobs: Vec<Job>) {
        let Some(kind) = jobs.first().map(|job| job.rule.kind) else { return };
        let (runner, owner) = (self.clone(), harness.clone());
        self.spawn(harness, kind, async move {
            let _turn = runner.observers.acquire().await;
            runner.run(&owner, jobs).await;
        });
    }

    /// A headless run waits for `task`, and so does closing, for a moment.
    pub(crate) fn spawn(&self, harness: &Harness, kind: Kind, task: impl Future<Output = ()> + Send + 'static) {
        // With a UI, listed work would have the user asked about it on leaving the session.
        let work = (!harness.frontend().has_ui()).then(|| harness.begin_work(format!("a {kind} hook")));
        let harness = harness.clone();
        self.background.spawn(async move {
            tokio::select! {
                () = task => {}
                () = closed(&harness) => {}
            }
            drop(work);
        });
    }

    pub(crate) async fn background_ended(&self) {
        self.background.wait().await;
    }

    pub(crate) async fn run(&self, harness: &Harness, jobs: Vec<Job>) -> Decision {
        let Some(kind) = jobs.first().map(|job| job.rule.kind) else { return Decision::default() };
        let answers = futures::future::join_all(jobs.iter().map(|job| self.run_one(harness, job))).await;
        let blockers = jobs.iter().zip(&answers).filter(|(_, answer)| answer.block.is_some());
        let by = blockers.map(|(job, _)| job.rule.name()).collect::<Vec<_>>().join(" and ");
        let (reasons, context): (Vec<_>, Vec<_>) =
            answers.into_iter().map(|answer| (answer.block, answer.context)).unzip();
        Decision {
            block: joined(reasons.into_iter().flatten()).map(|reason| Block { reason, by }),
            context: joined(context.into_iter().flatten()).map(|text| envelope(kind, &text)),
        }
    }

    async fn run_one(&self, harness: &Harness, Job { rule, input }: &Job) -> Answer {
        let clock = harness.clock();
        let began = clock.uptime();
        let ran = self.shell.run(&rule.command, input.as_bytes(), rule.timeout).await;
        let (answer, ended) = (Answer::read(rule.kind, &ran), clock.uptime());
        let run = Run {
            status: ran.status,
            blocked: answer.block.is_some(),
            trouble: answer.trouble.clone(),
            stderr: excerpt(&ran.stderr),
            took: ended - began,
            ended,
        };
        let mut runs = locked(&self.runs);
        let recent = runs.entry((rule.kind, rule.command.clone())).or_default();
        // A hook that fails on each call of a swarm is worth one warning.
        if let Some(trouble) = run.trouble.as_ref().filter(|_| recent.iter().all(|past| past.trouble != run.trouble)) {
            let said = if run.stderr.is_empty() { String::new() } else { format!(": {}", run.stderr) };
            let warning = format!("reins: {} {trouble}{said}\n help: /hooks shows its recent runs", rule.name());
            harness.frontend().notify(Level::Warning, &warning);
        }
        recent.push_front(run);
        recent.truncate(KEPT_RUNS);
        answer
    }

    pub(crate) fn recent_runs(&self, rule: &Rule) -> VecDeque<Run> {
        locked(&self.runs).get(&(rule.kind, rule.command.clone())).cloned().unwrap_or_default()
    }

    pub(crate) fn has_rule_for(&self, harness: &Harness, kind: Kind) -> bool {
        self.sources.in_force(harness).iter().flat_map(|file| &file.set.rules).any(|rule| rule.kind == kind)
    }
}

/// Resolves once the session has closed and its grace has run out.
pub(crate) async fn closed(harness: &Harness) {
    harness.closing().cancelled().await;
    harness.clock().sleep(CLOSING_GRACE).await;
}

fn jobs(harness: &Harness, event: &Event, files: &[Reading<'_>]) -> Vec<Job> {
    for fault in files.iter().flat_map(Reading::faults) {
        harness.warn_once::<()>(Err(fault.clone()));
    }
    let mut jobs = Vec::<Job>::new();
    for rule in files.iter().flat_map(|file| &file.set.rules).filter(|rule| rule.kind == event.kind) {
        if jobs.iter().all(|job| job.rule.command != rule.command)
            && let Some(subject) = harness.warn_once(rule.subject(event)).flatten()
        {
            jobs.push(Job { rule: rule.clone(), input: format!("{}\n", Value::Object(input(rule, event, subject))) });
        }
    }
    jobs
}

fn input(rule: &Rule, event: &Event, subject: &str) -> Map<String, Value> {
    let mut fields = event.fields.clone();
    if matches!(event.kind.subjects(), Subjects::Tools) {
        fields.insert("tool_name".into(), subject.into());
    }
    // Kimi Code names the main agent too, and hooks written for it test for that.
    if rule.dialect == Dialect::Kimi {
        fields.entry("agent_id").or_insert(AgentId::main().0.into());
    }
    fields
}
