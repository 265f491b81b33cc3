//! Tool calls, from `PreToolUse` to their results.

use std::collections::HashMap;

use reins_core::{AgentId, Level, Seat, ToolCall, Verdict};
use serde_json::json;

use crate::answer::followed_by;
use crate::event::{Event, Kind};
use crate::runner::Block;
use crate::{MOST_BLOCKS, Session, locked};

const OUTPUT_CHARACTERS: usize = 2000;
/// The tool with which the model ends a goal.
const ENDS_GOAL: &str = "update_goal";

struct Open {
    call: ToolCall,
    context: Option<String>,
}

#[derive(Default)]
pub(crate) struct Calls {
    open: HashMap<AgentId, Vec<Open>>,
    /// Of [`ENDS_GOAL`], with no other work in between.
    goal_blocks: u32,
}

impl Calls {
    /// Also for a call that may never reach the gate, such as one with bad arguments.
    pub(crate) fn expect(&mut self, agent: &AgentId, call: &ToolCall) {
        let open = self.open.entry(agent.clone()).or_default();
        open.retain(|other| other.call.id != call.id);
        open.push(Open { call: call.clone(), context: None });
    }

    pub(crate) fn forget(&mut self, agent: &AgentId) {
        self.open.remove(agent);
    }

    pub(crate) fn take_context(&mut self, agent: &AgentId, id: &str) -> Option<String> {
        self.find(agent, id)?.context.take()
    }

    pub(crate) fn is_open(&mut self, agent: &AgentId, id: &str) -> bool {
        self.find(agent, id).is_some()
    }

    fn find(&mut self, agent: &AgentId, id: &str) -> Option<&mut Open> {
        self.open.get_mut(agent)?.iter_mut().find(|open| open.call.id == id)
    }

    /// A call's side effects, judged under ids such as `<id>/check`, have no end of their own and go with it.
    fn close(&mut self, agent: &AgentId, id: &str) -> Option<ToolCall> {
        let open = self.open.get_mut(agent)?;
        open.retain(|other| !other.call.id.strip_prefix(id).is_some_and(|rest| rest.starts_with('/')));
        open.extract_if(.., |open| open.call.id == id).next().map(|open| open.call)
    }
}

/// For an agent in a worktree, `cwd` is that tree, since the call's paths are relative to it.
fn event_of(kind: Kind, seat: &Seat, call: ToolCall) -> Event {
    let event = Event::of_call(kind, &seat.agent().id, call);
    if seat.is_in_users_tree() {
        event
    } else {
        event.with(json!({ "cwd": seat.host().resolve(".").to_string_lossy() }))
    }
}

impl Session {
    pub(crate) async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Verdict {
        let (harness, agent) = (seat.harness(), &seat.agent().id);
        locked(&self.calls).expect(agent, call);
        let decision = self.runner.ask(harness, event_of(Kind::PreToolUse, seat, call.clone())).await;
        if agent.is_main() {
            self.count_goal_block(seat, decision.block.as_ref().filter(|_| call.tool == ENDS_GOAL));
        }
        match (decision.block, decision.context, locked(&self.calls).find(agent, &call.id)) {
            (Some(Block { reason, .. }), context, _) => Verdict::Deny { reason: followed_by(reason, context) },
            (None, context @ Some(_), Some(open)) => {
                open.context = context;
                Verdict::Review
            }
            (None, ..) => Verdict::Allow,
        }
    }

    /// A goal that a hook will not let end would go on until its budget did.
    fn count_goal_block(&self, seat: &Seat, block: Option<&Block>) {
        let mut calls = locked(&self.calls);
        calls.goal_blocks = block.map_or(0, |_| calls.goal_blocks + 1);
        let Some(Block { by, .. }) = block.filter(|_| calls.goal_blocks >= MOST_BLOCKS) else { return };
        calls.goal_blocks = 0;
        drop(calls);
        let notice = format!(
            "reins: {by} blocked {ENDS_GOAL} {MOST_BLOCKS} times in a row, so the run is stopped\n \
             help: satisfy or change the hook, then use /goal resume"
        );
        let harness = seat.harness();
        harness.frontend().notify(Level::Warning, &notice);
        if let Some(goals) = harness.goals() {
            harness.warn_once(goals.pause(harness, &format!("a hook keeps blocking {ENDS_GOAL}")));
        }
        harness.frontend().interrupt();
    }

    pub(crate) fn call_ended(&self, seat: &Seat, id: &str, succeeded: bool, output: &str) {
        let agent = &seat.agent().id;
        let Some(call) = locked(&self.calls).close(agent, id) else { return };
        let output: String = output.chars().take(OUTPUT_CHARACTERS).collect();
        let (kind, fields) = if succeeded {
            (Kind::PostToolUse, json!({ "tool_output": output, "is_error": false }))
        } else {
            let error = json!({ "code": "internal", "message": output, "retryable": false });
            (Kind::PostToolUseFailure, json!({ "error": error, "is_error": true }))
        };
        self.runner.tell(seat.harness(), event_of(kind, seat, call).with(fields));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn side_effects_are_forgotten_with_their_call() {
        let (mut calls, main) = (Calls::default(), AgentId::main());
        for id in ["c1", "c1/check", "c10"] {
            calls.expect(&main, &ToolCall { id: id.into(), tool: "bash".into(), input: json!({}) });
        }
        assert_eq!(calls.close(&main, "c1").unwrap().id, "c1");
        assert_eq!(["c1", "c1/check", "c10"].map(|id| calls.is_open(&main, id)), [false, false, true]);
    }
}
