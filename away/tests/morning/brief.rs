use reins_away::brief::{Brief, Scope, Share};
use reins_core::FailureKind;

use super::*;

const HOSTILE: &str = "<script>alert(1)</script>\"><img src=x>\x1b[2J";

impl Night {
    fn brief(&self, since: Option<Duration>) -> Brief {
        self.records()
            .brief(&Scope { session: None, since: since.map(|ago| self.harness.clock().now() - ago) })
            .unwrap()
    }

    fn start_worker(&self, agent: &str, label: &str) {
        self.publish(Fact::WorkerStarted { agent: AgentId(agent.into()), kind: "coder".into(), label: label.into() });
    }

    fn end_worker(&self, agent: &str, state: &str, answer: &str) {
        let (agent, state, answer) = (AgentId(agent.into()), state.into(), answer.into());
        self.publish(Fact::WorkerEnded { agent, state, reason: None, answer });
    }
}

fn costs(shares: &[Share]) -> Vec<(&str, f64)> {
    shares.iter().map(|share| (share.name.as_str(), share.usage.cost)).collect()
}

fn minutes(milliseconds: i64) -> i64 {
    (milliseconds + 30_000) / 60_000
}

#[tokio::test(start_paused = true)]
async fn spend_and_time_are_split_by_what_was_going_on() {
    let night = Night::new().await;
    night.spend("main").await;
    night.start_goal("Win").await;
    for agent in ["agent-1", "agent-2"] {
        night.start_worker(agent, "part");
        night.spend(agent).await;
    }
    night.pass(10 * MINUTE).await;
    night.end_worker("agent-1", "done", "");
    night.end_worker("agent-2", "failed", "");
    night.end(failure(FailureKind::Quota, "out of credit"));
    night.turn().await.unwrap();
    night.pass(5 * MINUTE).await;
    night.tool("update_goal", json!({ "status": "complete" })).await.unwrap();
    night.spend("main").await;
    night.settle();
    night.pass(MINUTE).await;

    let brief = night.brief(None);
    let (spend, time) = (&brief.sessions[0].spend, brief.sessions[0].time);
    assert_eq!(costs(&spend.by_goal), [("goal: Win", 3.0), ("no goal", 1.0)]);
    assert_eq!(costs(&spend.by_worker), [("main", 2.0), ("agent-1", 1.0), ("agent-2", 1.0)]);
    assert_eq!((costs(&spend.by_model), brief.spend.tokens), (vec![("fake/model", 4.0)], 400));
    assert_eq!([time.working_ms, time.waiting_for_quota_ms, time.waiting_for_you_ms].map(minutes), [15, 15, 0]);
    let parts = ["✓ Goal complete: Win", "model's word alone", "usage limited: out of credit", "1 done, 1 failed"];
    assert_has(&brief.text("/inbox"), &parts);

    let late = night.brief(Some(3 * MINUTE));
    let chapter = &late.sessions[0];
    assert_eq!(costs(&chapter.spend.by_goal), [("goal: Win", 1.0)], "the goal began before the period");
    assert_eq!(
        (minutes(chapter.time.working_ms), chapter.workers.len(), chapter.outcomes[0].setbacks.len()),
        (2, 0, 0)
    );
    assert!(night.brief(Some(MINUTE / 2)).sessions.is_empty());
}

#[tokio::test(start_paused = true)]
async fn work_that_died_with_its_process_is_not_said_to_go_on() {
    let mut night = Night::new().await;
    night.start_goal("Win").await;
    night.start_worker("agent-1", "part");
    night.pass(2 * MINUTE).await;
    night.spend("agent-1").await;
    night.harness.shut_down().await;
    night.pass(HOUR).await;
    assert_has(&night.brief(None).text("/inbox"), &["unfinished, and its session is closed", "1 interrupted"]);
    night.restart().await;
    assert_eq!(minutes(night.brief(None).sessions[0].time.working_ms), 2);
}

#[tokio::test(start_paused = true)]
async fn each_thing_is_told_once_whether_or_not_it_has_been_answered() {
    let night = Night::new().await;
    night.start_goal("Win").await;
    night.ask("Which database?").await;
    for _ in 0..2 {
        night.is_allowed("git push --force origin trunk").await;
    }
    night.end(failure(FailureKind::Lasting, "bad key"));
    let is_told_once = || {
        let text = night.brief(None).text("/inbox");
        for part in ["Which database?", "SQLite", "origin trunk (2 times)", "bad key"] {
            assert_eq!(text.matches(part).count(), 1, "{part:?} in:\n{text}");
        }
        text
    };
    assert_has(&is_told_once(), &["Needs you (3)", "see item 3"]);
    for line in ["/inbox accept 1", "/inbox dismiss 2", "/inbox dismiss 3"] {
        night.command(line).await.unwrap();
    }
    assert_has(&is_told_once(), &["Nothing needs you", "[accepted]", "[dismissed]"]);
}

#[tokio::test(start_paused = true)]
async fn what_models_and_tools_wrote_stays_text() {
    let night = Night::new().await;
    night.harness.observe(&SessionEvent::Titled(HOSTILE.into()));
    night.start_goal(&format!("Win {HOSTILE}")).await;
    night.ask(HOSTILE).await;
    night.is_allowed(&format!("git reset --hard # {HOSTILE}")).await;
    night.start_worker(HOSTILE, HOSTILE);
    night.spend(HOSTILE).await;
    night.pass(MINUTE).await;
    night.end_worker(HOSTILE, HOSTILE, HOSTILE);
    let (agent, text) = (AgentId(HOSTILE.into()), || HOSTILE.to_owned());
    night.publish(Fact::FilesChanged { agent: agent.clone(), files: vec![text()] });
    night.publish(Fact::CallDenied { agent: agent.clone(), tool: text(), subject: text(), reason: text() });
    night.publish(Fact::ChangeConflicted { agent, label: text(), branch: text(), files: vec![text()] });
    night.publish(Fact::SnapshotTaken { id: text(), before: text() });
    night.harness.observe(&SessionEvent::Responded { text: text(), calls: Vec::new() });
    night.end(failure(FailureKind::Lasting, HOSTILE));
    let brief = night.brief(None);
    let page = brief.page();
    assert!(page.matches("&lt;script>").count() > 15);
    assert!(["<script", "<img", "</script>\">", "\x1b"].iter().all(|markup| !page.contains(markup)), "{page}");
    for text in [brief.text("/inbox"), night.command("/inbox").await.unwrap(), night.command("/status").await.unwrap()]
    {
        assert!(!text.contains('\x1b'), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_crowded_night_still_fits_a_screen_and_a_small_page() {
    let night = Night::new().await;
    night.start_goal("Win").await;
    for n in 0..2000 {
        let agent = format!("agent-{n}");
        night.start_worker(&agent, "part");
        night.spend(&agent).await;
        night.pass(Duration::from_secs(5)).await;
        night.end_worker(&agent, if n % 10 == 0 { "failed" } else { "done" }, "An answer.");
        night.publish(Fact::FilesChanged { agent: AgentId(agent), files: vec![format!("src/{n}.rs")] });
    }
    let brief = night.brief(None);
    assert!(brief.text("/inbox").lines().count() < 30 && brief.page().len() < 400_000);
    assert_eq!((brief.sessions[0].files.len(), brief.spend.requests), (2000, 2000));
}
