//! The loop in a harness on a virtual clock, with the test playing the session and the goal.

mod budget;
mod commands;
mod compaction;
mod goals;
mod settings;
mod ticks;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reins_core::services::{GoalStanding, Goals};
use reins_core::testing::Fake;
use reins_core::*;
use reins_loop::Pacemaker;

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Goal(Mutex<Option<GoalStanding>>);

impl Module for Goal {
    fn name(&self) -> &'static str {
        "goal"
    }

    fn goals(&self) -> Option<&dyn Goals> {
        Some(self)
    }
}

impl Goals for Goal {
    fn standing(&self, _: &Harness) -> Option<GoalStanding> {
        self.0.lock().unwrap().clone()
    }

    fn pause(&self, _: &Harness, reason: &str) -> Result<()> {
        panic!("nothing here should pause the goal: {reason}")
    }

    fn rouse(&self, _: &Harness) -> Result<()> {
        self.0.lock().unwrap().as_mut().unwrap().waiting = false;
        Ok(())
    }
}

fn goal(state: &str) -> GoalStanding {
    GoalStanding {
        id: "first".into(),
        objective: "make the tests pass".into(),
        state: state.into(),
        waiting: false,
        has_next: false,
        continuations: 4,
        turns: 9,
        tokens: 1200,
        token_budget: Some(80_000),
    }
}

struct Rig {
    fake: Arc<Fake>,
    goal: Arc<Goal>,
    harness: Harness,
}

impl Rig {
    async fn new() -> Self {
        Self::open(Fake::new(), Arc::default(), "one").await
    }

    async fn looping(arguments: &str) -> Self {
        let rig = Self::new().await;
        rig.run(arguments).await;
        rig
    }

    async fn open(fake: Arc<Fake>, goal: Arc<Goal>, session: &str) -> Self {
        let harness = fake.open(session, StartReason::Opened, vec![goal.clone(), Arc::new(Pacemaker::default())]).await;
        Self { fake, goal, harness }
    }

    /// Under another name, that is a fork.
    async fn reopen(self, session: &str, downtime: Duration) -> Self {
        self.harness.shut_down().await;
        self.harness.clock().skip(downtime);
        Self::open(self.fake, self.goal, session).await
    }

    /// Types `/loop`, and returns the last thing that the user was told.
    async fn run(&self, arguments: &str) -> String {
        self.harness.run_command("loop", arguments).await.unwrap();
        self.notice()
    }

    fn notice(&self) -> String {
        self.fake.record().notices.last().cloned().unwrap_or_default()
    }

    fn footer(&self) -> String {
        self.fake.record().status.get("loop").cloned().unwrap_or_default()
    }

    fn will_answer(&self, answers: &[&str]) {
        self.fake.record().answers.extend(answers.iter().map(|&answer| Some(answer.into())));
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.fake.agent_dir().join(name), contents).unwrap();
    }

    fn set_goal(&self, goal: Option<GoalStanding>) {
        *self.goal.0.lock().unwrap() = goal;
        self.harness.wakes().reconsider();
    }

    fn start_typed_run(&self) {
        self.harness.observe(&SessionEvent::RunStarted { automatic: false });
    }

    fn settle(&self, context_used: f64) {
        self.harness.observe(&SessionEvent::Settled { outcome: Outcome::Completed, context_used: Some(context_used) });
    }

    /// Lets a little over `minutes` pass, ending each run at once. Returns what started them.
    async fn pass(&self, minutes: u32) -> Vec<String> {
        self.pass_with_context(minutes, 0.1).await
    }

    async fn pass_with_context(&self, minutes: u32, context_used: f64) -> Vec<String> {
        let mut turns = Vec::new();
        let agent = async {
            loop {
                turns.push(self.fake.next_turn().await.into_iter().map(|message| message.text).collect());
                self.settle(context_used);
            }
        };
        let _: Result<(), _> = tokio::time::timeout(MINUTE * minutes + Duration::from_secs(5), agent).await;
        turns
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
