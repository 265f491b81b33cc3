#[derive(Clone, Default)]
pub struct Plans {}

impl reins_core::Module for Plans {
    fn name(&self) -> &'static str {
        "plan"
    }
}
