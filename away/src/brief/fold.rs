//! Reads one session's facts in order, and ends with its chapter. The cost of each fact is constant.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reins_core::Usage;
use reins_core::bus::Fact;
use reins_core::control::{Driver, Hold, Standing};
use reins_core::text::one_line;

use super::chapter::{Bar, Chapter, Denial, Doing, Lane, Outcome, Setback, Share, Spend, Task, Time, Worker};
use crate::SessionInfo;
use crate::inbox::{Item, Subject};
use crate::records::time;

#[derive(Default)]
pub(super) struct Fold {
    now: Now,
    outcomes: Vec<Outcome>,
    outcome_at: HashMap<(Driver, String), usize>,
    workers: Vec<Worker>,
    worker_at: HashMap<String, usize>,
    sum: Sum,
}

/// What is going on, as of the latest fact.
#[derive(Default)]
struct Now {
    at: Option<i64>,
    is_main_running: bool,
    /// Since when, by their place among the workers.
    running: BTreeMap<usize, i64>,
    asks: usize,
    hold: Option<Hold>,
    /// Those that are active, with their places among the outcomes.
    going: BTreeSet<(Driver, usize)>,
    /// The latest to stop. Its last words are still its own spending.
    winding_down: Option<usize>,
    /// What a goal or loop that has stopped short waits for.
    stopped: Option<Doing>,
    /// Each is about to be denied, and the inbox tells of it.
    unanswered: HashMap<String, u32>,
}

/// What has added up in the period.
#[derive(Default)]
struct Sum {
    from: Option<i64>,
    last_reply: String,
    last_error: Option<String>,
    tasks: Vec<Task>,
    files: BTreeSet<String>,
    denials: BTreeMap<(String, String), Denial>,
    grants: BTreeMap<String, u32>,
    snapshots: Vec<String>,
    time: Time,
    total: Share,
    outside_goals: Share,
    by_agent: HashMap<String, Share>,
    by_model: Vec<((String, String), Share)>,
    main_bars: Vec<Bar>,
    worker_bars: Vec<Bar>,
    curve: Vec<(i64, f64, u64)>,
}

impl Now {
    fn doing(&self) -> Option<Doing> {
        let is_busy = self.is_main_running || !self.running.is_empty();
        // A main agent that has workers running is most likely waiting for them.
        let is_held_up = self.asks >= self.running.len().max(1);
        match self.stopped {
            _ if self.hold.is_some() || (is_busy && is_held_up) => Some(Doing::WaitingForYou),
            _ if !self.running.is_empty() => Some(Doing::Delegating),
            _ if is_busy => Some(Doing::Working),
            Some(waiting) => Some(waiting),
            None => (!self.going.is_empty()).then_some(Doing::WaitingForWake),
        }
    }
}

impl Fold {
    /// Forgets all that was over before `from`.
    pub(super) fn begin_period(&mut self, from: i64) {
        self.sum = Sum::default();
        self.now.at = self.now.at.map(|_| from);
        self.now.running.values_mut().for_each(|since| *since = from);
        for outcome in &mut self.outcomes {
            (outcome.starts, outcome.setbacks) = (0, Vec::new());
        }
        self.workers.iter_mut().filter(|worker| worker.state != "running").for_each(|worker| worker.state.clear());
        let over = self.outcomes.iter_mut().filter(|outcome| outcome.state != "active" && !outcome.is_setback);
        over.for_each(|outcome| outcome.state.clear());
    }

    fn advance(&mut self, at: i64) {
        // The clock can be set back.
        let from = self.now.at.unwrap_or(at);
        let (to, sum) = (at.max(from), &mut self.sum);
        self.now.at = Some(to);
        let Some(doing) = self.now.doing() else { return };
        sum.from.get_or_insert(from);
        *match doing {
            Doing::Working | Doing::Delegating => &mut sum.time.working_ms,
            Doing::WaitingForYou => &mut sum.time.waiting_for_you_ms,
            Doing::WaitingForQuota => &mut sum.time.waiting_for_quota_ms,
            Doing::WaitingForWake => &mut sum.time.waiting_for_wake_ms,
        } += to - from;
        match sum.main_bars.last_mut() {
            Some(last) if last.lane == Lane::Main(doing) && last.to == from => last.to = to,
            _ if to > from => sum.main_bars.push(Bar { lane: Lane::Main(doing), from, to }),
            _ => {}
        }
    }

    pub(super) fn spent(&mut self, at: i64, agent: &str, (provider, id): (&str, &str), usage: Usage) {
        self.advance(at);
        let (now, sum) = (&self.now, &mut self.sum);
        sum.from.get_or_insert(at);
        sum.total.add(usage, 1);
        sum.curve.push((now.at.unwrap_or(at), sum.total.usage.cost, sum.total.tokens));
        let payer = now.going.first().map(|(_, place)| *place).or(now.winding_down);
        payer.map_or(&mut sum.outside_goals, |place| &mut self.outcomes[place].spend).add(usage, 1);
        match sum.by_agent.get_mut(agent) {
            Some(share) => share.add(usage, 1),
            None => sum.by_agent.entry(agent.into()).or_default().add(usage, 1),
        }
        let known = sum.by_model.iter().position(|(model, _)| model.0 == provider && model.1 == id);
        let place = known.unwrap_or_else(|| {
            sum.by_model.push(((provider.into(), id.into()), Share::default()));
            sum.by_model.len() - 1
        });
        sum.by_model[place].1.add(usage, 1);
    }

    pub(super) fn take(&mut self, at: i64, fact: Fact) {
        if fact == Fact::Reopened {
            self.close();
            self.now.at = Some(at);
            return;
        }
        self.advance(at);
        let (at, now, sum) = (self.now.at.unwrap_or(at), &mut self.now, &mut self.sum);
        match fact {
            Fact::Spent { agent, model, usage } => self.spent(at, &agent.0, (&model.provider, &model.id), usage),
            Fact::RunStarted { automatic } => {
                now.is_main_running = true;
                now.winding_down.take_if(|_| !automatic);
            }
            Fact::RunEnded { answer, error } => {
                (now.is_main_running, sum.last_error) = (false, error);
                if !answer.is_empty() {
                    sum.last_reply = answer;
                }
            }
            Fact::WorkerStarted { agent, kind, label } => {
                let place = self.worker(&agent.0);
                self.workers[place] =
                    Worker { agent: agent.0, kind, label, state: "running".into(), ..Worker::default() };
                self.now.running.entry(place).or_insert(at);
            }
            Fact::WorkerEnded { agent, state, reason, answer } => {
                let place = self.worker(&agent.0);
                self.end_bar(place, state != "done");
                let worker = &mut self.workers[place];
                (worker.state, worker.reason, worker.answer) = (state, reason, answer);
            }
            Fact::DriverChanged(standing) => self.driver_changed(at, standing),
            Fact::HoldChanged { hold } => now.hold = hold,
            Fact::AskOpened { .. } => now.asks += 1,
            Fact::AskClosed { .. } => now.asks = now.asks.saturating_sub(1),
            Fact::AskUnanswered { agent, .. } => *now.unanswered.entry(agent.0).or_default() += 1,
            Fact::CallDenied { agent, tool, subject, reason } => match now.unanswered.get_mut(&agent.0) {
                Some(left @ 1..) => *left -= 1,
                _ => {
                    let key = (tool.clone(), subject.clone());
                    sum.denials.entry(key).or_insert(Denial { tool, subject, reason, count: 0 }).count += 1;
                }
            },
            Fact::GrantUsed { grant, .. } => *sum.grants.entry(grant).or_default() += 1,
            Fact::FilesChanged { files, .. } | Fact::ChangeApplied { files, .. } => sum.files.extend(files),
            Fact::SnapshotTaken { id, .. } => sum.snapshots.push(id),
            Fact::TaskEnded { task, description, state, reason } => {
                sum.tasks.push(Task { task, description, state, reason });
            }
            _ => {}
        }
    }

    fn worker(&mut self, agent: &str) -> usize {
        *self.worker_at.entry(agent.into()).or_insert_with(|| {
            self.workers.push(Worker { agent: agent.into(), ..Worker::default() });
            self.workers.len() - 1
        })
    }

    fn end_bar(&mut self, place: usize, fell_short: bool) {
        if let Some((from, to)) = self.now.running.remove(&place).zip(self.now.at) {
            self.sum.worker_bars.push(Bar { lane: Lane::Worker(place, fell_short), from, to });
        }
    }

    fn driver_changed(&mut self, at: i64, standing: Standing) {
        let (is_active, Standing { driver, id, title, state, reason, needs_user, .. }) =
            (standing.is_active(), standing);
        let place = *self.outcome_at.entry((driver, id.clone())).or_insert(self.outcomes.len());
        let is_setback = needs_user || state == "failed";
        let (setbacks, spend) = (Vec::new(), Share::default());
        let mut new = Outcome {
            driver,
            id,
            title,
            state,
            reason,
            at: time(at),
            item: None,
            starts: 0,
            setbacks,
            is_setback,
            spend,
        };
        if let Some(old) = self.outcomes.get_mut(place) {
            (new.starts, new.setbacks, new.spend) = (old.starts, std::mem::take(&mut old.setbacks), old.spend.clone());
            if old.is_setback {
                let earlier = new.setbacks.extract_if(.., |other| other.state == old.state).next();
                let count = earlier.map_or(1, |earlier| earlier.count + 1);
                new.setbacks.push(Setback { state: old.state.clone(), reason: old.reason.clone(), count });
            }
        }
        new.starts += u32::from(is_active);
        let now = &mut self.now;
        if is_active {
            now.going.insert((driver, place));
        } else if now.going.remove(&(driver, place)) {
            now.winding_down = Some(place);
        }
        if driver != Driver::Cron && (is_active || needs_user || driver != Driver::Loop) {
            let cause = if new.state == "usage_limited" { Doing::WaitingForQuota } else { Doing::WaitingForYou };
            now.stopped = needs_user.then_some(cause);
        }
        if place < self.outcomes.len() { self.outcomes[place] = new } else { self.outcomes.push(new) }
    }

    /// The process has gone, and all that ran with it.
    fn close(&mut self) {
        while let Some((&place, _)) = self.now.running.first_key_value() {
            self.end_bar(place, true);
            self.workers[place].state = "interrupted".into();
        }
        for (_, place) in self.now.going.extract_if(.., |(driver, _)| *driver == Driver::Cron) {
            self.outcomes[place].state = "interrupted".into();
        }
        let now = std::mem::take(&mut self.now);
        self.now = Now { at: now.at, going: now.going, stopped: now.stopped, ..Now::default() };
    }

    /// `live_at` is the time now, if the session is still open.
    pub(super) fn finish(
        mut self,
        info: SessionInfo,
        live_at: Option<i64>,
        open: &[Item],
        settled: Vec<Item>,
    ) -> Chapter {
        match live_at {
            Some(at) if self.now.doing().is_some() => self.advance(at),
            Some(_) => {}
            None => self.close(),
        }
        while let Some((&place, _)) = self.now.running.first_key_value() {
            self.end_bar(place, false);
        }
        let (spend, until) = (self.spend(), self.now.at.unwrap_or_default());
        let Self { mut outcomes, workers, sum, .. } = self;
        outcomes.retain(|outcome| !outcome.state.is_empty());
        for item in open {
            let Subject::Stop(stop) = &item.subject else { continue };
            for outcome in
                outcomes.iter_mut().filter(|outcome| (outcome.driver, &outcome.id) == (stop.driver, &stop.id))
            {
                (outcome.item, outcome.reason) = (Some(item.number), String::new());
                outcome.setbacks.retain(|setback| setback.state != stop.state);
            }
        }
        let (workers, worker_bars) = of_the_period(workers, sum.worker_bars);
        Chapter {
            info,
            is_live: live_at.is_some(),
            from: time(sum.from.unwrap_or(until).min(until)),
            until: time(until),
            // A goal that has stopped says why itself.
            last_error: sum.last_error.filter(|_| !outcomes.iter().any(|outcome| outcome.is_setback)),
            outcomes,
            last_reply: sum.last_reply,
            workers,
            tasks: sum.tasks,
            files: sum.files,
            settled: settled.into_iter().filter(|item| !matches!(item.subject, Subject::Stop(_))).collect(),
            denials: sum.denials.into_values().collect(),
            grants: sum.grants,
            snapshots: sum.snapshots,
            time: sum.time,
            spend,
            bars: [sum.main_bars, worker_bars].concat(),
            curve: sum.curve,
        }
    }

    fn spend(&self) -> Spend {
        fn ranked<'a>(shares: impl Iterator<Item = (String, &'a Share)>) -> Vec<Share> {
            let spent = shares.filter(|(_, share)| share.requests > 0);
            let mut all: Vec<_> = spent.map(|(name, share)| Share { name, ..share.clone() }).collect();
            all.sort_by(|a, b| {
                b.usage.cost.total_cmp(&a.usage.cost).then((b.tokens, &a.name).cmp(&(a.tokens, &b.name)))
            });
            all
        }
        let sum = &self.sum;
        let goals = self.outcomes.iter().map(|it| (format!("{}: {}", it.driver, one_line(&it.title, 40)), &it.spend));
        Spend {
            total: sum.total.clone(),
            by_goal: ranked(goals.chain([("no goal".into(), &sum.outside_goals)])),
            by_worker: ranked(sum.by_agent.iter().map(|(agent, share)| (agent.clone(), share))),
            by_model: ranked(sum.by_model.iter().map(|((provider, id), share)| (format!("{provider}/{id}"), share))),
        }
    }
}

/// Leaves out the workers that had ended before the period began.
fn of_the_period(mut workers: Vec<Worker>, mut bars: Vec<Bar>) -> (Vec<Worker>, Vec<Bar>) {
    let kept_before = |kept: &mut usize, worker: &Worker| {
        Some(std::mem::replace(kept, *kept + usize::from(!worker.state.is_empty())))
    };
    let places: Vec<_> = workers.iter().scan(0, kept_before).collect();
    for bar in &mut bars {
        if let Lane::Worker(place, _) = &mut bar.lane {
            *place = places[*place];
        }
    }
    workers.retain(|worker| !worker.state.is_empty());
    (workers, bars)
}
