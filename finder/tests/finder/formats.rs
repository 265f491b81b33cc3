//! `tests/recorded` was written by Pi 1.12.0 with pi-subagents, Claude Code 2.1.358, Codex 0.177.4 and Kimi Code 2.12.0,
//! each on a scripted model. Paths were then replaced, and long strings and lists cut short.
//!
//! Each was sent four messages, the last of which started a subagent. The session was then forked, and sent a fifth.

use reins_finder::Agent;

use super::*;

fn recorded(agent: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(agent)
}

#[test]
fn each_real_program_yields_what_was_typed_and_nothing_else() {
    // Claude Code has a third session, whose second message was typed while it worked. A Codex fork copies nothing.
    for (place, sessions, messages, copies, subagents) in
        [("pi", 2, 5, 4, 2), ("claude", 3, 7, 4, 1), ("codex", 2, 5, 0, 1), ("kimi/sessions", 2, 5, 4, 2)]
    {
        let report = scan(&recorded(place));
        assert_eq!(
            (report.sessions, report.messages, report.copied_messages, report.subagent_sessions, report.workspaces),
            (sessions, messages, copies, subagents, 1),
            "{place}"
        );
        assert_eq!((report.unreadable_lines, report.unrecognised_files.len()), (0, 0), "{place}");
    }
}

#[test]
fn one_habit_is_followed_across_all_four_programs() {
    let report = scan(&recorded(""));
    let names: Vec<_> = report.candidates.iter().map(|it| (it.name.as_str(), it.count)).collect();
    assert_eq!(
        names,
        [
            ("Run the tests and fix what fails", 5),
            ("Run the tests and fix what fails → 更新依赖，然后提交 → Ask a helper to count the files", 4),
            ("Ask a helper to count the files", 4),
            ("Write the release notes", 4),
            ("更新依赖，然后提交", 4)
        ]
    );
    for quote in report.candidates.iter().flat_map(|candidate| &candidate.quotes) {
        assert_eq!(quote.workspace, "/home/user/shop");
        assert!(quote.session.len() >= 36 && quote.date.unwrap().to_string().starts_with("2027-01-05"), "{quote:?}");
    }
}

#[test]
fn a_named_agent_keeps_only_its_own_format() {
    let search = Search { agent: Some(Agent::Codex), places: vec![recorded("")] };
    assert_eq!(reins_finder::scan(&search, &Progress::default()).unwrap().messages, 5);
}

#[test]
fn older_codex_files_count_each_message_once() {
    let folder = tempfile::tempdir().unwrap();
    let at = |minute: u8, kind, payload| json!({ "timestamp": format!("2026-01-01T00:0{minute}:00Z"), "type": kind, "payload": payload });
    let sent = |minute, text| {
        at(minute, "response_item", json!({ "role": "user", "content": [{ "type": "input_text", "text": text }] }))
    };
    let typed = |minute, text| at(minute, "event_msg", json!({ "type": "user_message", "message": text }));
    let header = |minute: u8, id, parent: Option<&str>| {
        at(
            minute,
            "session_meta",
            json!({ "id": id, "forked_from_id": parent, "timestamp": format!("2026-01-01T00:0{minute}:00Z") }),
        )
    };
    let files = [
        vec![header(0, "a", None), sent(1, "injected"), sent(1, "deploy"), typed(1, "deploy")],
        vec![header(2, "fork", Some("a")), header(2, "a", None), typed(2, "deploy"), typed(3, "explain")],
        vec![header(4, "no-events", None), sent(5, "<environment_context></environment_context>"), sent(5, "deploy")],
    ];
    for (number, records) in files.into_iter().enumerate() {
        write(folder.path().join(format!("{number}.jsonl")), lines(records));
    }
    let report = scan(folder.path());
    assert_eq!((report.sessions, report.messages, report.copied_messages), (3, 3, 1));
}

#[test]
fn text_beside_a_tool_result_counts_but_text_within_it_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let result = json!({ "type": "tool_result", "content": [{ "type": "text", "text": "output" }] });
    let user = |content| json!({ "type": "user", "message": { "role": "user", "content": content } });
    let records = [user(json!([result])), user(json!([result, { "type": "text", "text": "stop that" }]))];
    assert_eq!(scan(&write(folder.path().join("a.jsonl"), lines(records))).messages, 1);
}

#[test]
fn a_file_saved_by_an_editor_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let clean = chat(&["更新依赖", "explain it", "更新依赖", "deploy", "更新依赖"]);
    let report_of = |bytes: Vec<u8>| scan(&write(folder.path().join("a.jsonl"), bytes));
    let expected = report_of(clean.clone().into());
    assert_eq!(expected.candidates[0].count, 3);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n").replace("\":", "\": "));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into(), utf16, clean.trim_end().into()] {
        assert_eq!(report_of(bytes), expected);
    }
}

#[test]
fn a_plain_history_may_have_its_roles_in_capitals() {
    let folder = tempfile::tempdir().unwrap();
    let said = ["assistant", "user", "User", "USER"].map(|role| json!({ "role": role, "content": "deploy it" }));
    assert_eq!(scan(&write(folder.path().join("a.jsonl"), lines(said))).messages, 3);
}
