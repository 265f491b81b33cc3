//! Runs a swarm: fills its slots, waits out a spent quota, and stops everything when told to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use reins_core::store::create_private_folder;
use reins_core::text::{count, one_line};
use reins_core::{AgentId, Error, Harness, Level, Result};
use tokio_util::sync::CancellationToken;

use crate::attempt::{Attempts, transcript};
use crate::check::AnswerSchema;
use crate::controls::Controls;
use crate::glance::glance;
use crate::isolation::Isolator;
use crate::routing::Router;
use crate::settings::Settings;
use crate::{Member, Reason, State, Swarm, Swarms, Tally, records, report};

/// Pi's own footer is sorted by key, and this keeps the count of agents beside that of tasks.
pub(crate) const FOOTER_KEY: &str = "task-agents";
const PAINT_EVERY: Duration = Duration::from_millis(250);
const QUOTA_POLL: Duration = Duration::from_secs(15 * 60);
/// After this many members in a row find a model's quota spent, the rest park without asking.
const PARKS_TO_BELIEVE: u32 = 3;

/// What a run does about members whose quota is spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnQuota {
    /// Ends with them parked.
    #[default]
    Return,
    /// Waits if the provider says when the quota resets.
    AwaitReset,
    /// Waits for the reset, or else tries again every 15 minutes.
    Wait,
}

/// How the caller of [`Swarms::run`] follows and stops it.
#[derive(Default)]
pub struct Supervision {
    /// Aborts the members that are not finished.
    pub interrupted: CancellationToken,
    pub on_quota: OnQuota,
    /// Members that failed or were stopped stay so. For a run that nobody has just asked for.
    pub only_parked: bool,
    /// Told of changes, four times a second at most.
    pub progress: Option<Box<dyn Fn(Tally) + Send + Sync>>,
}

/// Lists a swarm as running until dropped.
struct Listing<'a>(&'a Swarms, &'a Harness, u32);

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.0.live().runs.remove(&self.2);
        self.0.live().changes.send_replace(());
        self.0.count_in_footer(self.1, self.2, 0);
    }
}

impl Swarms {
    /// Runs the members of a stored swarm that are not done, and returns it with their outcomes.
    ///
    /// It stays [unfinished](crate::latest_unfinished) until [`Swarm::mark_reported`].
    pub async fn run(&self, harness: &Harness, swarm: Swarm, supervision: Supervision) -> Result<Swarm> {
        let _work = harness.begin_work(format!("{} ({})", swarm.id(), one_line(&swarm.description, 40)));
        let stopping = harness.closing().child_token();
        let controls = Arc::new(Controls::new(stopping, glance(harness, &swarm)));
        if !Arc::ptr_eq(self.live().runs.entry(swarm.number).or_insert(controls.clone()), &controls) {
            return Err(Error::refused(format!("{} is already running", swarm.id())).help("see /swarm-status"));
        }
        let _listing = Listing(self, harness, swarm.number);
        self.live().changes.send_replace(());
        create_private_folder(&harness.transcripts())?;
        let Some(isolator) = Isolator::of(harness, &swarm).await? else {
            return self.run_members(harness, swarm, supervision, &controls, None).await;
        };
        self.live().users_tree = Some(isolator.users_tree().into());
        let ran = self.run_members(harness, swarm, supervision, &controls, Some(&isolator)).await;
        isolator.close().await;
        ran
    }

    async fn run_members(
        &self,
        harness: &Harness,
        swarm: Swarm,
        supervision: Supervision,
        controls: &Controls,
        isolator: Option<&Isolator>,
    ) -> Result<Swarm> {
        let attempts = Attempts {
            isolator,
            swarms: self,
            harness,
            controls,
            swarm: swarm.number,
            timeout: Settings::of(harness)?.timeout()?,
            schema: swarm.schema.as_ref().map(AnswerSchema::new).transpose()?,
        };
        let mut run = Run {
            harness,
            swarm,
            supervision,
            queue: BTreeSet::new(),
            parked: BTreeMap::new(),
            parks_in_a_row: HashMap::new(),
        };
        run.enqueue_unfinished().await?;
        run.drive(&attempts).await;
        if controls.stopping.is_cancelled() {
            harness.warn_once(run.swarm.halt(harness, &controls.halt()));
            harness
                .host()
                .end_processes(run.swarm.members.iter().map(|member| transcript(harness, member)).collect())
                .await;
        }
        if let Some(isolator) = isolator {
            harness.warn_once(isolator.conclude(&mut run.swarm).await);
        }
        report::save(harness, &run.swarm);
        Ok(run.swarm)
    }

    fn count_in_footer(&self, harness: &Harness, swarm: u32, running: usize) {
        let counted = &mut self.live().counted;
        let before = if running == 0 { counted.remove(&swarm) } else { counted.insert(swarm, running) };
        if before.unwrap_or(0) != running {
            let all = counted.values().sum();
            harness.frontend().set_status(FOOTER_KEY, (all > 0).then(|| count(all, "agent")).as_deref());
        }
    }
}

struct Run<'a> {
    harness: &'a Harness,
    swarm: Swarm,
    supervision: Supervision,
    /// Positions of the pending members.
    queue: BTreeSet<usize>,
    /// When each parked member that will be tried again is due, by position.
    parked: BTreeMap<usize, Timestamp>,
    /// By model: how many members in a row have parked, and the latest one's state.
    parks_in_a_row: HashMap<String, (u32, State)>,
}

impl Run<'_> {
    async fn enqueue_unfinished(&mut self) -> Result<()> {
        let is_retried = |state: &State| match state {
            State::Parked(_) => true,
            other => other.stop().is_some() && !self.supervision.only_parked,
        };
        let stopped: Vec<_> =
            (0..self.swarm.members.len()).filter(|&at| is_retried(&self.swarm.members[at].state)).collect();
        if !stopped.is_empty() {
            let router =
                Router { catalog: &self.harness.host().catalog().await?, tiers: &Settings::of(self.harness)?.models };
            stopped.iter().try_for_each(|&at| router.confirm(&self.swarm.members[at].model))?;
        }
        if !stopped.is_empty() || self.swarm.stranded() > 0 {
            records::set_reported(self.harness, self.swarm.number, false)?;
            self.requeue(stopped)?;
        }
        self.queue.extend((0..self.swarm.members.len()).filter(|&at| self.swarm.members[at].state == State::Pending));
        Ok(())
    }

    /// An agent that has since been given a new prompt is left as it is.
    fn requeue(&mut self, positions: Vec<usize>) -> Result<()> {
        self.parks_in_a_row.clear();
        let mut current = Vec::new();
        for at in positions {
            self.parked.remove(&at);
            let member = &mut self.swarm.members[at];
            if records::is_current(self.harness, self.swarm.number, &member.agent)? {
                member.state = State::Pending;
                current.push(at);
            }
        }
        self.queue.extend(&current);
        records::save(self.harness, self.swarm.number, current.iter().map(|&at| &self.swarm.members[at]))
    }

    async fn drive(&mut self, attempts: &Attempts<'_>) {
        let (clock, controls) = (self.harness.clock(), attempts.controls);
        let mut running = FuturesUnordered::new();
        let (mut paint_at, mut changed) = (clock.uptime(), true);
        let mut dismissed = controls.dismissed.subscribe();
        let interrupted = self.supervision.interrupted.clone();
        loop {
            if interrupted.is_cancelled() && !controls.stopping.is_cancelled() {
                controls.stop(Reason::Interrupted, "the user interrupted it");
            }
            let open = !controls.stopping.is_cancelled();
            while open
                && running.len() < self.swarm.concurrency
                && let Some(at) = self.next_to_start()
            {
                let member = self.swarm.members[at].clone();
                running.push(async move { (at, attempts.run(member).await) });
            }
            let next_due = self.parked.values().min().copied().filter(|_| open);
            if running.is_empty() && next_due.is_none() {
                return;
            }
            tokio::select! { biased;
                () = interrupted.cancelled(), if open => {}
                () = controls.stopping.cancelled(), if open => {}
                Some((at, member)) = running.next() => {
                    attempts.swarms.note(&member.agent, || report::full_entry(&member));
                    self.ended(at, member);
                }
                _ = dismissed.changed() => self.dismiss(&dismissed.borrow()),
                () = controls.unpark.notified(), if open => self.unpark(Timestamp::MAX),
                () = clock.sleep_until_time(next_due.unwrap_or(Timestamp::MAX)), if next_due.is_some() => self.unpark(clock.now()),
                () = clock.sleep_until(paint_at), if changed => {
                    self.supervision.progress.iter().for_each(|progress| progress(self.swarm.tally()));
                    controls.glance.send_replace(glance(self.harness, &self.swarm));
                    attempts.swarms.count_in_footer(self.harness, self.swarm.number, running.len());
                    (paint_at, changed) = (clock.uptime() + PAINT_EVERY, false);
                    continue;
                }
            }
            changed = true;
        }
    }

    fn next_to_start(&mut self) -> Option<usize> {
        while let Some(at) = self.queue.pop_first() {
            let member = &mut self.swarm.members[at];
            let Some((PARKS_TO_BELIEVE.., parked)) = self.parks_in_a_row.get(&member.model.model.to_string()) else {
                member.state = State::Running;
                member.started.get_or_insert(self.harness.clock().now());
                return Some(at);
            };
            member.state = parked.clone();
            self.harness.warn_once(records::save(self.harness, self.swarm.number, [&*member]));
            self.schedule(at);
        }
        None
    }

    /// Those of `agents` that run see to their own stopping.
    fn dismiss(&mut self, agents: &HashSet<AgentId>) {
        for (at, member) in self.swarm.members.iter_mut().enumerate() {
            if agents.contains(&member.agent) && matches!(member.state, State::Pending | State::Parked(_)) {
                self.queue.remove(&at);
                self.parked.remove(&at);
                (member.state, member.ended) = (State::dismissed(), Some(self.harness.clock().now()));
                self.harness.warn_once(records::save(self.harness, self.swarm.number, [&*member]));
            }
        }
    }

    fn ended(&mut self, at: usize, mut member: Member) {
        let before = &self.swarm.members[at];
        let model = member.model.model.to_string();
        if let State::Parked(stop) = &mut member.state
            && stop.reason == Reason::Quota
        {
            // A reset that brought nothing is not waited for twice.
            if before.awaited_reset && before.turns == member.turns {
                stop.resets_at = None;
            }
            let parks = self.parks_in_a_row.remove(&model).map_or(0, |(parks, _)| parks);
            self.parks_in_a_row.insert(model, (parks + 1, member.state.clone()));
        } else {
            self.parks_in_a_row.remove(&model);
        }
        self.swarm.members[at] = member;
        self.schedule(at);
    }

    /// Decides when a member that has parked is tried again, if in this run.
    fn schedule(&mut self, at: usize) {
        let member = &mut self.swarm.members[at];
        let Some(stop) = member.state.stop().filter(|stop| stop.reason == Reason::Quota) else { return };
        let due = match (self.supervision.on_quota, stop.resets_at) {
            (OnQuota::Return, _) | (OnQuota::AwaitReset, None) => return,
            (OnQuota::AwaitReset | OnQuota::Wait, Some(reset)) => reset,
            (OnQuota::Wait, None) => self.harness.clock().after(QUOTA_POLL),
        };
        if self.parked.is_empty() {
            let (why, when) = (one_line(&stop.detail, 200), report::time_of_day(due));
            self.harness.frontend().notify(
                Level::Warning,
                &format!("{} is out of quota ({why}). Its agents are parked until {when}.", member.model.model),
            );
        }
        member.awaited_reset = true;
        self.parked.insert(at, due);
    }

    fn unpark(&mut self, due_by: Timestamp) {
        let due = self.parked.iter().filter(|(_, due)| **due <= due_by).map(|(at, _)| *at).collect();
        let requeued = self.requeue(due);
        self.harness.warn_once(requeued);
    }
}

impl Swarm {
    /// For resuming at another pace. `None` keeps the one it had.
    pub fn with_concurrency(self, harness: &Harness, most: Option<u64>) -> Result<Self> {
        let concurrency = Settings::of(harness)?.concurrency(most.or(Some(self.concurrency as u64)))?;
        Ok(Self { concurrency, ..self })
    }

    /// With no member running any more, leaves the unfinished ones in the state `halt`.
    pub(crate) fn halt(&mut self, harness: &Harness, halt: &State) -> Result<()> {
        let halted: Vec<_> = (self.members.iter_mut())
            .filter_map(|member| {
                member.state = member.state.halted(halt)?;
                Some(&*member)
            })
            .collect();
        records::save(harness, self.number, halted)
    }

    /// Records that whoever launched it has been given the outcome.
    pub fn mark_reported(&self, harness: &Harness) {
        if !harness.closing().is_cancelled() {
            harness.warn_once(records::set_reported(harness, self.number, true));
        }
    }
}
