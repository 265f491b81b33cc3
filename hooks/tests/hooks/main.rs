//! Hooks with real commands, on a harness whose main session the test plays.

mod commands;
mod events;
mod files;
mod stop;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reins_core::files::write_atomically;
use reins_core::testing::Fake;
use reins_core::*;
use reins_hooks::Hooks;
use serde_json::{Value, json};

struct Rig {
    fake: Arc<Fake>,
    harness: Harness,
    seat: Arc<Seat>,
}

fn hook(event: &str, matcher: &str, command: &str) -> String {
    format!("[[hooks]]\nevent = {event:?}\nmatcher = {matcher:?}\ncommand = {command:?}\n")
}

fn call(tool: &str, input: Value) -> ToolCall {
    ToolCall { id: "call".into(), tool: tool.into(), input }
}

fn denial(reason: &str) -> Verdict {
    Verdict::Deny { reason: reason.into() }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let mut looks = tokio::time::interval(Duration::from_millis(10));
    let met = async {
        while !condition() {
            looks.tick().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), met).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"));
}

const OURS: &str = "../agent/reins.toml";
const KIMIS: &str = "../kimi/config.toml";

impl Rig {
    async fn new(rules: &str) -> Self {
        Self::with(&[(OURS, rules)], Vec::new()).await
    }

    /// Paths are from the project.
    async fn with(files: &[(&str, &str)], mut modules: Vec<Arc<dyn Module>>) -> Self {
        let fake = Fake::new();
        // So that `quiet` waits for every hook.
        fake.record().has_ui = false;
        for (path, text) in files {
            write_atomically(&fake.cwd().join(path), text.as_bytes()).unwrap();
        }
        modules.push(Arc::new(Hooks::with_kimi_home(fake.cwd().with_file_name("kimi"))));
        let harness = fake.open("session", StartReason::Opened, modules).await;
        harness.quiet().await;
        Self { seat: Seat::new(&harness, Agent::main()), fake, harness }
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        write_atomically(&self.fake.cwd().join(path), contents.as_ref()).unwrap();
    }

    /// Empty if there is no such file.
    fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.fake.cwd().join(path)).unwrap_or_default()
    }

    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    async fn bash(&self) -> Verdict {
        self.seat.check_call(&call("bash", json!({ "command": "ls" }))).await
    }

    fn notices(&self) -> String {
        self.fake.record().notices.join("\n")
    }

    fn mirrored(&self, event: &str) -> Vec<Value> {
        let emitted = self.fake.record().emitted.clone().into_iter();
        emitted.filter(|(channel, _)| *channel == format!("hooks:{event}")).map(|(_, payload)| payload).collect()
    }

    fn will_answer(&self, answer: &str) {
        let mut record = self.fake.record();
        record.has_ui = true;
        record.answers.push_back(Some(answer.into()));
    }

    async fn report(&self) -> String {
        self.harness.run_command("hooks", "").await.unwrap();
        self.fake.record().notices.pop().unwrap()
    }

    async fn begin(&self, text: &str) {
        assert_eq!(self.harness.receive(Prompt::typed(text)).await, Interception::Continue);
        self.harness.observe(&SessionEvent::RunStarted { automatic: false });
    }

    fn settle(&self, outcome: Outcome) {
        self.harness.observe(&SessionEvent::Settled { outcome, context_used: None });
    }
}
