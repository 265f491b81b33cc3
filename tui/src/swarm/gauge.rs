//! How far along a member seems to be, and its bar.

use std::time::Duration;

use reins_core::clock::Uptime;
use reins_core::glance::{MemberGlance, Phase};
use reins_core::view::{Line, Role};

const STEPS: [char; 7] = ['⣀', '⣄', '⣤', '⣦', '⣶', '⣷', '⣿'];
const STEPS_IN_A_CELL: usize = STEPS.len() - 1;
const FILLING: Duration = Duration::from_millis(360);
const MOST_UNFINISHED: f64 = 0.95;

/// The geometric mean of the tool calls that done members made.
pub(super) fn typical_calls(members: &[MemberGlance]) -> Option<f64> {
    let done = members.iter().filter(|member| member.phase == Phase::Done);
    let (count, logs) =
        done.fold((0.0, 0.0), |(count, logs), done| (count + 1.0, logs + f64::from(done.tool_calls.max(1)).ln()));
    (count > 0.0).then(|| (logs / count).exp())
}

/// The share of its work that a member has done. The more calls it has made, the less the others' numbers count.
pub fn estimate(calls: u32, typical: Option<f64>) -> f64 {
    let made = f64::from(calls);
    let weight = 1.0 - (-made / 4.0).exp();
    let expected = match typical {
        Some(typical) => (1.5 * typical).powf(1.0 - weight) * (1.5 * made).powf(weight),
        None => (1.5 * made).max(10.0),
    };
    (made / expected).min(MOST_UNFINISHED)
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gauge {
    reached: f64,
    done_at: Option<Uptime>,
}

impl Gauge {
    /// One that was done before anyone watched has nothing to fill.
    pub(super) fn new(member: &MemberGlance) -> Self {
        Self { reached: if member.phase == Phase::Done { 1.0 } else { 0.0 }, done_at: None }
    }

    pub(super) fn follow(&mut self, member: &MemberGlance, typical: Option<f64>, now: Uptime) {
        match member.phase {
            Phase::Done => self.done_at = self.done_at.or(Some(now)),
            Phase::Running => self.reached = self.reached.max(estimate(member.tool_calls, typical)),
            Phase::Pending | Phase::Parked | Phase::Failed | Phase::Aborted => {}
        }
    }

    pub(super) fn is_filling(self, now: Uptime) -> bool {
        self.done_at.is_some() && self.share(now) < 1.0
    }

    pub(super) fn share(self, now: Uptime) -> f64 {
        let filled = self.done_at.map_or(0.0, |done_at| now.saturating_sub(done_at).div_duration_f64(FILLING));
        if filled >= 1.0 { 1.0 } else { self.reached + (1.0 - self.reached) * filled }
    }
}

pub(super) fn bar(share: f64, cells: usize, role: Role) -> Line {
    let steps = (share * (cells * STEPS_IN_A_CELL) as f64) as usize;
    let begun = steps.div_ceil(STEPS_IN_A_CELL);
    let filled: String = (0..begun).map(|cell| STEPS[(steps - cell * STEPS_IN_A_CELL).min(STEPS_IN_A_CELL)]).collect();
    let rest: String = std::iter::repeat_n(STEPS[0], cells - begun).chain([']']).collect();
    Line::new("[", Role::Dim).and(filled, role).and(rest, Role::Dim)
}
