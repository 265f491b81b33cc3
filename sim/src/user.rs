//! The night itself: what the user types, and what befalls the machine and the provider.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::SignedDuration;
use reins_away::Records;
use reins_away::inbox::Subject;
use reins_core::{Exit, SessionId};

use crate::checks;
use crate::machine::{Machine, Victim};
use crate::pi::{Abort, Engine, Pi, Saved};
use crate::provider::{Trouble, Weather};
use crate::world::{World, locked};
use crate::{dice, shell};

const NIGHT: Duration = Duration::from_hours(8);
/// Longer than any wait, quota or change of the clock can put off what is owed.
const MORNING: Duration = Duration::from_hours(12);

#[derive(Clone, Copy, Debug)]
enum Happening {
    Command,
    Message,
    Esc,
    Compact,
    Rewind,
    Reload,
    Quit,
    Fork,
    Kill,
    Trouble,
    Sleep,
    SetClock,
    FullDisk,
}

const HAPPENINGS: [(u32, Happening); 13] = [
    (30, Happening::Command),
    (12, Happening::Message),
    (2, Happening::Esc),
    (3, Happening::Compact),
    (2, Happening::Rewind),
    (3, Happening::Reload),
    (2, Happening::Quit),
    (1, Happening::Fork),
    (20, Happening::Kill),
    (8, Happening::Trouble),
    (3, Happening::Sleep),
    (3, Happening::SetClock),
    (2, Happening::FullDisk),
];

pub(crate) async fn live_through(world: &Arc<World>) {
    // Each night leaves some things out, or the common ones would hide what the rare ones do.
    let happenings = HAPPENINGS.map(|(weight, it)| (weight * u32::from(weight >= 30 || !dice::one_in(4)), it));
    let mut pi = open(world, Saved { id: world.name("session"), ..Saved::default() });
    command(&pi, new_goal(world, "goal"));
    while world.clock.uptime() < NIGHT {
        let lull = if dice::one_in(3) { 0.001..2.0 } else { 30.0..3600.0 };
        pi.gone.run_until_cancelled(dice::pause(lull)).await;
        pi = if pi.gone.is_cancelled() { reopen(&pi).await } else { befall(pi, dice::weighted(&happenings)).await };
    }
    morning(pi).await;
}

async fn morning(mut pi: Arc<Pi>) {
    let world = pi.world.clone();
    world.step("dawn", "");
    world.calm.cancel();
    (*locked(&world.machine), *locked(&world.weather)) = (Machine::default(), Weather::default());
    if pi.gone.is_cancelled() {
        pi = reopen(&pi).await;
    }
    for line in ["plan off", "loop stop", "goal pause"] {
        command(&pi, line.into());
    }
    let deadline = world.clock.uptime() + MORNING;
    loop {
        tokio::time::sleep(Duration::from_mins(10)).await;
        if pi.saved().word.is_awaited {
            message(&pi);
            continue;
        }
        let Some((invariant, what)) = checks::outstanding(&pi) else { break };
        world.require(world.clock.uptime() < deadline, invariant, what);
    }
    pi.close(Exit::Quit).await;
    pi.ended().await;
}

fn open(world: &Arc<World>, mut saved: Saved) -> Arc<Pi> {
    saved.word.opened();
    let pi = Pi::open(world, Arc::new(Mutex::new(saved)));
    pi.spawn(checks::watch(pi.clone()));
    pi
}

async fn reopen(pi: &Pi) -> Arc<Pi> {
    pi.ended().await;
    dice::pause(1.0..1800.0).await;
    pi.world.step("reopen", "");
    let saved = std::mem::take(&mut *pi.saved());
    let pi = open(&pi.world, saved);
    if !dice::one_in(3) {
        dice::pause(0.001..5.0).await;
        message(&pi);
    }
    pi
}

async fn befall(pi: Arc<Pi>, happening: Happening) -> Arc<Pi> {
    let world = pi.world.clone();
    let shift = |seconds: i64| world.clock.set(world.clock.now() + SignedDuration::from_secs(seconds));
    match happening {
        Happening::Command => command(&pi, any_command(&pi)),
        Happening::Message => message(&pi),
        Happening::Esc => {
            world.step("Esc", "");
            pi.abort(Abort::Esc);
        }
        Happening::Compact => pi.spawn(pi.clone().compact_now()),
        Happening::Rewind if pi.is_idle() => rewind(&pi),
        Happening::Reload if pi.is_idle() => {
            world.step("reload", "");
            pi.close(Exit::Reload).await;
        }
        Happening::Rewind | Happening::Reload => {}
        Happening::Quit => {
            world.step("quit", "");
            pi.close(Exit::Quit).await;
        }
        Happening::Fork => {
            world.step("fork", "");
            pi.close(Exit::Switch).await;
            pi.ended().await;
            let Saved { id, pointers, ids, .. } = std::mem::take(&mut *pi.saved());
            let parent = Some(SessionId(id));
            return open(&world, Saved { id: world.name("session"), parent, pointers, ids, ..Saved::default() });
        }
        Happening::Kill => {
            let victim = dice::weighted(&[(6, Victim::Engine), (1, Victim::Pi), (1, Victim::Both)]);
            if dice::one_in(6) {
                pi.kill(victim);
            } else {
                locked(&world.machine).fuse = Some((fastrand::u32(..40), victim));
            }
        }
        Happening::Trouble => {
            let quota = Trouble::Quota { tells_reset: !dice::one_in(3) };
            let trouble =
                dice::weighted(&[Trouble::RateLimit, quota, Trouble::Outage, Trouble::Silence].map(|it| (1, it)));
            let longest = if trouble == quota { 7200.0 } else { 1200.0 };
            *locked(&world.weather) = Weather { trouble, until: world.clock.uptime() + dice::seconds(60.0..longest) };
        }
        Happening::Sleep => {
            shift(dice::seconds(60.0..30_000.0).as_secs().cast_signed());
            world.step("sleep", world.clock.now());
        }
        Happening::SetClock => {
            shift(dice::seconds(1.0..3600.0).as_secs().cast_signed() * if dice::one_in(3) { 1 } else { -1 });
            world.step("clock set", world.clock.now());
        }
        Happening::FullDisk => {
            world.step("disk full", "");
            locked(&world.machine).disk_is_full = true;
            tokio::spawn(async move {
                dice::pause(1.0..1800.0).await;
                locked(&world.machine).disk_is_full = false;
                world.step("disk freed", "");
            });
        }
    }
    pi
}

fn message(pi: &Arc<Pi>) {
    pi.world.step("message", "");
    pi.spawn(pi.clone().prompt("Carry on.".into()));
}

fn rewind(pi: &Arc<Pi>) {
    let saved = &mut *pi.saved();
    let Some(pointers) = dice::pick(&saved.earlier) else { return };
    pi.world.step("rewind", "");
    saved.pointers = pointers.clone();
    saved.word.moved();
    saved.heard.iterations.clear();
    pi.link().note(|engine| engine.harness.branch_changed(pointers));
}

fn new_goal(world: &World, verb: &str) -> String {
    let check = format!("--check '{}'", shell::USERS_CHECK);
    let flags = ["--tokens 40k", "--turns 20", "--time 90m", "--cost 0.05", "--criterion 'it is proven'", &check];
    let flags: Vec<_> = flags.into_iter().filter(|_| dice::one_in(4)).collect();
    format!("{verb} {} {}", flags.join(" "), world.name("objective"))
}

fn any_command(pi: &Pi) -> String {
    let (world, minutes) = (&pi.world, dice::weighted(&[(1, 15), (2, 30)]));
    let flags = dice::weighted(&[(3, ""), (1, "--max 3"), (1, "--tokens 20k"), (1, "--time 1h"), (1, "--for 2h")]);
    let task = pi.saved().latest_task.clone().unwrap_or_default();
    dice::weighted(&[
        (5, new_goal(world, "goal replace")),
        (2, new_goal(world, "goal add")),
        (5, "goal resume".into()),
        (1, "goal pause".into()),
        (1, "goal cancel".into()),
        (4, format!("loop {flags} {minutes}m look at the build")),
        (1, "loop stop".into()),
        (1, "loop resume".into()),
        (1, format!("cron add --tz UTC */{minutes} * * * * {}", world.name("job"))),
        (1, "plan on".into()),
        (3, "plan off".into()),
        (3, "swarm-resume".into()),
        (1, "cancel --force".into()),
        (1, format!("tasks stop {task}")),
        (4, open_question(pi).map_or("status".into(), |item| format!("inbox answer {item} {}", world.name("reply")))),
    ])
}

fn open_question(pi: &Pi) -> Option<i64> {
    let harness = pi.link().engine()?.harness;
    let items = Records::of(&harness).open_items(Some(harness.session())).ok()?;
    items.iter().find(|item| matches!(item.subject, Subject::Question { .. })).map(|item| item.number)
}

/// Types a slash command. What it stops counts as stopped once Pi has its answer, if nothing was typed meanwhile.
fn command(pi: &Arc<Pi>, line: String) {
    pi.world.step("command", &line);
    let (name, arguments) = line.split_once(' ').unwrap_or((&line, ""));
    let (name, arguments) = (name.to_owned(), arguments.to_owned());
    let typed = {
        let saved = &mut *pi.saved();
        saved.earlier.push(saved.pointers.clone());
        saved.word.typed(&name)
    };
    let user = pi.clone();
    pi.spawn(async move {
        let ran = user.call(|Engine { harness, .. }| async move {
            // What the store has yet to take is lost if the engine dies.
            harness.run_command(&name, &arguments).await.map(|()| harness.store().fault().is_none())
        });
        let ran = ran.await;
        if let Ok(Err(error)) = &ran {
            user.world.trace("refused", error);
        }
        let (taken, saved) = (matches!(ran, Ok(Ok(true))).then_some(line.as_str()), &mut *user.saved());
        saved.word.answered(typed, taken);
        saved.heard.replies.extend(taken.and_then(|line| Some(line[line.find("reply-")?..].into())));
    });
}
