use reins_finder::{Roi, Signal};

use super::*;

fn found(sessions: &[&[&str]]) -> Vec<(Signal, usize)> {
    scan_sessions(sessions).candidates.iter().map(|candidate| (candidate.signal, candidate.count)).collect()
}

#[test]
fn rewordings_join_across_sessions_and_languages() {
    let sessions: [&[&str]; 3] = [
        &["Run the tests and fix what fails", "add a dark mode to the settings page"],
        &["please fix the failing tests", "add a search box to the settings page"],
        &["运行测试，修复失败的", "add an avatar upload to the settings page"],
    ];
    assert_eq!(found(&sessions), [(Signal::RepeatedInstruction, 3)]);
}

#[test]
fn one_job_done_for_many_things_is_a_habit_but_stock_phrases_that_meet_by_chance_are_not() {
    let screens = ["invoice editor", "photo gallery", "booking flow", "seat picker", "quiz builder", "podcast feed"];
    let (faults, events) = (["freeze", "flicker", "stutter", "crash"], ["holidays", "refunds", "imports", "logouts"]);
    let mut texts = Vec::new();
    for screen in screens {
        texts.push(format!("write playwright specs for the {screen}"));
        for (nth, fault) in faults.iter().enumerate() {
            texts
                .extend((0..3).map(|shift| format!("why does the {screen} {fault} on {}?", events[(nth + shift) % 4])));
        }
    }
    let sessions: Vec<_> = texts.iter().map(|text| [text.as_str()]).collect();
    let report = scan_sessions(&sessions.iter().map(|it| &it[..]).collect::<Vec<_>>());
    // The others come in threes that differ in one word.
    let listed: Vec<_> = report.candidates.iter().filter(|it| it.count > 3).map(|it| (&*it.name, it.count)).collect();
    assert_eq!(listed, [("write playwright specs for the seat picker", 6)]);
}

#[test]
fn a_repeated_instruction_needs_three_occurrences_and_two_sessions() {
    assert_eq!(found(&[&["deploy"], &["deploy", "deploy"]]), []);
    assert_eq!(found(&[&["deploy", "thanks", "deploy", "thanks", "deploy", "thanks"]]), []);
    let report = scan_sessions(&[&["deploy", "Deploy!", "deploy", "thanks", "deploy"], &["deploy"]]);
    let it = &report.candidates[0];
    assert_eq!((it.count, it.messages, it.longest_run, it.sessions, it.roi), (3, 5, 3, 2, Roi::Low));
}

#[test]
fn candidates_rank_by_roi_and_then_by_count() {
    let spaced = |text, times| [text, "ok"].repeat(times);
    let mut sessions = vec![spaced("lint", 8), spaced("lint", 1), spaced("deploy", 9), spaced("deploy", 1)];
    sessions.extend([vec![vec!["commit"]; 5], vec![vec!["rebase"]; 3]].concat());
    let report = scan_sessions(&sessions.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let ranked: Vec<_> = report.candidates.iter().map(|it| (it.name.as_str(), it.roi)).collect();
    assert_eq!(ranked, [("deploy", Roi::High), ("commit", Roi::High), ("lint", Roi::Medium), ("rebase", Roi::Medium)]);
}

#[test]
fn a_chain_is_several_bare_nudges_in_one_session() {
    assert_eq!(found(&[&["continue", "go on", "继续", "next"], &["continue"]]), [(Signal::ContinueChain, 4)]);
    assert_eq!(found(&[&["continue"], &["continue"], &["continue"]]), []);
    assert_eq!(scan_sessions(&[&["continue"; 8]]).candidates[0].longest_run, 8);
}

#[test]
fn reversals_and_upkeep_count_together_however_they_are_worded() {
    let reversals = ["revert the parser change", "undo", "the old layout was better", "add an undo button"];
    assert_eq!(found(&[&reversals]), [(Signal::Reversal, 3)]);
    let upkeep = ["upgrade node", "install ripgrep", "sync the fork", "update the header colour"];
    assert_eq!(found(&[&upkeep]), [(Signal::ToolchainMaintenance, 3)]);
}

#[test]
fn steps_in_the_same_order_are_one_task_despite_interruptions() {
    let [a, b, c] = ["bump the version", "write the changelog", "tag the release"];
    let tasks = |sessions: &[&[&str]]| {
        let all = scan_sessions(sessions).candidates.into_iter();
        all.filter(|it| it.signal == Signal::MultiStepTask).map(|it| (it.name, it.count)).collect::<Vec<_>>()
    };
    let in_order: [&[&str]; 2] = [&[a, b, c, a, b, c, a, b, c], &[a, "continue", b, "explain the parser", c]];
    assert_eq!(tasks(&in_order), [(format!("{a} → {b} → {c}"), 4)]);
    assert_eq!(tasks(&[&[a, b, c], &[c, b, a], &[b, a, c]]), []);
}

#[test]
fn a_habit_of_three_is_not_lost_among_thousands_of_requests_with_its_words() {
    let word = |number: usize| {
        format!("x{}", number.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>())
    };
    let noise: Vec<_> = (0..4000)
        .map(|at| {
            format!("{} {} {}", ["rotate signing", "signing keys", "rotate keys"][at % 3], word(at), word(at + 4000))
        })
        .collect();
    let noise: Vec<_> = noise.iter().map(String::as_str).collect();
    let habit: [&[&str]; 3] =
        [&["rotate the vault signing keys"], &["rotate vault keys"], &["the vault signing keys need rotating"]];
    assert_eq!(found(&[&habit[..], &[&noise]].concat()), [(Signal::RepeatedInstruction, 3)]);
}
