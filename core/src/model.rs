//! Models, and what using them costs.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
pub struct ModelId {
    pub provider: String,
    pub id: String,
}

impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// A model to run on. With no thinking level, the host's default for that model holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ModelChoice {
    pub model: ModelId,
    pub thinking: Option<Thinking>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ModelInfo {
    pub model: ModelId,
    pub context_window: f64,
    pub takes_images: bool,
    /// US dollars for a million input tokens plus a million output tokens. Negative when it varies.
    pub price: f64,
}

/// The models that the user has credentials for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Catalog {
    /// What the main session runs on.
    pub primary: Option<ModelChoice>,
    pub available: Vec<ModelInfo>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// US dollars.
    pub cost: f64,
    /// Some of it is a guess, because a provider reported nothing.
    pub estimated: bool,
}

impl Usage {
    /// Cache reads are left out: they recount the same conversation at every turn.
    pub fn tokens(&self) -> u64 {
        self.input.saturating_add(self.output).saturating_add(self.cache_write)
    }
}

/// Saturates, since the counts are a provider's word, and one that wrapped round would refill a budget.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            cost: self.cost + other.cost,
            estimated: self.estimated || other.estimated,
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absurd_count_of_tokens_does_not_wrap_round() {
        let absurd = Usage { input: u64::MAX, output: 1, ..Usage::default() };
        assert_eq!((absurd + absurd).tokens(), u64::MAX);
    }
}
