use reins_core::FailureKind;

use super::*;

impl Night {
    async fn told(&self) -> Vec<String> {
        self.pass(MINUTE).await;
        let kinds = |fact| if let Fact::Notified { kinds, .. } = fact { Some(kinds.join(" ")) } else { None };
        self.facts().into_iter().filter_map(kinds).collect()
    }

    async fn complete_goal(&self) {
        self.tool("update_goal", json!({ "status": "complete" })).await.unwrap();
        self.settle();
    }
}

#[tokio::test(start_paused = true)]
async fn the_user_is_told_once_and_only_when_the_whole_tree_is_idle() {
    let mut night = Night::new().await;
    night.start_goal("Win").await;
    night.command("/goal add Win again").await.unwrap();
    night.ask("Which database?").await;
    night.complete_goal().await;
    night.turn().await.unwrap();
    let worker = night.harness.begin_work("a background agent");
    night.complete_goal().await;
    assert_eq!(night.told().await, [""; 0]);
    drop(worker);
    assert_eq!(night.told().await, ["goal.completed inbox.opened"]);
    night.harness.quiet().await;
    night.restart().await;
    night.say("Thanks").await;
    night.settle();
    assert_eq!(night.told().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stop_is_told_with_its_reason_unless_it_mends_itself_or_was_the_users() {
    let night = Night::new().await;
    night.start_goal("Win").await;
    night.end(failure(FailureKind::Quota, "out of credit"));
    night.turn().await.unwrap();
    night.end(Outcome::Aborted);
    assert_eq!(night.told().await, [""; 0]);
    night.start_goal("resume").await;
    night.end(failure(FailureKind::Lasting, "bad key"));
    assert_eq!(night.told().await, ["goal.stopped"]);
    assert_has(&format!("{:?}", night.facts().pop()), &["paused. bad key", "1 item in the inbox"]);
}

#[tokio::test(start_paused = true)]
async fn a_loop_calls_the_user_for_its_first_question_and_then_not_until_it_ends() {
    let night = Night::new().await;
    night.command("/loop --max 3 5m check the build").await.unwrap();
    for tick in 1..=3 {
        night.turn().await.unwrap();
        night.ask(&format!("Question {tick}?")).await;
        night.settle();
    }
    assert_eq!(night.told().await, ["inbox.opened", "loop.stopped inbox.opened"]);
}
