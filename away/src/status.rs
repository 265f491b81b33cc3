//! Why is nothing happening? What runs, what waits and on what, and what comes next.

use jiff::Timestamp;
use reins_core::control::Hold;
use reins_core::glance::{Phase, SwarmGlance};
use reins_core::text::{count, for_terminal, one_line};
use reins_core::{Error, Harness, Result, Usage};
use serde::{Deserialize, Serialize};

use crate::{Away, Records, SessionInfo, show};

const WIDTH: usize = 200;
const MOST_ROWS: usize = 6;
const MOST_DETAILS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Working,
    Waiting,
    Paused,
    Stopped,
    Idle,
    /// Its process does not answer.
    Unknown,
}

impl State {
    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Paused | Self::Stopped)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextWake {
    /// The module that asked for it.
    pub source: String,
    pub label: String,
    /// `None` is as soon as the session is idle.
    pub due: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    #[serde(flatten)]
    pub info: SessionInfo,
    pub state: State,
    pub running: Vec<String>,
    pub waiting: Vec<String>,
    pub next_wake: Option<NextWake>,
    /// Why the main agent's last run failed.
    pub error: Option<String>,
    /// What the modules say: the goal, the loop and the rest, each with its spend against its budget.
    pub details: Vec<String>,
    /// By the whole session, workers included.
    pub spent: Usage,
    /// How many items are open.
    pub inbox: usize,
}

impl Away {
    pub(crate) fn status_of(&self, harness: &Harness) -> Result<Status> {
        harness.warn_once(self.catch_up(harness));
        let (main, hold) = (harness.main_state(), harness.hold());
        let swarms = harness.workers().map(|workers| workers.live_swarms()).unwrap_or_default();
        let (held, due): (Vec<_>, Vec<_>) = harness.wakes().pending().into_iter().partition(|pending| pending.held);
        let (info, asks, error) = {
            let watch = self.watch();
            let asks = watch.asks.iter().map(|((agent, _), call)| format!("{agent}, for you to approve: {call}"));
            (SessionInfo::of(harness, &watch.title), asks.collect::<Vec<_>>(), watch.last_error.clone())
        };

        let mut running = Vec::new();
        running.extend(main.running.then(|| "the main agent".into()));
        running.extend(main.compacting.then(|| "a compaction".into()));
        running.extend(swarms.iter().filter_map(members_at_work));
        if running.is_empty() {
            running = harness.running_work();
        }

        let is_main_asking = self.watch().asks.keys().any(|(agent, _)| agent.is_main());
        let mut waiting = asks;
        waiting.extend(harness.store().fault().map(|fault| format!("all work, for the store: {fault}")));
        waiting.extend(swarms.iter().filter_map(parked_members));
        match (harness.delayed_requests(), hold) {
            (0, _) => {}
            (delayed, Some(Hold::Paused)) => waiting.push(format!("{}, for `reins resume`", count(delayed, "request"))),
            (delayed, _) => {
                waiting.push(format!("{}, for the provider's rate limit or a retry", count(delayed, "request")));
            }
        }
        let why_held =
            harness.restrictions().first().map_or("your next message".into(), |bar| format!("{} to end", bar.name));
        let held = held.iter().filter(|pending| pending.wake.keeps_alive);
        waiting.extend(held.map(|pending| format!("{}, for {why_held}", pending.wake.label)));

        let next_wake = due.into_iter().next();
        let next_wake =
            next_wake.map(|next| NextWake { source: next.module, label: next.wake.label, due: next.wake.due });
        let state = match hold {
            Some(Hold::Paused) => State::Paused,
            Some(Hold::Stopped) => State::Stopped,
            None if !running.is_empty() && !(is_main_asking && running.len() == 1) => State::Working,
            None if !waiting.is_empty() || next_wake.is_some() => State::Waiting,
            None => State::Idle,
        };
        Ok(Status {
            info,
            state,
            running,
            waiting,
            next_wake,
            error: error.filter(|_| !main.running),
            details: harness.status(),
            spent: harness.ledger().total()?,
            inbox: Records::of(harness).count_open(Some(harness.session()))?,
        })
    }
}

fn members_at_work(swarm: &SwarmGlance) -> Option<String> {
    let in_phase = |phase| swarm.members.iter().filter(|member| member.phase == phase).count();
    let [running, queued, done] = [Phase::Running, Phase::Pending, Phase::Done].map(in_phase);
    let (about, all) = (one_line(&swarm.description, 60), swarm.members.len());
    (running + queued > 0).then(|| format!("{about}: {running} running, {queued} queued, {done} of {all} done"))
}

fn parked_members(swarm: &SwarmGlance) -> Option<String> {
    let parked: Vec<_> = swarm.members.iter().filter(|member| member.phase == Phase::Parked).collect();
    let why = parked.first()?.detail.as_deref().unwrap_or("no reason is known");
    Some(format!("{} of {}, parked: {why}", count(parked.len(), "member"), one_line(&swarm.description, 40)))
}

impl Status {
    pub(crate) fn unknown(info: SessionInfo, error: &Error) -> Self {
        Self {
            info,
            state: State::Unknown,
            running: Vec::new(),
            waiting: Vec::new(),
            next_wake: None,
            error: Some(error.to_string()),
            details: Vec::new(),
            spent: Usage::default(),
            inbox: 0,
        }
    }

    pub fn text(&self, now: Timestamp) -> String {
        let state = match self.state {
            State::Working => "Working",
            State::Waiting => "Waiting",
            State::Paused => "Paused",
            State::Stopped => "Stopped",
            State::Idle => "Idle",
            State::Unknown => {
                let why = one_line(self.error.as_deref().unwrap_or_default(), WIDTH);
                return for_terminal(&format!("No answer · {}\n  {why}", self.info.heading()));
            }
        };
        let rows = |name, all: &[String]| {
            show::first(all.iter().cloned(), MOST_ROWS).into_iter().map(move |row| format!("{name}: {row}"))
        };
        let mut lines: Vec<_> = rows("Running", &self.running).chain(rows("Waiting", &self.waiting)).collect();
        lines.extend(self.error.iter().map(|error| format!("The last run failed: {error}")));
        lines.push(match &self.next_wake {
            _ if self.state.is_held() => "Next wake: none until `reins resume`, or your next message".into(),
            Some(NextWake { source, label, due: Some(due) }) if *due > now => {
                let left = show::span(due.duration_since(now).as_millis() as i64);
                format!("Next wake: {}, in {left}, from {source}: {label}", show::time(*due, now))
            }
            Some(NextWake { source, label, .. }) => format!("Next wake: once idle, from {source}: {label}"),
            None if self.state == State::Idle => "Next wake: none, so nothing happens until you say".into(),
            None => "Next wake: none".into(),
        });
        lines.extend(show::first(self.details.iter().cloned(), MOST_DETAILS));
        lines.push(format!("Session total: {}", show::spend(&self.spent)));
        lines.extend((self.inbox > 0).then(|| format!("Inbox: {} open", self.inbox)));
        let lines: String = lines.iter().map(|line| format!("\n  {}", one_line(line, WIDTH))).collect();
        for_terminal(&format!("{state} · {}{lines}", self.info.heading()))
    }
}
