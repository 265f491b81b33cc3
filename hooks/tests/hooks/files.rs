//! Reading the files, and matching their rules.

use super::*;

fn guard(word: &str) -> String {
    hook("PreToolUse", "", &format!("echo {word} >&2; exit 2"))
}

#[tokio::test]
async fn files_merge_in_order_and_the_projects_wait_for_trust() {
    let project = guard("project") + &hook("SessionStart", "", "echo project >> started");
    let user = guard("user") + &hook("SessionStart", "", "echo user >> started");
    let kimi = format!("default_model = 'k'\n{}[providers.k]\ntype = 'kimi'", guard("kimi"));
    let files = [
        (".pi/reins.toml", project.as_str()),
        (".kimi-code/config.toml", &guard("near")),
        ("../.kimi-code/config.toml", &guard("far")),
        (OURS, &user),
        (KIMIS, &kimi),
    ];
    let rig = Rig::with(&files, Vec::new()).await;
    assert_eq!(rig.bash().await, denial("user\nkimi"));
    rig.will_answer("Trust");
    rig.harness.receive(Prompt::typed("hello")).await;
    assert_eq!(rig.bash().await, denial("project\nnear\nuser\nkimi"));
    until("the project's start", || rig.read("started").contains("project")).await;
    assert_eq!(rig.read("started"), "user\nproject\n");
    std::fs::remove_file(rig.fake.cwd().join(".kimi-code/config.toml")).unwrap();
    assert_eq!(rig.bash().await, denial("project\nfar\nuser\nkimi"));
}

#[tokio::test]
async fn an_untrusted_projects_hooks_are_listed_and_never_run() {
    let rig = Rig::with(&[(".kimi-code/config.toml", &guard("near"))], Vec::new()).await;
    rig.will_answer("Do not trust");
    assert_has(&rig.report().await, &["No hooks.", "not trusted", "echo near", ".kimi-code/config.toml:1"]);
    assert_eq!((rig.bash().await, rig.fake.record().questions.len()), (Verdict::Allow, 1));
}

#[tokio::test]
async fn a_bad_rule_is_skipped_with_its_line_and_reason_and_the_rest_load() {
    for (bad, fault) in [
        ("event = 'Stop'", ":5: missing field `command`"),
        ("command = 'true'", ":5: missing field `event`"),
        ("event = 'Stop'\ncommand = 'true'\nshell = 'zsh'", ":8: unknown field `shell`"),
        ("event = 'Stopp'\ncommand = 'true'", ":6: there is no event \"Stopp\""),
        ("event = 'Stop'\ncommand = ' '", ":7: the command is empty"),
        ("event = 'Stop'\ncommand = ['true']", ":7: invalid type"),
        ("event = 'Stop'\ncommand = 'true'\nmatcher = '('", ":8: the matcher is not a regular expression"),
        ("event = 'Stop'\ncommand = 'true'\nmatcher = '*'", ":8: the matcher is not a regular expression"),
        ("event = 'Stop'\ncommand = 'true'\ntimeout = 0", ":8: the timeout must be"),
        ("event = 'Stop'\ncommand = 'true'\ntimeout = 601", ":8: the timeout must be"),
        ("event = 'Stop'\ncommand = 'true'\ntimeout = 1.5", ":8: the timeout must be"),
        ("event = 'SessionStart'\ncommand = 'true'\nmatcher = 'clear'", ":5: this matcher can never match"),
    ] {
        let rig = Rig::new(&format!("{}[[hooks]]\n{bad}\n{}", guard("before"), guard("after"))).await;
        assert_eq!(rig.bash().await, denial("before\nafter"));
        assert_eq!(rig.fake.record().notices.len(), 1, "{}", rig.notices());
        assert_has(&rig.notices(), &[&format!("reins.toml{fault}")]);
        assert_has(&rig.report().await, &[fault]);
    }
}

#[tokio::test]
async fn a_table_that_would_be_ignored_is_reported() {
    for heading in ["[hooks]", "[[hook]]", "[[Hooks]]"] {
        let rig = Rig::with(&[(KIMIS, &format!("{heading}\nevent = 'Stop'\ncommand = 'true'"))], Vec::new()).await;
        assert_has(&rig.notices(), &["config.toml:1: each hook must be under its own [[hooks]] line"]);
    }
}

#[tokio::test]
async fn an_edit_applies_at_the_next_event_and_a_broken_file_keeps_its_rules() {
    let rig = Rig::new(&guard("one")).await;
    rig.write(OURS, guard("two"));
    assert_eq!(rig.bash().await, denial("two"));
    rig.write(OURS, guard("three") + "[[hooks");
    assert_eq!(rig.bash().await, denial("two"));
    assert_has(&rig.notices(), &["reins.toml:5: ", "its earlier hooks stay"]);
    std::fs::remove_file(rig.fake.cwd().join(OURS)).unwrap();
    assert_eq!(rig.bash().await, Verdict::Allow);
}

#[tokio::test]
async fn files_load_however_an_editor_saved_them() {
    let clean = "# mine\n\n[[hooks]]\nevent = 'pretooluse'\nmatcher = '''\nBash\n'''\ncommand = \"\"\"\nif true; then\n  \
                 echo \\\n  no >&2\nfi\nexit 2\n\"\"\"\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let inline = "hooks = [{ event = 'PreToolUse', command = 'echo no >&2; exit 2' }]";
    for bytes in [clean.as_bytes(), windows.as_bytes(), &utf16, inline.as_bytes()] {
        let rig = Rig::new("").await;
        rig.write(OURS, bytes);
        assert_eq!((rig.bash().await, rig.notices()), (denial("no"), String::new()));
    }
}

#[tokio::test]
async fn tool_name_is_the_spelling_that_matched_or_else_the_files_own() {
    for (file, matcher, tool, expected) in [
        (OURS, "Bash", "bash", Some("Bash")),
        (KIMIS, "^bash$", "bash", Some("bash")),
        (OURS, "ash", "bash", Some("bash")),
        (KIMIS, "", "bash", Some("Bash")),
        (KIMIS, "Glob", "find", Some("Glob")),
        (KIMIS, "^Agent$", "run_background", Some("Agent")),
        (KIMIS, "(?<=mcp__)git(?!lab)", "mcp__github__merge", Some("mcp__github__merge")),
        (KIMIS, "(?<=mcp__)git(?!lab)", "mcp__gitlab__merge", None),
        (OURS, "BASH", "bash", None),
    ] {
        let rig = Rig::with(&[(file, &hook("PreToolUse", matcher, "cat > input"))], Vec::new()).await;
        rig.seat.check_call(&call(tool, json!({}))).await;
        let input: Value = serde_json::from_str(&rig.read("input")).unwrap_or_default();
        assert_eq!([&input["tool_name"], &input["pi_tool_name"]], [&json!(expected), &json!(expected.and(Some(tool)))]);
    }
}

#[tokio::test]
async fn a_matcher_for_no_known_tool_is_pointed_out() {
    for (matcher, is_odd) in [("Shell", true), ("Edit|Write", false)] {
        let rig = Rig::new(&hook("PreToolUse", matcher, "true")).await;
        assert_eq!(rig.report().await.contains("matches no tool"), is_odd);
    }
}

#[tokio::test]
async fn an_edit_also_has_kimis_strings() {
    let rig = Rig::new(&hook("PreToolUse", "Edit", "cat > input")).await;
    let edits = json!([{ "oldText": "a", "newText": "b" }, { "oldText": "c", "newText": "d" }]);
    rig.seat.check_call(&call("edit", json!({ "path": "f", "edits": edits }))).await;
    let expected = json!({ "path": "f", "edits": edits, "old_string": "a\nc", "new_string": "b\nd" });
    assert_eq!(rig.json("input")["tool_input"], expected);
}
