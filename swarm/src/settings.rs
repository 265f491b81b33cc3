//! `[swarm]` in `reins.toml`, and the environment variables that outrank it.

use std::time::Duration;

use reins_core::config::{Table, number_from_env};
use reins_core::{Error, Harness, Result};
use serde::Deserialize;

const MOST_AT_ONCE: u64 = 128;
const TIMEOUT_VARIABLE: &str = "KIMI_SUBAGENT_TIMEOUT_MS";
const CEILING_VARIABLE: &str = "KIMI_CODE_AGENT_SWARM_MAX_CONCURRENCY";

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    timeout_ms: u64,
    max_concurrency: u64,
    /// Whether parked members start again by themselves when their quota resets.
    pub(crate) auto_resume: bool,
    pub(crate) models: TierModels,
    pub(crate) worktree_include: Vec<String>,
    pub(crate) worktree_setup: Option<String>,
    /// Where other machines are reached, by the module that supplies them as a workplace.
    pub(crate) nats: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TierModels {
    pub(crate) cheap: Option<String>,
    pub(crate) balanced: Option<String>,
    pub(crate) premium: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout_ms: 30 * 60 * 1000,
            max_concurrency: 16,
            auto_resume: true,
            models: TierModels::default(),
            worktree_include: Vec::new(),
            worktree_setup: None,
            nats: None,
        }
    }
}

impl Table for Settings {
    const NAME: &'static str = "swarm";
}

impl Settings {
    pub(crate) fn of(harness: &Harness) -> Result<std::sync::Arc<Self>> {
        harness.config().get()
    }

    /// `None` when the user has lifted the limit.
    pub(crate) fn timeout(&self) -> Result<Option<Duration>> {
        let milliseconds = number_from_env(TIMEOUT_VARIABLE)?.unwrap_or(self.timeout_ms);
        Ok((milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
    }

    pub(crate) fn concurrency(&self, asked: Option<u64>) -> Result<usize> {
        let wanted = match asked {
            Some(asked) => check_concurrency("max_concurrency", asked)?,
            None => check_concurrency("swarm.max_concurrency in reins.toml", self.max_concurrency)?,
        };
        let ceiling = number_from_env(CEILING_VARIABLE)?.map_or(MOST_AT_ONCE, |ceiling| ceiling.min(MOST_AT_ONCE));
        Ok(wanted.min(check_concurrency(CEILING_VARIABLE, ceiling)?))
    }
}

pub(crate) fn check_concurrency(name: &str, value: u64) -> Result<usize> {
    if (1..=MOST_AT_ONCE).contains(&value) {
        return Ok(value as usize);
    }
    Err(Error::usage(format!("{name} is {value}"))
        .help(format!("give a number from 1 to {MOST_AT_ONCE}, or leave it out")))
}
