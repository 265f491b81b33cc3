//! A task as it is stored, and the changes that it goes through.
//!
//! These types are a stored format: a released field or variant is never renamed, and a new field has a default.

use std::path::PathBuf;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reins_core::Harness;
use reins_core::background::Conclusion;
use serde::{Deserialize, Serialize};

pub(crate) const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Work {
    Shell,
    Agents { swarm: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) work: Work,
    pub(crate) output_path: Option<PathBuf>,
    pub(crate) started: Timestamp,
    /// Why it was told to stop. Stored first, so that a restart does not bring it back.
    pub(crate) stopping: Option<String>,
    pub(crate) end: Option<End>,
    /// Why some of its output is not where it should be.
    pub(crate) losses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct End {
    pub(crate) at: Timestamp,
    pub(crate) conclusion: Conclusion,
}

impl Task {
    /// The first reason is the one kept.
    #[must_use]
    pub(crate) fn told_to_stop(self, reason: &str) -> Self {
        Self { stopping: self.stopping.or_else(|| Some(reason.into())), ..self }
    }

    /// A task that was told to stop is aborted, however gracefully it went. Outcomes are never rewritten.
    #[must_use]
    pub(crate) fn ended(self, conclusion: Conclusion, at: Timestamp) -> Self {
        let conclusion = self.stopping.clone().map_or(conclusion, |reason| Conclusion::Aborted { reason });
        Self { end: self.end.or(Some(End { at, conclusion })), ..self }
    }

    /// What to conclude when it is found running with its owner gone.
    pub(crate) fn orphaned(&self, now: Timestamp) -> Conclusion {
        let reason = if now.duration_since(self.started) > WEEK { "stale_7d" } else { "process_restart" };
        Conclusion::Failed { reason: reason.into(), error: "Pi or reins was closed or restarted while it ran".into() }
    }

    pub(crate) fn conclusion(&self) -> Option<&Conclusion> {
        self.end.as_ref().map(|end| &end.conclusion)
    }

    pub(crate) fn state(&self) -> &'static str {
        match self.conclusion() {
            None => "running",
            Some(Conclusion::Completed) => "completed",
            Some(Conclusion::Failed { .. }) => "failed",
            Some(Conclusion::Aborted { .. }) => "aborted",
        }
    }

    pub(crate) fn stop_reason(&self) -> Option<&str> {
        match self.conclusion()? {
            Conclusion::Completed => None,
            Conclusion::Failed { reason, .. } | Conclusion::Aborted { reason } => Some(reason),
        }
    }

    pub(crate) fn error(&self) -> Option<&str> {
        match self.conclusion()? {
            Conclusion::Failed { error, .. } => Some(error),
            Conclusion::Completed | Conclusion::Aborted { .. } => None,
        }
    }

    /// In whole seconds.
    pub(crate) fn duration(&self, now: Timestamp) -> Duration {
        let lasted = self.end.as_ref().map_or(now, |end| end.at).duration_since(self.started);
        Duration::from_secs(lasted.as_secs().try_into().unwrap_or(0))
    }

    /// Holds its log, and is the mark on its processes.
    pub(crate) fn folder(&self, harness: &Harness) -> PathBuf {
        harness.transcripts().join(&self.id)
    }
}

/// The conclusion for work that could not go on.
pub(crate) fn failure(error: &reins_core::Error) -> Conclusion {
    Conclusion::Failed { reason: error.cause.clone(), error: error.to_string() }
}
