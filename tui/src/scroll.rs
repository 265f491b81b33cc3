//! Wrapped text behind a window.

use reins_core::terminal::Key;
use reins_core::view::{Line, Role};

use crate::layout::{gap, wrap};

#[derive(Clone, Debug, Default)]
pub(crate) struct Scroll {
    lines: Vec<Line>,
    /// Each row, with the position of the line that it is part of.
    rows: Vec<(usize, Line)>,
    wrapped_for: Option<usize>,
    top: usize,
    height: usize,
    /// Stays at the end as the text grows.
    follows: bool,
}

impl Scroll {
    pub(crate) fn following() -> Self {
        Self { follows: true, ..Self::default() }
    }

    pub(crate) fn set(&mut self, lines: Vec<Line>) {
        if lines != self.lines {
            (self.lines, self.wrapped_for) = (lines, None);
        }
    }

    /// How many rows the whole text takes in `columns`, with a margin on each side.
    pub(crate) fn measure(&mut self, columns: usize) -> usize {
        if self.wrapped_for != Some(columns) {
            // A resize leaves the same line at the top.
            let anchor = self.rows.get(self.top).map(|row| (row.0, self.top - self.first_row_of(row.0)));
            let rows = |(at, line)| wrap(line, columns.saturating_sub(2)).into_iter().map(move |row| (at, row));
            self.rows = self.lines.iter().enumerate().flat_map(rows).collect();
            self.top = anchor.map_or(0, |(line, within)| self.first_row_of(line) + within);
            self.wrapped_for = Some(columns);
        }
        self.rows.len()
    }

    pub(crate) fn window(&mut self, columns: usize, height: usize) -> Vec<Line> {
        let last_top = self.measure(columns).saturating_sub(height);
        (self.top, self.height) = (if self.follows { last_top } else { self.top.min(last_top) }, height);
        self.rows.iter().skip(self.top).take(height).map(|row| gap(1).then(row.1.clone())).collect()
    }

    pub(crate) fn overflows(&self) -> bool {
        self.rows.len() > self.height
    }

    /// Where the last window was, unless it showed everything.
    pub(crate) fn position(&self) -> Line {
        let (last, total) = (self.top + self.height, self.rows.len());
        let role = if last < total { Role::Warning } else { Role::Muted };
        let text = format!("{}-{last} of {total}{}", self.top + 1, if last < total { " ↓" } else { "" });
        if self.overflows() { Line::new(text, role) } else { Line::default() }
    }

    pub(crate) fn press(&mut self, key: Key) {
        let last_top = self.rows.len().saturating_sub(self.height);
        if let Some(top) = moved(self.top, key, self.height, last_top) {
            (self.top, self.follows) = (top, top == last_top);
        }
    }

    fn first_row_of(&self, line: usize) -> usize {
        self.rows.partition_point(|row| row.0 < line)
    }
}

/// Where `key` takes a position that runs from 0 to `last`, if it is a key that moves.
pub(crate) fn moved(from: usize, key: Key, page: usize, last: usize) -> Option<usize> {
    let page = page.saturating_sub(1).max(1);
    let to = match key {
        Key::Up | Key::Char('k') => from.saturating_sub(1),
        Key::Down | Key::Char('j') => from + 1,
        Key::PageUp | Key::Char('u') => from.saturating_sub(page),
        Key::PageDown | Key::Char('d') => from + page,
        Key::Home | Key::Char('g') => 0,
        Key::End | Key::Char('G') => last,
        Key::Wheel(lines) => from.saturating_add_signed(lines as isize),
        _ => return None,
    };
    Some(to.min(last))
}
