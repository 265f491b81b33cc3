//! Views as data: lines of text in the roles of the user's theme. The host only paints them.

use std::fmt;

use serde::Serialize;
use ts_rs::TS;

use crate::text::for_terminal;

/// A colour of the user's theme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    #[default]
    Text,
    Accent,
    Muted,
    Dim,
    Success,
    Warning,
    Error,
    Border,
    BorderMuted,
    ToolTitle,
    ToolOutput,
    MdHeading,
    MdCode,
}

/// Text in one style. It holds no control character, so it cannot move the cursor or leave its line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
pub struct Span {
    text: String,
    pub role: Role,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub bold: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub struck: bool,
}

/// A control character, or a mark that makes a terminal reorder or break the text after it.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Span {
    /// Escape sequences are removed. A tab becomes four spaces, and a line break one.
    pub fn new(text: impl Into<String>, role: Role) -> Self {
        let mut text = text.into();
        if text.contains(is_unprintable) {
            text = for_terminal(&text).replace('\t', "    ").replace(is_unprintable, " ");
        }
        Self { text, role, bold: false, struck: false }
    }

    #[must_use]
    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    #[must_use]
    pub fn struck(self) -> Self {
        Self { struck: true, ..self }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Other text in the same style.
    #[must_use]
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { bold: self.bold, struck: self.struck, ..Self::new(text, self.role) }
    }
}

/// It displays as plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct Line(pub Vec<Span>);

impl Line {
    pub fn new(text: impl Into<String>, role: Role) -> Self {
        Span::new(text, role).into()
    }

    /// A line for each line of `text`.
    pub fn all(text: &str, role: Role) -> Vec<Self> {
        text.lines().map(|line| Self::new(line, role)).collect()
    }

    /// This line with `text` added to its end.
    #[must_use]
    pub fn and(self, text: impl Into<String>, role: Role) -> Self {
        self.then(Span::new(text, role))
    }

    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }
}

impl From<Span> for Line {
    fn from(span: Span) -> Self {
        Self(vec![span])
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|span| f.write_str(&span.text))
    }
}

/// The form of `lines` for where there is no terminal.
pub fn plain(lines: &[Line]) -> String {
    lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_holds_only_what_can_be_printed() {
        let span = Span::new("\x1b[2Ja\x1b]8;;http://x\x07\tb\r\nc\u{202e}d\u{9b}", Role::Text);
        assert_eq!(span.text(), "a    b c d");
    }
}
