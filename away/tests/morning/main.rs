//! The inbox, control, news and the brief on a virtual clock, beside the real goal, loop and permission modules.

mod brief;
mod control;
mod inbox;
mod news;

use std::sync::Arc;
use std::time::Duration;

use reins_away::inbox::Item;
use reins_away::{Away, Records};
use reins_core::bus::Fact;
use reins_core::testing::Fake;
use reins_core::{
    Agent, AgentId, Harness, Invocation, Module, Outcome, Prompt, Purpose, Seat, SessionEvent, StartReason, ToolCall,
    Usage, Verdict,
};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);

struct Night {
    fake: Arc<Fake>,
    harness: Harness,
}

impl Night {
    /// Nobody is there, and the user has said one thing.
    async fn new() -> Self {
        let fake = Fake::new();
        fake.record().has_ui = false;
        std::fs::write(fake.agent_dir().join("reins.toml"), "[permission]\nmode = 'auto'").unwrap();
        let night = Self { harness: Self::open(&fake, "night", StartReason::Opened).await, fake };
        night.say("Hello").await;
        night.settle();
        night
    }

    async fn open(fake: &Arc<Fake>, session: &str, reason: StartReason) -> Harness {
        let modules: Vec<Arc<dyn Module>> = vec![
            Arc::new(reins_permission::Permission::default()),
            Arc::new(reins_goal::Goals::default()),
            Arc::new(reins_loop::Pacemaker::default()),
            Arc::new(Away::default()),
        ];
        fake.open(session, reason, modules).await
    }

    async fn restart(&mut self) {
        self.harness = Self::open(&self.fake, "night", StartReason::Restarted).await;
    }

    fn records(&self) -> Records {
        Records::of(&self.harness)
    }

    fn open_items(&self) -> Vec<Item> {
        self.records().open_items(None).unwrap()
    }

    async fn say(&self, text: &str) {
        self.harness.receive(Prompt::typed(text)).await;
        self.harness.observe(&SessionEvent::RunStarted { automatic: false });
    }

    fn settle(&self) {
        self.end(Outcome::Completed);
    }

    fn end(&self, outcome: Outcome) {
        self.harness.observe(&SessionEvent::Settled { outcome, context_used: None });
    }

    async fn pass(&self, time: Duration) {
        self.harness.clock().sleep(time).await;
    }

    /// What the command said, or its error.
    async fn command(&self, line: &str) -> Result<String, String> {
        let (name, arguments) = line[1..].split_once(' ').unwrap_or((&line[1..], ""));
        self.harness.run_command(name, arguments).await.map_err(|error| error.to_string())?;
        Ok(self.fake.record().notices.last().cloned().unwrap_or_default())
    }

    async fn tool(&self, tool: &str, input: Value) -> Result<String, String> {
        let call = ToolCall { id: "call".into(), tool: tool.into(), input };
        let ran = self.harness.run_tool(Invocation { key: "key".into(), call, interrupted: Default::default() }).await;
        ran.map(|output| output.text).map_err(|error| error.to_string())
    }

    async fn ask(&self, question: &str) -> String {
        self.tool("ask_later", json!({ "question": question, "assumption": "SQLite" })).await.unwrap()
    }

    /// The command is only judged.
    async fn is_allowed(&self, command: &str) -> bool {
        let call = ToolCall { id: "call".into(), tool: "bash".into(), input: json!({ "command": command }) };
        !matches!(Seat::new(&self.harness, Agent::main()).check_call(&call).await, Verdict::Deny { .. })
    }

    /// A request of 100 tokens and a dollar, unless the gate refuses it.
    async fn spend(&self, agent: &str) -> bool {
        let seat = Seat::new(&self.harness, Agent { id: AgentId(agent.into()), ..Agent::main() });
        let usage = Usage { input: 100, cost: 1.0, ..Usage::default() };
        seat.request(Fake::model(), Purpose::Turn).await.map(|request| request.finish(usage, None)).is_ok()
    }

    /// The text of the next turn that reins starts within the hour.
    async fn turn(&self) -> Option<String> {
        let messages = tokio::time::timeout(HOUR, self.fake.next_turn()).await.ok()?;
        Some(messages.into_iter().map(|message| message.text).collect::<Vec<_>>().join("\n"))
    }

    async fn start_goal(&self, arguments: &str) {
        self.command(&format!("/goal {arguments}")).await.unwrap();
        self.turn().await.unwrap();
    }

    fn goal_state(&self) -> Option<String> {
        self.harness.goals()?.standing(&self.harness).map(|goal| goal.state)
    }

    fn publish(&self, fact: Fact) {
        self.harness.bus().publish(&fact).unwrap();
    }

    fn facts(&self) -> Vec<Fact> {
        let mut reader = self.harness.bus().read_after(0);
        std::iter::from_fn(|| reader.try_next().unwrap()).map(|event| event.fact).collect()
    }
}

fn failure(kind: reins_core::FailureKind, message: &str) -> Outcome {
    Outcome::Failed(reins_core::Failure { kind, message: message.into(), retry_after: None })
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
}
