use jiff::Timestamp;
use reins_core::glance::Phase::{self, Aborted, Done, Failed, Pending, Running};
use reins_core::terminal::Key;
use reins_core::view::{Line, Role};
use reins_tui::browser::{Action, Browser, Entry};

use crate::{at, text, viewport};

/// It starts at the second `number`, unless it is pending, and takes that long.
fn entry(number: i64, phase: Phase) -> Entry {
    let is_live = matches!(phase, Running | Pending);
    Entry {
        id: format!("agent-{number}"),
        label: format!("item {number}"),
        phase,
        started: Timestamp::from_second(number).ok().filter(|_| phase != Pending),
        ended: Timestamp::from_second(2 * number).ok().filter(|_| !is_live),
        is_live,
        is_agent: true,
        detail: None,
        facts: vec![("used", "3 tool calls".into())],
    }
}

fn listing(phases: &[Phase]) -> Browser {
    let mut browser = Browser::default();
    browser.set_entries((1..).zip(phases).map(|(number, &phase)| entry(number, phase)).collect());
    browser
}

pub fn labelled(label: &str) -> Browser {
    let mut browser = Browser::default();
    let entry = |number| Entry { label: label.into(), detail: Some(label.into()), ..entry(number, Failed) };
    browser.set_entries((1..20).map(entry).collect());
    browser.set_output(Line::all(label, Role::Text));
    browser
}

fn shown(browser: &mut Browser, columns: usize, rows: usize) -> String {
    text(&browser.frame(&viewport(columns, rows), Timestamp::from_second(60).unwrap(), None))
}

#[test]
fn there_are_three_panes_and_unfinished_work_comes_first() {
    let mut browser = listing(&[Done, Pending, Running, Failed, Running, Aborted]);
    browser.set_output(Line::all("a\nb\nc", Role::Text));
    let expected = "\
─ Tasks 3 of 6 active ──────┬─ agent-3 ─────────────────────
→◐ 003 item 3           57s │ item 3
 ◐ 005 item 5           55s │ ◐ running  57s
 ○ 002 item 2               │ used   3 tool calls
 ▲ 006 item 6            6s ├─ Output ──────────────────────
 ✗ 004 item 4            4s │ a
 ✓ 001 item 1            1s │ b
                            │ c
────────────────────────────┴───────────────────────────────
 esc close  enter output  s stop  m message  tab active";
    assert_eq!(shown(&mut browser, 60, 10), expected);
    assert!(!shown(&mut browser, 47, 10).contains("Output") && !shown(&mut browser, 60, 9).contains("Output"));
}

#[test]
fn overflow_keeps_the_selection_then_the_running_and_counts_the_rest() {
    let mut browser = listing(&[Done, Done, Done, Done, Done, Pending, Pending, Running, Running]);
    browser.press(Key::End, at(0));
    let rows: Vec<_> = shown(&mut browser, 40, 7)
        .lines()
        .skip(1)
        .take(4)
        .map(|row| row.chars().take(28).collect::<String>())
        .collect();
    let rows: Vec<_> = rows.iter().map(|row| row.trim_end()).collect();
    assert_eq!(rows, [" ◐ 008 item 8", " ◐ 009 item 9", "→✓ 001 item 1", " +6 more (4 done, 2 pending)"]);
}

#[test]
fn only_y_within_five_seconds_confirms_a_stop() {
    let answer = |key, after| {
        let mut browser = listing(&[Pending]);
        assert_eq!(browser.press(Key::Char('s'), at(0)), None);
        assert!(shown(&mut browser, 40, 10).ends_with("Stop agent-1? y confirms"));
        browser.press(key, at(after))
    };
    assert_eq!(answer(Key::Char('y'), 4999), Some(Action::Stop("agent-1".into())));
    assert_eq!([answer(Key::Char('y'), 5000), answer(Key::Confirm, 1), answer(Key::Cancel, 1)], [None, None, None]);
}

#[test]
fn the_selection_follows_its_entry_when_the_order_changes() {
    let mut browser = listing(&[Running, Running]);
    browser.set_entries(vec![entry(1, Done), entry(2, Running)]);
    assert_eq!(browser.selected().unwrap().id, "agent-1");
    assert_eq!(browser.press(Key::Char('m'), at(0)), None);
    browser.press(Key::Tab, at(0));
    assert_eq!(browser.press(Key::Char('m'), at(0)), Some(Action::Steer("agent-2".into())));
}

#[test]
fn the_viewer_follows_new_output_until_the_user_scrolls_up() {
    let mut browser = listing(&[Running]);
    let grow = |browser: &mut Browser, count: usize| {
        browser.set_output((1..=count).map(|number| Line::new(number.to_string(), Role::Text)).collect());
        shown(browser, 40, 6).lines().skip(1).take(3).collect::<String>()
    };
    browser.press(Key::Char('o'), at(0));
    assert_eq!([grow(&mut browser, 5), grow(&mut browser, 7)], [" 3 4 5", " 5 6 7"]);
    browser.press(Key::Up, at(0));
    assert_eq!(grow(&mut browser, 9), " 4 5 6");
    assert_eq!([Key::Char('q'), Key::Char('q')].map(|key| browser.press(key, at(0))), [None, Some(Action::Close)]);
}
