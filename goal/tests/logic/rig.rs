//! A harness with the goal module in it, and the moves that a user, a model and Pi can make.

use std::sync::{Arc, Mutex};
pub use std::time::Duration;

use reins_core::services::Workers;
pub use reins_core::testing::Fake;
pub use reins_core::*;
pub use reins_goal::{Actor, Goals, Report};
pub use serde_json::{Value, json};

pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
/// What each request costs: 100 tokens and a cent.
pub const USAGE: Usage =
    Usage { input: 80, output: 15, cache_read: 1000, cache_write: 5, cost: 0.01, estimated: false };

/// Stands in for the swarm module, and records what it is told.
#[derive(Default)]
pub struct Crew(pub Mutex<Vec<&'static str>>);

impl Module for Crew {
    fn name(&self) -> &'static str {
        "swarm"
    }

    fn workers(&self) -> Option<&dyn Workers> {
        Some(self)
    }
}

#[async_trait::async_trait]
impl Workers for Crew {
    fn live_swarms(&self) -> Vec<reins_core::glance::SwarmGlance> {
        Vec::new()
    }

    fn swarms(&self, _: &Harness, _: u32) -> Result<Vec<reins_core::glance::SwarmGlance>> {
        Ok(Vec::new())
    }

    fn changes(&self) -> tokio::sync::watch::Receiver<()> {
        tokio::sync::watch::channel(()).1
    }

    fn stop_member(&self, _: &Harness, _: &AgentId) -> bool {
        false
    }

    async fn steer(&self, _: &AgentId, _: &str) -> Result<()> {
        Ok(())
    }

    fn running(&self) -> Vec<Agent> {
        Vec::new()
    }

    fn is_read_only(&self, _: &Harness, _: &str) -> bool {
        false
    }

    fn kind_of(&self, _: &Harness, _: &AgentId) -> Option<String> {
        None
    }

    fn abort_all(&self, _: &str) {
        self.0.lock().unwrap().push("abort");
    }

    fn resume_parked(&self, _: &Harness) -> Result<bool> {
        self.0.lock().unwrap().push("resume");
        Ok(true)
    }
}

pub struct Rig {
    pub fake: Arc<Fake>,
    pub harness: Harness,
    pub goals: Goals,
    pub crew: Arc<Crew>,
}

impl Rig {
    pub async fn new() -> Self {
        Self::open(Fake::new(), "session-abc123", StartReason::Opened).await
    }

    /// With a goal whose first run has begun.
    pub async fn pursuing(arguments: &str) -> Self {
        let rig = Self::new().await;
        rig.goal(arguments).await;
        rig.woken().await;
        rig
    }

    pub async fn open(fake: Arc<Fake>, session: &str, reason: StartReason) -> Self {
        let (goals, crew) = (Goals::default(), Arc::new(Crew::default()));
        let harness = fake.open(session, reason, vec![Arc::new(goals.clone()), crew.clone()]).await;
        Self { fake, harness, goals, crew }
    }

    pub async fn reopen(self, reason: StartReason) -> Self {
        Self::open(self.fake, &self.harness.session().0, reason).await
    }

    pub fn config(&self, toml: &str) {
        std::fs::write(self.harness.config().path(), toml).unwrap();
    }

    pub fn will_answer(&self, answers: &[&str]) {
        self.fake.record().answers.extend(answers.iter().map(|&answer| Some(answer.into())));
    }

    /// Returns the last notice.
    pub async fn command(&self, name: &str, arguments: &str) -> String {
        self.harness.run_command(name, arguments).await.unwrap_or_else(|error| panic!("{arguments}: {error}"));
        self.notice()
    }

    pub async fn goal(&self, arguments: &str) -> String {
        self.command("goal", arguments).await
    }

    pub async fn refusal(&self, name: &str, arguments: &str) -> String {
        self.harness.run_command(name, arguments).await.expect_err(arguments).to_string()
    }

    pub fn notice(&self) -> String {
        self.fake.record().notices.last().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        self.goals.report(&self.harness).expect("there is a goal")
    }

    #[track_caller]
    pub fn status(&self) -> &'static str {
        self.report().status
    }

    #[track_caller]
    pub fn used(&self, budget: &str) -> u64 {
        self.report().budgets[budget]["used"].as_u64().unwrap()
    }

    /// The next wake's text, and the seconds until it came. `None` if 12 hours go by without one.
    pub async fn next_wake(&self) -> Option<(u64, String)> {
        let began = tokio::time::Instant::now();
        let messages = tokio::time::timeout(HOUR * 12, self.fake.next_turn()).await.ok()?;
        // The arbiter finishes the delivery.
        tokio::task::yield_now().await;
        let seconds = began.elapsed().as_secs_f64().round() as u64;
        Some((seconds, messages.into_iter().map(|message| message.text).collect()))
    }

    pub async fn woken_after(&self, delay: Duration) -> String {
        let (seconds, text) = self.next_wake().await.expect("a wake comes");
        // The time of day moves with the real clock as well, which can bring a deadline a little nearer.
        assert!((delay.as_secs() * 9 / 10..=delay.as_secs()).contains(&seconds), "after {seconds} s: {text}");
        text
    }

    pub async fn woken(&self) -> String {
        self.woken_after(Duration::ZERO).await
    }

    pub async fn assert_never_woken(&self) {
        assert_eq!(self.next_wake().await, None);
    }

    pub async fn user_types(&self, text: &str) {
        self.harness.receive(Prompt::typed(text)).await;
        if !self.harness.main_state().running {
            self.harness.observe(&SessionEvent::RunStarted { automatic: false });
        }
    }

    pub fn worker(&self) -> Arc<Seat> {
        Seat::new(&self.harness, Agent { id: AgentId("agent-1".into()), ..Agent::main() })
    }

    /// Whether the request was let through. If so, it is paid for.
    pub async fn request_by(&self, seat: &Arc<Seat>, purpose: Purpose) -> bool {
        seat.request(Fake::model(), purpose).await.map(|request| request.finish(USAGE, None)).is_ok()
    }

    pub async fn request(&self, purpose: Purpose) -> bool {
        self.request_by(&Seat::new(&self.harness, Agent::main()), purpose).await
    }

    async fn respond(&self, calls: Vec<ToolCall>) {
        assert!(self.request(Purpose::Turn).await, "the request was refused");
        self.harness.observe(&SessionEvent::Responded { text: "Some words.".into(), calls });
    }

    /// A turn with no call, and the end of the run.
    pub async fn says_something(&self) {
        self.respond(Vec::new()).await;
        self.settle(Outcome::Completed);
    }

    /// A turn that runs a shell command.
    pub async fn runs(&self, command: &str, output: &str) {
        self.respond(vec![call("bash", json!({ "command": command }))]).await;
        self.finish_call(output);
    }

    /// A turn that calls one of the module's tools.
    pub async fn calls(&self, tool: &str, input: Value) -> ToolOutput {
        let call = call(tool, input);
        self.respond(vec![call.clone()]).await;
        let ran = self.harness.run_tool(Invocation { key: "key".into(), call, interrupted: Default::default() }).await;
        let output = ran.unwrap_or_else(|error| ToolOutput { is_error: true, ..error.to_string().into() });
        self.finish_call(&output.text);
        if output.ends_run {
            self.settle(Outcome::Completed);
        }
        output
    }

    pub async fn is_refused(&self, tool: &str, input: Value, why: &str) {
        let output = self.calls(tool, input).await;
        assert!(output.is_error, "{output:?}");
        assert_has(&output.text, &[why]);
    }

    pub async fn claims(&self) -> ToolOutput {
        self.calls("update_goal", json!({ "status": "complete", "verified": true, "reason": "see proof.txt" })).await
    }

    fn finish_call(&self, output: &str) {
        self.harness.observe(&SessionEvent::CallFinished { id: "call".into(), succeeded: true, output: output.into() });
    }

    pub fn settle(&self, outcome: Outcome) {
        self.harness.observe(&SessionEvent::Settled { outcome, context_used: None });
    }

    pub fn fails(&self, kind: FailureKind, retry_after: Option<Duration>) {
        self.settle(Outcome::Failed(Failure { kind, message: "the provider said no".into(), retry_after }));
    }

    pub fn shell_exits(&self, code: i32) {
        self.fake.record().shell =
            Some(Arc::new(move |_| ShellOutcome { exit_code: Some(code), output: "2 failed".into() }));
    }

    /// The judge makes one request, and gives this reply. `proof.txt` holds "all 12 pass".
    pub fn judge_says(&self, ending: Ending, review: &'static str) {
        std::fs::write(self.fake.cwd().join("proof.txt"), "all 12 pass\n").unwrap();
        self.fake.record().worker = Some(Arc::new(move |seat, spec, _| {
            assert_eq!((spec.bare, spec.fork, spec.tools.join(" ")), (true, false, "read grep find ls".into()));
            let ending = ending.clone();
            Box::pin(async move {
                seat.request(Fake::model(), Purpose::Turn).await.unwrap().finish(USAGE, None);
                Reply { ending, text: review.into() }
            })
        }));
    }
}

pub const ACCEPT: &str = "QUOTE proof.txt: all 12 pass\nVERDICT: accept";

pub fn call(tool: &str, input: Value) -> ToolCall {
    ToolCall { id: "call".into(), tool: tool.into(), input }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert_eq!(parts.iter().find(|part| !text.contains(**part)), None, "missing from:\n{text}");
}
