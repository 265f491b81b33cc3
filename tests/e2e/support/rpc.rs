//! A client for Pi's RPC mode, which stands in for the user at the terminal.

use std::process::{Command, Stdio};

use reins_core::Harness;
use reins_pi::Headless;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::mpsc;

use super::process::{code_of, spawn};
use super::{PATIENCE, Value, children, json, within};

const DIALOGS: [&str; 4] = ["select", "confirm", "input", "editor"];

/// Each wait claims the earliest matching record that no wait has claimed, so none is missed by waiting late.
pub struct Rpc {
    pid: u32,
    process: Process,
    input: ChildStdin,
    output: mpsc::UnboundedReceiver<Value>,
    /// Every record read so far, and whether it is claimed.
    records: Vec<(Value, bool)>,
    commands_sent: u64,
}

enum Process {
    Child(Child),
    Embedded(Headless),
}

/// How a tool call of the main agent ended.
#[derive(Debug)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl Rpc {
    /// Runs a command that starts Pi in RPC mode, and waits until Pi answers.
    pub async fn start(command: Command) -> Self {
        Self::connect(Process::Child(spawn(command, Stdio::inherit()))).await
    }

    pub(super) async fn over(headless: Headless) -> Self {
        Self::connect(Process::Embedded(headless)).await
    }

    async fn connect(mut process: Process) -> Self {
        let (Process::Child(child) | Process::Embedded(Headless { process: child, .. })) = &mut process;
        let (pid, input) = (child.id().unwrap(), child.stdin.take().unwrap());
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (records, output) = mpsc::unbounded_channel();
        // Pi stalls unless its output is read, even while the test waits for something else.
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                let _ = records.send(serde_json::from_str(&line).unwrap_or(json!({ "type": "unread", "line": line })));
            }
        });
        let mut rpc = Self { pid, process, input, output, records: Vec::new(), commands_sent: 0 };
        rpc.state().await;
        rpc
    }

    /// Sends a command without waiting, and returns its id.
    pub async fn send(&mut self, mut command: Value) -> String {
        self.commands_sent += 1;
        let id = self.commands_sent.to_string();
        command["id"] = id.clone().into();
        self.write(command).await;
        id
    }

    /// Sends a command that must succeed, and returns its `data`.
    pub async fn command(&mut self, command: Value) -> Value {
        let id = self.send(command.clone()).await;
        let response = self.response(&id).await;
        assert_eq!(response["success"], true, "{command} failed: {response}");
        response["data"].clone()
    }

    pub async fn response(&mut self, id: &str) -> Value {
        self.wait_for("a response", |record| record["type"] == "response" && record["id"] == id).await
    }

    /// Types `text`, and waits only until Pi has taken it or, for a slash command, handled it.
    pub async fn say(&mut self, text: &str) {
        self.command(json!({ "type": "prompt", "message": text })).await;
    }

    /// Types `text`, waits until the turn that it starts has settled, and returns the last thing the model said.
    pub async fn prompt(&mut self, text: &str) -> String {
        self.state().await;
        let earlier = self.records.iter_mut().filter(|(record, _)| record["type"] == "agent_settled");
        earlier.for_each(|(_, claimed)| *claimed = true);
        self.say(text).await;
        self.settled().await;
        let last = self.command(json!({ "type": "get_last_assistant_text" })).await;
        last["text"].as_str().unwrap_or_default().into()
    }

    /// Presses Esc.
    pub async fn abort(&mut self) {
        self.command(json!({ "type": "abort" })).await;
    }

    /// Does what `/reload` does.
    pub async fn reload(&mut self) {
        self.say("/test-reload").await;
    }

    pub async fn state(&mut self) -> Value {
        self.command(json!({ "type": "get_state" })).await
    }

    pub async fn session_file(&mut self) -> String {
        self.state().await["sessionFile"].as_str().unwrap().into()
    }

    pub async fn wait_for(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        for index in 0.. {
            if index == self.records.len() {
                match tokio::time::timeout_at(deadline, self.output.recv()).await {
                    Ok(Some(record)) => self.records.push((record, false)),
                    Ok(None) | Err(_) => break,
                }
            }
            if let (record, claimed @ false) = &mut self.records[index]
                && matches(record)
            {
                *claimed = true;
                return record.clone();
            }
        }
        let told = self.records.iter().filter(|(record, _)| record["type"] != "message_update");
        let told: Vec<_> = told.map(|(record, _)| format!("{:.400}", record.to_string())).collect();
        let why = if self.output.is_closed() { "Pi exited while the test was" } else { "gave up" };
        panic!("{why} waiting for {what}, after:\n{}", told[told.len().saturating_sub(30)..].join("\n"));
    }

    /// Waits for an event of this `type`.
    pub async fn event(&mut self, kind: &str) -> Value {
        self.wait_for(kind, |record| record["type"] == kind).await
    }

    pub async fn settled(&mut self) {
        self.event("agent_settled").await;
    }

    /// Waits for a notice that holds `part`, and returns all of it.
    pub async fn notice(&mut self, part: &str) -> String {
        let holds = |record: &Value| notice_in(record).is_some_and(|text| text.contains(part));
        notice_in(&self.wait_for(&format!("a notice with {part:?}"), holds).await).unwrap().into()
    }

    /// Waits for the main agent's next call of `tool` to end.
    pub async fn tool_result(&mut self, tool: &str) -> ToolResult {
        let ends = |record: &Value| record["type"] == "tool_execution_end" && record["toolName"] == tool;
        let end = self.wait_for(&format!("the result of {tool}"), ends).await;
        let parts = end["result"]["content"].as_array().unwrap();
        ToolResult {
            text: parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            is_error: end["isError"] == true,
        }
    }

    /// Waits for a dialog to open, and returns its request: `title`, `options` and so on.
    pub async fn dialog(&mut self) -> Value {
        self.wait_for("a dialog", |record| DIALOGS.iter().any(|method| record["method"] == *method)).await
    }

    /// Picks the first option of `dialog` that holds `part`.
    pub async fn choose(&mut self, dialog: &Value, part: &str) {
        let option = dialog["options"].as_array().unwrap().iter().find(|text| text.as_str().unwrap().contains(part));
        let option = option.unwrap_or_else(|| panic!("no option has {part:?}: {dialog}"));
        self.answer(dialog, json!({ "value": option })).await;
    }

    /// `answer` is `{"value": …}`, `{"confirmed": …}` or `{"cancelled": true}`.
    pub async fn answer(&mut self, dialog: &Value, mut answer: Value) {
        answer["type"] = "extension_ui_response".into();
        answer["id"] = dialog["id"].clone();
        self.write(answer).await;
    }

    /// Every record that the waits so far have read, claimed or not.
    pub fn records(&self) -> impl Iterator<Item = &Value> {
        self.records.iter().map(|(record, _)| record)
    }

    pub fn notices(&self) -> Vec<&str> {
        self.records().filter_map(notice_in).collect()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The engine that Pi has started.
    #[track_caller]
    pub fn engine_pid(&self) -> u32 {
        let engines = children(self.pid, |word| word == "engine");
        assert_eq!(engines.len(), 1, "Pi should have one engine");
        engines[0]
    }

    /// The harness of an embedded engine.
    #[track_caller]
    pub fn harness(&self) -> &Harness {
        let Process::Embedded(headless) = &self.process else { panic!("the engine is in another process") };
        &headless.harness
    }

    /// Quits Pi, and asserts that it exits cleanly.
    pub async fn exit(self) {
        drop(self.input);
        let mut process = self.process;
        let (Process::Child(child) | Process::Embedded(Headless { process: child, .. })) = &mut process;
        assert_eq!(code_of(within("Pi to exit", child.wait()).await.unwrap()), 0, "Pi's exit status");
        if let Process::Embedded(headless) = process {
            within("the engine to stop", headless.stop()).await;
        }
    }

    async fn write(&mut self, record: Value) {
        self.input.write_all(format!("{record}\n").as_bytes()).await.expect("Pi reads its input");
    }
}

fn notice_in(record: &Value) -> Option<&str> {
    record["message"].as_str().filter(|_| record["method"] == "notify")
}
