#[derive(Clone, Default)]
pub struct Hooks {}

impl reins_core::Module for Hooks {
    fn name(&self) -> &'static str {
        "hooks"
    }
}
