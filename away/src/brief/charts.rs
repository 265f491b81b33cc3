//! The page's timeline and spend plot. They share one time axis, and are laid out in percent so that they fit any width.

use jiff::tz::TimeZone;
use reins_core::budget::Limit;

use super::chapter::{Bar, Chapter, Doing, Lane};
use super::page::{join, text};
use crate::records::time;
use crate::show;

/// With more workers than this, they share rows.
const MOST_LANES: usize = 32;
/// Finer than this, in percent of the width, cannot be seen.
const GRAIN: f64 = 0.1;
const MOST_TICKS: i64 = 6;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const TICK_SECONDS: [i64; 17] = [
    1,
    2,
    5,
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];

struct Axis {
    from: i64,
    length: i64,
}

impl Axis {
    fn of(chapter: &Chapter) -> Self {
        let from = chapter.from.as_millisecond();
        Self { from, length: (chapter.until.as_millisecond() - from).max(1) }
    }

    fn percent(&self, at: i64) -> f64 {
        ((at - self.from) as f64 * 100.0 / self.length as f64).clamp(0.0, 100.0)
    }

    /// At round local times.
    fn ticks(&self) -> String {
        let least = self.length / MOST_TICKS;
        let step = TICK_SECONDS.into_iter().map(|seconds| seconds * 1000).find(|step| *step >= least).unwrap_or(least);
        let offset = i64::from(TimeZone::system().to_offset(time(self.from)).seconds()) * 1000;
        let first = self.from + (-(self.from + offset)).rem_euclid(step);
        let format = match step / 1000 {
            ..MINUTE => "%H:%M:%S",
            MINUTE..DAY => "%H:%M",
            _ => "%b %-d",
        };
        let ticks = (first..=self.from + self.length).step_by(step as usize);
        let tick =
            |at| format!("<span style=\"left:{:.2}%\">{}</span>", self.percent(at), show::local(time(at), format));
        row("", "ticks", &join(ticks.map(tick)))
    }
}

fn row(label: &str, class: &str, track: &str) -> String {
    format!("<div class=row><div class=label>{label}</div><div class=\"{class}\">{track}</div></div>\n")
}

/// A class in the style sheet, and what it means.
fn look(lane: Lane) -> (&'static str, &'static str) {
    match lane {
        Lane::Main(Doing::Working) => ("work", "working"),
        Lane::Main(Doing::Delegating) => ("delegate", "workers at work"),
        Lane::Main(Doing::WaitingForYou) => ("you", "waiting for you"),
        Lane::Main(Doing::WaitingForQuota) => ("quota", "waiting for quota"),
        Lane::Main(Doing::WaitingForWake) => ("wake", "waiting for a wake"),
        Lane::Worker(_, false) => ("worker", "worker"),
        Lane::Worker(_, true) => ("short", "worker that fell short"),
    }
}

pub(super) fn timeline(chapter: &Chapter) -> String {
    if chapter.bars.is_empty() {
        return String::new();
    }
    let axis = Axis::of(chapter);
    let (main, mut runs): (Vec<Bar>, Vec<_>) = chapter.bars.iter().partition(|bar| matches!(bar.lane, Lane::Main(_)));
    runs.sort_by_key(|bar| bar.from);
    let mut rows = vec![row("main agent", "track", &track(chapter, &axis, &main))];
    if chapter.workers.len() <= MOST_LANES {
        for (place, worker) in chapter.workers.iter().enumerate() {
            let own = runs.iter().filter(|bar| matches!(bar.lane, Lane::Worker(whose, _) if whose == place));
            let label = text(&format!("{} {}", worker.agent, worker.label));
            rows.push(row(&label, "track", &track(chapter, &axis, &own.copied().collect::<Vec<_>>())));
        }
    } else {
        let mut label = format!("{} workers", chapter.workers.len());
        let packed = pack(runs).into_iter().map(|bars| track(chapter, &axis, &bars));
        rows.extend(packed.map(|track| row(&std::mem::take(&mut label), "track thin", &track)));
    }
    let mut looks = Vec::new();
    for shown in chapter.bars.iter().map(|bar| look(bar.lane)) {
        looks.extend((!looks.contains(&shown)).then_some(shown));
    }
    let legend = join(looks.iter().map(|(class, meaning)| format!("<span><i class={class}></i>{meaning}</span>")));
    format!("<div class=chart>{}{}{}</div>", rows.concat(), axis.ticks(), row("", "legend", &legend))
}

/// Each run goes in the first row that is free, or else in the one that will be soonest.
fn pack(runs: Vec<Bar>) -> Vec<Vec<Bar>> {
    let mut rows: Vec<Vec<Bar>> = Vec::new();
    for run in runs {
        let end = |row: &Vec<Bar>| row.last().map_or(i64::MIN, |last| last.to);
        match rows.iter().position(|row| end(row) <= run.from) {
            Some(free) => rows[free].push(run),
            None if rows.len() < MOST_LANES => rows.push(vec![run]),
            None => rows.iter_mut().min_by_key(|row| end(row)).into_iter().for_each(|row| row.push(run)),
        }
    }
    rows
}

fn track(chapter: &Chapter, axis: &Axis, bars: &[Bar]) -> String {
    // By class, so that a run which fell short is drawn however crowded the row is.
    let mut drawn_to = std::collections::HashMap::new();
    join(bars.iter().filter_map(|bar| {
        let ((class, meaning), left, right) = (look(bar.lane), axis.percent(bar.from), axis.percent(bar.to));
        let drawn_to = drawn_to.entry(class).or_insert(f64::MIN);
        if right <= *drawn_to {
            return None;
        }
        *drawn_to = right.max(left + GRAIN);
        let what = match bar.lane {
            Lane::Worker(place, _) => format!("{} {}", chapter.workers[place].agent, chapter.workers[place].label),
            Lane::Main(_) => meaning.into(),
        };
        let title = text(&format!("{what}, {}", show::span(bar.to - bar.from)));
        Some(format!("<i class={class} style=\"left:{left:.2}%;width:{:.2}%\" title=\"{title}\"></i>", right - left))
    }))
}

/// The running total: in dollars, or in tokens if nothing had a price.
pub(super) fn spend(chapter: &Chapter) -> Option<String> {
    let (axis, &(_, cost, tokens)) = (Axis::of(chapter), chapter.curve.last()?);
    let (limit, total) = if cost > 0.0 { (Limit::Cost, cost) } else { (Limit::Tokens, tokens as f64) };
    let top = round_up(total.max(if cost > 0.0 { 0.0 } else { 2.0 }));
    let column = |at| (axis.percent(at) / GRAIN) as u32;
    let steps = chapter.curve.chunk_by(|a, b| column(a.0) == column(b.0)).filter_map(<[_]>::last);
    let line = join(steps.map(|&(at, cost, tokens)| {
        let amount = if limit == Limit::Cost { cost } else { tokens as f64 };
        format!("H{:.2}V{:.2}", axis.percent(at), 100.0 - amount * 100.0 / top)
    }));
    let scale = join([top, top / 2.0, 0.0].map(|amount| format!("<span>{}</span>", limit.show(amount))));
    let plot = format!(
        "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=none role=img aria-label=\"Spend over time, {} in all\">\
         <path class=grid d=\"M0 0H100M0 50H100M0 100H100\"/><path class=area d=\"M0 100{line}H100V100Z\"/>\
         <path class=line d=\"M0 100{line}H100\"/></svg>",
        limit.show(total)
    );
    Some(format!(
        "<div class=chart>{}{}</div>",
        row(&format!("<div class=scale>{scale}</div>"), "plot", &plot),
        axis.ticks()
    ))
}

/// To a number whose half is round too.
fn round_up(amount: f64) -> f64 {
    let unit = 10f64.powf(amount.log10().floor());
    [1.0, 2.0, 4.0, 6.0, 8.0].into_iter().map(|digit| digit * unit).find(|top| *top >= amount).unwrap_or(10.0 * unit)
}
