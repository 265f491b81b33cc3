//! What the user types, and taking up the swarms that a session's last owner left.

use std::time::Duration;

use reins_core::text::{count, one_line};
use reins_core::{CommandSpec, Error, Harness, Level, Result, StartReason};

use crate::{Reason, State, Supervision, Swarm, Swarms, records, report, tools};

const MODE_KEY: &str = "swarm.on";
/// The swarms that `/swarm-resume` is running. No tool call would come back for them after a restart.
const RESUMED_KEY: &str = "swarm.resumed";
const CANCEL_WINDOW: Duration = Duration::from_secs(10);
const SWARMS_SHOWN: u32 = 5;

pub(crate) fn specs() -> Vec<CommandSpec> {
    vec![
        CommandSpec::new(
            "swarm",
            "Turn subagents on or off, or start a task with them on",
            &["on", "off", "status", "resume"],
        ),
        CommandSpec::new("swarm-resume", "Continue the latest unfinished swarm", &[]),
        CommandSpec::new("swarm-status", "Show swarms, and what can be resumed", &[]),
        CommandSpec::new("cancel", "Abort the running agents (asks twice)", &["--force"]),
    ]
}

pub(crate) fn is_on(harness: &Harness) -> Result<bool> {
    Ok(harness.store().get(harness.session(), MODE_KEY)?.unwrap_or(true))
}

pub(crate) async fn run(swarms: &Swarms, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
    let turn = |on: bool| harness.store().set(harness.session(), MODE_KEY, &on);
    let said = match (name, arguments.to_lowercase().as_str()) {
        ("swarm", "on") => turn(true).map(|()| "Swarm is on.".into())?,
        ("swarm", "off") => turn(false).map(|()| "Swarm is off: the model can start no subagents.".into())?,
        ("swarm", "" | "status") | ("swarm-status", "") => status(swarms, harness)?,
        ("swarm", "resume") | ("swarm-resume", "") => resume(swarms, harness).await?,
        ("swarm", _) => {
            turn(true)?;
            let (prompted, task) = (harness.clone(), arguments.to_owned());
            harness.spawn("the main agent's turn", async move {
                prompted.closing().run_until_cancelled(prompted.frontend().prompt(&task)).await.transpose().map(drop)
            });
            return Ok(());
        }
        ("cancel", flag @ ("" | "--force")) => cancel(swarms, harness, !flag.is_empty()),
        _ => {
            let usage =
                if name == "cancel" { "/cancel or /cancel --force".into() } else { format!("/{name} by itself") };
            return Err(Error::usage(format!("/{name} does not take {arguments:?}")).help(format!("type {usage}")));
        }
    };
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}

fn cancel(swarms: &Swarms, harness: &Harness, force: bool) -> String {
    let (mut live, now) = (swarms.live(), harness.clock().uptime());
    let armed = live.cancel_armed_until.take().is_some_and(|until| now <= until);
    let running = count(live.runs.len(), "swarm");
    if live.runs.is_empty() {
        "No agents are running.".into()
    } else if armed || force {
        live.runs.values().for_each(|controls| controls.stop(Reason::Cancelled, "the user cancelled it"));
        format!("Cancelling {running}. Finished answers are kept, and /swarm-resume continues the rest.")
    } else {
        live.cancel_armed_until = Some(now + CANCEL_WINDOW);
        format!("Type /cancel again within {} seconds to abort {running}.", CANCEL_WINDOW.as_secs())
    }
}

fn status(swarms: &Swarms, harness: &Harness) -> Result<String> {
    let mut lines = vec![format!("Swarm is {}.", if is_on(harness)? { "on" } else { "off" })];
    let is_running = |swarm: &Swarm| swarms.live().runs.contains_key(&swarm.number);
    for swarm in records::recent(harness, SWARMS_SHOWN)?.iter().rev() {
        let state = if is_running(swarm) { "running".into() } else { swarm.status().to_string() };
        lines.push(format!("{} ({}): {state}, {}", swarm.id(), one_line(&swarm.description, 40), swarm.tally()));
        if let Some(stop) =
            swarm.members.iter().find(|member| member.state.waits_for_quota()).and_then(|member| member.state.stop())
        {
            let until = stop.resets_at.map(|time| format!(" until {}", report::time_of_day(time))).unwrap_or_default();
            lines.push(format!("  out of quota{until}: {}", one_line(&stop.detail, 120)));
        }
    }
    lines.push(match records::latest_unfinished(harness)?.filter(|swarm| !is_running(swarm)) {
        Some(swarm) => format!("/swarm-resume continues {}.", swarm.id()),
        None => "Nothing to resume.".into(),
    });
    let spent = harness.ledger().spent(None, 0)?.usage;
    lines.push(format!("This session has spent {} tokens, ${:.4}, workers included.", spent.tokens(), spent.cost));
    Ok(lines.join("\n"))
}

async fn resume(swarms: &Swarms, harness: &Harness) -> Result<String> {
    harness.own().await?;
    let Some(swarm) = records::latest_unfinished(harness)? else { return Ok("Nothing to resume.".into()) };
    let (id, tally) = (swarm.id(), swarm.tally());
    if let Some(controls) = swarms.live().runs.get(&swarm.number) {
        controls.unpark.notify_one();
        return Ok(format!(
            "{id} is running: {tally}.{}",
            if tally.parked > 0 { " Trying the parked ones now." } else { "" }
        ));
    }
    run_for_parent(swarms, harness, swarm)?;
    Ok(format!("Resuming {id}: {} left.", count(tally.total() - tally.done, "member")))
}

/// Runs a swarm that no tool call waits for, and gives the main agent its report.
fn run_for_parent(swarms: &Swarms, harness: &Harness, swarm: Swarm) -> Result<()> {
    let (number, id) = (swarm.number, swarm.id());
    edit_resumed(harness, |resumed| resumed.push(number))?;
    let progress = {
        let (harness, id) = (harness.clone(), id.clone());
        move |tally| harness.frontend().set_status(&id, Some(&format!("{id}: {tally}")))
    };
    let supervision = Supervision {
        on_quota: tools::on_quota(harness)?,
        progress: Some(Box::new(progress)),
        ..Supervision::default()
    };
    let (swarms, owner) = (swarms.clone(), harness.clone());
    harness.spawn("its report", async move {
        let ran = swarms.run(&owner, swarm, supervision).await;
        owner.frontend().set_status(&id, None);
        if owner.closing().is_cancelled() {
            return Ok(());
        }
        edit_resumed(&owner, |resumed| resumed.retain(|&other| other != number))?;
        let swarm = ran?;
        if tools::was_cancelled(&swarm) {
            owner.frontend().notify(Level::Info, &format!("{id} was cancelled: {}.", swarm.tally()));
        } else {
            let report = report::inline(&swarm, &swarm.report_path(&owner));
            owner
                .frontend()
                .wake("swarm", &format!("[reins] The user resumed {id}, and it has ended.\n{report}"))
                .await?;
            swarm.mark_reported(&owner);
        }
        Ok(())
    });
    Ok(())
}

fn edit_resumed(harness: &Harness, edit: impl FnOnce(&mut Vec<u32>)) -> Result<()> {
    let mut resumed = harness.store().get(harness.session(), RESUMED_KEY)?.unwrap_or_default();
    edit(&mut resumed);
    harness.store().set(harness.session(), RESUMED_KEY, &resumed)
}

pub(crate) async fn recover(swarms: &Swarms, harness: &Harness, reason: StartReason) -> Result<()> {
    let left = records::unreported(harness)?;
    if left.is_empty() {
        return Ok(());
    }
    harness.host().end_processes(vec![harness.transcripts()]).await;
    let mut resumed = Vec::new();
    edit_resumed(harness, |stored| resumed = std::mem::take(stored))?;
    let killed = State::stopped(Reason::ProcessRestart, "reins or Pi was killed while it ran");
    for mut swarm in left {
        swarm.halt(harness, &killed)?;
        match reason {
            StartReason::Restarted if resumed.contains(&swarm.number) => run_for_parent(swarms, harness, swarm)?,
            // Its tool call is about to be made again.
            StartReason::Restarted => {}
            StartReason::Opened => {
                let notice = format!("{} was interrupted: {}. /swarm-resume continues it.", swarm.id(), swarm.tally());
                harness.frontend().notify(Level::Info, &notice);
            }
        }
    }
    Ok(())
}
