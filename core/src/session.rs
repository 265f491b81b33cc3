//! The traits through which reins drives agents. The `reins-pi` crate implements them for Pi.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::site::{Look, Site};
use crate::terminal::Terminal;
use crate::{Catalog, Door, Error, Message, ModelChoice, ModelId, Question, Result, Seat, Usage};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, TS)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id!(
    /// A main conversation, with everything that it started.
    SessionId
);
id!(
    /// An agent within a session: `main`, or a worker.
    AgentId
);

impl AgentId {
    const MAIN: &str = "main";

    pub fn main() -> Self {
        Self(Self::MAIN.into())
    }

    pub fn is_main(&self) -> bool {
        self.0 == Self::MAIN
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    Finished,
    /// The model reached its output limit in mid-reply.
    Truncated,
    Aborted,
    Failed {
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Reply {
    pub ending: Ending,
    /// The text of the last message, which may be empty.
    pub text: String,
}

/// A conversation with an agent.
#[async_trait]
pub trait Session: Send + Sync {
    /// Sends `text` as the user and waits until the agent has nothing left to do.
    async fn prompt(&self, text: &str) -> Result<Reply>;

    /// Gives a working agent a message before its next request. Fails if it is idle.
    async fn steer(&self, _text: &str) -> Result<()> {
        Err(Error::refused("this agent takes no message while it works"))
    }
}

/// A session that reins opened, and must close.
#[async_trait]
pub trait Worker: Session {
    /// Stops whatever it is doing and frees it. Returns the last text it wrote, even in part.
    async fn close(&self) -> Result<String>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct WorkerSpec {
    /// Continued if it exists.
    pub transcript: PathBuf,
    pub model: ModelChoice,
    pub tools: Vec<String>,
    /// More tools, whose calls go to [`Door::run_tool`]. [`Seat::equip`] fills this in.
    pub offered: Vec<crate::ToolSpec>,
    /// Added to the system prompt.
    pub instructions: String,
    /// Start a new transcript from a copy of the main conversation.
    pub fork: bool,
    /// Leave out the skills, instruction files and prompts that the main session has.
    pub bare: bool,
    /// As in [`AgentType`](crate::resources::AgentType).
    pub system_prompt: Option<String>,
    pub skills: Option<Vec<String>>,
}

/// What a worker's transcript held when it was opened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct History {
    /// How many user messages it has had.
    pub prompts: u32,
    /// The final message, if the transcript ends with a whole one.
    pub answer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellOutcome {
    /// `None` if a signal ended it.
    pub exit_code: Option<i32>,
    /// The end of stdout and stderr, interleaved.
    pub output: String,
}

/// A machine on which workers run.
#[async_trait]
pub trait Host: Send + Sync {
    async fn catalog(&self) -> Result<Catalog>;

    /// The main session's extension and MCP tools that a worker may be given.
    async fn lendable_tools(&self) -> Result<Vec<String>>;

    /// The worker must put every tool call and model request to `seat`.
    async fn open(&self, spec: WorkerSpec, seat: Arc<Seat>) -> Result<(Arc<dyn Worker>, History)>;

    /// As [`open`](Self::open), for another machine's session: the worker inherits nothing from this one.
    async fn lend(&self, _spec: WorkerSpec, _door: Arc<dyn Door>) -> Result<(Arc<dyn Worker>, History)> {
        Err(Error::refused("this host runs only its own session's agents"))
    }

    /// The real file that this host's tools would open for `path`, which need not exist yet.
    fn resolve(&self, path: &str) -> PathBuf;

    fn look(&self, look: &Look) -> Vec<PathBuf> {
        look.here()
    }

    /// On another machine, [`resolve`](Self::resolve) and [`look`](Self::look) can only guess at first. This fetches
    /// the truth about what they guessed, and returns whether they had to: if so, ask them again.
    async fn catch_up(&self) -> Result<bool> {
        Ok(false)
    }

    /// Drops what [`catch_up`](Self::catch_up) fetched, since the disk may have changed.
    fn forget(&self) {}

    /// The user's own file that a real path on this host stands for. Rules are written about those.
    fn counterpart(&self, path: &Path) -> PathBuf {
        path.into()
    }

    /// This host, with its workers, shells and paths in a copy of the user's tree.
    fn site(&self, _site: Site) -> Result<Arc<dyn Host>> {
        Err(Error::refused("this host can run agents only in the session's own folder").help("leave out isolation"))
    }

    /// Runs `command` on behalf of the worker with this transcript. Dropping the future ends it.
    async fn shell(&self, command: &str, transcript: &Path) -> Result<ShellOutcome>;

    /// Ends every process left by the workers with these transcripts, or with transcripts in these folders.
    async fn end_processes(&self, transcripts: Vec<PathBuf>);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// In a terminal, the next such notice may take its place.
    Info,
    /// As `Info`, but it stays on the screen.
    Lasting,
    Warning,
    Error,
}

/// What another of the host's extensions offers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Extension {
    pub path: PathBuf,
    /// Of two tools with one name, the host lists only the one that it uses.
    pub tools: Vec<String>,
    pub commands: Vec<String>,
}

/// The main session, and the person at it.
#[async_trait]
pub trait Frontend: Session {
    /// Shows `text` to the user, not to the model.
    fn notify(&self, level: Level, text: &str);

    /// Sets or clears one item of the footer.
    fn set_status(&self, key: &str, text: Option<&str>);

    /// Shows how the tool call with this [`Invocation::key`](crate::Invocation::key) is getting on.
    fn show_progress(&self, key: &str, text: &str);

    /// Whether anyone can answer a dialog.
    fn has_ui(&self) -> bool;

    /// Modules draw through [`Harness::presenter`](crate::Harness::presenter).
    fn terminal(&self) -> Option<Arc<dyn Terminal>> {
        None
    }

    /// Has the user's terminal, if there is one, ring and raise a desktop notification.
    fn alert(&self, _title: &str, _text: &str) {}

    /// Those that offer a tool or a command.
    async fn other_extensions(&self) -> Result<Vec<Extension>> {
        Ok(Vec::new())
    }

    /// Modules ask through [`Harness::dialog`](crate::Harness::dialog), which takes turns.
    async fn ask(&self, question: Question) -> Result<Option<String>>;

    /// Starts a turn with `messages`, recording `ids` with them, or returns false if the session is not idle.
    /// Only the wake arbiter calls this.
    async fn wake(&self, ids: Vec<String>, messages: Vec<Message>) -> Result<bool>;

    /// Those of `ids` that the session has on record.
    async fn delivered(&self, ids: Vec<String>) -> Result<Vec<String>>;

    /// Compacts the conversation, or returns false if the session is not idle. Only the wake arbiter calls this.
    async fn compact(&self, instructions: &str) -> Result<bool>;

    /// Adds to the conversation without starting a turn. During a run, it lands when the current turn ends.
    fn add_context(&self, message: Message);

    /// Aborts the run under way, as Esc does.
    fn interrupt(&self);

    /// Tells the host's other extensions.
    fn emit(&self, channel: &str, data: &serde_json::Value);

    /// Has the host exit, once it is idle.
    fn quit(&self);

    /// Has the host read the session's file afresh, which ends this harness and starts another.
    fn reopen(&self);

    /// Records on the current branch that `topic` now stands at `revision`.
    fn point(&self, topic: &str, revision: &str);

    /// What the current branch points at, if the host has branches.
    async fn pointers(&self) -> Result<Option<crate::branch::Pointers>> {
        Ok(None)
    }

    /// The data of the newest entry of this type that another extension left on the current branch.
    async fn peer_entry(&self, entry_type: &str) -> Result<Option<serde_json::Value>>;

    /// Declares more of the modules' tools to the model.
    fn add_tools(&self, names: &[&str]);

    /// Counts a worker's usage in the session's own totals.
    fn add_usage(&self, agent: &AgentId, model: &ModelId, usage: Usage);
}
