//! Measuring lines in terminal cells, and making them fit.

use reins_core::terminal::Viewport;
use reins_core::view::{Line, Role, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub fn cells(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

pub fn width(line: &Line) -> usize {
    line.0.iter().map(|span| cells(span.text())).sum()
}

/// Each character as a reader sees it, with the position of its span.
fn glyphs(line: &Line) -> impl Iterator<Item = (usize, &str)> {
    line.0.iter().enumerate().flat_map(|(at, span)| span.text().graphemes(true).map(move |glyph| (at, glyph)))
}

fn assemble(source: &Line, glyphs: &[(usize, &str)]) -> Line {
    let span =
        |run: &[(usize, &str)]| source.0[run[0].0].with_text(run.iter().map(|glyph| glyph.1).collect::<String>());
    Line(glyphs.chunk_by(|a, b| a.0 == b.0).map(span).collect())
}

/// Ends with `…` if it had to be cut.
pub fn clip(line: Line, columns: usize) -> Line {
    if width(&line) <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |(_, glyph): &(usize, &str)| {
        used += cells(glyph);
        used < columns
    };
    let kept: Vec<_> = glyphs(&line).take_while(fits).collect();
    assemble(&line, &kept).and(if columns == 0 { "" } else { "…" }, Role::Dim)
}

/// Exactly `columns` wide.
pub fn fit(line: Line, columns: usize) -> Line {
    let line = clip(line, columns);
    match columns.saturating_sub(width(&line)) {
        0 => line,
        spare => line.then(gap(spare)),
    }
}

pub fn gap(columns: usize) -> Line {
    Line::new(" ".repeat(columns), Role::Text)
}

/// Breaks after a space where it can. Later rows keep the first one's indent.
pub fn wrap(line: &Line, columns: usize) -> Vec<Line> {
    if width(line) <= columns {
        return vec![line.clone()];
    }
    let indent = glyphs(line).take_while(|glyph| glyph.1 == " ").count().min(columns / 2);
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::new(), 0);
    for (at, glyph) in glyphs(line) {
        let glyph = if cells(glyph) > columns - indent { "…" } else { glyph };
        while used + cells(glyph) > columns && row.len() > indent {
            let space = row[indent..].iter().rposition(|&(_, glyph)| glyph == " ").filter(|_| glyph != " ");
            let rest = row.split_off(space.map_or(row.len(), |space| indent + space + 1));
            rows.push(assemble(line, &row));
            row = [vec![(0, " "); indent], rest].concat();
            used = row.iter().map(|glyph| cells(glyph.1)).sum();
        }
        if glyph != " " || rows.is_empty() || row.len() > indent {
            row.push((at, glyph));
            used += cells(glyph);
        }
    }
    rows.extend((row.len() > indent || rows.is_empty()).then(|| assemble(line, &row)));
    rows
}

pub fn wrap_all(lines: &[Line], columns: usize) -> Vec<Line> {
    lines.iter().flat_map(|line| wrap(line, columns)).collect()
}

/// `left` and `right` at the two ends of a row. The left is shortened first.
pub fn spread(left: Line, right: Line, columns: usize) -> Line {
    let right = clip(right, columns);
    match width(&right) {
        0 => clip(left, columns),
        taken => fit(clip(left, columns.saturating_sub(taken + 1)), columns.saturating_sub(taken)).then(right),
    }
}

/// A rule across `columns`, with a label let into each end.
pub fn rule(left: Line, right: Line, columns: usize) -> Line {
    let label = |line: Line, room: usize| match clip(line, room.saturating_sub(2)) {
        line if width(&line) == 0 => line,
        line => gap(1).then(line).then(gap(1)),
    };
    let right = label(right, columns.saturating_sub(2));
    let left = label(left, columns.saturating_sub(width(&right) + 3));
    let middle = "─".repeat(columns.saturating_sub(width(&left) + width(&right) + 2));
    clip(Line::new("─", Role::Border).then(left).and(middle, Role::Border).then(right).and("─", Role::Border), columns)
}

pub fn heading(text: &str) -> Line {
    Span::new(text, Role::Accent).bold().into()
}

/// As many pairs of a key and its effect as fit, from the first on.
pub fn hints(pairs: &[(&str, &str)], columns: usize) -> Line {
    let mut line = Line::default();
    for &(key, effect) in pairs.iter().filter(|pair| !pair.0.is_empty()) {
        let space = if line.0.is_empty() { " " } else { "  " };
        let hint = Line::new(format!("{space}{key}"), Role::Muted).and(format!(" {effect}"), Role::Dim);
        if width(&line) + width(&hint) > columns {
            break;
        }
        line = line.then(hint);
    }
    line
}

/// The first of the keys that are bound to something, as briefly as it can be written.
pub fn key_name(bound: &str) -> &str {
    match bound.split('/').next().unwrap_or_default() {
        "up" => "↑",
        "down" => "↓",
        "escape" => "esc",
        "pageUp" => "pgup",
        "pageDown" => "pgdn",
        other => other,
    }
}

/// Two keys that go in opposite directions.
pub fn key_pair(back: &str, forth: &str) -> String {
    format!("{}/{}", key_name(back), key_name(forth))
}

/// Exactly `rows` lines.
pub fn fill(mut lines: Vec<Line>, rows: usize) -> Vec<Line> {
    lines.resize(rows, Line::default());
    lines
}

/// For terminals too small for any layout: whatever does not fit is cut.
pub fn confine(lines: Vec<Line>, viewport: &Viewport) -> Vec<Line> {
    lines.into_iter().take(viewport.rows).map(|line| clip(line, viewport.columns)).collect()
}

/// Such as `42s`, `3m05s` or `2h10m`.
pub fn brief_time(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
