use proptest::prelude::*;
use reins_core::terminal::{Card, Choice, Key};
use reins_core::view::{Line, Role};
use reins_tui::layout::{clip, width, wrap};
use reins_tui::{Chooser, card, footer};

use crate::{at, text, viewport};

const AWKWARD: &str = "([a-z ]{1,9}|日本語|e\u{301}|👨‍👩‍👧|🌑|\t|\n|\x1b\\[31m){0,25}";

#[test]
fn wrapping_breaks_at_spaces_and_keeps_the_indent() {
    let line = Line::new("  one two ", Role::Text).and("three abcdefghijkl", Role::Dim);
    assert_eq!(text(&wrap(&line, 9)), "  one two\n  three\n  abcdefg\n  hijkl");
}

#[test]
fn clipping_never_splits_a_character() {
    let clipped = |text, columns| clip(Line::new(text, Role::Text), columns).to_string();
    assert_eq!(
        [clipped("日本語", 4), clipped("ae\u{301}io", 3), clipped("日本語", 6)],
        ["日…", "ae\u{301}…", "日本語"]
    );
}

#[test]
fn the_footer_has_one_order_and_loses_nothing_when_narrow() {
    let items =
        [("tasks", "2 tasks"), ("loop", "loop 15m · 4/25 · next 09:45"), ("mode", "auto"), ("inbox", "inbox 1")];
    let items = items.map(|(key, text)| (key.to_owned(), text.to_owned())).into();
    assert_eq!(text(&footer(&items, &viewport(80, 24))), "auto │ loop 15m · 4/25 · next 09:45 │ 2 tasks │ inbox 1");
    assert_eq!(text(&footer(&items, &viewport(40, 24))), "auto │ loop 15m · 4/25 · next 09:45\n2 tasks │ inbox 1");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn wrapping_loses_nothing_but_spaces(words in AWKWARD, columns in 4..60usize) {
        let line = Line::new(words, Role::Text);
        let rows = wrap(&line, columns);
        prop_assert!(rows.iter().all(|row| width(row) <= columns));
        prop_assert_eq!(text(&rows).replace([' ', '\n'], ""), line.to_string().replace(' ', ""));
    }

    #[test]
    fn no_size_of_terminal_breaks_a_view(words in AWKWARD, sizes in prop::collection::vec((0..70usize, 0..30usize), 1..6)) {
        let choice = Choice { title: words.clone(), options: vec![words.clone(); 3], ..Choice::default() };
        let mut review = Chooser::new(Choice { document: Some(words.repeat(5)), ..choice.clone() });
        let mut chooser = Chooser::new(choice);
        let (mut browser, board) = (crate::browser::labelled(&words), crate::swarm::labelled(&words));
        for (columns, rows) in sizes {
            let size = viewport(columns, rows);
            let frames = [
                chooser.frame(&size, Some(9)).1,
                review.frame(&size, None).1,
                browser.frame(&size, jiff::Timestamp::UNIX_EPOCH, Some(9)),
                board.frame(&size, at(0)),
            ];
            prop_assert!(frames.iter().all(|frame| frame.len() <= rows.max(1)));
            let result = card::draw(&Card::Result { text: words.clone(), is_error: false }, &size, true);
            prop_assert!(frames.iter().flatten().chain(&result).all(|line| width(line) <= columns.max(1)));
            let _ = (chooser.press(Key::End), review.press(Key::PageDown), browser.press(Key::Down, at(0)));
        }
    }
}
