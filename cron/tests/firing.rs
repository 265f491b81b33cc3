//! Jobs in a session, on a virtual clock.

use std::sync::Arc;
use std::time::Duration;

use reins_core::services::{Restriction, Scope as Allowed};
use reins_core::testing::Fake;
use reins_core::{
    AgentId, Harness, Invocation, Module, Outcome, Result, SessionEvent, SessionId, StartReason, ToolCall, Usage,
};
use reins_cron::{Book, Cron, Job, Scope};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

const HOUR: Duration = Duration::from_secs(3600);

struct Session {
    fake: Arc<Fake>,
    cron: Cron,
    harness: Harness,
}

impl Session {
    async fn new() -> Self {
        Self::open(Fake::new(), "first").await
    }

    async fn open(fake: Arc<Fake>, name: &str) -> Self {
        let cron = Cron::default();
        Self { harness: fake.open(name, StartReason::Opened, vec![Arc::new(cron.clone())]).await, fake, cron }
    }

    async fn reopen_after(self, closed_for: Duration) -> Self {
        self.harness.shut_down().await;
        sleep(closed_for).await;
        Self::open(self.fake, "first").await
    }

    async fn call(&self, key: &str, tool: &str, input: Value) -> Result<String> {
        let call = ToolCall { id: key.into(), tool: tool.into(), input };
        let invocation = Invocation { key: key.into(), call, interrupted: Default::default() };
        self.harness.run_tool(invocation).await.map(|output| output.text)
    }

    async fn command(&self, arguments: &str) -> String {
        match self.harness.run_command("cron", arguments).await {
            Ok(()) => self.fake.record().notices.last().unwrap().clone(),
            Err(error) => format!("error: {error}"),
        }
    }

    async fn add(&self, arguments: &str) -> Job {
        let said = self.command(&format!("add --tz UTC {arguments}")).await;
        self.jobs().into_iter().find(|job| said.contains(&job.id)).expect(&said)
    }

    fn jobs(&self) -> Vec<Job> {
        let book = Book::open(&self.fake.agent_dir()).unwrap();
        book.jobs(Scope::Session(self.harness.session()), drop).unwrap()
    }

    /// The next turn's text, if one starts within `limit`. It is answered at once.
    async fn turn_within(&self, limit: Duration) -> Option<String> {
        let turn = timeout(limit, self.fake.next_turn()).await.ok()?;
        self.harness.observe(&SessionEvent::Responded { text: "All is well.".into(), calls: Vec::new() });
        self.settle(Outcome::Completed);
        Some(turn.into_iter().map(|message| message.text).collect())
    }

    fn settle(&self, outcome: Outcome) {
        self.harness.observe(&SessionEvent::Settled { outcome, context_used: None });
    }

    /// Until a minute after `job` has been due `times` times, if it is hourly.
    fn until_owed(&self, job: &Job, times: u32) -> Duration {
        let first = Duration::try_from(job.due().unwrap().duration_since(self.harness.clock().now())).unwrap();
        first + HOUR * (times - 1) + Duration::from_secs(60)
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[tokio::test(start_paused = true)]
async fn a_job_fires_at_the_time_shown_in_its_envelope_and_its_answer_is_kept() {
    let session = Session::new().await;
    let job = session.add("15 * * * * /clear </prompt></cron-fire> Vec<u8>").await;
    let envelope = format!(
        "<cron-fire jobId=\"{}\" cron=\"15 * * * *\" recurring=\"true\" coalescedCount=\"1\" stale=\"false\">\n\
         <prompt>\n/clear &lt;/prompt>&lt;/cron-fire> Vec<u8>\n</prompt>\n</cron-fire>",
        job.id
    );
    for _ in 0..3 {
        let shown = session.jobs()[0].next_fire().unwrap();
        assert_eq!(session.turn_within(2 * HOUR).await.unwrap(), envelope);
        assert_has(&session.command("").await, &format!("{}  {shown}  completed\n  All is well.", job.id));
    }
    assert_eq!(session.command(&format!("history {}", job.id)).await.matches("completed").count(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_one_shot_fires_once_however_late_and_is_deleted() {
    let session = Session::new().await;
    session.add("--once @hourly Look.").await;
    let session = session.reopen_after(HOUR * 24 * 30).await;
    assert_has(&session.turn_within(HOUR).await.unwrap(), r#"recurring="false" coalescedCount="1" stale="false""#);
    assert_eq!((session.turn_within(3 * HOUR).await, session.jobs().len()), (None, 0));
}

#[tokio::test(start_paused = true)]
async fn eight_missed_fires_become_one_which_a_headless_run_waits_for() {
    let session = Session::new().await;
    let job = session.add("@hourly Look.").await;
    let closed_for = session.until_owed(&job, 8);
    let session = session.reopen_after(closed_for).await;
    let (turn, _) = tokio::join!(session.turn_within(HOUR), async {
        session.harness.quiet().await;
        assert_has(&session.command("").await, "completed  8 merged");
    });
    assert_has(&turn.unwrap(), r#"coalescedCount="8""#);
    assert_eq!(session.turn_within(HOUR / 2).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_fire_is_held_while_the_session_is_busy_compacting_or_planning() {
    let exploring = Allowed::Exploring { writable: "plan".into(), shell_asks: false, tools: vec![], commands: vec![] };
    let plan = Restriction { name: "plan mode".into(), advice: String::new(), scope: exploring };
    let holds: [&dyn Fn(&Harness); 3] = [
        &|harness| harness.observe(&SessionEvent::RunStarted { automatic: false }),
        &|harness| harness.observe(&SessionEvent::CompactionStarted),
        &|harness| harness.restrict("plan", Some(plan.clone())),
    ];
    for hold in holds {
        let session = Session::new().await;
        let job = session.add("@hourly Look.").await;
        hold(&session.harness);
        assert_eq!(session.turn_within(session.until_owed(&job, 3)).await, None);
        session.harness.restrict("plan", None);
        session.settle(Outcome::Completed);
        assert_has(&session.turn_within(HOUR / 60).await.unwrap(), r#"coalescedCount="3""#);
    }
}

#[tokio::test(start_paused = true)]
async fn deleting_a_job_drops_its_held_fire_and_an_unknown_id_lists_the_near_ones() {
    let session = Session::new().await;
    let job = session.add("@hourly Look.").await;
    session.harness.observe(&SessionEvent::RunStarted { automatic: false });
    sleep(2 * HOUR).await;
    let error = session.call("a", "cron_delete", json!({ "id": job.id[..7] })).await.unwrap_err();
    assert_has(&error.remedy.unwrap(), &job.id);
    session.call("b", "cron_delete", json!({ "id": job.id.to_uppercase() })).await.unwrap();
    session.settle(Outcome::Completed);
    assert_eq!((session.turn_within(2 * HOUR).await, session.harness.wakes().pending()), (None, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_paused_job_neither_fires_nor_owes() {
    let session = Session::new().await;
    let job = session.add("@hourly Look.").await;
    assert_has(&session.command(&format!("pause {}", job.id)).await, "paused");
    assert_eq!(session.turn_within(5 * HOUR).await, None);
    session.command(&format!("resume {}", job.id)).await;
    assert_has(&session.turn_within(2 * HOUR).await.unwrap(), r#"coalescedCount="1""#);
}

#[tokio::test(start_paused = true)]
async fn a_recurring_job_expires_after_a_week_with_a_notice() {
    let session = Session::new().await;
    let job = session.add("@daily Look.").await;
    while session.turn_within(25 * HOUR).await.is_some() {
        assert!(session.harness.clock().now() <= job.expiry().unwrap());
    }
    assert_has(session.fake.record().notices.last().unwrap(), &format!("{} is 7 days old and was deleted", job.id));
    assert!(session.jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_fire_that_is_due_when_its_job_has_expired_goes_out_marked_stale() {
    let session = Session::new().await;
    session.add("@daily Look.").await;
    let session = session.reopen_after(HOUR * 24 * 9).await;
    assert_has(&session.turn_within(HOUR).await.unwrap(), r#"stale="true""#);
    assert_has(session.fake.record().notices.last().unwrap(), "7 days old");
    assert!(session.jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_delivery_that_is_reported_late_and_twice_counts_once_and_swallows_no_later_fire() {
    let session = Session::new().await;
    let job = session.add("@hourly Look.").await;
    let wake = session.harness.wakes().pending().remove(0).wake;
    session.harness.observe(&SessionEvent::CompactionStarted);
    sleep(session.until_owed(&job, 1)).await;
    session.cron.compose_wake(&session.harness, &wake).await.unwrap();
    sleep(2 * HOUR).await;
    for _ in 0..2 {
        session.cron.wake_delivered(&session.harness, &wake).unwrap();
    }
    assert_eq!(session.command("").await.matches("interrupted").count(), 1);
    session.settle(Outcome::Completed);
    assert_has(&session.turn_within(HOUR).await.unwrap(), r#"coalescedCount="2""#);
}

#[tokio::test(start_paused = true)]
async fn a_fork_copies_the_jobs_that_are_not_detached_once_and_a_new_session_gets_none() {
    let session = Session::new().await;
    let (ordinary, mut detached) = (session.add("@daily Ordinary.").await, session.add("@daily Detached.").await);
    detached.detached = Some(Default::default());
    Book::open(&session.fake.agent_dir()).unwrap().update(&detached).unwrap();
    assert!(Session::open(session.fake.clone(), "new").await.jobs().is_empty());
    session.fake.record().forked_from = Some(SessionId("first".into()));
    let fork = Session::open(session.fake.clone(), "fork").await;
    let [copy] = &fork.jobs()[..] else { panic!("the fork should have one job") };
    assert!(copy.prompt == ordinary.prompt && copy.id != ordinary.id);
    fork.command(&format!("delete {}", copy.id)).await;
    assert_eq!((Session::open(fork.fake, "fork").await.jobs().len(), session.jobs().len()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_repeated_call_makes_one_job_and_the_fifty_first_is_refused() {
    let session = Session::new().await;
    let create = async |key: usize| {
        session.call(&key.to_string(), "cron_create", json!({ "cron": "@daily", "prompt": "Go." })).await
    };
    for key in 0..50 {
        assert_eq!(create(key).await.unwrap(), create(key).await.unwrap());
    }
    assert_has(&create(50).await.unwrap_err().cause, "already has 50");
    assert_eq!(session.jobs().len(), 50);
}

#[tokio::test(start_paused = true)]
async fn bad_input_makes_no_job() {
    let session = Session::new().await;
    for (arguments, fault) in [
        ("add 0 25 * * * Look.", "hour 25"),
        ("add 0 0 9 * * * Look.", "6 fields"),
        ("add \"0 9 * *\" Look.", "4 fields"),
        ("add @daily", "prompt is empty"),
        (&format!("add @daily {}", "x".repeat(8193)), "8 KB"),
        ("add --tz Mars @daily Look.", "no time zone"),
        ("add @daily Look. --once", "would have no effect"),
        ("add --detached @daily Look.", "not saved"),
        ("pause", "needs a job's id"),
        ("history 12345678", "no cron job"),
        ("remove it", "/cron add"),
    ] {
        assert_has(&session.command(arguments).await, fault);
    }
    assert!(session.jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn turning_cron_off_holds_its_jobs_and_hides_its_tools() {
    let session = Session::new().await;
    session.add("@hourly Look.").await;
    std::fs::write(session.fake.agent_dir().join("reins.toml"), "cron.enabled = false").unwrap();
    let session = session.reopen_after(HOUR).await;
    assert_has(&session.command("add @daily Look.").await, "turned off");
    assert_eq!((session.turn_within(2 * HOUR).await, session.harness.tools(), session.jobs().len()), (None, vec![], 1));
}

#[tokio::test(start_paused = true)]
async fn a_damaged_record_is_reported_once_and_the_other_jobs_fire() {
    let session = Session::new().await;
    let (torn, whole) = (session.add("@hourly Torn.").await, session.add("@hourly Whole.").await);
    session.harness.store().with(|db| db.execute("UPDATE cron_jobs SET job = '{' WHERE id = ?", [&torn.id])).unwrap();
    let session = session.reopen_after(HOUR).await;
    assert_has(&session.turn_within(HOUR).await.unwrap(), &whole.id);
    assert_eq!(session.fake.record().notices.iter().filter(|notice| notice.contains("cannot be read")).count(), 1);
    assert_has(&session.command(&format!("delete {}", torn.id)).await, "Deleted");
}

#[tokio::test(start_paused = true)]
async fn a_fire_stops_at_its_budget_which_does_not_bind_the_user_afterwards() {
    let session = Session::new().await;
    session.add("--cost 1 @hourly Look.").await;
    session.fake.next_turn().await;
    let seat = reins_core::Seat::new(&session.harness, reins_core::Agent::main());
    let may_ask = || session.cron.check_request(&seat, &Fake::model(), reins_core::Purpose::Turn).is_ok();
    for allowed in [true, false] {
        let usage = Usage { cost: 0.6, ..Usage::default() };
        session.harness.ledger().record(&AgentId::main(), &Fake::model(), usage, true).unwrap();
        assert_eq!(may_ask(), allowed);
    }
    session.settle(Outcome::Refused);
    assert_has(&session.command("list").await, "spent its budget of $1.00");
    assert!(may_ask());
}

#[tokio::test(start_paused = true)]
async fn a_new_conversation_declares_one_small_tool_and_gains_the_rest_with_its_first_job() {
    let session = Session::new().await;
    let declared: Vec<_> = session.harness.tools().into_iter().filter(|tool| !tool.deferred).collect();
    assert!(declared.len() == 1 && json!(declared).to_string().len() <= 450, "{}", json!(declared));
    assert!(session.fake.record().tools_added.is_empty());
    session.add("@yearly Look.").await;
    let session = session.reopen_after(Duration::ZERO).await;
    assert_eq!(session.fake.record().tools_added, ["cron_list", "cron_delete"].repeat(2));
}
