//! The values that flags, menus and settings files share.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use reins_core::budget::Limit;
use reins_core::text::one_line;
use reins_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];
const LONGEST_INTERVAL_MS: u64 = i32::MAX as u64;

fn misread(typed: &str, what: &str, form: &str) -> Error {
    Error::usage(format!("{:?} is not {what}", one_line(typed, 40))).help(form)
}

/// A length of time, in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) struct Span(u64);

impl Span {
    pub(crate) const SHORTEST_INTERVAL: Self = Self(60);
    pub(crate) const WEEK: Self = Self(7 * 86_400);

    /// Stricter than other lengths of time, since it must be told apart from the prompt that follows it.
    pub(crate) fn interval(typed: &str) -> Result<Self> {
        let seconds = UNITS.into_iter().find_map(|(unit, seconds)| {
            let digits = typed.strip_suffix(unit).filter(|digits| digits.len() <= 9 && is_digits(digits))?;
            Some(digits.parse::<u64>().ok()? * seconds)
        });
        match seconds {
            None | Some(0) => {
                Err(misread(typed, "an interval", "write a whole number above zero and one of s, m, h or d, as in 15m"))
            }
            Some(seconds) if seconds * 1000 > LONGEST_INTERVAL_MS => {
                Err(Error::usage(format!("the interval {typed} is over {LONGEST_INTERVAL_MS} ms"))
                    .help("use 24d or less"))
            }
            Some(seconds) => Ok(Self(seconds)),
        }
    }

    pub(crate) fn duration(self) -> Duration {
        Duration::from_secs(self.0)
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let milliseconds = Limit::Time.parse(typed).ok().filter(|milliseconds| *milliseconds >= 1000.0);
        let span = milliseconds.map(|milliseconds| Self(milliseconds as u64 / 1000));
        span.ok_or_else(|| misread(typed, "a length of time", "write a number and its unit, as in 8h or 7d"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, seconds) =
            UNITS.into_iter().find(|(_, seconds)| self.0.is_multiple_of(*seconds)).unwrap_or(('s', 1));
        write!(f, "{}{unit}", self.0 / seconds)
    }
}

/// The most wakes that a loop delivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) enum Cap {
    Wakes(u32),
    Unlimited,
}

impl FromStr for Cap {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        match (typed.to_lowercase().as_str(), typed.parse()) {
            ("unlimited" | "null", _) => Ok(Self::Unlimited),
            (_, Ok(wakes @ 1..)) if is_digits(typed) => Ok(Self::Wakes(wakes)),
            _ => Err(misread(typed, "a number of wakes", "write a whole number above zero, or unlimited")),
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wakes(wakes) => wakes.fmt(f),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

/// The share of the context window at which to compact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) enum Threshold {
    At(f64),
    Off,
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let share = typed.strip_suffix('%').map_or_else(|| typed.parse(), |percent| format!("{percent}e-2").parse());
        match (typed.to_lowercase().as_str(), share) {
            ("off" | "none", _) => Ok(Self::Off),
            (_, Ok(share)) if share > 0.0 && share < 1.0 => Ok(Self::At(share)),
            _ => Err(misread(typed, "a threshold", "write a share between 0 and 1, as in 65% or 0.65, or off")),
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(share) => write!(f, "{}%", (share * 1e6).round() / 1e4),
            Self::Off => f.write_str("off"),
        }
    }
}

impl From<Span> for Value {
    fn from(span: Span) -> Self {
        span.to_string().into()
    }
}

impl From<Cap> for Value {
    fn from(cap: Cap) -> Self {
        if let Cap::Wakes(wakes) = cap { wakes.into() } else { Self::Null }
    }
}

impl From<Threshold> for Value {
    fn from(threshold: Threshold) -> Self {
        if let Threshold::At(share) = threshold { share.into() } else { threshold.to_string().into() }
    }
}

/// In a file each is written as it is typed, with or without quotes.
macro_rules! read_as_typed {
    ($($kind:ty),*) => {$(
        impl TryFrom<Value> for $kind {
            type Error = String;

            fn try_from(value: Value) -> Result<Self, String> {
                let typed = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
                typed.parse().map_err(|error: Error| format!("{}: {}", error.cause, error.remedy.unwrap_or_default()))
            }
        }
    )*};
}

read_as_typed!(Span, Cap, Threshold);
