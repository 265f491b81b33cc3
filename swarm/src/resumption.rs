//! Swarms that no tool call waits for: resumed by the user, or left by the session's last owner.

use std::collections::BTreeSet;

use reins_core::wake::{Delivery, Wake};
use reins_core::{Harness, Level, Message, Result, StartReason};

use crate::{NAME, Reason, State, Supervision, Swarm, Swarms, records, report, run, tools};

/// The numbers of the swarms that run this way. No tool call would come back for them after a restart.
const RESUMED_KEY: &str = "swarm.resumed";

/// False if it was running already, in which case its parked members are tried again.
pub(crate) fn resume(swarms: &Swarms, harness: &Harness, swarm: Swarm, only_parked: bool) -> Result<bool> {
    let running = swarms.live().runs.get(&swarm.number).inspect(|controls| controls.unpark.notify_one()).is_some();
    if running { Ok(false) } else { run_for_parent(swarms, harness, swarm, only_parked).map(|()| true) }
}

pub(crate) fn compose_report(harness: &Harness, wake: &Wake) -> Result<Delivery> {
    Ok(awaiting_report(harness, wake)?.map_or(Delivery::Drop, |swarm| {
        let report = report::inline(harness, &swarm, report::INLINE_BYTES);
        Delivery::Turn(Message::visible(NAME, format!("{} was resumed, and has ended.\n{report}", swarm.id())))
    }))
}

pub(crate) fn report_delivered(harness: &Harness, wake: &Wake) -> Result<()> {
    awaiting_report(harness, wake).map(|swarm| swarm.iter().for_each(|swarm| swarm.mark_reported(harness)))
}

fn awaiting_report(harness: &Harness, wake: &Wake) -> Result<Option<Swarm>> {
    Ok(records::unreported(harness)?.into_iter().find(|swarm| swarm.id() == wake.key))
}

/// Runs a swarm that no tool call waits for, and gives the main agent its report.
fn run_for_parent(swarms: &Swarms, harness: &Harness, swarm: Swarm, only_parked: bool) -> Result<()> {
    let (number, id) = (swarm.number, swarm.id());
    harness.wakes().cancel(NAME, &id)?;
    edit_resumed(harness, |resumed| _ = resumed.insert(number))?;
    records::set_reported(harness, number, false)?;
    let progress = {
        let (harness, id) = (harness.clone(), id.clone());
        move |tally| harness.frontend().set_status(&id, Some(&format!("{id}: {tally}")))
    };
    let supervision = Supervision {
        on_quota: tools::on_quota(harness)?,
        only_parked,
        progress: Some(Box::new(progress)),
        ..Supervision::default()
    };
    let (swarms, owner) = (swarms.clone(), harness.clone());
    harness.spawn(format!("the report of {id}"), async move {
        let ran = swarms.run(&owner, swarm, supervision).await;
        owner.frontend().set_status(&id, None);
        if owner.closing().is_cancelled() {
            return Ok(());
        }
        let told = ran.and_then(|swarm| {
            if !tools::was_cancelled(&swarm) {
                return owner.wakes().request(NAME, Wake::soon(&id, format!("the report of {id}")));
            }
            swarm.mark_reported(&owner);
            owner.frontend().notify(Level::Info, &format!("{id} was cancelled: {}.", swarm.tally()));
            Ok(())
        });
        // Last, so that a kill at any point leaves either the wake or this entry.
        told.and(edit_resumed(&owner, |resumed| _ = resumed.remove(&number)))
    });
    Ok(())
}

fn resumed(harness: &Harness) -> Result<BTreeSet<u32>> {
    Ok(harness.store().get(harness.session(), RESUMED_KEY)?.unwrap_or_default())
}

fn edit_resumed(harness: &Harness, edit: impl FnOnce(&mut BTreeSet<u32>)) -> Result<()> {
    let mut resumed = resumed(harness)?;
    edit(&mut resumed);
    harness.store().set(harness.session(), RESUMED_KEY, &resumed)
}

pub(crate) async fn recover(swarms: &Swarms, harness: &Harness, reason: StartReason) -> Result<()> {
    let left = records::unreported(harness)?;
    if left.is_empty() {
        return Ok(());
    }
    harness.host().end_processes(vec![harness.transcripts()]).await;
    // A killed engine leaves its count on the screen.
    harness.frontend().set_status(run::FOOTER_KEY, None);
    if reason == StartReason::Opened {
        edit_resumed(harness, BTreeSet::clear)?;
    }
    let (resumed, pending) = (resumed(harness)?, harness.wakes().pending());
    let has_ended = |swarm: &Swarm| pending.iter().any(|it| it.module == NAME && it.wake.key == swarm.id());
    let killed = State::stopped(Reason::ProcessRestart, "reins or Pi was killed while it ran");
    for mut swarm in left {
        swarm.halt(harness, &killed)?;
        match reason {
            StartReason::Restarted if resumed.contains(&swarm.number) && !has_ended(&swarm) => {
                run_for_parent(swarms, harness, swarm, true)?;
            }
            // Its report is on its way, or its tool call is about to be made again.
            StartReason::Restarted => {}
            StartReason::Opened => {
                harness.wakes().cancel(NAME, &swarm.id())?;
                let notice = format!("{} was interrupted: {}. /swarm-resume continues it.", swarm.id(), swarm.tally());
                harness.frontend().notify(Level::Info, &notice);
            }
        }
    }
    Ok(())
}
