//! What crosses between the engine and the bridge: JSON, one frame a line. `bridge/wire.ts` is generated from this.

use std::path::PathBuf;

use reins_core::branch::Pointers;
pub use reins_core::link::{Frame, MAX_FRAME_BYTES};
use reins_core::resources::{Known, Resources};
use reins_core::terminal::{Card, EditorLook, EditorState, Key, Place, Viewport};
use reins_core::view::Line;
use reins_core::{
    AgentId, Catalog, CommandSpec, Compaction, Exit, Extension, History, Interception, Level, MainState, Message,
    ModelId, Prompt, Purpose, Question, Reply, Section, SessionId, StartReason, ToolCall, ToolOutput, ToolSpec, Usage,
    Verdict, WorkerSpec,
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// From the bridge to the engine.
#[derive(Debug, Deserialize, TS)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Report {
    Start(Box<Start>),
    CheckCall {
        agent: AgentId,
        call: ToolCall,
    },
    ReviewResult {
        agent: AgentId,
        call: ToolCall,
        text: String,
    },
    /// `output` is the start of the result.
    CallEnded {
        agent: AgentId,
        call_id: String,
        succeeded: bool,
        output: String,
    },
    Receive {
        prompt: Prompt,
    },
    BeginRun {
        automatic: bool,
    },
    Responded {
        text: String,
        calls: Vec<ToolCall>,
    },
    Settled {
        ending: RunEnding,
        context_used: Option<f64>,
    },
    Resources {
        known: Known,
    },
    SkillFiles {
        known: Known,
    },
    Titled {
        title: String,
    },
    BeforeCompaction {
        compaction: Compaction,
    },
    /// Answered with what the agent must be told again.
    Compacted {
        compaction: Compaction,
    },
    CompactionEnded {
        succeeded: bool,
    },
    BranchChanged {
        pointers: Pointers,
    },
    /// Answered when the request may be sent. The bridge then owes a `retry` or a `finish` for its ticket.
    Request {
        ticket: u64,
        agent: AgentId,
        model: ModelId,
        purpose: Purpose,
    },
    /// As `request`, after an attempt that failed.
    Retry {
        ticket: u64,
        usage: Usage,
        fault: Fault,
    },
    Finish {
        ticket: u64,
        usage: Usage,
        fault: Option<Fault>,
    },
    /// Pi paid to keep the main session's cache warm.
    Warmed {
        model: ModelId,
        usage: Usage,
    },
    RunTool {
        key: String,
        call: ToolCall,
    },
    RunWorkerTool {
        agent: AgentId,
        call: ToolCall,
    },
    RunCommand {
        name: String,
        arguments: String,
    },
    Complete {
        name: String,
        typed: String,
    },
    /// With no `surface`, the key went to one of Pi's own dialogs.
    Pressed {
        surface: Option<u64>,
        key: Key,
    },
    Resized {
        viewport: Viewport,
    },
    DrawCard {
        card: Card,
        width: usize,
        expanded: bool,
    },
    /// Answered once nothing runs and no wake is to come, with the exit status that a headless run should have.
    AwaitQuiet,
    /// The user is about to switch to another session, or fork this one.
    MayLeave,
    ShutDown {
        exit: Exit,
    },
}

#[derive(Debug, Deserialize, TS)]
pub struct Start {
    /// Identifies the bridge's source, which must be this engine's own.
    pub bridge: String,
    pub pi_version: String,
    pub session: SessionId,
    pub cwd: PathBuf,
    pub agent_dir: PathBuf,
    pub session_file: Option<PathBuf>,
    /// The file of the session that this one was forked from.
    pub parent_file: Option<PathBuf>,
    pub reason: StartReason,
    pub is_new: bool,
    pub title: String,
    pub has_ui: bool,
    /// Set when Pi draws on a terminal.
    pub viewport: Option<Viewport>,
    pub trust: PiTrust,
    pub main: MainState,
    pub pointers: Pointers,
}

/// What Pi knows of the project's trust.
#[derive(Debug, Deserialize, TS)]
pub struct PiTrust {
    /// Pi's own flag, which is also set, unasked, for a folder with none of Pi's protected files.
    pub flag: bool,
    pub has_protected_files: bool,
    pub approve_given: bool,
}

#[derive(Debug, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RunEnding {
    Completed,
    Aborted,
    Interrupted,
    Preempted,
    Failed { fault: Fault, overflow: bool },
}

#[derive(Debug, Serialize, TS)]
pub struct Hello {
    pub tools: Vec<ToolSpec>,
    pub commands: Vec<CommandSpec>,
    /// Where this session's workers have their transcripts.
    pub transcripts: PathBuf,
}

#[derive(Debug, Serialize, TS)]
pub struct RunSetup {
    pub sections: Vec<Section>,
    pub context: Option<Message>,
}

/// What Pi knows of a request that failed.
#[derive(Clone, Debug, Default, Deserialize, TS)]
pub struct Fault {
    pub message: String,
    /// WebSocket transports have no status or headers.
    pub status: Option<u16>,
    pub retry_after: Option<String>,
    pub retry_after_ms: Option<String>,
    /// Whether Pi itself would try again.
    pub retryable: bool,
}

/// The answer to each report that has one.
#[derive(TS)]
pub struct ReportAnswers {
    pub start: Hello,
    pub check_call: Verdict,
    pub review_result: String,
    pub receive: Interception,
    pub begin_run: RunSetup,
    pub resources: Resources,
    pub skill_files: Vec<PathBuf>,
    pub before_compaction: (),
    pub compacted: Option<Message>,
    pub request: (),
    pub retry: (),
    pub run_tool: ToolOutput,
    pub run_worker_tool: String,
    pub run_command: (),
    pub complete: Vec<String>,
    pub draw_card: Option<Vec<Line>>,
    pub await_quiet: Option<u8>,
    pub may_leave: bool,
    pub shut_down: (),
}

/// From the engine to the bridge.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Order<'a> {
    Catalog,
    /// A tool call that the transcript left open gets `unanswered` as its result.
    Open {
        agent: &'a AgentId,
        spec: WorkerSpec,
        cwd: &'a std::path::Path,
        /// It works for another machine, and finds its own instruction files and skills from `cwd`.
        lent: bool,
        unanswered: &'a str,
    },
    Prompt {
        agent: &'a AgentId,
        text: &'a str,
    },
    Steer {
        agent: &'a AgentId,
        text: &'a str,
    },
    Close {
        agent: &'a AgentId,
    },
    Notify {
        level: Level,
        text: String,
    },
    SetStatus {
        key: &'a str,
        text: Option<String>,
    },
    ShowProgress {
        key: &'a str,
        text: String,
    },
    Ask {
        question: Question,
    },
    /// The first for a surface opens it.
    Draw {
        surface: u64,
        place: Place,
        lines: &'a [Line],
    },
    Erase {
        surface: u64,
    },
    DressEditor {
        look: EditorLook,
    },
    EditorState,
    /// To be written to the terminal as it is.
    Alert {
        sequence: String,
    },
    OtherExtensions,
    Wake {
        ids: Vec<String>,
        messages: Vec<Message>,
    },
    Delivered {
        ids: Vec<String>,
    },
    Compact {
        instructions: &'a str,
    },
    AddContext {
        message: Message,
    },
    Interrupt,
    Emit {
        channel: &'a str,
        data: &'a serde_json::Value,
    },
    LendableTools,
    Quit,
    Reopen,
    Point {
        topic: &'a str,
        revision: &'a str,
    },
    Pointers,
    PeerEntry {
        entry_type: &'a str,
    },
    AddTools {
        names: Vec<&'a str>,
    },
    AddUsage {
        agent: &'a AgentId,
        model: &'a ModelId,
        usage: Usage,
    },
}

/// The answer to each order that has one.
#[derive(TS)]
pub struct OrderAnswers {
    pub catalog: Catalog,
    pub open: History,
    pub prompt: Reply,
    pub close: String,
    pub lendable_tools: Vec<String>,
    pub ask: Option<String>,
    pub editor_state: EditorState,
    pub other_extensions: Vec<Extension>,
    pub wake: bool,
    pub delivered: Vec<String>,
    pub compact: bool,
    pub pointers: Pointers,
    pub peer_entry: Option<serde_json::Value>,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use ts_rs::{Config, TypeVisitor};

    use super::*;

    struct Declarations(Config, BTreeMap<String, String>);

    impl TypeVisitor for Declarations {
        fn visit<T: TS + 'static + ?Sized>(&mut self) {
            if T::output_path().is_some() && self.1.insert(T::ident(&self.0), T::decl(&self.0)).is_none() {
                T::visit_dependencies(self);
            }
        }
    }

    #[test]
    fn the_bridge_has_the_current_types() {
        let mut found = Declarations(Config::new().with_large_int("number"), BTreeMap::new());
        found.visit::<Frame<()>>();
        found.visit::<Report>();
        found.visit::<ReportAnswers>();
        found.visit::<Order>();
        found.visit::<OrderAnswers>();
        let header = "// Generated from pi/src/wire.rs by `REINS_UPDATE=1 cargo test -p reins-pi`.\n".to_owned();
        let generated = found.1.values().fold(header, |file, declaration| format!("{file}\nexport {declaration}\n"));
        let generated: String = generated.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/bridge/wire.ts");
        if std::env::var_os("REINS_UPDATE").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == generated, "run `REINS_UPDATE=1 cargo test -p reins-pi`");
    }
}
