//! `[task]` in `reins.toml`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use reins_core::Harness;
use reins_core::config::Table;
use schemars::JsonSchema;
use serde::Deserialize;

/// Background tasks.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// How many run at once. Default: 50.
    pub(crate) max_running: NonZeroUsize,
    /// The cap on each log, and on each job's `output_path`, in MiB. Default: 100.
    max_output_mb: NonZeroU32,
    /// The limit for a foreground `bash` call in a run that nobody typed; 0 lifts it. Default: 3600.
    pub(crate) bash_timeout_s: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_running: const { NonZeroUsize::new(50).unwrap() },
            max_output_mb: const { NonZeroU32::new(100).unwrap() },
            bash_timeout_s: 3600,
        }
    }
}

impl Table for Settings {
    const NAME: &'static str = crate::NAME;
}

impl Settings {
    /// For work that is under way, which a slip in the file must not stop.
    pub(crate) fn or_defaults(harness: &Harness) -> Arc<Self> {
        harness.warn_once(harness.config().get()).unwrap_or_default()
    }

    pub(crate) fn max_output_bytes(&self) -> u64 {
        u64::from(self.max_output_mb.get()) << 20
    }
}
