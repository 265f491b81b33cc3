//! Status, inbox and brief for reins.

#[derive(Clone, Default)]
pub struct Away {}

impl reins_core::Module for Away {
    fn name(&self) -> &'static str {
        "inbox"
    }
}
