//! Every module on a fake host, which runs no command.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pi_reins::Modules;
use pi_reins::core::testing::Fake;
use pi_reins::core::{
    Agent, Ending, ErrorKind, Harness, Invocation, Outcome, Reply, Result, Seat, SessionEvent, StartReason, ToolCall,
    Verdict,
};
use pi_reins::hooks::{Hooks, Ran, Shell, Status};
use serde_json::Value;

/// On the virtual clock. A call may be right to wait for longer.
const PATIENCE: Duration = Duration::from_secs(20);

struct NoShell;

#[async_trait]
impl Shell for NoShell {
    async fn run(&self, _command: &str, _input: &[u8], _timeout: Duration) -> Ran {
        Ran { status: Status::Exited(0), stdout: String::new(), stderr: String::new() }
    }
}

pub struct Session {
    pub fake: Arc<Fake>,
    pub harness: Harness,
}

impl Session {
    pub async fn open() -> Self {
        let fake = Fake::new();
        fake.record().has_ui = false;
        fake.record().worker =
            Some(Arc::new(|_, _, _| Box::pin(async { Reply { ending: Ending::Finished, text: "{}".into() } })));
        let hooks = Hooks::with_kimi_home(fake.agent_dir().join("kimi")).run_by(Arc::new(NoShell));
        let harness = fake.open("fuzz", StartReason::Opened, Modules { hooks, ..Modules::default() }.all()).await;
        Self { fake, harness }
    }

    /// A relative path is in the agent folder.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.fake.agent_dir().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// What it said, unless it was refused.
    pub async fn command(&self, name: &str, arguments: &str) -> Option<String> {
        self.fake.record().notices.clear();
        accepted(self.harness.run_command(name, arguments.trim())).await?;
        Some(self.fake.record().notices.join("\n"))
    }

    pub async fn tool(&self, tool: &str, input: Value) -> Option<String> {
        let key = fastrand::u64(..).to_string();
        let call = ToolCall { id: key.clone(), tool: tool.into(), input };
        let invocation = Invocation { key, call, interrupted: Default::default() };
        accepted(self.harness.run_tool(invocation)).await.filter(|output| !output.is_error).map(|output| output.text)
    }

    pub async fn judge(&self, tool: &str, input: Value) -> Verdict {
        Seat::new(&self.harness, Agent::main())
            .check_call(&ToolCall { id: "call".into(), tool: tool.into(), input })
            .await
    }

    /// Lets whatever was accepted take effect.
    pub async fn pass_time(&self) {
        tokio::time::sleep(Duration::from_secs(61)).await;
        if self.harness.main_state().running {
            self.harness.observe(&SessionEvent::Settled { outcome: Outcome::Completed, context_used: Some(0.5) });
        }
    }

    pub async fn close(self) {
        self.harness.shut_down().await;
    }
}

async fn accepted<T>(action: impl Future<Output = Result<T>>) -> Option<T> {
    let refused = |error: &pi_reins::core::Error| {
        assert!(!error.cause.trim().is_empty(), "a refusal gives no cause");
        assert!(error.kind != ErrorKind::Storage || !error.cause.contains("store"), "it damaged the store: {error}");
    };
    tokio::time::timeout(PATIENCE, action).await.ok()?.inspect_err(refused).ok()
}
