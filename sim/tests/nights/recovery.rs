//! Faults that nights have found, each cut down to its cause. A seed would not keep: any change deals it anew.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reins_core::testing::Fake;
use reins_core::{Agent, Harness, Module, Purpose, Seat, SessionEvent, StartReason, Usage};
use tokio::time::{sleep, timeout};

const HOUR: Duration = Duration::from_hours(1);

/// Commits fail while the flag is set. Statements still succeed, as they do on a full disk.
fn disk_of(harness: &Harness) -> Arc<AtomicBool> {
    let is_full = Arc::new(AtomicBool::new(false));
    let refuses = is_full.clone();
    harness.store().with_mut(|db| db.commit_hook(Some(move || refuses.load(Ordering::Relaxed)))).unwrap();
    is_full
}

async fn open(fake: &Arc<Fake>, reason: StartReason) -> Harness {
    let modules: Vec<Arc<dyn Module>> = vec![Arc::new(reins_loop::Pacemaker::default())];
    fake.open("night", reason, modules).await
}

fn state(harness: &Harness) -> Option<u8> {
    harness.branch().load("state").unwrap().map(|revision| revision.value)
}

#[tokio::test(start_paused = true)]
async fn no_request_goes_out_until_the_ledger_has_the_last() {
    let fake = Fake::new();
    let harness = open(&fake, StartReason::Opened).await;
    let (seat, is_full) = (Seat::new(&harness, Agent::main()), disk_of(&harness));
    let request = || timeout(HOUR, seat.request(Fake::model(), Purpose::Turn));
    is_full.store(true, Ordering::Relaxed);
    request().await.unwrap().unwrap().finish(Usage { input: 7, ..Usage::default() }, None);
    assert!(request().await.is_err());
    assert_eq!(fake.record().notices.len(), 1);
    assert!(fake.record().status["store"].contains("work waits"));

    is_full.store(false, Ordering::Relaxed);
    request().await.unwrap().unwrap();
    assert_eq!(harness.ledger().spent(None, 0).unwrap().usage.input, 7);
    assert!(!fake.record().status.contains_key("store"));
}

#[tokio::test(start_paused = true)]
async fn the_session_never_points_at_a_revision_that_the_store_lacks() {
    let fake = Fake::new();
    let harness = open(&fake, StartReason::Opened).await;
    harness.branch().save("state", &1).unwrap();
    let (stored, is_full) = (fake.record().pointers.clone(), disk_of(&harness));
    is_full.store(true, Ordering::Relaxed);
    harness.branch().save("state", &2).unwrap();
    harness.store().set(harness.session(), "value", &3).unwrap();
    assert_eq!((state(&harness), harness.store().get(harness.session(), "value")), (Some(2), Ok(Some(3))));
    assert_eq!(fake.record().pointers, stored);

    is_full.store(false, Ordering::Relaxed);
    let harness = open(&fake, StartReason::Restarted).await;
    assert_eq!((state(&harness), harness.store().get(harness.session(), "value")), (Some(2), Ok(Some(3))));
}

#[tokio::test(start_paused = true)]
async fn a_wake_that_is_asked_for_on_a_full_disk_comes_once_there_is_room() {
    let fake = Fake::new();
    let harness = open(&fake, StartReason::Opened).await;
    fake.record().has_ui = false;
    let is_full = disk_of(&harness);
    is_full.store(true, Ordering::Relaxed);
    harness.run_command("loop", "5m look").await.unwrap();
    sleep(HOUR).await;
    assert!(fake.record().turns.is_empty());
    is_full.store(false, Ordering::Relaxed);
    assert!(timeout(HOUR, fake.next_turn()).await.unwrap()[0].text.contains("iteration 1"));
}

#[tokio::test(start_paused = true)]
async fn a_pointer_that_a_kill_lost_is_made_again_but_a_move_in_the_tree_is_kept() {
    let fake = Fake::new();
    let harness = open(&fake, StartReason::Opened).await;
    harness.branch().save("state", &1).unwrap();
    let earlier = fake.record().pointers.clone();
    harness.branch().save("state", &2).unwrap();
    fake.record().pointers.clone_from(&earlier);
    assert_eq!(state(&open(&fake, StartReason::Restarted).await), Some(1));

    fake.record().delivered.clear();
    assert_eq!(state(&open(&fake, StartReason::Restarted).await), Some(2));
    assert_ne!(fake.record().pointers, earlier);
}

/// Opens on a full disk, and notes whether it heard of a run once it had recovered.
#[derive(Default)]
struct Latecomer {
    is_full: std::sync::OnceLock<Arc<AtomicBool>>,
    heard: AtomicBool,
}

#[async_trait::async_trait]
impl Module for Latecomer {
    fn name(&self) -> &'static str {
        "latecomer"
    }

    fn open(&self, harness: &Harness) -> reins_core::Result<()> {
        self.is_full.get_or_init(|| disk_of(harness)).store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn recover(&self, _: &Harness, _: StartReason) -> reins_core::Result<()> {
        sleep(Duration::from_secs(1)).await;
        Ok(())
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> reins_core::Result<()> {
        let is_heard = matches!(event, SessionEvent::RunStarted { .. }) && harness.require_ownership().is_ok();
        self.heard.fetch_or(is_heard, Ordering::Relaxed);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_typed_while_the_disk_was_full_is_the_word_that_recovered_work_waits_for() {
    let (fake, module) = (Fake::new(), Arc::new(Latecomer::default()));
    let first = open(&fake, StartReason::Opened).await;
    first.branch().save("state", &1).unwrap();
    first.shut_down().await;
    let harness = fake.open("night", StartReason::Opened, vec![module.clone()]).await;
    harness.observe(&SessionEvent::RunStarted { automatic: false });
    assert!(!module.heard.load(Ordering::Relaxed));

    let seat = Seat::new(&harness, Agent::main());
    let free_the_disk = async {
        sleep(HOUR).await;
        module.is_full.wait().store(false, Ordering::Relaxed);
    };
    tokio::join!(seat.request(Fake::model(), Purpose::Turn), free_the_disk).0.unwrap();
    assert!(module.heard.load(Ordering::Relaxed), "the request went ahead of the recovery");
}
