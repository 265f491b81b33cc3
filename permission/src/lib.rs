#[derive(Clone, Default)]
pub struct Permission {}

impl reins_core::Module for Permission {
    fn name(&self) -> &'static str {
        "permission"
    }
}

pub struct Overrides {
    pub mode: Option<reins_core::services::Mode>,
    pub grants: Vec<String>,
}

impl Permission {
    pub fn with(_overrides: Overrides) -> reins_core::Result<Self> {
        Ok(Self {})
    }
}
