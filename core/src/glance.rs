//! Swarms and tasks as those who only watch them see them.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::{AgentId, Usage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SwarmGlance {
    /// From 1, within the session.
    pub number: u32,
    pub description: String,
    pub is_running: bool,
    /// A background task runs it just now.
    pub in_background: bool,
    /// In input order.
    pub members: Vec<MemberGlance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Pending,
    Running,
    Done,
    Parked,
    Failed,
    Aborted,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberGlance {
    pub agent: AgentId,
    pub kind: String,
    pub label: String,
    pub model: String,
    pub phase: Phase,
    /// Why it is parked, failed or aborted.
    pub detail: Option<String>,
    /// When it first ran.
    pub started: Option<Timestamp>,
    /// When it last stopped, unless it runs.
    pub ended: Option<Timestamp>,
    pub tool_calls: u32,
    /// Up to its last stop.
    pub usage: Usage,
    /// Empty in a [live](crate::services::Workers::live_swarms) glance.
    pub answer: String,
    /// Pi's session format. It grows as the member works, and may not exist yet.
    pub transcript: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskGlance {
    pub id: String,
    pub label: String,
    /// The swarm that it runs, unless it is a shell job.
    pub swarm: Option<u32>,
    pub phase: Phase,
    /// Why it failed or was aborted.
    pub detail: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}
