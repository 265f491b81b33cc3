//! Swarms on a virtual clock, with scripted workers that go through the gate as real ones do.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reins_core::services::Workers;
use reins_core::testing::Fake;
use reins_core::{Ending, Failure, FailureKind, Harness, Purpose, Reply, Seat, StartReason, Usage};
use reins_swarm::{Launch, OnQuota, Reason, State, Supervision, Swarm, Swarms, Work, latest_unfinished};
use tokio::time::{Instant, sleep};

const MINUTE: Duration = Duration::from_secs(60);

struct Rig {
    fake: Arc<Fake>,
    swarms: Swarms,
    harness: Harness,
}

impl Rig {
    /// `worker` gets each worker's seat and item.
    async fn new<Working>(worker: impl Fn(Arc<Seat>, usize) -> Working + Send + Sync + 'static) -> Self
    where
        Working: Future<Output = Reply> + Send + 'static,
    {
        let fake = Fake::new();
        fake.record().worker = Some(Arc::new(move |seat, _, item| Box::pin(worker(seat, item.parse().unwrap()))));
        Self::open(fake).await
    }

    async fn open(fake: Arc<Fake>) -> Self {
        let swarms = Swarms::default();
        let harness = fake.open("session", StartReason::Opened, vec![Arc::new(swarms.clone())]).await;
        Self { fake, swarms, harness }
    }

    async fn prepare(&self, members: usize, at_once: u64) -> Swarm {
        let work = Work::Items { template: "{{item}}".into(), items: (0..members).map(|at| at.to_string()).collect() };
        Launch { work, max_concurrency: Some(at_once), ..Launch::default() }.prepare(&self.harness).await.unwrap()
    }

    async fn run(&self, members: usize, on_quota: OnQuota) -> Swarm {
        let supervision = Supervision { on_quota, ..Supervision::default() };
        self.swarms.run(&self.harness, self.prepare(members, 2).await, supervision).await.unwrap()
    }
}

fn answer(text: impl ToString) -> Reply {
    Reply { ending: Ending::Finished, text: text.to_string() }
}

fn error(error: impl ToString) -> Reply {
    Reply { ending: Ending::Failed { error: error.to_string() }, text: String::new() }
}

/// One request, which takes `time`.
async fn ask(seat: Arc<Seat>, time: Duration) -> Reply {
    let request = seat.request(Fake::model(), Purpose::Turn).await.unwrap();
    sleep(time).await;
    request.finish(Usage::default(), None);
    answer("done")
}

async fn find_quota_spent(seat: Arc<Seat>, retry_after: Option<Duration>) -> Reply {
    let failure = Failure { kind: FailureKind::Quota, message: "quota spent".into(), retry_after };
    let request = seat.request(Fake::model(), Purpose::Turn).await.unwrap();
    error(request.retry(Usage::default(), &failure).await.err().unwrap())
}

/// The provider has no quota for `spent_for`. If it `says` so, it gives the time left.
async fn out_of_quota(spent_for: Duration, says: bool) -> (Rig, Arc<AtomicUsize>) {
    let (reset, refusals) = (Instant::now() + spent_for, Arc::new(AtomicUsize::new(0)));
    let counted = refusals.clone();
    let worker = move |seat, _| {
        let left = reset - Instant::now();
        counted.fetch_add(usize::from(!left.is_zero()), Ordering::Relaxed);
        // Providers round up.
        let said = says.then_some(left + Duration::from_secs(1));
        async move { if left.is_zero() { ask(seat, MINUTE).await } else { find_quota_spent(seat, said).await } }
    };
    (Rig::new(worker).await, refusals)
}

fn reasons(swarm: &Swarm) -> Vec<Option<Reason>> {
    swarm.members.iter().map(|member| member.state.stop().map(|stop| stop.reason)).collect()
}

#[tokio::test(start_paused = true)]
async fn time_in_the_limiters_queue_does_not_count_toward_the_timeout() {
    let (rig, began) = (Rig::new(|seat, _| ask(seat, 25 * MINUTE)).await, Instant::now());
    std::fs::write(rig.harness.config().path(), "[limits.fake]\nconcurrent = 1\n").unwrap();
    let swarm = rig.run(2, OnQuota::Return).await;
    assert_eq!((reasons(&swarm), began.elapsed().as_secs() / 60), (vec![None, None], 50));
}

#[tokio::test(start_paused = true)]
async fn only_a_resume_that_was_asked_for_retries_a_dismissed_member() {
    let rig = Rig::new(|seat, _| ask(seat, 5 * MINUTE)).await;
    let dismiss = async {
        sleep(MINUTE).await;
        assert!(rig.swarms.stop_member(&rig.harness, &reins_core::AgentId("agent-2".into())));
    };
    let (mut swarm, ()) = tokio::join!(rig.run(2, OnQuota::Return), dismiss);
    for (only_parked, second) in [(true, Some(Reason::Dismissed)), (false, None)] {
        swarm =
            rig.swarms.run(&rig.harness, swarm, Supervision { only_parked, ..Supervision::default() }).await.unwrap();
        assert_eq!(reasons(&swarm), [None, second]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_the_user_ordered_holds_if_the_engine_is_killed_before_the_members_have_stopped() {
    for is_cancel in [true, false] {
        let rig = Rig::new(|seat, item| ask(seat, item as u32 * 5 * MINUTE)).await;
        let order = async {
            sleep(MINUTE).await;
            if is_cancel {
                rig.harness.run_command("cancel", "--force").await.unwrap();
            } else {
                assert!(rig.swarms.stop_member(&rig.harness, &reins_core::AgentId("agent-2".into())));
            }
        };
        tokio::select! { biased; _ = rig.run(4, OnQuota::Return) => panic!("it ended by itself"), () = order => {} }
        let restarted = Rig::open(rig.fake).await;
        restarted.harness.own().await.unwrap();
        let left = latest_unfinished(&restarted.harness).unwrap().unwrap();
        let (second, rest) = if is_cancel {
            (Reason::Cancelled, Reason::Cancelled)
        } else {
            (Reason::Dismissed, Reason::ProcessRestart)
        };
        assert_eq!(reasons(&left), [None, Some(second), Some(rest), Some(rest)]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_resumed_before_it_ever_began_is_given_its_task() {
    let (rig, _) = out_of_quota(300 * MINUTE, false).await;
    let parked = rig.run(8, OnQuota::Return).await.members.pop().unwrap();
    let resumes = vec![(parked.agent, "continue".into())];
    let resumed = Launch { resumes, ..Launch::default() }.prepare(&rig.harness).await.unwrap();
    assert_eq!(resumed.members[0].prompt, "7\n\ncontinue");
}

#[tokio::test(start_paused = true)]
async fn a_member_is_warned_and_then_cut_off_at_thirty_minutes() {
    let (rig, began) = (Rig::new(|seat, _| ask(seat, 31 * MINUTE)).await, Instant::now());
    let swarm = rig.run(1, OnQuota::Return).await;
    assert_eq!((reasons(&swarm), began.elapsed().as_secs() / 60), (vec![Some(Reason::Timeout)], 30));
    assert!(swarm.members[0].hurried);
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_parks_the_swarm_until_its_reset_with_few_requests() {
    let ((rig, refusals), began) = (out_of_quota(300 * MINUTE, true).await, Instant::now());
    let swarm = rig.run(20, OnQuota::AwaitReset).await;
    assert_eq!((swarm.tally().done, began.elapsed().as_secs() / 60), (20, 310));
    assert!(refusals.load(Ordering::Relaxed) <= 4);
    assert_eq!(rig.fake.record().notices.iter().filter(|notice| notice.contains("out of quota")).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn with_no_known_reset_members_stay_parked_unless_told_to_wait() {
    let ((rig, _), began) = (out_of_quota(40 * MINUTE, false).await, Instant::now());
    assert_eq!(reasons(&rig.run(2, OnQuota::AwaitReset).await), [Some(Reason::Quota); 2]);
    assert_eq!((rig.run(2, OnQuota::Wait).await.tally().done, began.elapsed().as_secs() / 60), (2, 46));
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_brings_nothing_is_not_waited_for_twice() {
    let (rig, began) = (Rig::new(|seat, _| find_quota_spent(seat, Some(60 * MINUTE))).await, Instant::now());
    let swarm = rig.run(1, OnQuota::AwaitReset).await;
    assert_eq!((reasons(&swarm), (began.elapsed().as_secs() + 30) / 60), (vec![Some(Reason::Quota)], 60));
}

/// Counts a worker as running until dropped.
struct Running(Arc<AtomicUsize>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Each member's attempts go as its `fates` say, and then it answers. Each of the `stops` cuts one run short.
async fn weather(fates: Vec<Vec<(u8, u32)>>, at_once: u64, stops: Vec<(u8, u32)>) {
    let (members, running) = (fates.len(), Arc::new(AtomicUsize::new(0)));
    let (fates, answered) = (Mutex::new(fates), Arc::new(Mutex::new(HashMap::<usize, u32>::new())));
    let counted = answered.clone();
    let mut rig = Rig::new(move |seat, item| {
        assert!(running.fetch_add(1, Ordering::Relaxed) < at_once as usize, "over the cap");
        let (running, counted) = (Running(running.clone()), counted.clone());
        let (fate, minutes) = fates.lock().unwrap()[item].pop().unwrap_or((u8::MAX, 1));
        async move {
            let _running = running;
            sleep(minutes * MINUTE).await;
            match fate {
                0 => error("broken"),
                1 => answer(""),
                2 => find_quota_spent(seat, Some(minutes * MINUTE)).await,
                3 => std::future::pending().await,
                _ => {
                    *counted.lock().unwrap().entry(item).or_default() += 1;
                    answer(item)
                }
            }
        }
    })
    .await;
    let mut stops = stops.into_iter();
    let mut next = Some(rig.prepare(members, at_once).await);
    let mut last = Vec::new();
    while let Some(swarm) = next {
        let supervision = Supervision { on_quota: OnQuota::AwaitReset, ..Supervision::default() };
        let (interrupted, stop) = (supervision.interrupted.clone(), stops.next());
        let stopper = async {
            if let Some((how, minutes)) = stop {
                sleep(minutes * MINUTE).await;
                match how {
                    0 => interrupted.cancel(),
                    1 => rig.swarms.abort_all("the budget is spent"),
                    2 => rig.harness.run_command("cancel", "--force").await.unwrap(),
                    _ => rig.harness.shut_down().await,
                }
            }
        };
        let swarm = tokio::join!(biased; rig.swarms.run(&rig.harness, swarm, supervision), stopper).0.unwrap();
        let tally = swarm.tally();
        assert_eq!((tally.total(), tally.running + tally.pending), (members, 0));
        rig = Rig::open(rig.fake).await;
        swarm.mark_reported(&rig.harness);
        (next, last) = (latest_unfinished(&rig.harness).unwrap(), swarm.members);
    }
    for (item, member) in last.into_iter().enumerate() {
        assert_eq!((member.state, member.answer, answered.lock().unwrap()[&item]), (State::Done, item.to_string(), 1));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn however_members_end_or_are_stopped_none_is_lost_or_rerun_or_over_the_cap(
        fates in prop::collection::vec(prop::collection::vec((0..6_u8, 0..20_u32), 0..3), 1..12),
        at_once in 1..5_u64,
        stops in prop::collection::vec((0..4_u8, 0..40_u32), 0..4),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        runtime.block_on(weather(fates, at_once, stops));
    }
}

#[tokio::test(start_paused = true)]
async fn a_swarm_meant_for_other_machines_does_not_quietly_run_here() {
    let rig = Rig::new(|seat, _| ask(seat, MINUTE)).await;
    std::fs::write(rig.fake.agent_dir().join("reins.toml"), "swarm.nats = 'nats://127.0.0.1'").unwrap();
    let work = Work::Items { template: "{{item}}".into(), items: vec!["0".into()] };
    let refused = Launch { work, ..Launch::default() }.prepare(&rig.harness).await.unwrap_err();
    assert!(refused.cause.contains("cannot send members to other machines"), "{refused}");
}
