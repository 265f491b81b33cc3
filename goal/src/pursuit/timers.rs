//! The tasks that run beside a goal: its clock, and the command that a wait polls.

use std::time::Duration;

use reins_core::budget::Used;
use reins_core::{Harness, Result, ShellOutcome};
use tokio_util::sync::DropGuard;

use super::{Goal, Live, Pursuit};
use crate::{TICK, background};

const POLL_INTERVAL: Duration = Duration::from_secs(10);
const POLL_LIMIT: Duration = Duration::from_mins(5);

impl Pursuit {
    pub(super) fn align_timers(&self, harness: &Harness, live: &mut Live, before: Option<&Goal>) {
        let goal = live.agenda.goal.as_ref().filter(|goal| !goal.tally.dormant);
        let timed = goal.filter(|goal| goal.tally.meter.is_timing());
        let terms = |goal: &Goal| (goal.id.clone(), goal.terms.budget);
        if timed.is_none() || live.ticker.is_none() || timed.map(terms) != before.map(terms) {
            live.ticker = timed.map(|_| self.keep_time(harness));
        }
        let until = goal.and_then(|goal| goal.wait()?.until.as_ref());
        if until != live.poller.as_ref().map(|(command, _)| command) {
            live.poller = until.map(|command| (command.clone(), self.poll(harness, command.clone())));
        }
    }

    fn keep_time(&self, harness: &Harness) -> DropGuard {
        let (pursuit, owner) = (self.clone(), harness.clone());
        background(harness, async move {
            loop {
                let left = pursuit.update(&owner, |live, _| {
                    let goal = live.goal()?;
                    let time = Used { time: goal.used().time, ..Used::default() };
                    let left = goal.terms.budget.time_left(&time);
                    if goal.enforce_budget(time) {
                        live.interrupt();
                    }
                    Ok(left)
                });
                owner.clock().sleep(owner.warn_once(left).flatten().map_or(TICK, |left| left.min(TICK))).await;
                tokio::task::yield_now().await;
            }
        })
    }

    fn poll(&self, harness: &Harness, command: String) -> DropGuard {
        let (pursuit, owner) = (self.clone(), harness.clone());
        background(harness, async move {
            loop {
                owner.clock().sleep(POLL_INTERVAL).await;
                let outcome = owner.warn_once(run_within(&owner, &command, POLL_LIMIT).await).flatten();
                if outcome.is_some_and(|outcome| outcome.exit_code == Some(0)) {
                    break;
                }
            }
            owner.warn_once(
                pursuit.update(&owner, |live, now| live.goal().map(|goal| goal.condition_met(&command, now))),
            );
        })
    }
}

/// `None` if it ran out of time, and was ended.
pub(super) async fn run_within(harness: &Harness, command: &str, limit: Duration) -> Result<Option<ShellOutcome>> {
    // What it leaves running is found by this mark, and ended with the session.
    reins_core::store::create_private_folder(&harness.transcripts())?;
    let mark = harness.transcripts().join("goal");
    tokio::select! {
        outcome = harness.host().shell(command, &mark) => outcome.map(Some),
        () = harness.clock().sleep(limit) => Ok(None),
    }
}
