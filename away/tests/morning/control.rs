use reins_core::FailureKind;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_pause_holds_requests_wakes_and_the_goals_clock_even_across_a_restart() {
    let mut night = Night::new().await;
    night.start_goal("--time 30m Win").await;
    night.command("/status pause").await.unwrap();
    let look = async {
        night.pass(MINUTE).await;
        assert_has(&night.command("/status").await.unwrap(), &["Paused", "1 request, for `reins resume`"]);
    };
    assert!(tokio::join!(tokio::time::timeout(HOUR, night.spend("agent-1")), look).0.is_err());
    night.settle();
    night.restart().await;
    assert_eq!(night.turn().await, None);
    night.command("/status resume").await.unwrap();
    assert!(night.turn().await.is_some() && night.spend("main").await);
    assert_eq!(night.goal_state().unwrap(), "active");
}

#[tokio::test(start_paused = true)]
async fn resuming_takes_up_what_the_stop_paused_and_nothing_else() {
    let night = Night::new().await;
    night.command("/loop 5m check the build").await.unwrap();
    night.command("/loop pause").await.unwrap();
    night.start_goal("Win").await;
    let obey = async {
        night.pass(Duration::from_secs(1)).await;
        night.end(Outcome::Refused);
    };
    let (stopped, ()) = tokio::join!(night.command("/status stop"), obey);
    assert_has(&stopped.unwrap(), &["Stopped", "paused: by `reins stop`"]);
    assert!(night.fake.record().interrupts > 0);
    assert_eq!((night.turn().await, night.open_items()), (None, vec![]));
    assert_has(&night.command("/status resume").await.unwrap(), &["the goal is active", "0/25 · paused"]);
    assert!(night.turn().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn the_users_next_message_or_goal_ends_a_stop() {
    let night = Night::new().await;
    night.command("/status stop").await.unwrap();
    night.say("Hello again").await;
    assert_eq!(night.harness.hold(), None);
    night.settle();
    night.command("/status stop").await.unwrap();
    night.start_goal("Win").await;
    assert!(!night.fake.record().status.contains_key("hold"));
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_goal_is_always_running_waiting_on_something_named_or_stopped_with_a_reason() {
    let night = Night::new().await;
    let status = async || night.command("/status").await.unwrap();
    assert_has(&status().await, &["Idle", "nothing happens until you say"]);
    night.start_goal("--cost 5 Win").await;
    night.spend("main").await;
    assert_has(&status().await, &["Working", "Running: the main agent", "$1.00 of $5.00"]);
    night.end(failure(FailureKind::Quota, "out of credit"));
    assert_has(&status().await, &["Waiting", "from goal", "out of credit", "Inbox: 1 open"]);
    night.turn().await.unwrap();
    night.end(failure(FailureKind::Lasting, "bad key"));
    assert_has(&status().await, &["Idle", "paused: bad key"]);
}
