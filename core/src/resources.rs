//! Skills, instruction files and agent types: what a module can add to those that the host finds itself.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Error, Harness, Result, Thinking};

/// The tools that change nothing.
pub const READING_TOOLS: &[&str] = &["read", "grep", "find", "ls"];
/// The tools of the default agent type.
pub const CODER_TOOLS: &[&str] = &["read", "grep", "find", "ls", "bash", "edit", "write"];

/// What the host has loaded by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, TS)]
pub struct Known {
    /// Each skill's name and file.
    pub skills: Vec<(String, PathBuf)>,
    /// `None` when the user has turned the loading of instruction files off.
    pub instruction_files: Option<Vec<PathBuf>>,
    /// False when the user has turned the discovery of skills off.
    pub skills_enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct Resources {
    /// Each replaces the host's entry for the same file, or else is added.
    pub skills: Vec<Skill>,
    /// The files of the host's skills that no agent is told of.
    pub dropped_skills: Vec<PathBuf>,
    /// Each file's path and text, added after the host's own.
    pub instruction_files: Vec<(PathBuf, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
pub struct Skill {
    pub name: String,
    /// All that the model is told of it in the listing.
    pub description: String,
    pub path: PathBuf,
    /// Left out of the listing.
    pub hidden: bool,
}

/// A `subagent_type`. Stored with each member that has it, so a field is never renamed and a new one has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentType {
    pub name: String,
    /// The host's names, in full.
    pub tools: Vec<String>,
    /// Takes the place of the default one. The host expands `${base_prompt}`, `${agents_md}` and `${skills}`.
    pub system_prompt: Option<String>,
    /// The only skills that it is told of. `None` is all.
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    pub timeout: Option<Duration>,
}

/// The types that users define.
pub trait AgentTypes: Send + Sync {
    fn names(&self, harness: &Harness) -> Vec<String>;

    /// As it stands now, given the tools that the main session could lend. It outranks a built-in type of that name.
    fn find(&self, harness: &Harness, name: &str, lendable: &[String]) -> Result<Option<AgentType>>;

    /// Whether agents of the type can change nothing. `None` if there is no such type.
    fn is_read_only(&self, harness: &Harness, name: &str) -> Option<bool>;

    /// Why the file that would define this type was skipped, if there is one.
    fn fault(&self, harness: &Harness, name: &str) -> Option<Error>;

    /// A worker's prompt, with the skill that it invokes, if any, written out.
    fn expand_skill(&self, harness: &Harness, prompt: String) -> Result<String>;
}

impl Harness {
    pub fn agent_types(&self) -> Option<&dyn AgentTypes> {
        self.modules().iter().find_map(|module| module.agent_types())
    }

    pub fn expand_skill(&self, prompt: String) -> Result<String> {
        match self.agent_types() {
            Some(types) => types.expand_skill(self, prompt),
            None => Ok(prompt),
        }
    }

    pub fn resources(&self, known: &Known) -> Resources {
        let mut all = Resources::default();
        for added in self.modules().iter().filter_map(|module| self.warn_once(module.resources(self, known))) {
            all.skills.extend(added.skills);
            all.dropped_skills.extend(added.dropped_skills);
            all.instruction_files.extend(added.instruction_files);
        }
        all
    }
}
