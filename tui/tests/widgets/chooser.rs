use reins_core::terminal::{Choice, Key, Place};
use reins_tui::Chooser;

use crate::{text, viewport};

fn choice(title: &str) -> Choice {
    Choice { title: title.into(), options: ["one", "two", "three"].map(String::from).into(), ..Choice::default() }
}

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[test]
fn a_short_choice_takes_the_editors_place() {
    let mut chooser = Chooser::new(choice("Which?"));
    chooser.press(Key::Char('j'));
    let (place, lines) = chooser.frame(&viewport(40, 24), Some(60));
    let expected = "\
────────────────────────────────────────
 Which?

   one
 → two
   three

 enter select  esc cancel  ↑/↓ move
──────────────────────── closes in 60s ─";
    assert_eq!((place, text(&lines).as_str()), (Place::Dialog, expected));
    assert_eq!([chooser.press(Key::Confirm), chooser.press(Key::Cancel)], [Some(vec![1]), Some(vec![])]);
}

#[test]
fn several_can_be_ticked_or_all_at_once() {
    let after = |keys: &str| {
        let mut chooser = Chooser::new(Choice { several: true, ..choice("Which?") });
        keys.chars().for_each(|key| assert_eq!(chooser.press(Key::Char(key)), None));
        chooser.press(Key::Confirm).unwrap()
    };
    assert_eq!(
        [after(" jj "), after("a"), after("aaj"), after("a ")],
        [vec![0, 2], vec![0, 1, 2], vec![1], vec![1, 2]]
    );
}

#[test]
fn a_question_that_does_not_fit_scrolls_and_its_options_stay_in_view() {
    let mut chooser = Chooser::new(choice(&numbered(30)));
    let (place, lines) = chooser.frame(&viewport(40, 12), None);
    assert_eq!((place, lines.len()), (Place::Full, 12));
    assert!(
        ["1-6 of 30 ↓", "line 1\n", "→ one", "three", "pgup/pgdn read"].iter().all(|part| text(&lines).contains(part))
    );
}

#[test]
fn reading_a_review_to_its_end_does_not_change_the_answer() {
    for length in [2, 200] {
        let mut chooser =
            Chooser::new(Choice { document: Some(numbered(length) + "<!-- hidden -->"), ..choice("Review") });
        chooser.frame(&viewport(40, 24), None);
        for key in [Key::PageDown, Key::Wheel(3), Key::End, Key::PageDown] {
            chooser.press(key);
        }
        let shown = text(&chooser.frame(&viewport(40, 24), None).1);
        assert!(shown.contains("<!-- hidden -->") && shown.contains(" Review\n → one"), "{shown}");
    }
}

#[test]
fn a_resize_keeps_the_readers_place() {
    let document = (1..=100).map(|number| format!("line {number} {}\n", "word ".repeat(12))).collect();
    let mut review =
        Chooser::new(Choice { document: Some(document), options: vec!["one".into()], ..Choice::default() });
    let top = |review: &mut Chooser, columns| {
        let shown = text(&review.frame(&viewport(columns, 24), None).1);
        shown.split("line ").nth(1).unwrap().split(' ').next().unwrap().parse::<u32>().unwrap()
    };
    assert_eq!(top(&mut review, 120), 1);
    review.press(Key::PageDown);
    let tops = [120, 40, 120].map(|columns| top(&mut review, columns));
    assert!(tops[0] > 10 && tops == [tops[0]; 3], "{tops:?}");
}
