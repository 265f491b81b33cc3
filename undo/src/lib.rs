//! Snapshots and undo for reins.

#[derive(Clone, Default)]
pub struct Undo {}

impl reins_core::Module for Undo {
    fn name(&self) -> &'static str {
        "undo"
    }
}
