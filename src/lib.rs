//! reins: an orchestration harness for the Pi coding agent.
//!
//! [`Modules`] are what the `reins` program runs. A program of your own can pick among them, add its own
//! [`Module`](core::Module)s, and start Pi with [`pi::Headless`].

use std::sync::Arc;

#[cfg(feature = "remote")]
pub use reins_remote as remote;
pub use {
    reins_away as away, reins_core as core, reins_cron as cron, reins_finder as finder, reins_goal as goal,
    reins_hooks as hooks, reins_loop as pacemaker, reins_permission as permission, reins_pi as pi, reins_plan as plan,
    reins_screen as screen, reins_skills as skills, reins_swarm as swarm, reins_task as task, reins_tui as tui,
    reins_undo as undo,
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
    pub screen: screen::Screen,
    pub away: away::Away,
    pub undo: undo::Undo,
    pub finder: finder::Finder,
    #[cfg(feature = "remote")]
    pub remote: remote::Remote,
}

impl Modules {
    pub fn all(&self) -> Vec<Arc<dyn core::Module>> {
        vec![
            Arc::new(self.permission.clone()),
            Arc::new(self.plans.clone()),
            Arc::new(self.swarms.clone()),
            Arc::new(self.goals.clone()),
            Arc::new(self.pacemaker.clone()),
            Arc::new(self.tasks.clone()),
            Arc::new(self.cron.clone()),
            Arc::new(self.detach.clone()),
            Arc::new(self.hooks.clone()),
            Arc::new(self.skills.clone()),
            Arc::new(self.screen.clone()),
            Arc::new(self.away.clone()),
            Arc::new(self.undo.clone()),
            Arc::new(self.finder.clone()),
            #[cfg(feature = "remote")]
            Arc::new(self.remote.clone()),
        ]
    }
}
