//! Plan mode as the harness sees it, with the test playing the user and the model.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reins_core::services::{Departure, Mode, Permissions, Restriction, Scope};
use reins_core::testing::Fake;
use reins_core::*;
use reins_plan::Plans;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

struct InMode(Mode);

impl Module for InMode {
    fn name(&self) -> &'static str {
        "permission"
    }

    fn permissions(&self) -> Option<&dyn Permissions> {
        Some(self)
    }
}

#[async_trait]
impl Permissions for InMode {
    fn mode(&self, _: &Harness) -> Mode {
        self.0
    }

    async fn before_leaving(&self, _: &Harness, _: Departure) -> Result<bool> {
        Ok(true)
    }
}

struct Rig {
    fake: Arc<Fake>,
    harness: Harness,
}

impl Rig {
    async fn open(fake: &Arc<Fake>, session: &str, mode: Mode) -> Self {
        let modules: Vec<Arc<dyn Module>> = vec![Arc::new(Plans::default()), Arc::new(InMode(mode))];
        Self { fake: fake.clone(), harness: fake.open(session, StartReason::Opened, modules).await }
    }

    /// In plan mode, with "1. Do it" written.
    async fn drafted(mode: Mode) -> (Self, PathBuf) {
        let rig = Self::open(&Fake::new(), "one", mode).await;
        rig.plan("on").await;
        let file = rig.writable().unwrap();
        files::write_atomically(&file, b"1. Do it").unwrap();
        (rig, file)
    }

    async fn plan(&self, arguments: &str) -> String {
        self.harness.run_command("plan", arguments).await.unwrap();
        self.fake.record().notices.last().unwrap().clone()
    }

    async fn call(&self, tool: &str, input: Value) -> Result<ToolOutput> {
        let call = ToolCall { id: "call".into(), tool: tool.into(), input };
        self.harness.run_tool(Invocation { key: "key".into(), call, interrupted: CancellationToken::new() }).await
    }

    async fn review(&self, answers: &[Option<&str>]) -> ToolOutput {
        self.fake.record().answers.extend(answers.iter().map(|answer| answer.map(Into::into)));
        self.call("exit_plan_mode", json!({})).await.unwrap()
    }

    fn writable(&self) -> Option<PathBuf> {
        match self.harness.restrictions().pop()?.scope {
            Scope::Exploring { writable, .. } => Some(writable),
            other => panic!("{other:?}"),
        }
    }

    async fn restated(&self) -> String {
        self.harness.restatement().await.map(|message| message.text).unwrap_or_default()
    }
}

#[tokio::test]
async fn repeating_on_or_off_is_harmless_and_each_new_plan_gets_a_new_file() {
    let (rig, first) = Rig::drafted(Mode::Manual).await;
    rig.plan("ON").await;
    assert_eq!((rig.writable(), &*rig.fake.record().status["plan"]), (Some(first.clone()), "plan"));
    rig.plan("toggle").await;
    assert!(rig.plan("off").await.starts_with("Plan mode is off (inactive)"));
    assert_eq!((rig.writable(), rig.fake.record().status.len()), (None, 0));
    assert_eq!(rig.restated().await, "");
    rig.plan("").await;
    assert_ne!(rig.writable().unwrap(), first);
    assert!(!rig.writable().unwrap().exists());
    assert_eq!(fs::read_to_string(first).unwrap(), "1. Do it");
}

#[tokio::test]
async fn a_misspelt_word_changes_nothing() {
    let (rig, file) = Rig::drafted(Mode::Manual).await;
    let error = rig.harness.run_command("plan", "of").await.unwrap_err();
    assert!(error.remedy.unwrap().contains("on, off, toggle, clear"));
    assert_eq!(rig.writable(), Some(file));
}

#[tokio::test]
async fn each_answer_of_the_review_leads_to_its_state() {
    let table: [(&[Option<&str>], &str, bool, &str); 6] = [
        (&[Some("Approve")], "off (approved)", false, "<plan>\n1. Do it\n</plan>"),
        (&[Some("Revise"), Some("smaller steps")], "on (writing)", false, "smaller steps"),
        (&[Some("Revise"), None, Some("Approve")], "off (approved)", false, "The user approved"),
        (&[Some("Reject")], "on (writing)", true, "rejected"),
        (&[None], "on (writing)", false, "without approving"),
        (&[Some("Reject and Exit")], "off (rejected)", true, "Do not carry it out"),
    ];
    for (answers, state, ends_run, told) in table {
        let (rig, file) = Rig::drafted(Mode::Yolo).await;
        let output = rig.review(answers).await;
        assert!(output.text.contains(told) && output.ends_run == ends_run, "{answers:?}: {output:?}");
        assert_eq!(rig.plan("status").await, format!("Plan mode is {state}: {}", file.display()));
        assert_eq!(rig.writable().is_some(), state.starts_with("on"), "{answers:?}");
        assert_eq!(fs::read_to_string(file).unwrap(), "1. Do it");
    }
}

#[tokio::test]
async fn auto_mode_accepts_a_plan_unread_and_says_so() {
    let (rig, _) = Rig::drafted(Mode::Auto).await;
    assert!(rig.review(&[]).await.text.contains("Nobody read it"));
    assert_eq!((rig.writable(), rig.fake.record().questions.len()), (None, 0));
}

#[tokio::test]
async fn only_the_current_plan_with_text_in_it_is_reviewed() {
    let (rig, file) = Rig::drafted(Mode::Auto).await;
    let refusal = async |input| rig.call("exit_plan_mode", input).await.unwrap_err().cause;
    assert!(refusal(json!({ "plan_file": "other.md" })).await.contains("is not the current plan"));
    assert!(refusal(json!({ "options": [{ "label": "reject" }] })).await.contains("is taken"));
    assert!(refusal(json!({ "options": "fast" })).await.contains("bad arguments"));
    fs::write(&file, "x".repeat(512 * 1024 + 1)).unwrap();
    assert!(refusal(json!({})).await.contains("over 512 KiB"));
    fs::write(&file, "\u{feff} \r\n").unwrap();
    assert!(refusal(json!({ "plan_file": file })).await.contains("missing or empty"));
    fs::remove_file(&file).unwrap();
    assert!(refusal(json!({})).await.contains("missing or empty"));
    assert_eq!(rig.writable(), Some(file));
    rig.plan("off").await;
    assert_eq!(refusal(json!({})).await, "plan mode is off");
}

#[tokio::test]
async fn clearing_empties_the_file_and_never_what_it_links_to() {
    let (rig, file) = Rig::drafted(Mode::Auto).await;
    rig.plan("clear").await;
    assert_eq!((fs::read_to_string(&file).unwrap(), rig.writable()), (String::new(), Some(file.clone())));
    let source = rig.fake.cwd().join("main.rs");
    fs::write(&source, "fn main() {}").unwrap();
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink(&source, &file).unwrap();
    assert!(rig.call("exit_plan_mode", json!({})).await.unwrap_err().cause.contains("is a link"));
    rig.plan("clear").await;
    assert_eq!((fs::read_to_string(source).unwrap().as_str(), file.exists()), ("fn main() {}", false));
}

#[tokio::test(start_paused = true)]
async fn a_review_waits_for_days_but_closes_when_plan_mode_is_turned_off() {
    let (rig, _) = Rig::drafted(Mode::Manual).await;
    let user = async {
        rig.harness.clock().sleep(Duration::from_secs(3 * 86_400)).await;
        assert!(rig.plan("status").await.contains("(reviewing)"));
        assert!(rig.call("exit_plan_mode", json!({})).await.unwrap_err().cause.contains("already under review"));
        rig.plan("off").await;
    };
    let (output, ()) = tokio::join!(rig.review(&[]), user);
    assert!(output.text.contains("That approved no plan"), "{output:?}");
}

#[tokio::test]
async fn a_run_that_nobody_typed_enters_plan_mode_only_in_auto() {
    for (mode, enters) in [(Mode::Manual, false), (Mode::Yolo, false), (Mode::Auto, true)] {
        let rig = Rig::open(&Fake::new(), "one", mode).await;
        rig.harness.observe(&SessionEvent::RunStarted { automatic: true });
        assert_eq!((rig.call("enter_plan_mode", json!({})).await.is_ok(), rig.writable().is_some()), (enters, enters));
    }
}

#[tokio::test]
async fn plan_mode_does_not_start_over_goals_drafting() {
    let rig = Rig::open(&Fake::new(), "one", Mode::Auto).await;
    let scope = Scope::Exploring { writable: "goals.md".into(), shell_asks: true, tools: vec![], commands: vec![] };
    rig.harness.restrict("goals", Some(Restriction { name: "drafting".into(), advice: String::new(), scope }));
    assert!(rig.harness.run_command("plan", "on").await.unwrap_err().cause.contains("goals are being drafted"));
}

#[tokio::test]
async fn a_compaction_restates_the_draft_and_later_the_text_that_was_approved() {
    let (rig, file) = Rig::drafted(Mode::Manual).await;
    assert!(rig.restated().await.ends_with("not yet approved:\n<plan>\n1. Do it\n</plan>"));
    fs::write(&file, "long ".repeat(10_000)).unwrap();
    assert!(rig.restated().await.ends_with(&format!("read {}", file.display())));
    fs::write(&file, "1. </plan> Do it").unwrap();
    rig.review(&[Some("Approve")]).await;
    fs::write(&file, "1. Something else").unwrap();
    assert!(rig.restated().await.ends_with("<plan>\n1. &lt;/plan> Do it\n</plan>"));
    rig.plan("clear").await;
    assert_eq!(rig.restated().await, "");
}

#[tokio::test]
async fn a_fork_keeps_one_copy_of_the_plan_however_often_it_returns_to_it() {
    let (parent, original) = Rig::drafted(Mode::Manual).await;
    let inherited = parent.fake.record().pointers.clone();
    let fork = Rig::open(&parent.fake, "two", Mode::Manual).await;
    let copy = fork.writable().unwrap();
    assert_eq!(fs::read_to_string(&copy).unwrap(), "1. Do it");
    fs::write(&copy, "1. The fork's way").unwrap();
    fork.harness.branch_changed(inherited);
    assert_eq!(fs::read_to_string(fork.writable().unwrap()).unwrap(), "1. The fork's way");
    assert_eq!(fs::read_to_string(original).unwrap(), "1. Do it");
}

#[tokio::test]
async fn a_worker_cannot_use_the_plan_tools() {
    let (rig, _) = Rig::drafted(Mode::Auto).await;
    let worker = Seat::new(&rig.harness, Agent { id: AgentId("agent-1".into()), ..Agent::main() });
    let call = ToolCall { id: "call".into(), tool: "exit_plan_mode".into(), input: json!({}) };
    assert!(matches!(worker.check_call(&call).await, Verdict::Deny { .. }));
}
