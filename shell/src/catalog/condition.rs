//! The `when` part of a line in the data.

use crate::options::Options;
use crate::wildcard;

/// What a condition is checked against.
pub struct Facts<'a> {
    pub options: &'a Options,
    /// Standard input is not the terminal.
    pub has_input: bool,
    /// Operands come from `find`, `xargs` or the like.
    pub is_fed: bool,
}

/// Blank-separated terms that must all hold, each of `|`-separated tests of which one must.
#[derive(Clone, Copy, Default)]
pub struct Condition(pub &'static str);

impl Condition {
    pub fn holds(self, facts: &Facts) -> bool {
        self.0.split_ascii_whitespace().all(|term| {
            let tests = term.strip_prefix('!');
            tests.unwrap_or(term).split('|').any(|test| passes(test, facts)) == tests.is_none()
        })
    }

    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        self.0.split([' ', '|', '!']).filter(|test| test.starts_with('-')).filter_map(|test| test.split('=').next())
    }
}

fn passes(test: &str, facts: &Facts) -> bool {
    let Options { flags, operands, separator, .. } = facts.options;
    let mut texts = operands.iter().map(|operand| operand.text.as_str());
    match test.split_at_checked(1).unwrap_or_default() {
        ("@", "input") => facts.has_input,
        ("@", "fed") => facts.is_fed,
        ("-", "-") => separator.is_some_and(|before| before < operands.len()),
        ("-", _) => match test.split_once('=') {
            Some((name, pattern)) => flags.iter().any(|flag| {
                flag.name == name
                    && flag
                        .values
                        .first()
                        .is_some_and(|value| wildcard::matches(pattern, &value.text.to_ascii_lowercase()))
            }),
            None => flags.iter().any(|flag| wildcard::matches(test, &flag.name)),
        },
        ("#", count) => match count.strip_suffix('+') {
            Some(least) => least.parse().is_ok_and(|least: usize| operands.len() >= least),
            None => count.parse() == Ok(operands.len()),
        },
        ("=", literal) => texts.any(|text| text == literal),
        ("^", pattern) => texts.next().is_some_and(|text| wildcard::matches(pattern, &text.to_ascii_lowercase())),
        _ => texts.any(|text| wildcard::matches(test, text)),
    }
}
