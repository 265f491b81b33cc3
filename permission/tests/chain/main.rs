//! The chain in a session with no agent behind it, on a virtual clock. Commands here are judged, never run.

mod asking;
mod levels;
mod rules;

use std::path::Path;
use std::sync::Arc;

use reins_core::testing::Fake;
use reins_core::{Agent, AgentId, Harness, Question, Seat, StartReason, ToolCall, Verdict};
use reins_permission::Permission;
use serde_json::{Value, json};

struct Scene {
    fake: Arc<Fake>,
    harness: Harness,
}

impl Scene {
    /// A git project with `config` as the user's `[permission]` table, and nobody to ask.
    async fn new(config: &str) -> Self {
        let fake = Fake::new();
        fake.record().has_ui = false;
        write(&fake.cwd().join(".git/HEAD"), "");
        write(&fake.agent_dir().join("reins.toml"), &format!("[permission]\n{config}"));
        let harness = fake.open("session", StartReason::Opened, vec![Arc::new(Permission::default())]).await;
        Self { fake, harness }
    }

    async fn with_user(config: &str) -> Self {
        let scene = Self::new(config).await;
        scene.fake.record().has_ui = true;
        scene
    }

    async fn reopen(&mut self, reason: StartReason) {
        self.harness = self.fake.open("session", reason, vec![Arc::new(Permission::default())]).await;
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) {
        write(&self.fake.cwd().join(path), text);
    }

    fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.fake.cwd().join(name)).unwrap();
    }

    fn will_answer(&self, answers: &[&str]) {
        self.fake.record().answers.extend(answers.iter().map(|&answer| Some(answer.into())));
    }

    /// The titles of the dialogs since the last look.
    fn asked(&self) -> Vec<String> {
        let title = |(Question::Select { title, .. } | Question::Line { title } | Question::Edit { title, .. })| title;
        std::mem::take(&mut self.fake.record().questions).into_iter().map(title).collect()
    }

    /// Why the call was not allowed, if it was not.
    async fn refusal(&self, agent: Agent, call: &str) -> Option<String> {
        match Seat::new(&self.harness, agent).check_call(&parse(call)).await {
            Verdict::Allow | Verdict::Review | Verdict::Amend { .. } => None,
            Verdict::Deny { reason } => Some(reason),
        }
    }

    /// `allow`, or the number of the level that stopped the call; 19 is the fallback.
    async fn outcome(&self, agent: Agent, call: &str) -> String {
        const LEVELS: [(&str, u8); 10] = [
            ("agent-swarm-exclusive-deny", 1),
            ("auto-mode-ask-user-question-deny", 2),
            ("plan-mode-guard-deny", 3),
            ("user-configured-deny", 4),
            ("destructive-command-ask", 5),
            ("sensitive-file-access-ask", 6),
            ("git-control-path-access-ask", 7),
            ("user-configured-ask", 10),
            ("goal-start-review-ask", 13),
            ("fallback-ask", 19),
        ];
        let Some(reason) = self.refusal(agent, call).await else { return "allow".into() };
        let (_, level) =
            LEVELS.iter().find(|(name, _)| reason.starts_with(&format!("Not run ({name})"))).expect(&reason);
        format!("{} {level}", if reason.contains("kept for the user") { "ask" } else { "deny" })
    }

    async fn expect(&self, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for &(call, expected) in cases {
            let outcome = self.outcome(Agent::main(), call).await;
            wrong.extend((outcome != expected).then(|| format!("{call}: {outcome}, not {expected}")));
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

/// `$ command`, `tool path`, `tool {json}` or `tool`.
fn parse(call: &str) -> ToolCall {
    let (tool, input): (_, Value) = match call.split_once(' ').unwrap_or((call, "{}")) {
        ("$", command) => ("bash", json!({ "command": command })),
        (tool, input) if input.starts_with('{') => (tool, serde_json::from_str(input).unwrap()),
        (tool, path) => (tool, json!({ "path": path })),
    };
    ToolCall { id: "call".into(), tool: tool.into(), input }
}

fn worker(kind: &str) -> Agent {
    let read_only = kind == "reviewer";
    Agent { id: AgentId("agent-7".into()), kind: kind.into(), label: "src/parser.rs".into(), tools: None, read_only }
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
