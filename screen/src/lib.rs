//! Live views, the task browser and the editor for reins.

#[derive(Clone, Default)]
pub struct Screen {}

impl reins_core::Module for Screen {
    fn name(&self) -> &'static str {
        "tui"
    }
}
