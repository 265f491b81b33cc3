//! How background tasks and swarms reach each other, and what both do before they start anything.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::glance::TaskGlance;
use crate::{Error, Harness, Invocation, Result, Seat, ToolCall, ToolOutput, Verdict};

#[async_trait]
pub trait Tasks: Send + Sync {
    /// Makes a task of a call that the [`Launcher`] understands, and answers the call at once.
    async fn start_agents(&self, harness: &Harness, invocation: &Invocation) -> Result<ToolOutput>;

    /// The running tasks, and the latest that have finished.
    fn glances(&self, harness: &Harness) -> Result<Vec<TaskGlance>>;

    /// The end of a task's log, in about `bytes`.
    fn output(&self, harness: &Harness, id: &str, bytes: usize) -> Result<String>;

    /// Begins to stop a task, as the user wishes.
    fn stop_for_user(&self, harness: &Harness, id: &str);
}

#[async_trait]
pub trait Launcher: Send + Sync {
    /// Checks a call of `agent` or `agent_swarm`, and stores its swarm. Nothing runs yet.
    async fn prepare(&self, harness: &Harness, invocation: &Invocation) -> Result<Prepared>;

    /// Runs the members that are not done, telling `journal` what they do. Returns how they ended, and the whole
    /// report. If the session closes first, that says nothing: they are parked, and can be run again.
    async fn run(
        &self,
        harness: &Harness,
        swarm: u32,
        stop: CancellationToken,
        journal: Journal,
    ) -> Result<(Conclusion, String)>;

    /// The report in about `bytes`, shared evenly among the members.
    fn report(&self, harness: &Harness, swarm: u32, bytes: usize) -> Result<String>;
}

/// A stored swarm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prepared {
    pub swarm: u32,
    pub description: String,
    pub output_path: Option<PathBuf>,
}

/// Takes whole lines.
pub type Journal = Arc<dyn Fn(&str) + Send + Sync>;

/// How a task ended. Stored as JSON: a released variant or field is never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Conclusion {
    Completed,
    Failed { reason: String, error: String },
    Aborted { reason: String },
}

/// What reins will do on the model's behalf for one of its calls.
pub struct SideEffects<'a> {
    pub output_path: Option<&'a Path>,
    /// The name of a parameter, and the shell command that it holds.
    pub command: Option<(&'a str, &'a str)>,
}

impl SideEffects<'_> {
    /// Has the gate judge them as the model's own `write` and `bash` calls.
    pub async fn clear(&self, harness: &Harness, invocation: &Invocation) -> Result<()> {
        let write = self.output_path.map(|path| ("output_path", "write", json!({ "path": path, "content": "" })));
        let shell = self.command.map(|(parameter, command)| (parameter, "bash", json!({ "command": command })));
        for (parameter, tool, input) in write.into_iter().chain(shell) {
            let call = ToolCall { id: format!("{}/{parameter}", invocation.call.id), tool: tool.into(), input };
            let seat = Seat::by_proxy(harness);
            let verdict = invocation.interrupted.run_until_cancelled(seat.check_call(&call)).await;
            if let Verdict::Deny { reason } = verdict.ok_or(Error::refused("interrupted before anything started"))? {
                return Err(Error::refused(format!("nothing was started, because {parameter} was refused: {reason}")));
            }
        }
        Ok(())
    }
}

/// The real file that an `output_path` names, if it can be one.
pub fn output_file(harness: &Harness, path: &str) -> Result<PathBuf> {
    let path = harness.host().resolve(path);
    let folder = path.ancestors().skip(1).find(|folder| folder.exists());
    if (path.exists() && !path.is_file()) || !folder.is_some_and(Path::is_dir) {
        return Err(Error::usage(format!("output_path {} cannot be a file", path.display()))
            .help("name a file, such as reports/review.md"));
    }
    Ok(path)
}

/// Models often send an empty string for a parameter that they mean to leave out.
pub fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
