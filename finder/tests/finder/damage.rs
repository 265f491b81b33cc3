use std::io::{Seek, SeekFrom, Write};
use std::os::unix::fs::symlink;

use proptest::prelude::*;

use super::*;

#[test]
fn damaged_lines_are_counted_and_those_around_them_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let long = "x".repeat(500);
    let damaged = [
        br#"{"role":"user","content":"torn"#.to_vec(),
        format!(r#"{{"role":"assistant","content":"{long}"#).into(),
        br#"{"role":"assistant","content":"fn main() {}"#.to_vec(),
        b"{\"role\":\"user\",\"content\":\"caf\xE9\"}".to_vec(),
        [br#"{"role":"assistant","content":""#, long.as_bytes(), b"\xFF\"}"].concat(),
        vec![0; 64],
    ];
    let mut bytes: Vec<u8> =
        damaged.iter().flat_map(|line| [line, &b"\n"[..], chat(&["deploy"]).as_bytes()].concat()).collect();
    bytes.extend(format!(r#"{{"role":"assistant","content":"{long}}}"#).bytes());
    let report = scan(&write(folder.path().join("a.jsonl"), bytes));
    assert_eq!((report.messages, report.unreadable_lines, report.lines), (6, 7, 13));
}

#[test]
fn a_line_of_100_mb_is_skipped_but_a_screenshot_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let parts = json!([{ "type": "image", "data": "A".repeat(1 << 20) }, { "type": "text", "text": "like this" }]);
    let path = write(folder.path().join("a.jsonl"), lines([json!({ "role": "user", "content": parts })]));
    let mut file = std::fs::File::options().write(true).open(&path).unwrap();
    file.seek(SeekFrom::End(100_000_000)).unwrap();
    write!(file, "\n{}", chat(&["deploy"])).unwrap();
    let report = scan(&path);
    assert_eq!((report.messages, report.unreadable_lines), (2, 1));
}

#[test]
fn loops_and_unreadable_or_foreign_files_are_named_and_nothing_is_read_twice() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    write(at("chats/a.jsonl"), chat(&["deploy"]));
    write(at("empty.jsonl"), "");
    write(at("metrics.jsonl"), "{\"cpu\": 1}\n");
    for (target, link) in [
        ("..", "chats/up"),
        ("self.jsonl", "self.jsonl"),
        ("gone", "gone.jsonl"),
        ("chats", "again"),
        ("chats/a.jsonl", "b.jsonl"),
    ] {
        symlink(target, at(link)).unwrap();
    }
    let _not_a_file = std::os::unix::net::UnixListener::bind(at("socket.jsonl")).unwrap();
    let report = scan(folder.path());
    let names: Vec<_> = report.unreadable_files.iter().map(|file| file.path.rsplit('/').next().unwrap()).collect();
    assert_eq!((report.messages, names), (1, vec!["up", "gone.jsonl", "self.jsonl", "socket.jsonl"]));
    assert_eq!(report.unrecognised_files, [at("metrics.jsonl").display().to_string()]);
    assert!(report.summary().contains("4 paths could not be read") && report.summary().contains("metrics.jsonl"));
}

#[test]
fn no_part_of_a_key_is_shown_wherever_a_quote_is_cut() {
    let key = format!("sk-{}", "Zq9".repeat(12));
    for padding in [0, 25, 60, 285, 780] {
        let text = format!("{}deploy with \x1b[1m{key} now", " ".repeat(padding).replace("     ", "word "));
        let report = scan_sessions(&[&[&text], &[&text], &[&text]]);
        let shown = format!("{}{}", json!(report.candidates), report.listing(0..1));
        assert!(report.candidates.len() == 1 && !shown.contains("Zq9") && !shown.contains('\x1b'), "{shown}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(9), ..ProptestConfig::default() })]

    #[test]
    fn any_text_and_any_tear_cost_at_most_the_torn_line(texts in prop::collection::vec("a\\PC{0,400}", 2..6), at: prop::sample::Index) {
        let folder = tempfile::tempdir().unwrap();
        let whole = chat(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let torn = &whole.as_bytes()[..at.index(whole.len())];
        let report = scan(&write(folder.path().join("a.jsonl"), [whole.as_bytes(), torn].concat()));
        prop_assert!(report.unreadable_lines <= 1);
        prop_assert_eq!(report.messages as u64 + report.unreadable_lines, report.lines);
    }
}
