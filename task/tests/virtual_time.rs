//! Tasks on a virtual clock. A stand-in for the swarm module does the work: the prompt says for how many milliseconds.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reins_core::background::{Conclusion, Journal, Launcher, Prepared};
use reins_core::bus::Fact;
use reins_core::testing::Fake;
use reins_core::*;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

const HOUR_MS: u64 = 3_600_000;
const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
struct Sleepers(Mutex<Vec<Duration>>);

impl Module for Sleepers {
    fn name(&self) -> &'static str {
        "sleepers"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}

#[async_trait]
impl Launcher for Sleepers {
    async fn prepare(&self, harness: &Harness, invocation: &Invocation) -> Result<Prepared> {
        tokio::task::yield_now().await;
        let (mut all, prompt) = (self.0.lock().unwrap(), invocation.call.text("prompt").unwrap());
        all.push(Duration::from_millis(prompt.parse().unwrap()));
        let output_path = invocation.call.text("output_path").map(|path| harness.host().resolve(path));
        Ok(Prepared { swarm: all.len() as u32 - 1, description: prompt.into(), output_path })
    }

    async fn run(
        &self,
        harness: &Harness,
        at: u32,
        stop: CancellationToken,
        _: Journal,
    ) -> Result<(Conclusion, String)> {
        let time = self.0.lock().unwrap()[at as usize];
        let slept = harness.closing().run_until_cancelled(stop.run_until_cancelled(sleep(time))).await.flatten();
        Ok((slept.map_or(Conclusion::Aborted { reason: "woken".into() }, |()| Conclusion::Completed), "report".into()))
    }

    fn report(&self, _: &Harness, _: u32, bytes: usize) -> Result<String> {
        Ok("r".repeat(bytes))
    }
}

struct Rig {
    fake: Arc<Fake>,
    sleepers: Arc<Sleepers>,
    harness: Harness,
    calls: AtomicU32,
}

impl Rig {
    async fn new() -> Self {
        Self::open(Fake::new(), Arc::default(), "session", StartReason::Opened).await
    }

    async fn open(fake: Arc<Fake>, sleepers: Arc<Sleepers>, session: &str, reason: StartReason) -> Self {
        let harness = fake.open(session, reason, vec![sleepers.clone(), Arc::new(reins_task::Tasks::default())]).await;
        let calls = AtomicU32::new(sleepers.0.lock().unwrap().len() as u32 * 1000);
        Self { fake, sleepers, harness, calls }
    }

    async fn again(self, reason: StartReason) -> Self {
        Self::open(self.fake, self.sleepers, "session", reason).await
    }

    async fn call_as(&self, key: String, tool: &str, input: Value) -> Result<String> {
        let call = ToolCall { id: key.clone(), tool: tool.into(), input };
        Ok(self.harness.run_tool(Invocation { key, call, interrupted: CancellationToken::new() }).await?.text)
    }

    async fn call(&self, tool: &str, input: Value) -> Result<String> {
        self.call_as(self.calls.fetch_add(1, Ordering::Relaxed).to_string(), tool, input).await
    }

    async fn start(&self, milliseconds: u64) -> Result<String> {
        Ok(id_in(&self.call("run_background", json!({ "prompt": milliseconds.to_string() })).await?))
    }

    async fn list(&self) -> String {
        self.call("task_list", json!({})).await.unwrap()
    }

    fn settle(&self) {
        self.harness.observe(&SessionEvent::Settled { outcome: Outcome::Completed, context_used: None });
    }

    fn user_speaks(&self) {
        self.harness.observe(&SessionEvent::RunStarted { automatic: false });
        self.settle();
    }

    /// The messages of the next turn, if one starts within a day.
    async fn turn(&self) -> Option<Vec<String>> {
        let turn = timeout(DAY, self.fake.next_turn()).await.ok()?;
        self.settle();
        Some(turn.into_iter().map(|message| message.text).collect())
    }

    fn log_of(&self, id: &str) -> PathBuf {
        self.harness.transcripts().join(id)
    }
}

fn id_in(text: &str) -> String {
    text[text.find("bg-").unwrap()..][..11].into()
}

#[tokio::test(start_paused = true)]
async fn the_fifty_first_task_is_refused_until_one_ends() {
    let rig = Rig::new().await;
    rig.start(1000).await.unwrap();
    for _ in 0..48 {
        rig.start(HOUR_MS).await.unwrap();
    }
    let (fiftieth, beside_it) = tokio::join!(rig.start(HOUR_MS), rig.start(HOUR_MS));
    assert_eq!((fiftieth.is_ok(), beside_it.unwrap_err().cause.contains("at most 50 tasks")), (true, true));
    assert_eq!(rig.fake.record().status["tasks"], "50 tasks");
    rig.turn().await.unwrap();
    rig.start(HOUR_MS).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_cap_can_be_set_and_a_bad_one_is_named() {
    let rig = Rig::new().await;
    std::fs::write(rig.harness.config().path(), "[task]\nmax_running = 0\n").unwrap();
    assert!(rig.start(1).await.unwrap_err().cause.contains("reins.toml:2"));
    std::fs::write(rig.harness.config().path(), "[task]\nmax_running = 1\n\n").unwrap();
    assert_eq!([rig.start(HOUR_MS).await.is_ok(), rig.start(HOUR_MS).await.is_ok()], [true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_made_again_after_a_restart_starts_nothing_twice() {
    let rig = Rig::new().await;
    let first = rig.call_as("key".into(), "run_background", json!({ "prompt": "5000" })).await;
    let rig = rig.again(StartReason::Restarted).await;
    assert_eq!(rig.call_as("key".into(), "run_background", json!({ "prompt": "5000" })).await, first);
    assert_eq!((rig.turn().await.unwrap().len(), rig.turn().await), (1, None));
}

#[tokio::test(start_paused = true)]
async fn results_close_together_share_a_turn_and_its_room() {
    let rig = Rig::new().await;
    for at in 0..10 {
        rig.start(1000 + at * 300).await.unwrap();
    }
    let turn = rig.turn().await.unwrap();
    assert_eq!(turn.len(), 10);
    assert!((50_000..53_000).contains(&turn.concat().len()));
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_results_does_not_put_off_the_first_for_ever() {
    let (rig, began) = (Rig::new().await, Instant::now());
    for at in 0..40 {
        rig.start(at * 700).await.unwrap();
    }
    rig.turn().await.unwrap();
    assert!(began.elapsed() < Duration::from_secs(6));
}

#[tokio::test(start_paused = true)]
async fn moving_in_the_tree_leaves_a_task_alone() {
    let rig = Rig::new().await;
    let id = rig.start(HOUR_MS).await.unwrap();
    rig.harness.branch_changed(Default::default());
    assert!(rig.harness.status()[0].starts_with(&format!("{id}  running")));
    assert!(rig.turn().await.unwrap()[0].contains("state=\"completed\""));
}

#[tokio::test(start_paused = true)]
async fn a_wait_runs_out_after_two_minutes_and_leaves_the_task_going() {
    let (rig, began) = (Rig::new().await, Instant::now());
    let id = rig.start(HOUR_MS).await.unwrap();
    let waited = rig.call("task_output", json!({ "task_id": id, "block": true })).await.unwrap();
    assert_eq!((began.elapsed().as_secs(), waited.starts_with("<task state=\"running\"")), (120, true));
    assert!(rig.turn().await.unwrap()[0].contains("state=\"completed\""));
}

#[tokio::test(start_paused = true)]
async fn a_reopened_session_holds_results_for_the_user_even_across_a_reload() {
    let rig = Rig::new().await;
    rig.start(HOUR_MS).await.unwrap();
    let rig = rig.again(StartReason::Opened).await.again(StartReason::Restarted).await;
    assert_eq!(rig.turn().await, None);
    rig.user_speaks();
    assert!(rig.turn().await.unwrap()[0].contains("stop_reason=\"process_restart\""));
}

#[tokio::test(start_paused = true)]
async fn age_makes_a_lost_task_stale_but_rewrites_no_outcome() {
    let rig = Rig::new().await;
    rig.harness.observe(&SessionEvent::RunStarted { automatic: false });
    let (done, lost) = (rig.start(1).await.unwrap(), rig.start(HOUR_MS).await.unwrap());
    sleep(Duration::from_secs(1)).await;
    rig.harness.shut_down().await;
    sleep(8 * DAY).await;
    let rig = rig.again(StartReason::Opened).await;
    sleep(DAY).await;
    let list = rig.list().await;
    assert!(
        list.contains(&format!("{done}  completed")) && list.contains(&format!("{lost}  failed (stale_7d)")),
        "{list}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_week_after_delivery_the_record_and_log_go_from_any_session_and_the_output_file_stays() {
    let rig = Rig::new().await;
    let output = rig.fake.cwd().join("out.md");
    std::fs::write(&output, "kept").unwrap();
    let id = id_in(&rig.call("run_background", json!({ "prompt": "1", "output_path": "out.md" })).await.unwrap());
    rig.turn().await.unwrap();
    let log = rig.log_of(&id);
    let other = Rig::open(rig.fake, rig.sleepers, "other", StartReason::Opened).await;
    assert!(!other.list().await.contains(&id));
    sleep(DAY * 7 - DAY / 24).await;
    assert!(log.exists());
    sleep(DAY / 8).await;
    assert_eq!((log.exists(), output.exists()), (false, true));
    assert_eq!(other.again(StartReason::Opened).await.list().await, "This session has no background tasks.");
}

#[tokio::test(start_paused = true)]
async fn a_damaged_record_is_warned_of_once_and_costs_no_other() {
    let rig = Rig::new().await;
    let (torn, whole) = (rig.start(HOUR_MS).await.unwrap(), rig.start(HOUR_MS).await.unwrap());
    rig.harness.store().with(|db| db.execute("UPDATE tasks SET task = '{\"id' WHERE id = ?", [&torn])).unwrap();
    let rig = rig.again(StartReason::Restarted).await;
    assert!(rig.list().await.starts_with(&format!("{whole}  running")));
    assert_eq!(id_in(&rig.turn().await.unwrap().concat()), whole);
    assert_eq!(rig.fake.record().notices.iter().filter(|notice| notice.contains("damaged")).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_the_store_refuses_is_stored_and_told_once_it_has_room() {
    let rig = Rig::new().await;
    let id = rig.start(1000).await.unwrap();
    let refuse_writes = |on: bool| rig.harness.store().with(|db| db.pragma_update(None, "query_only", on)).unwrap();
    refuse_writes(true);
    sleep(Duration::from_secs(600)).await;
    assert_eq!(rig.fake.record().notices.len(), 1);
    refuse_writes(false);
    let turn = rig.turn().await.unwrap().concat();
    assert!(turn.contains(&format!("state=\"completed\" id=\"{id}\"")), "{turn}");
}

/// Recovers just before the tasks do, and leaves them a store that takes no writes.
struct DiskFiller;

#[async_trait]
impl Module for DiskFiller {
    fn name(&self) -> &'static str {
        "filler"
    }

    async fn recover(&self, harness: &Harness, _: StartReason) -> Result<()> {
        harness.store().with(|db| db.pragma_update(None, "query_only", true))
    }
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_fills_during_recovery_loses_no_result() {
    let rig = Rig::new().await;
    let id = rig.start(HOUR_MS).await.unwrap();
    let modules: Vec<Arc<dyn Module>> = vec![Arc::new(DiskFiller), Arc::new(reins_task::Tasks::default())];
    let rig = Rig { harness: rig.fake.open("session", StartReason::Opened, modules).await, ..rig };
    rig.user_speaks();
    assert_eq!(rig.turn().await, None);
    rig.harness.store().with(|db| db.pragma_update(None, "query_only", false)).unwrap();
    assert!(rig.turn().await.unwrap().concat().contains(&id));
}

#[tokio::test(start_paused = true)]
async fn a_long_list_shows_what_runs_and_the_latest_fifty_that_ended() {
    let rig = Rig::new().await;
    let running = rig.start(HOUR_MS).await.unwrap();
    for _ in 0..53 {
        rig.start(1).await.unwrap();
        rig.turn().await.unwrap();
    }
    let list = rig.list().await;
    assert_eq!(
        (id_in(&list), list.lines().count(), list.lines().last()),
        (running, 52, Some("3 older tasks not shown"))
    );
}

#[tokio::test(start_paused = true)]
async fn other_modules_hear_of_each_start_and_end() {
    let rig = Rig::new().await;
    let task = rig.start(HOUR_MS).await.unwrap();
    rig.call("task_stop", json!({ "task_id": format!(" {} ", task.to_uppercase()), "reason": "enough" }))
        .await
        .unwrap();
    let (mut reader, description) = (rig.harness.bus().read_after(0), HOUR_MS.to_string());
    let facts: Vec<_> = std::iter::from_fn(|| reader.try_next().unwrap()).map(|event| event.fact).collect();
    let started = Fact::TaskStarted { task: task.clone(), description: description.clone() };
    assert_eq!(
        facts,
        [started, Fact::TaskEnded { task, description, state: "aborted".into(), reason: Some("enough".into()) }]
    );
}

#[tokio::test(start_paused = true)]
async fn an_unattended_shell_command_gets_an_hour_unless_it_has_a_timeout() {
    let rig = Rig::new().await;
    let seat = Seat::new(&rig.harness, Agent::main());
    let judge = async |input| seat.check_call(&ToolCall { id: "1".into(), tool: "bash".into(), input }).await;
    assert_eq!(judge(json!({ "command": "make" })).await, Verdict::Allow);
    rig.harness.observe(&SessionEvent::RunStarted { automatic: true });
    let arguments = json!({ "timeout": 3600 }).as_object().unwrap().clone();
    assert_eq!(judge(json!({ "command": "make" })).await, Verdict::Amend { arguments });
    assert_eq!(judge(json!({ "command": "make", "timeout": 9000 })).await, Verdict::Allow);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_the_session_does_meanwhile_each_task_is_told_exactly_once(
        steps in prop::collection::vec((0..9_u8, 0..3000_u64), 1..40),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        let (mut started, mut told) = (Vec::new(), Vec::new());
        runtime.block_on(async {
            let mut rig = Rig::new().await;
            for (step, milliseconds) in steps {
                match step {
                    0..3 => started.push(rig.start(milliseconds).await.unwrap()),
                    3 => rig = rig.again(StartReason::Restarted).await,
                    4 => rig = rig.again(StartReason::Opened).await,
                    5 => rig.harness.observe(&SessionEvent::CompactionStarted),
                    6 => rig.user_speaks(),
                    _ => sleep(Duration::from_millis(milliseconds)).await,
                }
            }
            rig.user_speaks();
            while let Some(turn) = rig.turn().await {
                told.extend(turn.iter().map(|message| id_in(message)));
            }
        });
        started.sort();
        told.sort();
        prop_assert_eq!(told, started);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_a_call_returned_is_told_again_only_if_the_host_never_had_it() {
    for has_arrived in [false, true] {
        let rig = Rig::new().await;
        let id = rig.start(1000).await.unwrap();
        rig.harness.observe(&SessionEvent::RunStarted { automatic: false });
        let output = rig.call_as("wait".into(), "task_output", json!({ "task_id": id, "block": true })).await.unwrap();
        if has_arrived {
            rig.harness.observe(&SessionEvent::CallFinished { id: "wait".into(), succeeded: true, output });
        }
        assert_eq!(rig.again(StartReason::Restarted).await.turn().await.is_none(), has_arrived);
    }
}
