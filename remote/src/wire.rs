//! What a controller and a worker say to each other about one member.

use std::path::PathBuf;

use reins_core::site::Look;
use reins_core::{AgentId, Failure, ModelId, Purpose, ToolCall, Usage, WorkerSpec};
use serde::{Deserialize, Serialize};

/// From the controller, in this order as far as `Open`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    /// Part of the [`Parcel`](crate::parcel::Parcel) for the next order.
    Piece(String),
    Fetch(Tree),
    /// The parcel is a pack with what `commit` adds to the tree. Answered with a [`Layout`].
    CheckOut {
        commit: String,
        cwd: PathBuf,
    },
    /// The set-up is over.
    Ready,
    /// The parcel is the transcript so far.
    Open {
        agent: AgentId,
        spec: Box<WorkerSpec>,
    },
    Prompt(String),
    Steer(String),
    Shell(String),
    /// Answered with a list of paths for each.
    Ask(Vec<Question>),
    Close,
    /// Answered with a note, if the member's folder had to be kept.
    Leave,
}

/// From the worker. Most are the calls of [`Door`](reins_core::Door).
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Report {
    Piece(String),
    Checkpoint(Checkpoint),
    CheckCall(ToolCall),
    ReviewResult(ToolCall, String),
    RunTool(ToolCall),
    CallEnded { call_id: String, succeeded: bool, output: String },
    Request { ticket: u64, model: ModelId, purpose: Purpose },
    Retry { ticket: u64, usage: Usage, failure: Failure },
    Finish { ticket: u64, usage: Usage, failure: Option<Failure> },
}

/// The user's tree, as a bundle in the object store.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tree {
    pub(crate) object: String,
    pub(crate) commit: String,
}

/// A transcript and the files as they were at one moment. Its parcel is the new text, then a pack.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Where in the transcript the text goes.
    pub(crate) text_at: u64,
    pub(crate) text_bytes: usize,
    /// `None` if no file has changed since the last one.
    pub(crate) commit: Option<String>,
}

/// Real paths on the worker's machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) root: PathBuf,
    pub(crate) cwd: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) agent_dir: PathBuf,
    pub(crate) secrets: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    Resolve(String),
    Look(Look),
}
