//! `[swarm]` in `reins.toml`, and the environment variables that outrank it.

use std::time::Duration;

use reins_core::config::{Table, number_from_env};
use reins_core::{Error, Harness, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::routing::Router;

const MOST_AT_ONCE: u64 = 128;
const TIMEOUT_VARIABLE: &str = "KIMI_SUBAGENT_TIMEOUT_MS";
const CEILING_VARIABLE: &str = "KIMI_CODE_AGENT_SWARM_MAX_CONCURRENCY";

/// Subagents and swarms.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Working time for each member; 0 lifts it. Default: 1800000.
    timeout_ms: u64,
    /// How many members run at once, 1 to 128. Default: 16.
    max_concurrency: u64,
    /// Whether parked members start again when their quota resets. Default: true.
    pub(crate) auto_resume: bool,
    pub(crate) models: TierModels,
    /// Ignored paths to copy into each worktree.
    pub(crate) worktree_include: Vec<String>,
    /// A shell command to run in each new worktree.
    pub(crate) worktree_setup: Option<String>,
    /// The NATS server through which members go to other machines. Only your own file may set it.
    pub(crate) nats: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TierModels {
    /// The model of the tier `cheap`. Default: the provider's cheapest. If set, `explore` agents use it too.
    pub(crate) cheap: Option<String>,
    /// The model of the tier `balanced`. Default: the session's.
    pub(crate) balanced: Option<String>,
    /// The model of the tier `premium`. Default: the session's.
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

    /// The values that parse but cannot be used.
    pub(crate) async fn faults(harness: &Harness) -> Vec<Error> {
        let (Ok(settings), Ok(catalog)) = (Self::of(harness), harness.host().catalog().await) else {
            return Vec::new();
        };
        let TierModels { cheap, balanced, premium } = &settings.models;
        let router = Router { catalog: &catalog, tiers: &settings.models };
        let models = [("cheap", cheap), ("balanced", balanced), ("premium", premium)].map(|(tier, name)| {
            let error = router.by_name(name.as_ref()?).err()?;
            Some(Error { cause: format!("swarm.models.{tier} in reins.toml: {}", error.cause), ..error })
        });
        [settings.timeout().err(), settings.concurrency(None).err()].into_iter().chain(models).flatten().collect()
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
