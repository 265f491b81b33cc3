//! reins: an orchestration harness for the Pi coding agent.
//!
//! [`Modules`] are what the `reins` program runs. A program of your own can pick among them, add its own
//! [`Module`](core::Module)s, and start Pi with [`pi::Headless`].

use std::sync::Arc;

pub use {
    reins_core as core, reins_goal as goal, reins_loop as pacemaker, reins_permission as permission, reins_pi as pi,
    reins_plan as plan, reins_swarm as swarm,
};

/// The standard modules, for one session.
#[derive(Clone, Default)]
pub struct Modules {
    pub permission: permission::Permission,
    pub plans: plan::Plans,
    pub swarms: swarm::Swarms,
    pub goals: goal::Goals,
    pub pacemaker: pacemaker::Pacemaker,
}

impl Modules {
    pub fn all(&self) -> Vec<Arc<dyn core::Module>> {
        let Self { permission, plans, swarms, goals, pacemaker } = self.clone();
        vec![Arc::new(permission), Arc::new(plans), Arc::new(swarms), Arc::new(goals), Arc::new(pacemaker)]
    }
}
