//! The loop finder of reins.

#[derive(Clone, Default)]
pub struct Finder {}

impl reins_core::Module for Finder {
    fn name(&self) -> &'static str {
        "finder"
    }
}
