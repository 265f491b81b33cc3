#[derive(Clone, Default)]
pub struct Pacemaker {}

impl reins_core::Module for Pacemaker {
    fn name(&self) -> &'static str {
        "loop"
    }
}
