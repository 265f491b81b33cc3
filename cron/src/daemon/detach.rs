//! A session's side of the daemon: `/detach`, the offer on quitting, and taking the session back.

use async_trait::async_trait;
use reins_core::config::{Table, TableSpec};
use reins_core::text::one_line;
use reins_core::{CommandSpec, Error, Exit, Harness, Level, Module, Result, StartReason, Trust};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Client, Handovers, NAME, Request, handover, launch_of};
use crate::Launch;

/// Work with Pi closed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Whether unfinished work goes to the daemon when the terminal goes. Default: false.
    detach_on_hangup: bool,
}

impl Table for Settings {
    const NAME: &'static str = "away";
}

/// The module that hands a session to the daemon.
#[derive(Clone, Default)]
pub struct Detach {
    in_daemon: bool,
}

impl Detach {
    /// For a session that the daemon has opened, which has nobody to hand over to.
    pub fn in_daemon() -> Self {
        Self { in_daemon: true }
    }
}

fn handovers(harness: &Harness) -> Handovers {
    Handovers(harness.store().clone())
}

/// What would go on by itself if the session stayed open.
fn unfinished(harness: &Harness) -> Vec<String> {
    let goal = harness.goals().and_then(|goals| goals.standing(harness)).filter(|goal| goal.state == "active");
    if let Some(goal) = goal {
        return vec![format!("the goal \"{}\"", one_line(&goal.objective, 60))];
    }
    let wakes = harness.wakes().pending().into_iter().filter(|pending| pending.wake.keeps_alive && !pending.held);
    wakes.map(|pending| pending.wake.label).chain(harness.running_work()).collect()
}

/// It carries on as it was, so what was trusted for this run stays so.
fn put(harness: &Harness, ordered: bool) -> Result<()> {
    let launch = Launch { approve: harness.config().trust() == Trust::Trusted, ..launch_of(harness)? };
    handovers(harness).put(harness.session(), &launch, ordered.then(|| harness.clock().now()))
}

async fn detach(harness: &Harness) -> Result<()> {
    harness.own().await?;
    let work = unfinished(harness);
    if work.is_empty() {
        return Err(Error::refused("nothing is under way for the daemon to carry on")
            .help("start or resume a goal or a loop first; /cron add --detached schedules a prompt"));
    }
    let (mode, client) = (launch_of(harness)?.mode, Client::new(harness.agent_dir()));
    client.start().await?;
    client.require_model(harness).await?;
    put(harness, true)?;
    client.nudge().await;
    let mut lines = vec![format!("The daemon carries on {} in {mode} mode.", work.join("; "))];
    if mode == reins_core::services::Mode::Manual {
        lines.push("Nobody can be asked there, so calls that no rule allows will be refused.".into());
    }
    if !harness.main_state().is_idle() {
        lines.push("Pi exits when this turn ends; you may close the terminal now.".into());
    }
    harness.frontend().notify(Level::Info, &lines.join("\n"));
    harness.frontend().quit();
    Ok(())
}

async fn offer_to_take_back(harness: &Harness) -> Result<()> {
    let (client, session) = (Client::new(harness.agent_dir()), harness.session().clone());
    if !client.status().await.is_ok_and(|status| status.sessions.contains(&session)) {
        return Ok(());
    }
    let title = "The daemon is working in this session.";
    if harness.dialog().await.select(title, &["Take it back", "Leave it with the daemon"]).await? != Some(0) {
        let notice = format!("{title} What you see here is not kept up to date; open it again to take it back.");
        harness.frontend().notify(Level::Warning, &notice);
        return Ok(());
    }
    harness.frontend().notify(Level::Info, "Waiting for the daemon to finish its turn…");
    let taken = client.ask(&Request::TakeBack { session }).await;
    // A daemon that has died meanwhile has let go too.
    if !reins_core::is_owned(&harness.state_dir(), harness.session()) {
        harness.frontend().reopen();
        return Ok(());
    }
    taken.and_then(|_| harness.require_ownership())
}

#[async_trait]
impl Module for Detach {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<Settings>()]
    }

    fn migrations(&self) -> &'static [&'static str] {
        handover::MIGRATIONS
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![CommandSpec::new("detach", "Quit, and let the daemon carry on the goal or loop", &[])]
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        harness.warn_once(harness.config().get::<Settings>());
        if self.in_daemon || reason == StartReason::Restarted {
            Ok(())
        } else {
            handovers(harness).remove(harness.session())
        }
    }

    fn opened_second(&self, harness: &Harness) -> Result<()> {
        if !self.in_daemon {
            // Not work of the session's, or reopening it would ask whether to stop that.
            let harness = harness.clone();
            tokio::spawn(async move {
                let offer = async { harness.warn_once(offer_to_take_back(&harness).await) };
                harness.closing().run_until_cancelled(offer).await;
            });
        }
        Ok(())
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        if arguments.is_empty() { detach(harness).await } else { Err(Error::usage("/detach takes no arguments")) }
    }

    async fn before_close(&self, harness: &Harness, exit: Exit) -> Result<()> {
        if !harness.frontend().has_ui() || !matches!(exit, Exit::Quit | Exit::Hangup) || launch_of(harness).is_err() {
            return Ok(());
        }
        let (session, work) = (harness.session(), unfinished(harness).join("; "));
        let is_ordered = handovers(harness).ordered()?.iter().any(|(ordered, ..)| ordered == session);
        if is_ordered {
            harness.frontend().notify(Level::Info, "The daemon has this session now. Open it again to take it back.");
        } else if work.is_empty() {
            return Ok(());
        } else if exit == Exit::Hangup && harness.config().get::<Settings>()?.detach_on_hangup {
            put(harness, true)?;
            Client::new(harness.agent_dir()).start().await?;
        } else {
            put(harness, false)?;
            // Pi has closed its screen by now, so the offer cannot be a dialog.
            let offer = format!("Unfinished: {work}\nTo carry on with Pi closed:\nreins daemon detach {session}");
            harness.frontend().notify(Level::Info, &offer);
        }
        Ok(())
    }
}
