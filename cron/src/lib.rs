#[derive(Clone, Default)]
pub struct Cron {}

impl reins_core::Module for Cron {
    fn name(&self) -> &'static str {
        "cron"
    }
}
