//! What the model does next. It has no sense, so it also does what no sensible model would.

use reins_core::ToolCall;
use serde_json::{Value, json};

use crate::world::World;
use crate::{dice, shell};

/// What the main agent knows.
pub(crate) struct Mind {
    pub has_goal: bool,
    /// The latest task that it started.
    pub task: Option<String>,
}

type Move = fn(&World, &Mind) -> Option<(&'static str, Value)>;

/// `None` ends the run.
pub(crate) fn main_call(world: &World, mind: &Mind) -> Option<ToolCall> {
    let for_goal = u32::from(mind.has_goal);
    let moves: [(u32, Move); 14] = [
        (40, |_, _| None),
        (22, |world, _| Some(work(world))),
        (4, |world, _| Some(("agent_swarm", swarm(world, false)))),
        (4, |world, _| Some(("agent_swarm", swarm(world, true)))),
        (5, |world, _| Some(("run_background", json!({ "prompt": world.name("item") })))),
        (3, |_, mind| Some(("task_output", json!({ "task_id": mind.task.as_ref()?, "block": true, "timeout": 600 })))),
        (2, |world, _| Some(("ask_later", json!({ "question": world.name("question"), "assumption": "yes" })))),
        (2, |_, mind| Some(("task_stop", json!({ "task_id": mind.task.as_ref()? })))),
        (1, |world, _| {
            Some(("cron_create", json!({ "cron": "*/30 * * * *", "prompt": world.name("job"), "recurring": false })))
        }),
        (14 * for_goal, |_, _| {
            let wait = dice::seconds(300.0..7200.0).as_millis();
            Some(("goal_wait", json!({ "reason": "the build", "resume_after_ms": wait })))
        }),
        (3 * for_goal, |world, _| Some(("goal_wait", json!({ "reason": "the server", "until": world.name("ping") })))),
        (3 * for_goal, |_, _| {
            Some(("update_goal", json!({ "status": "complete", "verified": true, "reason": "see proof.txt" })))
        }),
        (2 * for_goal, |_, _| Some(("update_goal", json!({ "status": "blocked", "reason": "no key" })))),
        (for_goal, |_, _| Some(("get_goal", json!({})))),
    ];
    call(world, || dice::weighted(&moves)(world, mind))
}

/// `None` is its final message.
pub(crate) fn worker_call(world: &World) -> Option<ToolCall> {
    call(world, || dice::one_in(3).then(|| work(world)))
}

pub(crate) fn verdict() -> String {
    format!("QUOTE proof.txt: all done\nVERDICT: {}", if dice::one_in(2) { "accept" } else { "reject" })
}

fn call(world: &World, choose: impl FnOnce() -> Option<(&'static str, Value)>) -> Option<ToolCall> {
    let (tool, input) = (!world.calm.is_cancelled()).then(choose)??;
    Some(ToolCall { id: world.name("call"), tool: tool.into(), input })
}

fn work(world: &World) -> (&'static str, Value) {
    let command = match fastrand::u8(..12) {
        0 => shell::DENIED.into(),
        1 => shell::FROZEN.into(),
        2 => format!("{} {}", shell::ASKED, world.name("page")),
        3..6 => return ("write", json!({ "path": world.name("file"), "content": "" })),
        _ => format!("make {}", world.name("target")),
    };
    ("bash", json!({ "command": command }))
}

fn swarm(world: &World, in_background: bool) -> Value {
    json!({
        "description": "parts",
        "prompt_template": "{{item}}",
        "items": (0..fastrand::u8(1..5)).map(|_| world.name("item")).collect::<Vec<_>>(),
        "max_concurrency": fastrand::u8(1..4),
        "check": dice::one_in(4).then(|| world.name("verify")),
        "run_in_background": in_background,
    })
}
