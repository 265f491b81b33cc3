//! reins: an orchestration harness for the Pi coding agent.
//!
//! [`Reins`] runs prompts, swarms and goals on a headless Pi, under the same permission chain, budgets and rate limiter
//! as the `reins` program.
//!
//! ```no_run
//! use pi_reins::{Launch, Mode, Reins};
//!
//! # async fn run() -> pi_reins::Result<()> {
//! let reins = Reins::builder().mode(Mode::Auto).start().await?;
//! let swarm = reins.swarm(Launch::each("Summarise {{item}}", ["src/lib.rs", "src/main.rs"])).await?;
//! swarm.members.iter().for_each(|member| println!("{}", member.answer));
//! reins.stop().await;
//! # Ok(())
//! # }
//! ```
//!
//! Add a [`Module`] of your own with [`Builder::module`], or run a [`Session`] that is not Pi with
//! [`Builder::start_with`]. Every failure is an [`Error`], whose [`ErrorKind`] says who can put it right. The crates
//! below this one are re-exported, for what this level leaves out.

#![warn(missing_docs)]

mod builder;
mod clashes;
mod own_agents;
mod running;

use std::sync::Arc;

pub use async_trait::async_trait;
pub use reins_core::budget::{Budget, Limit};
pub use reins_core::bus::Fact;
pub use reins_core::services::Mode;
pub use reins_core::{
    Ending, Error, ErrorKind, Harness, Invocation, Level, Module, Reply, Result, Seat, Session, ToolCall, ToolOutput,
    ToolSpec, Verdict,
};
pub use reins_goal::{Report, Terms};
#[cfg(feature = "remote")]
pub use reins_remote as remote;
pub use reins_swarm::{Launch, Swarm};
pub use {
    reins_away as away, reins_core as core, reins_cron as cron, reins_finder as finder, reins_goal as goal,
    reins_hooks as hooks, reins_loop as pacemaker, reins_permission as permission, reins_pi as pi, reins_plan as plan,
    reins_screen as screen, reins_scripted as scripted, reins_skills as skills, reins_swarm as swarm,
    reins_task as task, reins_tui as tui, reins_undo as undo,
};

pub use crate::builder::Builder;
pub use crate::clashes::Clashes;
pub use crate::running::Reins;

/// The standard modules, for one session.
#[expect(missing_docs, reason = "the type of each field says what it is")]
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
    pub clashes: Clashes,
    #[cfg(feature = "remote")]
    pub remote: remote::Remote,
}

impl Modules {
    /// As a harness takes them. Each shares its state with the field that it came from.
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
            Arc::new(self.clashes.clone()),
            #[cfg(feature = "remote")]
            Arc::new(self.remote.clone()),
        ]
    }
}
