//! Taking up what the session's last owner left, and removing what is a week old.

use std::time::Duration;

use reins_core::text::count;
use reins_core::{Error, Harness, Level, Result, StartReason};

use crate::task::{WEEK, Work};
use crate::{NAME, Tasks, delivery, records, supervise, tools};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

pub(crate) async fn recover(tasks: &Tasks, harness: &Harness, reason: StartReason) -> Result<()> {
    tokio::spawn(keep_sweeping(harness.clone()));
    if records::count(harness)? == 0 {
        return Ok(());
    }
    harness.frontend().add_tools(tools::DEFERRED);
    let (left, now) = (records::running(harness)?, harness.clock().now());
    if !left.is_empty() {
        harness.host().end_processes(vec![harness.transcripts()]).await;
    }
    // Not read back from the store alone: if the disk fills just now, what is written here reaches it later.
    let mut untold: Vec<_> = records::undelivered(harness)?.into_iter().map(|task| task.id).collect();
    for task in left {
        match task.work {
            Work::Agents { swarm } if reason == StartReason::Restarted && task.stopping.is_none() => {
                tasks.supervise(harness, &task, move |watch| supervise::agents(watch, swarm));
            }
            // A command may not be safe to run twice.
            Work::Agents { .. } | Work::Shell => {
                untold.push(task.id.clone());
                let (owner, ended) = (harness.clone(), task.clone().ended(task.orphaned(now), now));
                harness.store().insist(move || records::save(&owner, &ended))?;
            }
        }
    }
    // A killed engine leaves its count on the screen.
    tasks.live().count_in_footer(harness);
    untold.extend(delivery::take_back_unconfirmed(harness)?);
    untold.sort();
    untold.dedup();
    let pending = harness.wakes().pending();
    let waits = !untold.is_empty()
        && !harness.main_state().running
        && (reason == StartReason::Opened || delivery::awaited_user(harness)?);
    tasks.await_user(harness, waits)?;
    if waits {
        let ended = count(untold.len(), "background task");
        let notice = format!("{ended} ended, which the agent will hear after your next message. /tasks has more.");
        harness.frontend().notify(Level::Info, &notice);
    }
    // A wake that is already stored keeps its id, by which the session knows whether it has had it.
    let has_wake = |id: &str| pending.iter().any(|pending| pending.module == NAME && pending.wake.key == id);
    untold.iter().filter(|id| !has_wake(id)).try_for_each(|id| harness.wakes().request(NAME, delivery::wake_for(id)))
}

async fn keep_sweeping(harness: Harness) {
    let rounds = async {
        loop {
            harness.warn_once(sweep(&harness).await);
            harness.clock().sleep(SWEEP_EVERY).await;
        }
    };
    harness.closing().run_until_cancelled(rounds).await;
}

/// It covers every session, since most are never opened again.
async fn sweep(harness: &Harness) -> Result<()> {
    for (session, id) in records::delivered_before(harness, harness.clock().now() - WEEK)? {
        let folder = harness.transcripts().with_file_name(&session).join(&id);
        let removed = match tokio::fs::remove_dir_all(&folder).await {
            Err(error) if folder.exists() => Err(Error::file("remove", &folder)(error)),
            Ok(()) | Err(_) => records::remove(harness, &session, &id),
        };
        harness.warn_once(removed);
    }
    Ok(())
}
