//! reins: an orchestration harness for the Pi coding agent.
//!
//! [`Modules`] are what the `reins` program runs. A program of your own can pick among them, add its own
//! [`Module`](core::Module)s, and start Pi with [`pi::Headless`].

use std::sync::Arc;

pub use {
    reins_core as core, reins_cron as cron, reins_goal as goal, reins_hooks as hooks, reins_loop as pacemaker,
    reins_permission as permission, reins_pi as pi, reins_plan as plan, reins_skills as skills, reins_swarm as swarm,
    reins_task as task,
};

/// The standard modules, for one session.
#[derive(Clone, Default)]
pub struct Modules {
    pub permission: permission::Permission,
    pub plans: plan::Plans,
    pub swarms: swarm::Swarms,
    pub goals: goal::Goals,
    pub pacemaker: pacemaker::Pacemaker,
    pub tasks: task::Tasks,
    pub cron: cron::Cron,
    pub detach: cron::daemon::Detach,
    pub hooks: hooks::Hooks,
    pub skills: skills::Skills,
}

impl Modules {
    pub fn all(&self) -> Vec<Arc<dyn core::Module>> {
        let Self { permission, plans, swarms, goals, pacemaker, tasks, cron, detach, hooks, skills } = self.clone();
        vec![
            Arc::new(permission),
            Arc::new(plans),
            Arc::new(swarms),
            Arc::new(goals),
            Arc::new(pacemaker),
            Arc::new(tasks),
            Arc::new(cron),
            Arc::new(detach),
            Arc::new(hooks),
            Arc::new(skills),
        ]
    }
}
