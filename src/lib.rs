//! reins: an orchestration harness for the Pi coding agent.
//!
//! [`Modules`] are what the `reins` program runs. A program of your own can pick among them, add its own
//! [`Module`](core::Module)s, and start Pi with [`pi::Headless`].

use std::sync::Arc;

pub use {reins_core as core, reins_pi as pi, reins_swarm as swarm};

/// The standard modules, for one session.
#[derive(Clone, Default)]
pub struct Modules {
    pub swarms: swarm::Swarms,
}

impl Modules {
    pub fn all(&self) -> Vec<Arc<dyn core::Module>> {
        vec![Arc::new(self.swarms.clone())]
    }
}
