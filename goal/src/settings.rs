//! `[goal]` and `[goals]` in `reins.toml`.

use std::time::Duration;

use reins_core::budget::{Budget, Limit};
use reins_core::config::Table;
use reins_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::LONGEST_DELAY;
use crate::judge::Choice;

/// `/goal`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GoalSettings {
    /// Whether a goal that met a spent quota goes on by itself. Default: true.
    pub auto_resume: bool,
    /// How long a `--check` may run. Default: "30m".
    #[schemars(with = "String")]
    pub check_timeout: Span,
    pub budget: Budget,
}

impl Default for GoalSettings {
    fn default() -> Self {
        Self { auto_resume: true, check_timeout: Span(Duration::from_mins(30)), budget: Budget::default() }
    }
}

impl Table for GoalSettings {
    const NAME: &'static str = "goal";
}

/// The goals file.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FileSettings {
    /// How long the goals file rests between wakes. Default: "1h".
    #[schemars(with = "String")]
    pub interval: Span,
    /// Who reviews a goal before it is ticked: "on", "off" or a `provider/model`. Default: "on".
    #[schemars(with = "serde_json::Value", extend("type" = ["string", "boolean"]))]
    pub judge: Choice,
}

impl Default for FileSettings {
    fn default() -> Self {
        Self { interval: Span(Duration::from_hours(1)), judge: Choice::SessionModel }
    }
}

impl Table for FileSettings {
    const NAME: &'static str = "goals";
}

/// A length of time, written with its unit.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        let time = Limit::Time.parse(&typed).ok().map(|milliseconds| Duration::from_millis(milliseconds as u64));
        time.filter(|time| (Duration::from_secs(1)..=LONGEST_DELAY).contains(time)).map(Self).ok_or_else(|| {
            Error::usage(format!("{typed:?} is not a length of time from a second to a year"))
                .help("give it a unit, such as 30m or 2h")
        })
    }
}
