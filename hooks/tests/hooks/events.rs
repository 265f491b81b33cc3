//! Events that depend on the clock, on the bus, or on who is speaking.

use reins_core::bus::Fact;

use super::*;

#[tokio::test]
async fn a_heartbeat_comes_each_minute_only_if_configured() {
    let rig = Rig::new("").await;
    tokio::time::pause();
    rig.harness.clock().sleep(Duration::from_secs(150)).await;
    rig.write(OURS, hook("SessionHeartbeat", "", "true"));
    rig.harness.clock().sleep(Duration::from_secs(120)).await;
    let beats = rig.mirrored("SessionHeartbeat");
    assert_eq!(beats.iter().map(|beat| beat["uptime_ms"].as_u64().unwrap() / 60_000).collect::<Vec<_>>(), [3, 4]);
}

#[tokio::test]
async fn a_tasks_end_matches_our_name_for_it_and_kimis() {
    for (state, reason, matched) in [
        ("completed", None, vec!["completed"]),
        ("failed", Some("no model"), vec!["failed"]),
        ("failed", Some("timeout_30min"), vec!["failed", "timed_out"]),
        ("failed", Some("process_restart"), vec!["failed", "lost"]),
        ("aborted", Some("timeout is near"), vec!["aborted", "killed"]),
    ] {
        let names = ["completed", "failed", "aborted", "timed_out", "killed", "lost"];
        let rules = names.map(|name| hook("Notification", &format!("task.{name}"), &format!("cat > {name}")));
        let rig = Rig::new(&rules.concat()).await;
        let (task, description) = ("bg-1".into(), "build".into());
        let fact = Fact::TaskEnded { task, description, state: state.into(), reason: reason.map(Into::into) };
        rig.harness.bus().publish(&fact).unwrap();
        rig.harness.close(Exit::Quit).await;
        assert_eq!(names.into_iter().filter(|name| !rig.read(name).is_empty()).collect::<Vec<_>>(), matched);
        assert_eq!(rig.json(state)["notification_type"], format!("task.{state}"));
    }
}

#[tokio::test]
async fn only_human_prompts_meet_the_prompt_hooks() {
    let rig = Rig::new(&hook("UserPromptSubmit", "secret", "exit 2")).await;
    let prompt = Prompt::typed("a secret");
    assert_eq!(rig.harness.receive(Prompt { from_user: false, ..prompt.clone() }).await, Interception::Continue);
    assert_eq!(rig.harness.receive(prompt).await, Interception::Handled);
    assert_eq!(rig.harness.quiet().await, Some(1));
}

#[tokio::test]
async fn a_tools_output_is_cut_at_2000_characters() {
    let rig = Rig::new("").await;
    rig.bash().await;
    rig.seat.call_ended("call", true, &"é".repeat(3000));
    assert_eq!(rig.mirrored("PostToolUse")[0]["tool_output"], "é".repeat(2000));
}

#[tokio::test]
async fn a_compaction_that_the_user_did_not_ask_for_is_auto() {
    let rig = Rig::new(&hook("PreCompact", "auto", "cat >> compactions")).await;
    for (reason, automatic) in [("threshold", true), ("overflow", true), ("manual", true), ("manual", false)] {
        rig.harness.before_compaction(&Compaction { reason: reason.into(), automatic, tokens: 9 }).await;
    }
    assert_eq!(rig.read("compactions").matches(r#""trigger":"auto""#).count(), 3);
}
