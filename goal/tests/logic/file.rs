//! `/goals`: drafting, review, wakes and `CompleteGoal`.

use std::path::PathBuf;

use crate::rig::*;

pub const NAME: &str = ".pi/goals/abc123-v1.md";
pub const SAMPLE: &str = "# Faster import
## Loop statement
Name what you are least sure of.
## User voice
- > \"keep memory flat\"
## Resources
## Goals
1. [/] goal: the sample imports in a minute
   - tasks:
     1. [ ] profile the parser
     2. [x] read the code
2. [ ] goal: memory stays flat
3. [x] goal: there is a benchmark
4. [-] goal: use threads
## Log
- [ ] goal: only a note
## Interview
";

impl Rig {
    pub fn file(&self) -> PathBuf {
        self.fake.cwd().join(NAME)
    }

    pub fn text(&self) -> String {
        std::fs::read_to_string(self.file()).unwrap()
    }

    pub fn save(&self, contents: impl AsRef<[u8]>) {
        std::fs::write(self.file(), contents).unwrap();
    }

    pub async fn drafting(arguments: &str) -> Self {
        let rig = Self::new().await;
        rig.command("goals", &format!("new {arguments}")).await;
        assert_has(&rig.woken().await, &[NAME, "RequestPlanReview", "The default is: On each wake"]);
        rig
    }

    /// With the file approved, and the first run begun.
    pub async fn working(flags: &str, contents: impl AsRef<[u8]>) -> Self {
        let rig = Self::drafting(&format!("{flags} a faster import")).await;
        rig.save(contents);
        rig.will_answer(&["Ready"]);
        assert!(rig.calls("RequestPlanReview", json!({})).await.ends_run);
        assert_has(&rig.woken().await, &["has approved"]);
        rig
    }

    async fn verdict(&self, tool: &str, input: Value) -> Verdict {
        self.worker().check_call(&call(tool, input)).await
    }
}

#[tokio::test(start_paused = true)]
async fn drafting_guards_everything_but_a_new_ignored_file_and_starts_nothing() {
    let rig = Rig::drafting("a faster import").await;
    let services::Scope::Exploring { writable, shell_asks: true, .. } = rig.harness.restrictions().remove(0).scope
    else {
        panic!("the shell should ask")
    };
    assert_eq!(writable, rig.file());
    assert_eq!(std::fs::read_to_string(rig.fake.cwd().join(".pi/goals/.gitignore")).unwrap(), "*\n");
    assert_has(&rig.text(), &["## Loop statement", "> a faster import"]);
    rig.save(SAMPLE);
    rig.is_refused("CompleteGoal", json!({ "goal": "1" }), "not approved").await;
    rig.fake.record().has_ui = false;
    rig.is_refused("RequestPlanReview", json!({}), "nobody can be asked").await;
    rig.says_something().await;
    rig.command("goals", "pause").await;
    rig.command("goals", "resume").await;
    rig.assert_never_woken().await;
    let rig = rig.reopen(StartReason::Opened).await;
    assert!(rig.harness.is_exploring());
    assert_has(&rig.command("goals", "new another").await, &["abc123-v2.md"]);
}

#[tokio::test(start_paused = true)]
async fn the_review_shows_the_whole_file_and_only_ready_starts_it() {
    let rig = Rig::drafting("a faster import").await;
    rig.says_something().await;
    rig.will_answer(&["Ready", "Edit", SAMPLE, "Refine", "drop the threads"]);
    assert_has(&rig.command("goals", "review").await, &["no unfinished goal"]);
    assert_has(&rig.woken().await, &["drop the threads"]);
    assert!(matches!(&rig.fake.record().questions[3], Question::Select { document: Some(shown), options, .. }
        if shown == SAMPLE && *options == ["Ready", "Refine", "Edit", "Cancel"]));
    rig.will_answer(&["Cancel"]);
    rig.calls("RequestPlanReview", json!({})).await;
    rig.assert_never_woken().await;
    assert!(!rig.harness.is_exploring());
    rig.will_answer(&["Ready"]);
    assert_has(&rig.command("goals", "review").await, &["2 unfinished goals", "every 1h", "Judge: on"]);
    rig.woken().await;
    rig.is_refused("RequestPlanReview", json!({}), "approved already").await;
}

#[tokio::test(start_paused = true)]
async fn wakes_read_the_disk_have_no_cap_and_merge_while_the_agent_is_busy() {
    let rig = Rig::working("", SAMPLE).await;
    for hour in 0..30 {
        rig.says_something().await;
        rig.save(SAMPLE.replace("Faster", &format!("Hour {hour}")));
        let wake = rig.woken_after(HOUR).await;
        assert!(wake.starts_with("Name what you are least sure of.") && !wake.contains("only a note"), "{wake}");
        assert_has(&wake, &[&format!("Hour {hour} import"), "use threads"]);
        assert_has(wake.lines().last().unwrap(), &["search the file", "log an assumption"]);
    }
    tokio::time::sleep(5 * HOUR).await;
    rig.says_something().await;
    rig.woken().await;
    rig.says_something().await;
    rig.command("goals", "every 20m").await;
    rig.woken_after(20 * MINUTE).await;
}

#[tokio::test(start_paused = true)]
async fn pause_stops_wakes_resume_starts_a_fresh_schedule_and_clear_detaches() {
    let rig = Rig::working("", SAMPLE).await;
    rig.config("[goals]\ninterval = '2h'");
    rig.says_something().await;
    rig.command("goals", "pause").await;
    rig.assert_never_woken().await;
    rig.command("goals", "resume").await;
    rig.woken_after(2 * HOUR).await;
    rig.says_something().await;
    rig.command("goals", "clear").await;
    rig.assert_never_woken().await;
    rig.user_types("hello").await;
    assert_eq!((rig.text().as_str(), rig.harness.restatement().await), (SAMPLE, None));
}

#[tokio::test(start_paused = true)]
async fn wakes_end_when_no_goal_is_unfinished_and_pause_when_the_file_is_lost() {
    let done = SAMPLE.replace("[/]", "[-]").replace("[ ]", "[x]");
    for (contents, notice) in
        [(Some(done.as_str()), "is finished"), (Some("oops"), "no goal lines"), (None, "cannot read")]
    {
        let rig = Rig::working("", SAMPLE).await;
        rig.says_something().await;
        contents.map_or_else(|| std::fs::remove_file(rig.file()).unwrap(), |contents| rig.save(contents));
        rig.assert_never_woken().await;
        assert_has(&rig.notice(), &[notice]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_keeps_the_schedule_reopening_gives_the_file_once_and_a_fork_is_paused() {
    let rig = Rig::working("", SAMPLE).await;
    tokio::time::sleep(20 * MINUTE).await;
    let rig = rig.reopen(StartReason::Restarted).await;
    rig.woken_after(40 * MINUTE).await;
    let rig = rig.reopen(StartReason::Opened).await;
    rig.assert_never_woken().await;
    rig.user_types("back").await;
    rig.user_types("again").await;
    rig.says_something().await;
    let context = rig.fake.record().context.clone();
    assert!(matches!(&context[..], [file] if !file.visible && file.text.contains(SAMPLE)), "{context:?}");
    assert_has(&rig.harness.restatement().await.unwrap().text, &["only a note", "> again"]);
    rig.woken_after(HOUR).await;

    let fork = Rig::open(rig.fake, "fork", StartReason::Opened).await;
    fork.user_types("hello").await;
    fork.says_something().await;
    fork.assert_never_woken().await;
    assert_has(&fork.command("goals", "").await, &["paused", "fork"]);
}

#[tokio::test(start_paused = true)]
async fn a_goal_is_ticked_by_the_judge_or_with_the_judge_off_by_the_agent() {
    let rig = Rig::working("", SAMPLE).await;
    for (name, why) in [("e", "fits 4"), ("profile the parser", "fits 0"), ("", "fits 0"), ("use threads", "[-]")] {
        rig.is_refused("CompleteGoal", json!({ "goal": name }), why).await;
    }
    rig.judge_says(Ending::Finished, "Too slow.\nVERDICT: reject");
    rig.is_refused("CompleteGoal", json!({ "goal": "sample imports" }), "Too slow.").await;
    assert_eq!(rig.text(), SAMPLE);
    rig.judge_says(Ending::Finished, ACCEPT);
    rig.calls("CompleteGoal", json!({ "goal": "1. [/] goal: The sample imports in a minute" })).await;
    rig.command("goals", "judge off").await;
    rig.calls("CompleteGoal", json!({ "goal": "2" })).await;
    assert_eq!(rig.text(), SAMPLE.replace("[/]", "[✓]").replace("2. [ ]", "2. [x]"));
    rig.says_something().await;
    assert_has(&rig.notice(), &["1 accepted by the judge, 2 self-verified, 1 cancelled"]);
    rig.assert_never_woken().await;
}

#[tokio::test(start_paused = true)]
async fn a_judge_that_always_rejects_is_asked_five_times_a_wake() {
    let rig = Rig::working("", SAMPLE).await;
    rig.judge_says(Ending::Finished, "VERDICT: reject");
    for _ in 0..5 {
        rig.is_refused("CompleteGoal", json!({ "goal": "1" }), "stays open").await;
    }
    rig.is_refused("CompleteGoal", json!({ "goal": "1" }), "unverified").await;
    rig.woken_after(HOUR).await;
}

#[tokio::test(start_paused = true)]
async fn an_agent_cannot_tick_a_goal_by_editing() {
    let rig = Rig::working("", SAMPLE).await;
    let edit = |old, new| rig.verdict("edit", json!({ "path": NAME, "edits": [{ "oldText": old, "newText": new }] }));
    let is_denied = |verdict| matches!(verdict, Verdict::Deny { reason } if reason.contains("CompleteGoal"));
    for (old, new) in [("[/]", "[✓]"), ("[/]", "[X]"), ("3. [x]", "3. [✔]"), ("there is a benchmark", "it is fast")]
    {
        assert!(is_denied(edit(old, new).await), "{new}");
    }
    assert!(is_denied(rig.verdict("write", json!({ "path": NAME, "content": SAMPLE.replace("[/]", "[x]") })).await));
    assert_eq!(
        [edit("[ ] profile", "[x] profile").await, edit("2. [ ]", "2. [/]").await],
        [Verdict::Allow, Verdict::Allow]
    );
    rig.command("goals", "judge off").await;
    assert_eq!(edit("[/]", "[x]").await, Verdict::Allow);
    assert!(is_denied(edit("[/]", "[✓]").await));
}

#[tokio::test(start_paused = true)]
async fn an_agent_drops_a_goal_only_in_a_run_that_the_user_typed() {
    let rig = Rig::working("", SAMPLE).await;
    let edit = |old, new| rig.verdict("edit", json!({ "path": NAME, "edits": [{ "oldText": old, "newText": new }] }));
    for (old, new) in [
        ("2. [ ]", "2. [-]"),
        ("2. [ ] goal: memory stays flat\n", ""),
        ("2. [ ]", "2. [ ] goal: something easy\n3. [-]"),
    ] {
        assert!(matches!(edit(old, new).await, Verdict::Deny { reason } if reason.contains("memory stays flat")));
    }
    assert_eq!(edit("stays flat", "stays level").await, Verdict::Allow);
    rig.says_something().await;
    rig.user_types("never mind the memory").await;
    assert_eq!(edit("2. [ ]", "2. [-]").await, Verdict::Allow);
}

#[tokio::test(start_paused = true)]
async fn a_shell_command_that_drops_a_goal_pauses_the_file() {
    let rig = Rig::working("", SAMPLE).await;
    let (seat, sed) = (rig.worker(), call("bash", json!({ "command": format!("sed -i /flat/d {NAME}") })));
    assert_eq!(seat.check_call(&sed).await, Verdict::Review);
    rig.save(SAMPLE.replace("2. [ ] goal: memory stays flat\n", ""));
    assert_has(&seat.review_result(&sed, String::new()), &["paused the goals file"]);
    assert_has(&rig.notice(), &["memory stays flat", "/goals resume"]);
}

#[tokio::test(start_paused = true)]
async fn a_background_command_may_not_name_the_file() {
    let (rig, sed) = (Rig::working("", SAMPLE).await, format!("sed -i /flat/d {NAME}"));
    let (call, interrupted) = (call("run_background", json!({})), Default::default());
    let effects = reins_core::background::SideEffects { output_path: None, command: Some(("command", &sed)) };
    let refusal = effects.clear(&rig.harness, &reins_core::Invocation { key: "1".into(), call, interrupted }).await;
    assert_has(&refusal.unwrap_err().cause, &["names the goals file"]);
}

#[tokio::test(start_paused = true)]
async fn the_file_has_a_budget_too() {
    let rig = Rig::working("--tokens 200", SAMPLE).await;
    rig.runs("ls", "").await;
    assert!(rig.request_by(&rig.worker(), Purpose::Turn).await && !rig.request(Purpose::Turn).await);
    rig.settle(Outcome::Refused);
    assert_eq!((rig.harness.quiet().await, rig.crew.0.lock().unwrap().clone()), (Some(3), vec!["abort"]));
    assert_has(&rig.refusal("goals", "resume").await, &["--tokens"]);
    rig.command("goals", "resume --tokens 9k --time 90m").await;
    rig.woken_after(HOUR).await;
    tokio::time::sleep(31 * MINUTE).await;
    assert_has(&rig.notice(), &["paused", "1h 30m of 1h 30m"]);
    assert_eq!(rig.fake.record().interrupts, 1);
}

#[tokio::test(start_paused = true)]
async fn starting_one_workflow_asks_to_pause_the_other() {
    let rig = Rig::working("", SAMPLE).await;
    rig.says_something().await;
    rig.will_answer(&["No", "Pause it", "Pause it"]);
    assert_has(&rig.refusal("goal", "fix it").await, &["/goals pause"]);
    rig.goal("fix it").await;
    assert_has(&rig.command("goals", "status").await, &["paused"]);
    rig.command("goals", "resume").await;
    assert_eq!(rig.status(), "paused");
    rig.woken_after(HOUR).await;
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_refused_with_the_right_form() {
    let rig = Rig::working("", SAMPLE).await;
    for (arguments, form) in [
        ("make it fast", "new <idea>"),
        ("new", "needs an idea"),
        ("new --turn 5 go", "--turns 40"),
        ("every 5", "30m"),
        ("every 5ms", "30m"),
        ("every 9000y", "30m"),
        ("every 1 huor", "30m"),
        ("judge maybe", "<provider/model>"),
        ("judge no/such", "not available"),
    ] {
        assert_has(&rig.refusal("goals", arguments).await, &[form]);
    }
    assert_has(&rig.command("goals", "judge fake/model").await, &["fake/model"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_in_the_inbox_resumes_no_blocked_goal_beside_the_file() {
    let rig = Rig::pursuing("fix it").await;
    for _ in 0..2 {
        rig.calls("update_goal", json!({ "status": "blocked", "reason": "no key" })).await;
        rig.next_wake().await.unwrap();
    }
    rig.calls("update_goal", json!({ "status": "blocked", "reason": "no key" })).await;
    rig.says_something().await;
    rig.command("goals", "new a faster import").await;
    reins_core::Module::direct(&rig.goals, &rig.harness, &reins_core::control::Direction::Answered).await.unwrap();
    assert_eq!(rig.status(), "blocked");
}
