#[derive(Clone, Default)]
pub struct Skills {}

impl reins_core::Module for Skills {
    fn name(&self) -> &'static str {
        "skills"
    }
}
