//! What the user types.

use std::time::Duration;

use reins_core::text::{count, one_line};
use reins_core::{CommandSpec, Error, Harness, Level, Result};

use crate::{Member, Reason, Swarm, Swarms, records, report, resumption};

const MODE_KEY: &str = "swarm.on";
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
    let foreground: Vec<_> = live.runs.iter().filter(|(number, _)| !live.in_background.contains_key(number)).collect();
    let running = Vec::from_iter(foreground.iter().map(|(number, _)| Swarm::id_of(**number))).join(", ");
    if live.runs.is_empty() {
        "No agents are running.".into()
    } else if foreground.is_empty() {
        "Only background agents are running. /tasks lists them, and /tasks stop <id> stops one.".into()
    } else if armed || force {
        for (&number, controls) in foreground {
            controls.stop(Reason::Cancelled, "the user cancelled it");
            harness.warn_once(records::abort_unfinished(harness, number, None, controls.halt()));
        }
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
        let stranded = swarm.members.iter().filter_map(Member::stranded_change);
        lines.extend(stranded.map(|change| format!("  not applied: {}", change.branch)));
        if let Some(stop) =
            swarm.members.iter().find(|member| member.state.waits_for_quota()).and_then(|member| member.state.stop())
        {
            let until = stop.resets_at.map(|time| format!(" until {}", report::time_of_day(time))).unwrap_or_default();
            lines.push(format!("  out of quota{until}: {}", one_line(&stop.detail, 120)));
        }
    }
    lines.push(match swarms.latest_resumable(harness)?.filter(|swarm| !is_running(swarm)) {
        Some(swarm) => format!("/swarm-resume continues {}.", swarm.id()),
        None => "Nothing to resume.".into(),
    });
    lines.extend(harness.status());
    let spent = harness.ledger().total()?;
    lines.push(format!("This session has spent {} tokens, ${:.4}, workers included.", spent.tokens(), spent.cost));
    Ok(lines.join("\n"))
}

async fn resume(swarms: &Swarms, harness: &Harness) -> Result<String> {
    harness.own().await?;
    let in_background = swarms.unpark_background(harness)?;
    let Some(swarm) = swarms.latest_resumable(harness)? else {
        return Ok(if in_background { "Trying the parked background agents now." } else { "Nothing to resume." }.into());
    };
    let (id, tally) = (swarm.id(), swarm.tally());
    // A resume that cannot be stored would be lost with the engine.
    harness.store().require_writable()?;
    Ok(match resumption::resume(swarms, harness, swarm, false)? {
        true if tally.done == tally.total() => format!("Finishing {id}."),
        true => format!("Resuming {id}: {} left.", count(tally.total() - tally.done, "member")),
        false if tally.parked > 0 => format!("{id} is running: {tally}. Trying the parked ones now."),
        false => format!("{id} is already running: {tally}."),
    })
}
