//! The invariants. Some are broken by a single event, and are checked as it happens. The rest say that something is
//! on its way, and are checked after every step.

mod gate;
mod heard;
mod ledger;
mod word;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reins_core::Result;
use reins_core::clock::Uptime;
use reins_core::wake::Pending;

pub(crate) use self::gate::{admitted, allowed};
pub(crate) use self::heard::{Heard, answer_to, prompted, returned, woken};
pub(crate) use self::ledger::{Books, billed};
pub(crate) use self::word::{Word, wake_is_wanted};
use crate::Invariant::{self, *};
use crate::pi::{Engine, Pi};
use crate::world::locked;

/// How long something may be overdue. A sleeper looks at the time of day once a minute, and a hook has 30 seconds.
const GRACE: Duration = Duration::from_secs(150);

type Doubts = Vec<(Invariant, String)>;

/// Checks after every step of `pi`, for as long as it lives.
pub(crate) async fn watch(pi: Arc<Pi>) {
    let (world, mut since) = (&pi.world, BTreeMap::<_, Uptime>::new());
    loop {
        if since.is_empty() {
            world.stepped.notified().await;
        } else {
            let _ = tokio::time::timeout(GRACE, world.stepped.notified()).await;
        }
        // Lets the pipe empty.
        tokio::time::sleep(Duration::from_millis(20)).await;
        world.count("check");
        let doubts = pi.link().engine().map_or(Ok(Vec::new()), |engine| look(&engine));
        let doubts = doubts.inspect_err(|error| world.breach(Progress, error)).unwrap_or_default();
        let now = world.clock.uptime();
        since.retain(|doubt, _| doubts.contains(doubt));
        doubts.into_iter().for_each(|doubt| _ = since.entry(doubt).or_insert(now));
        for ((invariant, what), at) in &since {
            world.require(now - *at < GRACE, *invariant, what);
        }
    }
}

/// What is amiss, and must not stay so.
fn look(engine: &Engine) -> Result<Doubts> {
    let (pi, harness) = (&engine.bridge.pi, &engine.harness);
    heard::follow_facts(engine)?;
    ledger::add_up(engine)?;
    if locked(&pi.world.machine).disk_is_full || !pi.is_idle() {
        return Ok(Vec::new());
    }
    let (pending, word, now) = (harness.wakes().pending(), pi.saved().word, harness.clock().now());
    let mut doubts = heard::unannounced(engine, &pending);
    doubts.extend(goal(engine, &pending, word));
    doubts.extend(schedules(engine, &pending)?);
    for Pending { module, wake, held, .. } in pending.iter().filter(|it| it.wake.due.is_none_or(|due| due <= now)) {
        let may_be_held = match module.as_str() {
            "loop" => true,
            "task" => word.is_awaited,
            _ => harness.is_exploring(),
        };
        if !(*held && may_be_held) {
            doubts.push((NoLostWake, format!("Pi is idle, and {} is due but does not come", wake.label)));
        }
    }
    Ok(doubts)
}

fn goal(engine: &Engine, pending: &[Pending], word: Word) -> Option<(Invariant, String)> {
    let report = engine.goals.report(&engine.harness)?;
    let is_going = matches!(report.status, "active" | "usage_limited");
    let awaits_word =
        || word.is_awaited && engine.harness.status().iter().any(|line| line.contains("your next message"));
    let is_adrift = is_going && !pending.iter().any(|pending| pending.module == "goal") && !awaits_word();
    is_adrift.then(|| (GoalMoves, format!("{} is {}, with no run and no wake", report.objective, report.status)))
}

fn schedules(engine: &Engine, pending: &[Pending]) -> Result<Doubts> {
    let harness = &engine.harness;
    let mut wanted: Vec<String> = harness.store().with(|db| {
        let mut jobs = db.prepare_cached("SELECT id FROM cron_jobs WHERE session = ? ORDER BY id")?;
        jobs.query_map([harness.session()], |row| row.get(0))?.collect()
    })?;
    if harness.branch().load::<serde_json::Value>("loop")?.is_some_and(|it| it.value["status"]["active"].is_object()) {
        wanted.push("tick:".into());
    }
    wanted.retain(|key| !pending.iter().any(|pending| pending.wake.key.starts_with(key)));
    Ok(wanted.into_iter().map(|key| (NoLostWake, format!("the schedule {key} stands, but has no wake"))).collect())
}

/// What the morning is still waiting for.
pub(crate) fn outstanding(pi: &Pi) -> Option<(Invariant, String)> {
    let Some(engine) = pi.link().engine() else { return Some((Progress, "no engine runs".into())) };
    let work = engine.harness.running_work().pop().map(|work| (Progress, format!("{work} never ends")));
    let untold = || {
        let heard = &pi.saved().heard;
        heard.untold().next().or(heard.unheard_reply()).map(|what| (NoLostResult, format!("{what} is never told")))
    };
    work.or_else(untold).or_else(|| (!pi.is_idle()).then(|| (Progress, "the run never ends".into())))
}
