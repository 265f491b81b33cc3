//! The members, side by side.

use reins_core::glance::{MemberGlance, Phase};
use reins_core::view::{Line, Role};

use super::gauge::bar;
use crate::layout::{cells, clip, fit, gap};
use crate::phase::{glyph, shortlist};

const APART: usize = 2;
/// The cells of a bar and the least of a label, from the roomiest layout down.
const LAYOUTS: [(usize, usize); 6] = [(8, 24), (6, 16), (4, 10), (8, 0), (6, 0), (4, 0)];

/// The digits of an agent's id.
pub(crate) fn number(agent: &str) -> String {
    format!("{:0>3}", agent.rsplit('-').next().unwrap_or(agent))
}

/// Each member comes with the share of its bar that is full.
pub(super) fn grid(members: &[(&MemberGlance, f64)], columns: usize, rows: usize) -> Vec<Line> {
    let digits = members.iter().map(|(member, _)| number(&member.agent.0).len()).max().unwrap_or(0);
    let longest = members.iter().map(|(member, _)| cells(&member.label)).max().unwrap_or(0);
    // With room for the mark of one that has stopped.
    let longest = longest + 2;
    let bare = |bar: usize| digits + 1 + bar + 2;
    let across = |(bar, label): (usize, usize)| {
        (columns + APART) / (bare(bar) + if label == 0 { 0 } else { 1 + label.min(longest) } + APART)
    };
    let fitting = LAYOUTS.into_iter().find(|&layout| across(layout) * rows >= members.len());
    let layout @ (bar, label) = fitting.unwrap_or(LAYOUTS[LAYOUTS.len() - 1]);
    let across = across(layout).min(members.len()).max(1);
    let spare = ((columns + APART) / across).saturating_sub(APART + bare(bar) + 1);
    let label = if label == 0 { 0 } else { spare.min(longest) };
    let phases: Vec<_> = members.iter().map(|(member, _)| member.phase).collect();
    let room = if fitting.is_some() { members.len() } else { across * rows.saturating_sub(1) };
    let (shown, more) = shortlist(&phases, None, room);
    let row = |row: &[usize]| {
        let cells = row.iter().map(|&at| cell(members[at], digits, bar, label));
        cells.reduce(|line, cell| line.then(gap(APART)).then(cell)).unwrap_or_default()
    };
    let lines = shown.chunks(across).map(row).chain(fitting.is_none().then_some(more));
    lines.take(rows).map(|line| clip(line, columns)).collect()
}

fn cell((member, share): (&MemberGlance, f64), digits: usize, bar_cells: usize, label_cells: usize) -> Line {
    let mark = glyph(member.phase);
    let has_stopped = matches!(member.phase, Phase::Parked | Phase::Failed | Phase::Aborted);
    let id = Line::new(format!("{:>digits$}", number(&member.agent.0)), mark.role);
    let bar = bar(share, bar_cells, mark.role);
    if label_cells == 0 {
        return id.then(if has_stopped { mark.into() } else { gap(1) }).then(bar);
    }
    let label = match member.phase {
        _ if has_stopped => Line::from(mark.clone()).then(gap(1)).and(&member.label, mark.role),
        Phase::Running => Line::new(&member.label, Role::Text),
        Phase::Done => Line::new(&member.label, Role::Muted),
        _ => Line::new(&member.label, Role::Dim),
    };
    id.then(gap(1)).then(bar).then(gap(1)).then(fit(label, label_cells))
}
