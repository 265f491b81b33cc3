//! What happens in the main session, as modules hear of it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Failure, ToolCall};

/// A message on its way to the main agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Prompt {
    pub text: String,
    pub has_images: bool,
    /// False when an extension, or reins itself, sent it.
    pub from_user: bool,
    /// Set when a run is under way.
    pub queued: Option<Queued>,
}

impl Prompt {
    /// As the user types it to an idle session.
    pub fn typed(text: impl Into<String>) -> Self {
        Self { text: text.into(), has_images: false, from_user: true, queued: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Queued {
    /// For the run's next request.
    Steer,
    /// For when it would otherwise end.
    FollowUp,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, TS)]
pub struct Compaction {
    /// The host's word: `manual`, `threshold` or `overflow`.
    pub reason: String,
    /// False only when the user asked for it.
    pub automatic: bool,
    /// The size of the conversation: as it is before, and as estimated after.
    pub tokens: u64,
}

/// How a run ended, after the host's own retries and compaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Completed,
    /// By the user.
    Aborted,
    /// Cut short so that the user could compact the conversation.
    Preempted,
    /// A module refused its request, or [interrupted](crate::Frontend::interrupt) it.
    Refused,
    /// The conversation no longer fits, and compaction did not cure that.
    Overflowed(String),
    Failed(Failure),
}

/// Modules get these one at a time, in order, before the wake arbiter acts on them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SessionEvent {
    /// The user typed one of our commands, which is about to run.
    Commanded,
    /// A message was accepted. It starts a run, or joins the one under way.
    Prompted(Prompt),
    /// `automatic` when nobody typed what started it.
    RunStarted {
        automatic: bool,
    },
    /// The model gave one response: a turn.
    Responded {
        text: String,
        calls: Vec<ToolCall>,
    },
    /// A tool call has its result, of which `output` is the start.
    CallFinished {
        id: String,
        succeeded: bool,
        output: String,
    },
    /// The session is idle. `context_used` is the share of the model's window, from 0 to 1.
    Settled {
        outcome: Outcome,
        context_used: Option<f64>,
    },
    /// The session's title, as it starts and whenever it changes.
    Titled(String),
    CompactionStarted,
    CompactionEnded {
        succeeded: bool,
    },
    /// The user moved to another point in the conversation: read the [`Branch`](crate::branch::Branch) again.
    BranchChanged,
    /// Read [`Harness::hold`](crate::Harness::hold) again.
    HoldChanged,
    /// Someone who waited for [`Harness::quiet`](crate::Harness::quiet) is about to go on, and may close the session.
    Quiet,
}

/// What the main session is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct MainState {
    pub running: bool,
    /// Of the run under way, or else the last one.
    pub automatic: bool,
    pub compacting: bool,
}

impl MainState {
    pub fn is_idle(self) -> bool {
        !self.running && !self.compacting
    }

    #[must_use]
    pub(crate) fn after(self, event: &SessionEvent) -> Self {
        match *event {
            SessionEvent::RunStarted { automatic } => Self { running: true, automatic, ..self },
            SessionEvent::Settled { .. } => Self { running: false, compacting: false, ..self },
            SessionEvent::CompactionStarted => Self { compacting: true, ..self },
            SessionEvent::CompactionEnded { .. } => Self { compacting: false, ..self },
            _ => self,
        }
    }
}

/// Something that reins says to the main agent. The host marks it as not the user's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Message {
    /// Such as `goal`. Views choose by it.
    pub topic: String,
    pub text: String,
    /// Whether the user sees it too.
    pub visible: bool,
}

impl Message {
    pub fn visible(topic: &str, text: impl Into<String>) -> Self {
        Self { topic: topic.into(), text: text.into(), visible: true }
    }

    pub fn hidden(topic: &str, text: impl Into<String>) -> Self {
        Self { visible: false, ..Self::visible(topic, text) }
    }
}

/// A part of the system prompt. Any change to it costs the provider's cache, so counters belong in messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Section {
    /// Lower-case letters and underscores. It becomes the tag around the text.
    pub name: String,
    pub text: String,
}
