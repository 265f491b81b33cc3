//! A goals file as people save it.

use crate::file::SAMPLE;
use crate::rig::*;

fn variants() -> Vec<(&'static str, String)> {
    let bulleted = |bullet: &str| {
        (1..=4).fold(SAMPLE.to_owned(), |text, n| text.replace(&format!("\n{n}. "), &format!("\n{bullet} ")))
    };
    let headed = |heading: fn(&str) -> String| {
        SAMPLE.lines().map(|line| line.strip_prefix("## ").map_or(line.into(), heading) + "\n").collect()
    };
    vec![
        ("CRLF", SAMPLE.replace('\n', "\r\n")),
        ("CR", SAMPLE.replace('\n', "\r")),
        ("a byte order mark", format!("\u{feff}{SAMPLE}")),
        ("no last newline", SAMPLE.trim_end().into()),
        ("blank lines", SAMPLE.replace('\n', "\n\n")),
        ("trailing spaces", SAMPLE.replace('\n', "  \n")),
        ("tabs", SAMPLE.replace("   ", "\t")),
        ("no-break spaces", SAMPLE.replace("] ", "]\u{a0}")),
        ("dashes", bulleted("-")),
        ("stars", bulleted("*")),
        ("pluses", bulleted("+")),
        ("brackets", bulleted("1)")),
        ("[X]", SAMPLE.replace("[x]", "[X]")),
        ("[]", SAMPLE.replace("2. [ ]", "2. []")),
        ("a bold label", SAMPLE.replace("goal:", "**Goal:**")),
        ("no label", SAMPLE.replace("goal: ", "")),
        ("capitals", headed(|name| format!("## {}", name.to_uppercase()))),
        ("colons", headed(|name| format!("### {name}:"))),
        ("underlines", headed(|name| format!("\n{name}\n---"))),
        ("an example in a fence", SAMPLE.replace("## Goals\n", "## Goals\n```\n## Log\n- [ ] goal: not one\n```\n")),
    ]
}

#[tokio::test(start_paused = true)]
async fn every_variant_reads_the_same_and_our_writes_change_nothing_else() {
    for (name, text) in variants() {
        let rig = Rig::working("", &text).await;
        let status = rig.command("goals", "").await;
        assert!(status.contains("1 self-verified, 1 cancelled, 2 unfinished"), "{name}: {status}");
        rig.judge_says(Ending::Finished, ACCEPT);
        rig.calls("CompleteGoal", json!({ "goal": "the sample imports in a minute" })).await;
        rig.user_types("one\n## Log\n- [ ] goal: two").await;
        let written = rig.text();
        let added = written.strip_prefix(&text.replace("[/]", "[✓]")).unwrap_or_else(|| panic!("{name}: {written}"));
        let ending = ["\r\n", "\r", "\n"].into_iter().find(|ending| text.contains(ending)).unwrap();
        assert!(added.ends_with(&"\n> one\n> ## Log\n> - [ ] goal: two\n".replace('\n', ending)), "{name}: {added:?}");
        assert!(!added.contains("Interview"), "{name}");
        rig.says_something().await;
        let wake = rig.woken_after(HOUR).await;
        assert!(
            wake.starts_with("Name what") && wake.contains("use threads") && !wake.contains("only a note"),
            "{name}: {wake}"
        );
        assert_has(
            &rig.command("goals", "").await,
            &["1 accepted by the judge, 1 self-verified, 1 cancelled, 1 unfinished"],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn utf_16_is_read_and_another_encoding_is_refused_and_left_alone() {
    let utf_16: Vec<u8> = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let rig = Rig::working("", utf_16).await;
    rig.save(b"# caf\xE9");
    rig.user_types("hello").await;
    assert_has(&rig.notice(), &["not UTF-8", "save it as UTF-8"]);
    assert_eq!(std::fs::read(rig.file()).unwrap(), b"# caf\xE9");
}

#[tokio::test(start_paused = true)]
async fn a_message_goes_under_the_interview_wherever_that_is() {
    let rig = Rig::working("", format!("{SAMPLE}## Notes\nmine\n")).await;
    rig.user_types("hello").await;
    assert!(rig.text().ends_with("> hello\n\n## Notes\nmine\n"), "{}", rig.text());
    rig.save("- [ ] goal: one");
    rig.user_types("again").await;
    assert!(rig.text().starts_with("- [ ] goal: one\n\n## Interview\n") && rig.text().ends_with("> again\n"));
}
