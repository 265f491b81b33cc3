#[derive(Clone, Default)]
pub struct Goals {}

impl reins_core::Module for Goals {
    fn name(&self) -> &'static str {
        "goal"
    }
}
