//! A running harness, and the work that a program can give it.

use reins_core::bus::Reader;
use reins_core::{Error, Exit, Harness, Reply, Result};
use reins_goal::{Report, Terms};
use reins_pi::Headless;
use reins_swarm::{Launch, Supervision, Swarm};

use crate::builder::Stage;
use crate::{Builder, Modules};

/// One session under the harness. End it with [`stop`](Self::stop).
pub struct Reins {
    pub(crate) agents: Agents,
    pub(crate) modules: Modules,
    pub(crate) _stage: Option<Stage>,
}

pub(crate) enum Agents {
    Pi(Box<Headless>),
    Own(Harness),
}

impl Reins {
    /// The way to start one.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Sends `text` to the main agent, and waits until it has nothing left to do.
    ///
    /// # Errors
    ///
    /// [`Host`](crate::ErrorKind::Host) if Pi has gone. A fault of the model's provider is in the reply's `ending`.
    pub async fn prompt(&self, text: &str) -> Result<Reply> {
        self.harness().frontend().prompt(text).await
    }

    /// Runs a swarm to its end. A member that fails is no error: see its `state`, or [`Swarm::status`].
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if `launch` is faulty, and then no member has started.
    pub async fn swarm(&self, launch: Launch) -> Result<Swarm> {
        let harness = self.harness();
        let swarm = self.modules.swarms.run(harness, launch.prepare(harness).await?, Supervision::default()).await?;
        swarm.mark_reported(harness);
        Ok(swarm)
    }

    /// Pursues a goal until it is complete, blocked, paused or out of budget. The report's `status` says which.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if `terms` are faulty, [`Refused`](crate::ErrorKind::Refused) while another
    /// goal is unfinished or if there is no main agent, and [`Host`](crate::ErrorKind::Host) if Pi exits meanwhile.
    pub async fn goal(&self, terms: Terms) -> Result<Report> {
        let Agents::Pi(pi) = &self.agents else { return Err(crate::own_agents::no_main_agent()) };
        self.modules.goals.start(&pi.harness, terms).await?;
        pi.harness.quiet().await;
        match self.modules.goals.report(&pi.harness) {
            Some(report) if report.status == "complete" || !pi.harness.closing().is_cancelled() => Ok(report),
            Some(_) => Err(Error::host("Pi exited while the goal ran")),
            None => Err(Error::refused("the goal was cancelled")),
        }
    }

    /// Every [`Fact`](crate::Fact) of the session, past and to come, in order. A slow reader misses none.
    pub fn facts(&self) -> Reader {
        self.harness().bus().read_after(0)
    }

    /// For what this type leaves out: the ledger, the store, slash commands and more.
    pub fn harness(&self) -> &Harness {
        match &self.agents {
            Agents::Pi(pi) => &pi.harness,
            Agents::Own(harness) => harness,
        }
    }

    /// The standard modules, for finer control, such as pausing a goal or following a swarm's progress.
    pub fn modules(&self) -> &Modules {
        &self.modules
    }

    /// Parks whatever still runs, ends the agents' processes, and waits for Pi to exit.
    pub async fn stop(self) {
        match self.agents {
            Agents::Pi(pi) => pi.stop().await,
            Agents::Own(harness) => harness.close(Exit::Quit).await,
        }
    }
}
