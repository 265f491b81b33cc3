use reins_tui::checks::{Check, Screen};

fn failed(lines: &[&str]) -> Vec<Check> {
    let screen = Screen { columns: 4, rows: 2, palette: ["38;5;110".into(), "38;2;1;2;3".into()].into() };
    let lines: Vec<_> = lines.iter().map(|&line| line.into()).collect();
    screen.faults(&lines).into_iter().map(|(check, _)| check).collect()
}

#[test]
fn a_good_view_passes() {
    assert_eq!(failed(&["\x1b[1;38;5;110m日本\x1b[22;39m", "\x1b[9m\x1b[38;2;1;2;3me\u{301}bcd\x1b[0m"]), []);
    assert_eq!(failed(&["\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07"]), []);
}

#[test]
fn width_catches_a_line_that_is_too_wide() {
    for line in ["abcde", "日本語", "abc🌑"] {
        assert_eq!(failed(&[line]), [Check::Width], "{line}");
    }
}

#[test]
fn style_leak_catches_whatever_is_left_on() {
    let link = "\x1b]8;;https://example.com\x07a\x1b[0m";
    for line in ["\x1b[38;5;110ma", "\x1b[1ma\x1b[39m", "\x1b[9ma\x1b[22m", link, "\x1b[2J", "a\tb"] {
        assert_eq!(failed(&[line]), [Check::StyleLeak], "{line:?}");
    }
}

#[test]
fn hard_coded_colour_catches_a_colour_that_is_not_the_themes() {
    for line in ["\x1b[31ma\x1b[39m", "\x1b[38;5;111ma\x1b[m", "\x1b[1;48;2;1;2;3ma\x1b[0m"] {
        assert_eq!(failed(&[line]), [Check::HardCodedColour], "{line:?}");
    }
}

#[test]
fn height_catches_a_view_that_is_too_tall() {
    assert_eq!(failed(&["a", "b", "c"]), [Check::Height]);
}
