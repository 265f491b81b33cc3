//! Finds the work that a user keeps repeating in their agents' chat histories, and turns it into a workflow.
//!
//! [`scan`] is local and deterministic. The [`Finder`] module adds `/loop-finder`, in which a model interviews the user
//! about the candidates that they pick.

mod candidate;
mod discover;
mod history;
mod interview;
mod patterns;
mod report;
mod scan;
mod sequences;
mod signals;
mod wording;

use std::hash::{BuildHasher, Hash};

pub use candidate::{Candidate, Quote, Roi, Signal};
pub use discover::Search;
pub use history::Agent;
pub use interview::Finder;
pub use report::{Report, Skipped};
pub use scan::{Progress, scan};

const NAME: &str = "finder";
/// How many candidates are shown at first.
pub const PAGE: usize = 20;

/// The same in every run, so that a history always gives the same report.
fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}
