//! Options to choose from. It takes the editor's place, or the whole terminal if it has a document or would not fit.

use std::collections::BTreeSet;

use reins_core::terminal::{Choice, Key, Place, Viewport};
use reins_core::view::{Line, Role, Span};

use crate::fuse;
use crate::layout::{confine, fill, gap, heading, hints, key_name, key_pair, rule, wrap_all};
use crate::scroll::{Scroll, moved};

/// What shares the screen with a dialog: a line of the transcript, the live view's title, and the footers.
const ROWS_OF_OTHERS: usize = 8;
/// Two rules and the hints.
const FRAME_ROWS: usize = 3;

pub struct Chooser {
    title: Vec<Line>,
    document: Option<Vec<Line>>,
    options: Vec<String>,
    /// `None` if only one can be chosen.
    ticked: Option<BTreeSet<usize>>,
    cursor: usize,
    text: Scroll,
    /// Whether the title is part of `text`, once that has been laid out.
    title_scrolls: Option<bool>,
    option_rows: usize,
}

impl Chooser {
    pub fn new(choice: Choice) -> Self {
        let line = |(at, line)| if at == 0 { heading(line) } else { Line::new(line, Role::Text) };
        Self {
            title: choice.title.lines().enumerate().map(line).collect(),
            document: choice.document.as_deref().map(markdown_source),
            options: choice.options,
            ticked: choice.several.then(BTreeSet::new),
            cursor: 0,
            text: Scroll::default(),
            title_scrolls: None,
            option_rows: 0,
        }
    }

    /// The positions chosen, if the key ends the choice.
    pub fn press(&mut self, key: Key) -> Option<Vec<usize>> {
        let Some(last) = self.options.len().checked_sub(1) else { return Some(Vec::new()) };
        match (key, &mut self.ticked) {
            (Key::Cancel, _) => return Some(Vec::new()),
            (Key::Confirm, Some(ticked)) if !ticked.is_empty() => return Some(ticked.iter().copied().collect()),
            (Key::Confirm, _) => return Some(vec![self.cursor]),
            (Key::Char(' '), Some(ticked)) => *ticked = &*ticked ^ &BTreeSet::from([self.cursor]),
            (Key::Char('a'), Some(ticked)) if ticked.len() > last => ticked.clear(),
            (Key::Char('a'), Some(ticked)) => ticked.extend(0..=last),
            _ if self.text.overflows() && !matches!(key, Key::Up | Key::Down | Key::Char('j' | 'k')) => {
                self.text.press(key);
            }
            // Reading on past the end of a document must not change the answer.
            (Key::Up | Key::Down | Key::Char('j' | 'k'), _) => self.move_cursor(key, last),
            _ if self.document.is_none() => self.move_cursor(key, last),
            _ => {}
        }
        None
    }

    pub fn frame(&mut self, viewport: &Viewport, seconds_left: Option<u64>) -> (Place, Vec<Line>) {
        let (columns, room) = (viewport.columns, viewport.rows.saturating_sub(FRAME_ROWS));
        let title = wrap_all(&self.title, columns.saturating_sub(2));
        let options = self.options(columns);
        let wanted: usize = options.iter().map(Vec::len).sum();
        let title_scrolls = self.document.is_none() || title.len() > room / 3;
        self.lay_out(title_scrolls);
        let text_rows = self.text.measure(columns);
        let (top, bottom) = (Line::default(), fuse::label(seconds_left));
        if self.document.is_none() && text_rows + wanted + 2 + ROWS_OF_OTHERS <= room {
            self.option_rows = wanted;
            let (head, text) = (vec![rule(top.clone(), top.clone(), columns)], self.text.window(columns, text_rows));
            let foot = vec![Line::default(), self.hints(viewport), rule(top, bottom, columns)];
            let lines = [head, text, vec![Line::default()], options.concat(), foot].concat();
            return (Place::Dialog, confine(lines, viewport));
        }
        let pinned: Vec<_> = title.into_iter().filter(|_| !title_scrolls).map(|row| gap(1).then(row)).collect();
        let room = room - pinned.len();
        self.option_rows = wanted.min((room / 2).max(room.saturating_sub(text_rows))).max(1);
        let height = room.saturating_sub(self.option_rows);
        let text = fill(self.text.window(columns, height), height);
        let cursor_row: usize = options.iter().take(self.cursor).map(Vec::len).sum();
        let cursor_rows = options.get(self.cursor).map_or(0, Vec::len);
        let first = cursor_row.saturating_sub(self.option_rows.saturating_sub(cursor_rows) / 2);
        let first = first.min(wanted.saturating_sub(self.option_rows));
        let counter = format!("option {} of {}", self.cursor + 1, options.len());
        let counter = if wanted > self.option_rows { Line::new(counter, Role::Muted) } else { Line::default() };
        let shown = options.into_iter().flatten().skip(first).take(self.option_rows).collect();
        let (head, middle) = (rule(top, self.text.position(), columns), rule(counter, bottom, columns));
        let mut lines = [vec![head], text, vec![middle], pinned, shown, vec![self.hints(viewport)]].concat();
        // With three rows or fewer, the option is what counts.
        lines.drain(..lines.len().saturating_sub(viewport.rows.max(2)));
        (Place::Full, confine(lines, viewport))
    }

    fn move_cursor(&mut self, key: Key, last: usize) {
        self.cursor = moved(self.cursor, key, self.option_rows, last).unwrap_or(self.cursor);
    }

    fn lay_out(&mut self, title_scrolls: bool) {
        if self.title_scrolls.replace(title_scrolls) != Some(title_scrolls) {
            let title = self.title.iter().filter(|_| title_scrolls);
            self.text.set(self.document.iter().flatten().chain(title).cloned().collect());
        }
    }

    /// The rows of each.
    fn options(&self, columns: usize) -> Vec<Vec<Line>> {
        let rows = |(at, option): (usize, &String)| {
            let (arrow, role) = if at == self.cursor { (" → ", Role::Accent) } else { ("   ", Role::Text) };
            let tick = self.ticked.as_ref().map_or("", |ticked| if ticked.contains(&at) { "[x] " } else { "[ ] " });
            let margin = 3 + tick.len();
            let rows = wrap_all(&Line::all(option, role), columns.saturating_sub(margin + 1));
            let lead = |row| if row == 0 { Line::new(format!("{arrow}{tick}"), role) } else { gap(margin) };
            let count = rows.len().max(1);
            fill(rows, count).into_iter().enumerate().map(|(row, text)| lead(row).then(text)).collect()
        };
        self.options.iter().enumerate().map(rows).collect()
    }

    fn hints(&self, Viewport { columns, keys, .. }: &Viewport) -> Line {
        let (line, page) = (key_pair(&keys.up, &keys.down), key_pair(&keys.page_up, &keys.page_down));
        let only = |applies: bool, key| if applies { key } else { "" };
        let pairs = [
            (only(self.text.overflows(), page.as_str()), "read"),
            (only(self.ticked.is_some(), "space"), "tick"),
            (only(self.ticked.is_some(), "a"), "all"),
            (key_name(&keys.confirm), "select"),
            (key_name(&keys.cancel), "cancel"),
            (&line, "move"),
        ];
        hints(&pairs, *columns)
    }
}

/// Tinted, not rendered: rendering would hide comments and link targets from the person who approves them.
fn markdown_source(document: &str) -> Vec<Line> {
    let mut in_code = false;
    let tint = |line: &str| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        in_code ^= is_fence;
        match line {
            _ if is_fence || in_code => Line::new(line, Role::MdCode),
            _ if line.starts_with('#') => Span::new(line, Role::MdHeading).bold().into(),
            _ => Line::new(line, Role::Text),
        }
    };
    document.lines().map(tint).collect()
}
