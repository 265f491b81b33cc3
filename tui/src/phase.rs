//! How each state of a task or agent looks, and which of them stay in view when there is no room for all.

use reins_core::glance::Phase;
use reins_core::view::{Line, Role, Span};

/// Most worth seeing first.
const BY_INTEREST: [Phase; 6] =
    [Phase::Running, Phase::Pending, Phase::Parked, Phase::Failed, Phase::Aborted, Phase::Done];

pub(crate) fn name(phase: Phase) -> &'static str {
    match phase {
        Phase::Pending => "pending",
        Phase::Running => "running",
        Phase::Done => "done",
        Phase::Parked => "parked",
        Phase::Failed => "failed",
        Phase::Aborted => "aborted",
    }
}

pub(crate) fn named(word: &str) -> Option<Phase> {
    let word = if word == "completed" { "done" } else { word };
    BY_INTEREST.into_iter().find(|&phase| name(phase) == word)
}

pub(crate) fn glyph(phase: Phase) -> Span {
    let (glyph, role) = match phase {
        Phase::Pending => ("○", Role::Dim),
        Phase::Running => ("◐", Role::Accent),
        Phase::Done => ("✓", Role::Success),
        Phase::Parked => ("◌", Role::Warning),
        Phase::Failed => ("✗", Role::Error),
        Phase::Aborted => ("▲", Role::Warning),
    };
    Span::new(glyph, role)
}

pub(crate) fn is_over(phase: Phase) -> bool {
    matches!(phase, Phase::Done | Phase::Failed | Phase::Aborted)
}

/// The positions of the `room` most worth seeing, in their own order, and a line that counts the rest.
pub(crate) fn shortlist(phases: &[Phase], selected: Option<usize>, room: usize) -> (Vec<usize>, Line) {
    let mut kept: Vec<_> = (0..phases.len()).collect();
    kept.sort_by_key(|&at| (Some(at) != selected, BY_INTEREST.iter().position(|&phase| phase == phases[at])));
    let hidden = kept.split_off(room.min(kept.len()));
    kept.sort_unstable();
    let counted = |phase: Phase| {
        let count = hidden.iter().filter(|&&at| phases[at] == phase).count();
        (count > 0).then(|| format!("{count} {}", name(phase)))
    };
    let counts: Vec<_> = BY_INTEREST.into_iter().rev().filter_map(counted).collect();
    (kept, Line::new(format!("+{} more ({})", hidden.len(), counts.join(", ")), Role::Dim))
}
