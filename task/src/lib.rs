#[derive(Clone, Default)]
pub struct Tasks {}

impl reins_core::Module for Tasks {
    fn name(&self) -> &'static str {
        "task"
    }
}
