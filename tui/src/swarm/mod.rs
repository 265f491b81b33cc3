//! The live view of the swarms that run, and of those that have only just ended.

mod gauge;
mod grid;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use reins_core::clock::Uptime;
use reins_core::glance::{MemberGlance, Phase, SwarmGlance};
use reins_core::terminal::Viewport;
use reins_core::text::{count, one_line};
use reins_core::view::{Line, Role};

use self::gauge::Gauge;
pub use self::gauge::estimate;
pub(crate) use self::grid::number;
use crate::layout::{brief_time, clip, gap, heading, spread, width};
use crate::phase::{glyph, is_over};
use crate::{Spinner, TICK};

const LINGER: Duration = Duration::from_secs(30);
/// Nothing moves while every member waits for a quota, which can take hours.
const TICK_WHILE_PARKED: Duration = Duration::from_secs(1);
/// The editor, the footers, and a little of the transcript.
const ROWS_OF_OTHERS: usize = 10;
/// The status bar's segments.
const GROUPS: [(Phase, &str); 6] = [
    (Phase::Done, "done"),
    (Phase::Running, "working"),
    (Phase::Pending, "queued"),
    (Phase::Parked, "parked"),
    (Phase::Aborted, "aborted"),
    (Phase::Failed, "failed"),
];

#[derive(Default)]
pub struct Board {
    swarms: Vec<Shown>,
    pub spinner: Spinner,
    /// The objective of the goal that the swarms work for.
    pub goal: Option<String>,
}

struct Shown {
    swarm: SwarmGlance,
    gauges: Vec<Gauge>,
    since: Uptime,
    ended: Option<Uptime>,
}

impl Board {
    /// Takes in how a swarm stands.
    pub fn follow(&mut self, swarm: SwarmGlance, now: Uptime) {
        let is_this_run = |shown: &Shown| shown.swarm.number == swarm.number && shown.ended.is_none();
        let at = self.swarms.iter().position(is_this_run).unwrap_or_else(|| {
            let any_runs = self.running().next().is_some();
            self.swarms.retain(|shown| any_runs && shown.swarm.number != swarm.number);
            self.swarms.push(Shown { swarm: SwarmGlance::default(), gauges: Vec::new(), since: now, ended: None });
            self.swarms.len() - 1
        });
        let (shown, typical) = (&mut self.swarms[at], gauge::typical_calls(&swarm.members));
        shown.gauges.extend(swarm.members.iter().skip(shown.gauges.len()).map(Gauge::new));
        shown.gauges.iter_mut().zip(&swarm.members).for_each(|(gauge, member)| gauge.follow(member, typical, now));
        shown.ended = (!swarm.is_running).then_some(now);
        shown.swarm = swarm;
    }

    /// The numbers of the swarms that ran when they were last seen.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        self.swarms.iter().filter(|shown| shown.ended.is_none()).map(|shown| shown.swarm.number)
    }

    pub fn forget(&mut self, number: u32) {
        self.swarms.retain(|shown| shown.swarm.number != number);
    }

    /// Removes what ended long enough ago.
    pub fn tidy(&mut self, now: Uptime) {
        self.swarms.retain(|shown| shown.ended.is_none_or(|ended| now < ended + LINGER));
    }

    /// When to look again. Once everything has settled, that is only to remove it.
    pub fn next_change(&self, now: Uptime) -> Option<Uptime> {
        let next_tick = |tick: Duration| now + tick - Duration::from_nanos((now.as_nanos() % tick.as_nanos()) as u64);
        let is_filling = self.swarms.iter().flat_map(|shown| &shown.gauges).any(|gauge| gauge.is_filling(now));
        if is_filling || self.is_working() {
            Some(next_tick(TICK))
        } else if self.running().next().is_some() {
            Some(next_tick(TICK_WHILE_PARKED))
        } else {
            self.swarms.iter().filter_map(|shown| Some(shown.ended? + LINGER)).min()
        }
    }

    /// While this stays the same, so does the frame.
    pub fn fingerprint(&self, viewport: &Viewport, now: Uptime) -> u64 {
        let mut hasher = DefaultHasher::new();
        (viewport.columns, viewport.rows, &self.goal, self.mark(now).to_string(), self.seconds(now)).hash(&mut hasher);
        self.members(now).for_each(|(member, share)| (&member.agent, member.phase, share.to_bits()).hash(&mut hasher));
        hasher.finish()
    }

    pub fn frame(&self, viewport: &Viewport, now: Uptime) -> Vec<Line> {
        let members: Vec<_> = self.members(now).collect();
        if members.is_empty() {
            return Vec::new();
        }
        let columns = viewport.columns.saturating_sub(2);
        let rows = (viewport.rows / 2).min(viewport.rows.saturating_sub(ROWS_OF_OTHERS)).max(1);
        let goal = self.goal.as_ref().filter(|_| rows > 4);
        let goal = goal.map(|goal| Line::new("goal ", Role::Dim).and(one_line(goal, columns + 1), Role::Muted));
        let grid = grid::grid(&members, columns, rows.saturating_sub(2 + usize::from(goal.is_some())));
        let lines = [self.title(columns, now)].into_iter().chain(grid).chain(goal).chain([self.status(viewport)]);
        lines.take(rows).map(|line| clip(gap(1).then(line), viewport.columns.saturating_sub(1))).collect()
    }

    fn members(&self, now: Uptime) -> impl Iterator<Item = (&MemberGlance, f64)> {
        let pairs = self.swarms.iter().flat_map(|shown| shown.swarm.members.iter().zip(&shown.gauges));
        pairs.map(move |(member, gauge)| (member, gauge.share(now)))
    }

    fn count(&self, wanted: impl Fn(Phase) -> bool) -> usize {
        self.swarms.iter().flat_map(|shown| &shown.swarm.members).filter(|member| wanted(member.phase)).count()
    }

    fn is_working(&self) -> bool {
        let has = |wanted: Phase| self.count(|phase| phase == wanted) > 0;
        self.running().next().is_some() && (has(Phase::Running) || !has(Phase::Parked))
    }

    fn mark(&self, now: Uptime) -> Line {
        if self.is_working() {
            return Line::new(self.spinner.frame(now), Role::Accent);
        }
        let worst = [Phase::Parked, Phase::Failed, Phase::Aborted, Phase::Pending].into_iter();
        glyph({ worst }.find(|&worst| self.count(|phase| phase == worst) > 0).unwrap_or(Phase::Done)).into()
    }

    /// Unknown while the swarms only wait.
    fn seconds(&self, now: Uptime) -> Option<u64> {
        let since = self.swarms.iter().map(|shown| shown.since).min()?;
        let until = self.swarms.iter().map(|shown| shown.ended.unwrap_or(now)).max()?;
        (self.is_working() || self.running().next().is_none()).then(|| until.saturating_sub(since).as_secs())
    }

    fn title(&self, columns: usize, now: Uptime) -> Line {
        let name = match &self.swarms[..] {
            [only] => one_line(&only.swarm.description, columns + 1),
            several => count(several.len(), "swarm"),
        };
        let time = self.seconds(now).map(|seconds| format!(" · {}", brief_time(seconds))).unwrap_or_default();
        let tally = Line::new(format!("{}/{}{time}", self.count(is_over), self.count(|_| true)), Role::Muted);
        let title = self.mark(now).then(gap(1)).then(heading(&name));
        let columns = columns.min(width(&title) + 2 + width(&tally));
        spread(title, tally, columns)
    }

    fn status(&self, viewport: &Viewport) -> Line {
        let counts = GROUPS.map(|(group, word)| (group, word, self.count(|phase| phase == group)));
        let counts: Vec<_> = counts.into_iter().filter(|group| group.2 > 0).collect();
        let (cells, total) = ((viewport.columns * 3 / 10).clamp(10, 60), self.count(|_| true));
        // Every group has a cell, so that one failure in 128 shows. The rest are shared in proportion.
        let edge = |members: usize| (cells - counts.len()) * members / total;
        let (mut bar, mut words, mut marks, mut before) = (Line::default(), Line::default(), Line::default(), 0);
        for &(group, word, members) in &counts {
            let mark = glyph(group);
            bar = bar.and("━".repeat(1 + edge(before + members) - edge(before)), mark.role);
            words = words.and(format!("  {members} {word}"), mark.role);
            marks = marks.and(format!(" {}{members}", mark.text()), mark.role);
            before += members;
        }
        let room = viewport.columns.saturating_sub(2 + cells);
        let hinted = words.clone().and("  /tasks", Role::Dim);
        bar.then([hinted, words].into_iter().find(|legend| width(legend) <= room).unwrap_or(marks))
    }
}
