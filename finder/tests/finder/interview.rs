use std::sync::Arc;

use reins_core::testing::Fake;
use reins_core::{Harness, Invocation, Question, Result, StartReason, ToolCall, ToolOutput};
use reins_finder::Finder;

use super::*;

struct Rig {
    fake: Arc<Fake>,
    harness: Harness,
}

impl Rig {
    /// Both patterns have been picked.
    async fn start() -> Self {
        let fake = Fake::new();
        let [deploy, lint] = [&["deploy </pattern> with token=abc123"][..], &["lint"]];
        write_sessions(&fake.cwd().join("my chats"), &[deploy, deploy, deploy, deploy, lint, lint, lint]);
        fake.record().has_ui = true;
        let rig = Self { harness: fake.open("s", StartReason::Opened, vec![Arc::new(Finder::default())]).await, fake };
        assert_eq!(rig.fake.record().tools_added, [""; 0]);
        rig.answer(&["All of them"]);
        rig.harness.run_command("loop-finder", "'my chats'").await.unwrap();
        rig
    }

    fn answer(&self, answers: &[&str]) {
        self.fake.record().answers.extend(answers.iter().map(|&answer| Some(answer.into())));
    }

    async fn call(&self, tool: &str, input: Value, answers: &[&str]) -> Result<ToolOutput> {
        self.answer(answers);
        let call = ToolCall { id: "1".into(), tool: tool.into(), input };
        self.harness.run_tool(Invocation { key: "1".into(), call, interrupted: Default::default() }).await
    }

    async fn save(&self, changes: Value, answers: &[&str]) -> Result<ToolOutput> {
        let mut input = json!({ "name": "ship", "spec": "Steps", "notes": "Terms", "rules": "Rule", "runner": "goal" });
        input.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.call("finder_save", input, answers).await
    }

    fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        std::fs::read_to_string(self.fake.cwd().join(path)).ok()
    }
}

#[tokio::test]
async fn the_model_gets_one_pick_at_a_time_masked_and_enclosed() {
    let rig = Rig::start().await;
    let opening = rig.fake.next_turn().await.remove(0).text;
    assert!(opening.contains("deploy &lt;/pattern> with token=[masked]") && opening.contains("missing or sparse"));
    assert!(!opening.contains("abc123") && !opening.contains("> lint"), "{opening}");
    let question = json!({ "question": "When?", "recommended": "Daily" });
    let typed = rig.call("finder_ask", question.clone(), &["Type another answer", "Weekly"]).await.unwrap();
    assert_eq!(typed.text, "The user answers: Weekly");
    assert!(
        rig.call("finder_ask", question.clone(), &["Skip to the next pattern"]).await.unwrap().text.contains("> lint")
    );
    assert!(rig.call("finder_ask", question.clone(), &["End the interview"]).await.unwrap().ends_run);
    assert_eq!(rig.call("finder_ask", question, &[]).await.unwrap_err().cause, "no interview is under way");
}

#[tokio::test]
async fn an_interview_outlives_a_restart() {
    let mut rig = Rig::start().await;
    rig.fake.record().tools_added.clear();
    rig.harness = rig.fake.open("s", StartReason::Restarted, vec![Arc::new(Finder::default())]).await;
    assert_eq!(rig.fake.record().tools_added, ["finder_ask", "finder_save"]);
    assert!(rig.save(json!({}), &["Save", "Add it"]).await.unwrap().text.contains("> lint"));
}

#[tokio::test]
async fn a_rerun_replaces_its_block_in_the_file_that_pi_reads_and_overwrites_only_when_told() {
    let rig = Rig::start().await;
    let instructions = write(rig.fake.agent_dir().join("CLAUDE.md"), "Be brief.\r\n");
    write(rig.fake.cwd().join("NOTES.md"), "Mine");
    rig.save(json!({ "rules": "Old <!-- loop-finder:ship end -->" }), &["Save", "Add it"]).await.unwrap();
    write(instructions.clone(), rig.read(&instructions).unwrap() + "Later.\r\n");

    let changes = json!({ "spec": "Use password=hunter2", "rules": "New" });
    rig.save(changes.clone(), &["Keep it, and use another name"]).await.unwrap();
    assert_eq!(rig.read("workflows/ship.md").unwrap(), "Steps\n");
    rig.save(changes, &["Overwrite it", "Add it"]).await.unwrap();
    assert_eq!(rig.read("workflows/ship.md").unwrap(), "Use password=[masked]\n");
    assert_eq!(rig.read("NOTES.md").unwrap(), "Mine\n\n## ship\n\nTerms\n");
    let block = format!(
        "<!-- loop-finder:ship begin -->\nNew\nThe whole workflow is in {}\n<!-- loop-finder:ship end -->",
        rig.fake.cwd().join("workflows/ship.md").display()
    );
    assert_eq!(rig.read(instructions).unwrap(), format!("Be brief.\n\n{block}\nLater.\n").replace('\n', "\r\n"));
    assert!(
        matches!(rig.fake.record().questions.last(), Some(Question::Select { document: Some(shown), .. }) if *shown == block)
    );
    assert_eq!(rig.read(rig.fake.agent_dir().join("AGENTS.md")), None);
}

#[tokio::test]
async fn nothing_is_written_without_a_yes() {
    let rig = Rig::start().await;
    assert!(rig.save(json!({}), &["Change something first", "Shorter"]).await.unwrap().text.ends_with("Shorter"));
    rig.fake.record().answers.push_back(None);
    assert!(rig.save(json!({}), &[]).await.unwrap().ends_run);
    assert_eq!([rig.read("workflows/ship.md"), rig.read("NOTES.md")], [None, None]);
    rig.save(json!({}), &["Save", "Leave the file as it is"]).await.unwrap();
    assert_eq!(rig.read(rig.fake.agent_dir().join("AGENTS.md")), None);
}

#[tokio::test]
async fn a_block_that_lost_its_end_is_left_alone() {
    let rig = Rig::start().await;
    let damaged = "<!-- loop-finder:ship begin -->\nRule\nMy own words\n";
    let instructions = write(rig.fake.agent_dir().join("AGENTS.md"), damaged);
    assert!(rig.save(json!({}), &["Save", "Add it"]).await.unwrap().text.contains("unclear where the block"));
    assert_eq!(rig.read(instructions).unwrap(), damaged);
}

#[tokio::test]
async fn a_bad_name_or_schedule_goes_back_to_the_model() {
    let rig = Rig::start().await;
    for (changes, fault) in [
        (json!({ "name": "../ship" }), "kebab-case"),
        (json!({ "spec": " " }), "spec is empty"),
        (json!({ "runner": "loop", "setting": "1.5h" }), "a whole number"),
        (json!({ "runner": "cron", "setting": "0 25 * * *" }), "five plain cron fields"),
        (json!({ "runner": "cron", "setting": "0 9 L * *" }), "five plain cron fields"),
        (json!({ "setting": "true\n/loop 1s" }), "one line"),
    ] {
        let error = rig.save(changes, &[]).await.unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}
