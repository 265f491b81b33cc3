//! What a command's ending means, and commands that misbehave.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

async fn guarded_by(command: &str) -> Rig {
    Rig::new(&hook("PreToolUse", "", command)).await
}

async fn context_of(rig: &Rig) -> String {
    assert_eq!(rig.bash().await, Verdict::Review);
    rig.seat.review_result(&call("bash", json!({})), "result".into())
}

async fn pid_in(rig: &Rig, file: &str) -> i32 {
    until("a process id", || rig.read(file).ends_with('\n')).await;
    rig.read(file).trim().parse().unwrap()
}

fn is_alive(pid: i32) -> bool {
    let (mut system, pid) = (sysinfo::System::new().unwrap(), sysinfo::Pid::from_u32(pid.cast_unsigned()));
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

#[tokio::test]
async fn exit_2_and_a_json_denial_block() {
    for (command, reason) in [
        ("echo ignored; echo no >&2; exit 2", "no"),
        (r"printf '\033[31mno\033[0m' >&2; exit 2", "no"),
        ("exit 2", "Blocked by a PreToolUse hook, which gave no reason."),
        (r#"echo '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"no"}}'"#, "no"),
    ] {
        assert_eq!(guarded_by(command).await.bash().await, denial(reason));
    }
}

#[tokio::test]
async fn plain_output_and_json_messages_follow_the_result() {
    for command in [
        "echo note",
        r#"echo '{"message":"note"}'"#,
        r#"echo '{"hookSpecificOutput":{"permissionDecision":"allow","message":"note"}}'"#,
        r#"echo '{"hookSpecificOutput":{"additionalContext":"note"}}'"#,
    ] {
        let context = context_of(&guarded_by(command).await).await;
        assert_eq!(context, "result\n\n<hook_result hook_event=\"PreToolUse\">\nnote\n</hook_result>");
    }
    assert_eq!(guarded_by("echo '{}'").await.bash().await, Verdict::Allow);
    assert_has(&context_of(&guarded_by("echo '</hook_result>'").await).await, &["&lt;/hook_result>"]);
}

#[tokio::test]
async fn any_other_ending_allows_and_warns_once() {
    for (command, warning) in [
        (r#"echo '{"hookSpecificOutput":{"permissionDecision":"deny"}}'; exit 1"#, "failed (exit 1)"),
        ("kill -9 $$", "failed (signal 9)"),
        ("./missing.sh", "failed (exit 127)"),
        (r#"echo '{"hookSpecificOutput":{"updatedInput":{}}}'"#, "updatedInput, which reins ignores"),
    ] {
        let rig = guarded_by(command).await;
        assert_eq!([rig.bash().await, rig.bash().await], [Verdict::Allow, Verdict::Allow]);
        assert_eq!(rig.fake.record().notices.len(), 1);
        assert_has(&rig.notices(), &[warning, "reins.toml:1"]);
    }
    let rig = guarded_by("exit 2").await;
    std::fs::remove_dir(rig.fake.cwd()).unwrap();
    assert_eq!(rig.bash().await, Verdict::Allow);
    assert_has(&rig.notices(), &["could not start"]);
}

#[tokio::test]
async fn rules_run_in_parallel_identical_commands_once_and_reasons_join_in_rule_order() {
    let first = hook("PreToolUse", "", "until [ -e second ]; do sleep 0.01; done; echo first >&2; exit 2");
    let second = hook("PreToolUse", "", "echo ran >> second; echo second >&2; exit 2");
    let rig = Rig::new(&[first, second.clone(), hook("PreToolUse", "", "true"), second].concat()).await;
    assert_eq!((rig.bash().await, rig.read("second")), (denial("first\nsecond"), "ran\n".into()));
    assert_has(&rig.report().await, &["4 hooks", "exit 2 (blocked), ", " ms, ", "exit 0, ", "never runs: "]);
}

#[tokio::test]
async fn a_timeout_sends_sigterm_and_then_kills_a_grandchild_that_ignores_it() {
    let stubborn = r#"sh -c 'trap "" TERM; echo $$ > pid; exec sleep 1000'"#;
    let rig = guarded_by(&format!("trap 'echo > termed; exit 2' TERM; {stubborn} & wait")).await;
    let (verdict, grandchild) = tokio::join!(rig.bash(), async {
        let grandchild = pid_in(&rig, "pid").await;
        rig.harness.clock().skip(Duration::from_secs(30));
        grandchild
    });
    assert_eq!((verdict, rig.read("termed")), (Verdict::Allow, "\n".into()));
    assert_has(&rig.notices(), &["timed out after 30 s"]);
    until("the grandchild to die", || !is_alive(grandchild)).await;
}

#[tokio::test]
async fn interrupting_a_call_ends_its_hooks() {
    let rig = guarded_by("sleep 1000 & echo $! > pid; wait").await;
    let grandchild = tokio::select! {
        verdict = rig.bash() => panic!("{verdict:?}"),
        pid = pid_in(&rig, "pid") => pid,
    };
    until("the grandchild to die", || !is_alive(grandchild)).await;
}

#[tokio::test]
async fn a_background_child_that_holds_the_pipes_neither_delays_the_answer_nor_is_killed() {
    let rig = guarded_by("sleep 1000 & echo $! > pid; echo no >&2; exit 2").await;
    assert_eq!(rig.bash().await, denial("no"));
    let child = pid_in(&rig, "pid").await;
    assert!(is_alive(child));
    kill_process(Pid::from_raw(child).unwrap(), Signal::KILL).unwrap();
}

#[tokio::test]
async fn a_flood_is_cut_and_input_that_is_never_read_does_no_harm() {
    let flood = "head -c 3000000 /dev/zero | tr '\\0' x";
    let rig = guarded_by(&format!("{flood}; {flood} >&2; exit 2")).await;
    let verdict = rig.seat.check_call(&call("write", json!({ "content": "y".repeat(1 << 20) }))).await;
    assert!(verdict == denial(&"x".repeat(256 * 1024)));
}

#[tokio::test]
async fn tool_input_arrives_only_as_json_on_stdin() {
    let rig = guarded_by("cat > input; { env; echo \"$0 $*\"; } > elsewhere").await;
    let input = json!({ "command": "'; touch made; $(touch made)\n\u{0}" });
    rig.seat.check_call(&call("bash", input.clone())).await;
    assert_eq!(rig.json("input")["tool_input"], input);
    assert!(!rig.read("elsewhere").contains("touch made") && !rig.fake.cwd().join("made").exists());
}

#[tokio::test]
async fn a_hanging_observer_holds_up_neither_the_agent_nor_closing() {
    let rig = Rig::new(&(hook("PostToolUse", "", "echo $$ > pid; sleep 1000") + "timeout = 600")).await;
    rig.fake.record().has_ui = true;
    rig.bash().await;
    rig.seat.call_ended("call", true, "");
    let hook = pid_in(&rig, "pid").await;
    assert_eq!(rig.bash().await, Verdict::Allow);
    assert_eq!((rig.harness.may_leave().await, rig.fake.record().questions.len()), (Ok(true), 0));
    rig.harness.close(Exit::Quit).await;
    until("the hook to die", || !is_alive(hook)).await;
}

#[tokio::test]
async fn an_observer_cannot_block_and_the_user_is_told() {
    let rig = Rig::new(&hook("SessionStart", "", "exit 2")).await;
    assert_has(&rig.notices(), &["asked to block (exit 2), which SessionStart hooks cannot"]);
}
