//! How the browser looks: the list, and beside it the detail above the output.

use jiff::Timestamp;
use reins_core::glance::Phase;
use reins_core::terminal::Viewport;
use reins_core::view::{Line, Role, Span};

use super::{Browser, Entry, Mode};
use crate::layout::{
    brief_time, clip, confine, fill, fit, gap, heading, hints, key_name, key_pair, rule, spread, wrap,
};
use crate::phase::{glyph, is_over, name, shortlist};
use crate::{fuse, pager};

const LEAST_COLUMNS_FOR_PANES: usize = 48;
const LEAST_ROWS_FOR_PANES: usize = 10;
const NAME_COLUMNS: usize = 7;
const ROWS_OF_A_LONG_TEXT: usize = 3;

impl Browser {
    pub fn frame(&mut self, viewport: &Viewport, now: Timestamp, seconds_left: Option<u64>) -> Vec<Line> {
        let fuse = fuse::label(seconds_left);
        if let (Mode::Output, Some(entry)) = (&self.mode, self.selected()) {
            let title = Line::from(glyph(entry.phase)).then(gap(1)).then(heading(&entry.id));
            let title = title.then(gap(1)).and(&entry.label, Role::Muted);
            return pager::frame(title, &mut self.output, fuse, "back", viewport);
        }
        let (columns, height) = (viewport.columns, viewport.rows.saturating_sub(3).max(1));
        self.list_rows = height;
        let has_panes = columns >= LEAST_COLUMNS_FOR_PANES && viewport.rows >= LEAST_ROWS_FOR_PANES;
        let nothing = Line::default;
        let (top, body, bottom) = match self.selected().filter(|_| has_panes).cloned() {
            None => {
                let body = fill(self.list(columns, height, now), height);
                (rule(self.title(), nothing(), columns), body, rule(nothing(), fuse, columns))
            }
            Some(entry) => {
                let left = (columns * 32 / 100).clamp(28, 44);
                let right = columns - left - 1;
                let (side, divider) = self.side(&entry, right, height, now);
                let joined = |a: Line, joint: &str, b: Line| fit(a, left).and(joint, Role::Border).then(clip(b, right));
                let rows = fill(self.list(left, height, now), height).into_iter().zip(side).enumerate();
                let body = rows.map(|(at, (a, b))| joined(a, if at == divider { "├" } else { "│" }, b)).collect();
                let top = joined(rule(self.title(), nothing(), left), "┬", rule(heading(&entry.id), nothing(), right));
                (top, body, joined(rule(nothing(), nothing(), left), "┴", rule(nothing(), fuse, right)))
            }
        };
        confine([vec![top], body, vec![bottom, self.last_row(viewport)]].concat(), viewport)
    }

    fn title(&self) -> Line {
        let active = self.entries.iter().filter(|entry| !is_over(entry.phase)).count();
        let scope =
            if self.active_only { "active only".into() } else { format!("{active} of {} active", self.entries.len()) };
        heading("Tasks").and(format!(" {scope}"), Role::Muted)
    }

    fn list(&self, columns: usize, height: usize, now: Timestamp) -> Vec<Line> {
        let listed = self.listed();
        if listed.is_empty() {
            let text = if self.entries.is_empty() { " No tasks or agents yet." } else { " Nothing is active." };
            return vec![Line::new(text, Role::Dim)];
        }
        let (cursor, overflows) = (self.cursor(&listed), listed.len() > height);
        let phases: Vec<_> = listed.iter().map(|entry| entry.phase).collect();
        let (shown, more) = shortlist(&phases, cursor, if overflows { (height - 1).max(1) } else { height });
        let rows = shown.into_iter().map(|at| row(listed[at], Some(at) == cursor, columns, now));
        rows.chain(overflows.then(|| gap(1).then(more))).collect()
    }

    /// Also returns the row of the rule between the detail and the output.
    fn side(&mut self, entry: &Entry, columns: usize, height: usize, now: Timestamp) -> (Vec<Line>, usize) {
        let inner = columns - 2;
        let long = |text: &str, role| wrap(&clip(Line::new(text, role), inner * ROWS_OF_A_LONG_TEXT), inner);
        let mark = glyph(entry.phase);
        let state = Line::from(mark.clone()).and(format!(" {}", name(entry.phase)), mark.role);
        let mut detail = long(&entry.label, Role::Text);
        detail.push(state.and(format!("  {}", lasted(entry, now)), Role::Muted));
        detail.extend(entry.detail.iter().flat_map(|detail| long(detail, mark.role)));
        let fact =
            |(name, value): &(&str, String)| fit(Line::new(*name, Role::Dim), NAME_COLUMNS).and(value, Role::Muted);
        detail.extend(entry.facts.iter().map(fact));
        let mut lines: Vec<_> =
            detail.into_iter().take(height / 2).map(|line| gap(1).then(clip(line, inner))).collect();
        let divider = lines.len();
        lines.push(rule(Line::new("Output", Role::Muted), Line::default(), columns));
        lines.extend(self.output.window(columns, height - divider - 1));
        (fill(lines, height), divider)
    }

    fn last_row(&self, Viewport { columns, keys, .. }: &Viewport) -> Line {
        if let Mode::ConfirmingStop { id, .. } = &self.mode {
            return Line::from(Span::new(format!(" Stop {id}?"), Role::Warning).bold()).and(" y confirms", Role::Muted);
        }
        let (moving, filter) = (key_pair(&keys.up, &keys.down), if self.active_only { "all" } else { "active" });
        let pairs = [
            (key_name(&keys.cancel), "close"),
            (key_name(&keys.confirm), "output"),
            ("s", "stop"),
            ("m", "message"),
            ("tab", filter),
            (&moving, "move"),
            ("r", "refresh"),
        ];
        self.notice.clone().unwrap_or_else(|| hints(&pairs, *columns))
    }
}

fn row(entry: &Entry, is_selected: bool, columns: usize, now: Timestamp) -> Line {
    let text = |text: &str, role| {
        let span = Span::new(text, if is_selected { Role::Accent } else { role });
        if entry.phase == Phase::Done { span.struck() } else { span }
    };
    let id = if entry.is_agent { crate::swarm::number(&entry.id) } else { entry.id.clone() };
    let label = text(&entry.label, if is_over(entry.phase) { Role::Muted } else { Role::Text });
    let lead = Line::new(if is_selected { "→" } else { " " }, Role::Accent).then(glyph(entry.phase)).then(gap(1));
    let left = lead.then(text(&format!("{id} "), Role::Dim)).then(label);
    spread(left, Line::new(lasted(entry, now), Role::Dim), columns.saturating_sub(1))
}

fn lasted(entry: &Entry, now: Timestamp) -> String {
    let seconds = entry.started.map(|started| entry.ended.unwrap_or(now).duration_since(started).as_secs());
    seconds.map(|seconds| brief_time(seconds.try_into().unwrap_or(0))).unwrap_or_default()
}
