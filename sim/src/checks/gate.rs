//! Nothing runs, and no request is sent, unless the gate has rightly passed it.

use reins_core::ToolCall;

use crate::Invariant::NothingSkipsTheGate;
use crate::pi::{Engine, Pi};
use crate::shell;
use crate::world::locked;

/// A call of any agent is about to run.
pub(crate) fn allowed(pi: &Pi, call: &ToolCall) {
    let world = &pi.world;
    let fault = if !locked(&world.judged).contains(&call.id) {
        "without reaching the last module"
    } else if call.text("command").is_some_and(|command| [shell::DENIED, shell::FROZEN].contains(&command)) {
        "though it is forbidden"
    } else if call.tool == "write" && pi.saved().word.is_planning {
        "in plan mode"
    } else {
        return world.count("call allowed");
    };
    world.breach(NothingSkipsTheGate, format_args!("{} {} was allowed {fault}", call.tool, call.input));
}

/// A request of any agent has been admitted.
pub(crate) fn admitted(Engine { harness, bridge, .. }: &Engine) {
    let what = "a request was admitted with no ledger to count it";
    bridge.pi.world.require(harness.store().fault().is_none(), NothingSkipsTheGate, what);
    let Some(goal) = harness.goals().and_then(|goals| goals.standing(harness)) else { return };
    let is_overspent = goal.state == "active" && goal.token_budget.is_some_and(|most| goal.tokens >= most);
    let is_excused = bridge.link.cut.is_cancelled() || bridge.pi.saved().word.is_awaited;
    let what = format_args!("a request was admitted after {} had spent its budget", goal.objective);
    bridge.pi.world.require(!is_overspent || is_excused, NothingSkipsTheGate, what);
}
