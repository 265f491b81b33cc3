//! Sees a task through: runs its work, passes on a stop, and stores how it ended.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reins_core::background::{Conclusion, Launcher};
use reins_core::text::{count, for_terminal, one_line};
use reins_core::{Error, Harness, Result};
use tokio_util::sync::CancellationToken;

use crate::log::Log;
use crate::settings::Settings;
use crate::task::{Task, failure};
use crate::{Live, NAME, Tasks, records};

const STORE_AGAIN: Duration = Duration::from_secs(30);

/// How others reach a running task.
pub(crate) struct Handle {
    task: Task,
    stop: CancellationToken,
    ended: CancellationToken,
}

/// What a task's work is given.
pub(crate) struct Watch {
    pub(crate) harness: Harness,
    pub(crate) folder: PathBuf,
    /// The most bytes that its output may take on disk.
    pub(crate) cap: u64,
    pub(crate) stop: CancellationToken,
}

pub(crate) struct Ran {
    /// `None` if the session closed under it. The next owner decides what becomes of it.
    pub(crate) conclusion: Option<Conclusion>,
    /// Why some of its output was not kept.
    pub(crate) losses: Vec<Error>,
}

impl Tasks {
    /// Runs the work of a task that is already stored.
    pub(crate) fn supervise<Running>(&self, harness: &Harness, task: &Task, work: impl FnOnce(Watch) -> Running)
    where
        Running: Future<Output = Result<Ran>> + Send + 'static,
    {
        let handle = Handle { task: task.clone(), stop: CancellationToken::new(), ended: CancellationToken::new() };
        let (cap, ended) = (Settings::or_defaults(harness).max_output_bytes(), handle.ended.clone().drop_guard());
        let running =
            work(Watch { harness: harness.clone(), folder: task.folder(harness), cap, stop: handle.stop.clone() });
        let mut live = self.live();
        live.running.insert(task.id.clone(), handle);
        live.count_in_footer(harness);
        drop(live);
        let (tasks, owner, id) = (self.clone(), harness.clone(), task.id.clone());
        harness.spawn(format!("{id} ({})", one_line(&task.label, 40)), async move {
            let ran = running.await.unwrap_or_else(|error| Ran {
                conclusion: (!owner.closing().is_cancelled()).then(|| failure(&error)),
                losses: Vec::new(),
            });
            let record = |live: &mut Live, task: &Task| {
                owner.warn_once(records::save(&owner, task).and_then(|()| live.announce(&owner, &id))).is_some()
            };
            // Under one lock, so that nobody finds it gone from the list yet running in the store.
            let mut unrecorded = {
                let live = &mut *tasks.live();
                live.conclude(&owner, &id, ran).filter(|task| !record(live, task))
            };
            drop(ended);
            // The disk may be full, and this is the only copy of the outcome.
            while unrecorded.is_some()
                && owner.closing().run_until_cancelled(owner.clock().sleep(STORE_AGAIN)).await.is_some()
            {
                unrecorded.take_if(|task| record(&mut tasks.live(), task));
            }
            Ok(())
        });
    }

    /// Tells a task to stop, if it is running. [`ended`](Self::ended) waits until it has.
    pub(crate) fn stop(&self, harness: &Harness, id: &str, reason: &str) {
        if let Some(handle) = self.live().running.get_mut(id) {
            handle.task = handle.task.clone().told_to_stop(&one_line(&for_terminal(reason), 200));
            // A full disk must not keep anyone from stopping the job that fills it.
            harness.warn_once(records::save(harness, &handle.task));
            handle.stop.cancel();
        }
    }

    pub(crate) async fn ended(&self, id: &str) {
        let ended = self.live().running.get(id).map(|handle| handle.ended.clone());
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }
}

impl Live {
    /// Takes a task off the list, and returns it as it ended, if it did.
    fn conclude(&mut self, harness: &Harness, id: &str, Ran { conclusion, losses }: Ran) -> Option<Task> {
        let Handle { task, .. } = self.running.remove(id)?;
        self.count_in_footer(harness);
        let losses = losses.into_iter().map(|loss| loss.cause).collect();
        let task = Task { losses, ..task }.ended(conclusion?, harness.clock().now());
        self.latest_failed = task.error().is_some();
        Some(task)
    }

    pub(crate) fn count_in_footer(&self, harness: &Harness) {
        let running = (!self.running.is_empty()).then(|| count(self.running.len(), NAME));
        harness.frontend().set_status("tasks", running.as_deref());
    }
}

pub(crate) fn launcher(harness: &Harness) -> Result<&dyn Launcher> {
    harness.launcher().ok_or_else(|| Error::refused("this program has no subagents").help("do the work yourself"))
}

/// While agents work, the log follows what they do. In the end it is their report.
pub(crate) async fn agents(Watch { harness, folder, cap, stop }: Watch, swarm: u32) -> Result<Ran> {
    let log = Mutex::new(Log::open(&folder, cap)?);
    let journal =
        Arc::new(move |lines: &str| log.lock().unwrap_or_else(PoisonError::into_inner).append(lines.as_bytes()));
    let (conclusion, report) = launcher(&harness)?.run(&harness, swarm, stop, journal).await?;
    if harness.closing().is_cancelled() && conclusion != Conclusion::Completed {
        return Ok(Ran { conclusion: None, losses: Vec::new() });
    }
    let fault = Log::replace(&folder, cap).map_or_else(Some, |mut log| {
        log.append(report.as_bytes());
        log.fault()
    });
    Ok(Ran { conclusion: Some(conclusion), losses: fault.into_iter().collect() })
}
