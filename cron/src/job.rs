//! A job, and what becomes of it as time passes. Nothing here does I/O.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use reins_core::budget::Budget;
use reins_core::services::Mode;
use reins_core::text::{attribute, body};
use reins_core::{Error, Result, SessionId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Schedule;

const MAX_PROMPT_BYTES: usize = 8 * 1024;
const LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_JITTER: SignedDuration = SignedDuration::from_mins(15);
/// An uneven schedule's period is the shortest gap among this many fires.
const PERIOD_SAMPLE: usize = 64;
/// Counting is work, and a wrong clock can claim that centuries have passed.
const MAX_COUNTED: usize = 100_000;

/// How the daemon opens a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub file: PathBuf,
    pub cwd: PathBuf,
    pub mode: Mode,
    /// If not the session's own.
    pub model: Option<String>,
    pub grants: Vec<String>,
    /// Trust the project's own files.
    pub approve: bool,
}

/// What someone asks to have scheduled.
#[derive(Clone, Debug)]
pub struct Draft {
    pub(crate) schedule: Schedule,
    pub(crate) prompt: String,
    pub recurring: bool,
    /// For each fire.
    pub budget: Budget,
}

impl Draft {
    pub fn new(schedule: Schedule, prompt: &str) -> Result<Self> {
        if prompt.trim().is_empty() {
            return Err(Error::usage("the prompt is empty").help("say what the agent should do when the job fires"));
        }
        if prompt.len() > MAX_PROMPT_BYTES {
            return Err(Error::usage(format!("the prompt is {} bytes, over the limit of 8 KB", prompt.len()))
                .help("put the details in a file, and name it in the prompt"));
        }
        Ok(Self { schedule, prompt: prompt.trim().into(), recurring: true, budget: Budget::default() })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub session: SessionId,
    pub schedule: Schedule,
    pub prompt: String,
    pub recurring: bool,
    pub budget: Budget,
    /// Set if it also fires with Pi closed.
    pub detached: Option<Launch>,
    pub paused: bool,
    pub created: Timestamp,
    /// The first scheduled time that has not been delivered, without jitter.
    pub next: Timestamp,
    pub jitter: SignedDuration,
}

/// The same `seed` always gives the same id.
pub(crate) fn id_from(seed: &str) -> String {
    Sha256::digest(seed)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Job {
    pub fn new(id: String, session: SessionId, draft: Draft, now: Timestamp) -> Result<Self> {
        let Draft { schedule, prompt, recurring, budget } = draft;
        let times: Vec<_> = schedule.after(now).take(PERIOD_SAMPLE).collect();
        let next =
            *times.first().ok_or_else(|| Error::usage("the schedule has no time left").help("check the clock"))?;
        let period = times.windows(2).map(|pair| pair[1].duration_since(pair[0])).min().filter(|_| recurring);
        let bound = period.map_or(1, |period| (period / 10).min(MAX_JITTER).as_secs().max(1));
        let jitter = SignedDuration::from_secs(i64::from_str_radix(&id, 16).unwrap_or_default() % bound);
        let (detached, paused) = (None, false);
        Ok(Self { id, session, schedule, prompt, recurring, budget, detached, paused, created: now, next, jitter })
    }

    /// When it next fires, jitter included.
    pub fn due(&self) -> Option<Timestamp> {
        (!self.paused).then(|| self.next + self.jitter)
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        (self.recurring && self.detached.is_none()).then(|| self.created + LIFETIME)
    }

    pub fn is_stale(&self, now: Timestamp) -> bool {
        self.expiry().is_some_and(|expiry| expiry <= now)
    }

    /// How many scheduled times a fire at `now` stands for. Zero if none is due.
    pub fn owed(&self, now: Timestamp) -> usize {
        if self.due().is_none_or(|due| due > now) {
            return 0;
        }
        let later = self.schedule.after(self.next).take_while(|time| self.recurring && *time + self.jitter <= now);
        1 + later.take(MAX_COUNTED - 1).count()
    }

    /// What is left of it after a fire at `now`.
    pub(crate) fn fired(self, now: Timestamp) -> Option<Self> {
        let next = self.schedule.after(self.next.max(now - self.jitter)).next()?;
        (self.recurring && !self.is_stale(now)).then_some(Self { next, ..self })
    }

    /// A recurring job owes nothing for the time that it was paused.
    pub(crate) fn resumed(self, now: Timestamp) -> Self {
        let skips = self.paused && self.recurring;
        let next = self.schedule.after(now).next().filter(|_| skips).map_or(self.next, |next| next.max(self.next));
        Self { paused: false, next, ..self }
    }

    pub(crate) fn envelope(&self, now: Timestamp) -> String {
        format!(
            "<cron-fire jobId=\"{}\" cron=\"{}\" recurring=\"{}\" coalescedCount=\"{}\" stale=\"{}\">\n<prompt>\n{}\n</prompt>\n</cron-fire>",
            attribute(&self.id),
            attribute(self.schedule.expression()),
            self.recurring,
            self.owed(now),
            self.is_stale(now),
            body(&self.prompt, &["cron", "prompt"]),
        )
    }
}
