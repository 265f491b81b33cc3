//! Light readers for the languages that commands carry inline. Each makes one pass and never fails.

pub mod awk;
pub mod script;
pub mod sed;
pub mod sql;

use crate::Access;
use crate::findings::Verdict;

/// What a piece of code would do.
pub struct Reading {
    pub verdict: Verdict,
    pub files: Vec<(String, Access)>,
    /// Text that it may hand to a shell.
    pub commands: Vec<String>,
}

impl Reading {
    fn new(verdict: Verdict) -> Self {
        Self { verdict, files: Vec::new(), commands: Vec::new() }
    }

    fn runs(&mut self, command: &str) {
        self.verdict.raise(Verdict::ordinary("runs other commands"));
        self.commands.push(command.to_owned());
    }

    fn opens(&mut self, file: &str, access: Access) {
        self.files.push((file.trim().to_owned(), access));
    }
}

/// Splits at the first `closer` that no backslash escapes, or else at the end.
fn split_escaped<'a>(text: &'a str, closer: &str) -> (&'a str, &'a str) {
    let mut chars = text.char_indices();
    while let Some((index, c)) = chars.next() {
        if let Some(rest) = text[index..].strip_prefix(closer) {
            return (&text[..index], rest);
        }
        if c == '\\' {
            chars.next();
        }
    }
    (text, "")
}

/// As [`split_escaped`], but a closer inside `[...]` does not count.
fn split_regex<'a>(text: &'a str, closer: &str) -> (&'a str, &'a str) {
    let mut rest = text;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(closer) {
            return (&text[..text.len() - rest.len()], after);
        }
        rest = match split_char(rest) {
            ("\\", rest) => split_char(rest).1,
            ("[", rest) => after_brackets(rest),
            (_, rest) => rest,
        };
    }
    (text, "")
}

fn after_brackets(text: &str) -> &str {
    let text = text.strip_prefix('^').unwrap_or(text);
    let mut rest = text.strip_prefix(']').unwrap_or(text);
    loop {
        rest = match split_char(rest) {
            ("]" | "", rest) => return rest,
            ("[", class) if class.starts_with(':') => split_escaped(class, "]").1,
            (_, rest) => rest,
        };
    }
}

fn split_char(text: &str) -> (&str, &str) {
    text.split_at(text.chars().next().map_or(0, char::len_utf8))
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Splits off a run of name characters, or else one character.
fn split_token(text: &str) -> (&str, &str) {
    let name = text.find(|c| !crate::syntax::is_name_char(c)).unwrap_or(text.len());
    if name == 0 { split_char(text) } else { text.split_at(name) }
}
