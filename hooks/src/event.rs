//! The events that rules can name, and one occurrence of an event.

use std::fmt;

use reins_core::{AgentId, ToolCall, tool_names};
use serde_json::{Map, Value, json};

macro_rules! kinds {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Kind { $($name),* }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

kinds! {
    UserPromptSubmit PreToolUse Stop PostToolUse PostToolUseFailure PermissionRequest PermissionResult SessionStart
    SessionEnd SubagentStart SubagentStop StopFailure Interrupt PreCompact PostCompact Notification UserPromptQueued
    TurnStarted TaskStarted SessionHeartbeat
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What an event's matchers are tried on.
pub(crate) enum Subjects {
    OneOf(&'static [&'static str]),
    Tools,
    AnyText,
}

impl Kind {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.to_string().eq_ignore_ascii_case(name.trim()))
    }

    pub(crate) fn can_block(self) -> bool {
        matches!(self, Self::UserPromptSubmit | Self::PreToolUse | Self::Stop)
    }

    pub(crate) fn subjects(self) -> Subjects {
        use Kind::*;
        Subjects::OneOf(match self {
            PreToolUse | PostToolUse | PostToolUseFailure | PermissionRequest | PermissionResult => {
                return Subjects::Tools;
            }
            UserPromptSubmit | UserPromptQueued | SubagentStart | SubagentStop | StopFailure => {
                return Subjects::AnyText;
            }
            Stop | Interrupt | SessionHeartbeat => &[""],
            SessionStart => &["startup", "resume"],
            SessionEnd => &["exit"],
            PreCompact | PostCompact => &["manual", "auto"],
            TurnStarted => &["user", "task", "system_trigger"],
            TaskStarted => &["agent"],
            Notification => &[
                "task.completed",
                "task.failed",
                "task.aborted",
                "task.timed_out",
                "task.killed",
                "task.lost",
                "goal.completed",
                "goal.stopped",
                "loop.stopped",
                "cron.finished",
                "inbox.opened",
            ],
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) kind: Kind,
    /// A rule applies if it matches any. For a tool they are Pi's name, then Kimi Code's.
    pub(crate) subjects: Vec<String>,
    pub(crate) fields: Map<String, Value>,
}

impl Event {
    pub(crate) fn new(kind: Kind, subject: &str, fields: Value) -> Self {
        Self { kind, subjects: vec![subject.into()], fields: Map::new() }.with(fields)
    }

    pub(crate) fn of_call(kind: Kind, agent: &AgentId, call: ToolCall) -> Self {
        let ToolCall { id, tool, mut input } = call;
        if tool == "edit" {
            add_kimi_edit(&mut input);
        }
        let fields = json!({ "tool_name": tool, "pi_tool_name": tool, "tool_call_id": id });
        let mut event = Self::new(kind, &tool, fields).or(tool_names::kimi(&tool)).inside(agent);
        event.fields.insert("tool_input".into(), input);
        event
    }

    #[must_use]
    pub(crate) fn or(mut self, subject: &str) -> Self {
        self.subjects.push(subject.into());
        self
    }

    #[must_use]
    pub(crate) fn with(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.fields.extend(fields);
        }
        self
    }

    #[must_use]
    pub(crate) fn inside(self, agent: &AgentId) -> Self {
        if agent.is_main() { self } else { self.with(json!({ "agent_id": agent })) }
    }
}

fn add_kimi_edit(input: &mut Value) {
    for (pi, kimi) in [("oldText", "old_string"), ("newText", "new_string")] {
        let Some(edits) = input["edits"].as_array() else { return };
        let texts: Vec<_> = edits.iter().filter_map(|edit| edit[pi].as_str()).collect();
        input[kimi] = texts.join("\n").into();
    }
}
