//! From a job to the conversation: its wake, its message, and the record of how the turn went.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reins_core::budget::{Budget, Used};
use reins_core::bus::{Fact, Seq};
use reins_core::clock::Uptime;
use reins_core::control::{Driver, Standing};
use reins_core::text::one_line;
use reins_core::wake::{Delivery, Wake};
use reins_core::{Error, Harness, Level, Message, Outcome, Result, SessionEvent};

use crate::book::RUNNING;
use crate::{Cron, Fire, Job, NAME, Scope, Settings, book, jobs};

/// A headless run stays for a one-shot that is this near, but not for one next month.
const WORTH_WAITING: SignedDuration = SignedDuration::from_hours(1);
const CATCH_UP_LOOK: Duration = Duration::from_millis(250);
const ANSWER_KEPT: usize = 16 * 1024;

/// The turn that fires have started.
#[derive(Default)]
pub(crate) struct Turn {
    running: bool,
    answer: String,
    meters: Vec<Meter>,
    fires: Vec<Standing>,
}

struct Meter {
    job: String,
    budget: Budget,
    from: Seq,
    started: Uptime,
}

/// Names one scheduled time, so a wake that is reported twice finds its job already moved on.
fn key(job: &Job) -> String {
    format!("{}@{}", job.id, job.next.as_second())
}

fn wake_for(job: &Job, now: Timestamp) -> Option<Wake> {
    let due = [job.due(), job.expiry()].into_iter().flatten().min()?;
    let what = if Some(due) == job.due() { "cron job" } else { "expiry of cron job" };
    Some(Wake {
        key: key(job),
        label: format!("{what} {}: {}", job.id, one_line(&job.prompt, 40)),
        due: Some(due),
        keeps_alive: !job.recurring && job.detached.is_none() && due <= now + WORTH_WAITING,
    })
}

fn pending(harness: &Harness) -> impl Iterator<Item = reins_core::wake::Pending> {
    harness.wakes().pending().into_iter().filter(|pending| pending.module == NAME)
}

/// Makes the wakes match the jobs. One that is right is left alone, since its id is the proof of delivery.
pub(crate) fn align_wakes(harness: &Harness) -> Result<()> {
    let now = harness.clock().now();
    let mut wanted: Vec<_> = jobs(harness)?.iter().filter_map(|job| wake_for(job, now)).collect();
    for standing in pending(harness).map(|pending| pending.wake) {
        match wanted.iter().position(|wake| (&wake.key, wake.due) == (&standing.key, standing.due)) {
            Some(at) => drop(wanted.remove(at)),
            None => harness.wakes().cancel(NAME, &standing.key)?,
        }
    }
    wanted.into_iter().try_for_each(|wake| harness.wakes().request(NAME, wake))
}

/// Keeps a headless run alive until the fires that were missed have gone out or are held.
pub(crate) fn catch_up(harness: &Harness) {
    let (opened, watched) = (harness.clock().now(), harness.clone());
    let is_behind = move |harness: &Harness| pending(harness).any(|late| !late.held && late.wake.due <= Some(opened));
    if is_behind(harness) {
        harness.spawn("missed cron fires", async move {
            while is_behind(&watched) && !watched.closing().is_cancelled() {
                watched.clock().sleep(CATCH_UP_LOOK).await;
            }
            Ok(())
        });
    }
}

fn job_of(harness: &Harness, wake: &Wake) -> Result<Option<Job>> {
    Ok(jobs(harness)?.into_iter().find(|job| key(job) == wake.key))
}

fn announce_expiry(harness: &Harness, job: &Job) {
    let (id, prompt) = (&job.id, one_line(&job.prompt, 60));
    let notice = format!("Cron job {id} is 7 days old and was deleted: {prompt}\nA detached job never expires.");
    harness.frontend().notify(Level::Warning, &notice);
}

impl Cron {
    pub(crate) fn compose(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        let Some(job) = job_of(harness, wake)? else { return Ok(Delivery::Drop) };
        let now = harness.clock().now();
        let is_for_another_opening = self.only.is_some() && self.only != job.detached;
        if is_for_another_opening || Settings::require_enabled(harness.config()).is_err() {
            return Ok(Delivery::Hold);
        }
        let is_due = job.due().is_some_and(|due| due <= now);
        if !is_due && job.is_stale(now) {
            book(harness).delete(Scope::All, &job.id)?;
            announce_expiry(harness, &job);
            return Ok(Delivery::Drop);
        }
        if !is_due || harness.is_exploring() {
            return Ok(Delivery::Hold);
        }
        // After a crash, delivery is reported late. The times since this message must still be owed then.
        book(harness).note_composed(&job.id, now)?;
        Ok(Delivery::Turn(Message::visible(NAME, job.envelope(now))))
    }

    pub(crate) fn delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        let Some(job) = job_of(harness, wake)? else { return Ok(()) };
        let at = book(harness).composed(&job.id)?.unwrap_or_else(|| harness.clock().now());
        let is_live = harness.main_state().running;
        let fire = Fire {
            job: job.id.clone(),
            at: job.schedule.show(at),
            count: job.owed(at),
            stale: job.is_stale(at),
            outcome: if is_live { RUNNING } else { "interrupted" }.into(),
            answer: String::new(),
        };
        book(harness).record(harness.session(), &fire, job.clone().fired(at).as_ref())?;
        if fire.stale {
            announce_expiry(harness, &job);
        }
        if is_live {
            let (from, started) = (harness.bus().head()?, harness.clock().uptime());
            let standing = Standing {
                driver: Driver::Cron,
                id: job.id.clone(),
                title: one_line(&job.prompt, 200),
                state: "active".into(),
                reason: String::new(),
                needs_user: false,
                is_news: false,
            };
            harness.warn_once(harness.bus().publish(&Fact::DriverChanged(standing.clone())));
            let mut turn = self.turn();
            turn.fires.push(Standing { is_news: job.detached.is_some(), ..standing });
            if !std::mem::replace(&mut turn.running, true) {
                turn.meters.clear();
            }
            turn.meters.push(Meter { job: job.id, budget: job.budget, from, started });
        }
        align_wakes(harness)
    }

    pub(crate) fn follow(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        match event {
            SessionEvent::Responded { text, .. } if self.turn().running && !text.trim().is_empty() => {
                self.turn().answer = text[..text.floor_char_boundary(ANSWER_KEPT)].into();
                Ok(())
            }
            SessionEvent::Settled { outcome, .. } if self.turn().running => self.settle(harness, outcome),
            _ => Ok(()),
        }
    }

    fn settle(&self, harness: &Harness, outcome: &Outcome) -> Result<()> {
        let overspent = self.check_budgets(harness).err().map(|error| error.cause);
        let Turn { answer, meters, fires, .. } = std::mem::take(&mut *self.turn());
        // In a session that was opened for the fire, what it left running in the background is its spending too.
        if self.only.is_some() {
            self.turn().meters = meters;
        }
        let (outcome, answer) = match outcome {
            Outcome::Completed => ("completed", answer),
            Outcome::Aborted | Outcome::Preempted => ("interrupted", answer),
            Outcome::Refused => ("stopped", overspent.unwrap_or(answer)),
            Outcome::Overflowed(why) => ("failed", why.clone()),
            Outcome::Failed(failure) => ("failed", failure.message.clone()),
        };
        let state = match outcome {
            "completed" => "complete",
            "stopped" => "failed",
            same => same,
        };
        for fire in fires {
            let ended = Standing { state: state.into(), reason: answer.clone(), ..fire };
            harness.warn_once(harness.bus().publish(&Fact::DriverChanged(ended)));
        }
        book(harness).conclude(harness.session(), outcome, &answer)
    }

    pub(crate) fn check_budgets(&self, harness: &Harness) -> Result<()> {
        for Meter { job, budget, from, started } in self.turn().meters.iter().filter(|meter| !meter.budget.is_empty()) {
            let spend = harness.ledger().spent(None, *from)?;
            let used =
                Used { usage: spend.usage, turns: spend.turns.into(), time: harness.clock().uptime() - *started };
            if budget.reached(&used).is_some() {
                return Err(Error::refused(format!("this fire of cron job {job} has spent its budget of {budget}"))
                    .help("add the job again with a larger one"));
            }
        }
        Ok(())
    }
}
