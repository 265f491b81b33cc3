//! A piece of repeated work, with its evidence. All text from a history is masked here.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use reins_core::secrets::mask;
use reins_core::text::{count, for_terminal, one_line};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::history::{Agent, Message, Session};
use crate::wording::Kind;

const QUOTES: usize = 3;
const QUOTE_WIDTH: usize = 300;
const NAME_WIDTH: usize = 72;
const STEP_WIDTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    MultiStepTask,
    RepeatedInstruction,
    ContinueChain,
    Reversal,
    ToolchainMaintenance,
}

impl Signal {
    fn label(self) -> &'static str {
        match self {
            Self::MultiStepTask => "multi-step task",
            Self::RepeatedInstruction => "repeated instruction",
            Self::ContinueChain => "continue chain",
            Self::Reversal => "reversal",
            Self::ToolchainMaintenance => "toolchain maintenance",
        }
    }

    fn suggestion(self) -> &'static str {
        match self {
            Self::MultiStepTask => "Join the steps into one workflow, with a checkpoint at the end.",
            Self::RepeatedInstruction => "Write it down once, as a skill, a /loop or a cron job.",
            Self::ContinueChain => "The agent stops too early: give it a /goal with a check.",
            Self::Reversal => "Add a rule, or a checkpoint before the kind of change that you take back.",
            Self::ToolchainMaintenance => "Put it on a schedule with /cron.",
        }
    }
}

/// How much automating it would repay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Roi {
    High,
    Medium,
    Low,
}

impl Roi {
    fn of(occurrences: usize, sessions: usize) -> Self {
        match (occurrences, sessions) {
            (10.., _) | (_, 5..) => Self::High,
            (5.., _) | (_, 3..) => Self::Medium,
            _ => Self::Low,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Quote {
    pub text: String,
    pub agent: Agent,
    pub session: String,
    pub workspace: String,
    pub date: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Candidate {
    pub name: String,
    pub signal: Signal,
    /// Occurrences. A run of the same message is one.
    pub count: usize,
    pub messages: usize,
    pub longest_run: usize,
    pub sessions: usize,
    pub roi: Roi,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    /// For a multi-step task, one of each step, in order.
    pub quotes: Vec<Quote>,
    pub suggestion: &'static str,
    /// When each occurrence began, earliest first.
    #[serde(skip)]
    pub times: Vec<Timestamp>,
}

pub(crate) struct Occurrence<'a> {
    pub(crate) session: &'a Session,
    /// Of the session.
    pub(crate) index: usize,
    pub(crate) message: &'a Message,
    pub(crate) run: usize,
}

impl Occurrence<'_> {
    pub(crate) fn kind(&self) -> Kind {
        self.message.wording.kind
    }

    fn quote(&self) -> Quote {
        Quote {
            text: one_line(&shown(&self.message.text), QUOTE_WIDTH),
            agent: self.session.agent,
            session: one_line(&shown(self.session.id.as_deref().unwrap_or_default()), QUOTE_WIDTH),
            workspace: one_line(&shown(self.session.workspace.as_deref().unwrap_or_default()), QUOTE_WIDTH),
            date: self.message.time,
        }
    }
}

/// Control codes go first, since one could hide a key from the mask.
pub(crate) fn shown(text: &str) -> String {
    if text.contains(char::is_control) { mask(&for_terminal(text)).into() } else { mask(text).into() }
}

impl Candidate {
    /// `steps` has the occurrences of each step. Only a multi-step task has more than one.
    pub(crate) fn new(signal: Signal, steps: &[Vec<&Occurrence>]) -> Self {
        let each = if steps.len() == 1 { QUOTES } else { 1 };
        let quotes: Vec<_> = steps.iter().flat_map(|step| typical(step, each)).map(Occurrence::quote).collect();
        let name = match signal {
            Signal::ContinueChain => "Telling the agent to continue".into(),
            Signal::MultiStepTask => {
                Vec::from_iter(quotes.iter().map(|step| one_line(&step.text, STEP_WIDTH))).join(" → ")
            }
            _ => one_line(&quotes[0].text, NAME_WIDTH),
        };
        let runs = || steps.iter().flatten().map(|seen| seen.run);
        let (count, sessions) = (steps[0].len(), steps[0].iter().map(|seen| seen.index).collect::<BTreeSet<_>>().len());
        let mut times: Vec<_> = steps[0].iter().filter_map(|seen| seen.message.time).collect();
        times.sort_unstable();
        Self {
            name,
            signal,
            count,
            messages: runs().sum(),
            longest_run: runs().max().unwrap_or_default(),
            sessions,
            roi: Roi::of(count, sessions),
            first: times.first().copied(),
            last: times.last().copied(),
            quotes,
            suggestion: signal.suggestion(),
            times,
        }
    }

    /// "high ROI · reversal · 12 times in 5 sessions".
    pub(crate) fn figures(&self) -> String {
        let roi = match self.roi {
            Roi::High => "high",
            Roi::Medium => "medium",
            Roi::Low => "low",
        };
        let (times, sessions) = (count(self.count, "time"), count(self.sessions, "session"));
        let run = if self.longest_run > 1 { format!(", up to {} in a row", self.longest_run) } else { String::new() };
        format!("{roi} ROI · {} · {times} in {sessions}{run}", self.signal.label())
    }
}

/// The commonest and plainest wordings, each once before any is repeated.
fn typical<'a>(occurrences: &[&'a Occurrence<'a>], wanted: usize) -> Vec<&'a Occurrence<'a>> {
    let mut uses = FxHashMap::<_, usize>::default();
    occurrences.iter().for_each(|seen| *uses.entry(&seen.message.wording.terms).or_default() += 1);
    let mut ranked = occurrences.to_vec();
    ranked.sort_by_cached_key(|seen| {
        (Reverse(uses[&seen.message.wording.terms]), seen.message.text.len(), Reverse(seen.message.time))
    });
    let mut quoted = FxHashSet::default();
    ranked.sort_by_cached_key(|seen| !quoted.insert(&seen.message.wording.terms));
    ranked.truncate(wanted);
    ranked
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n   {}", self.name, self.figures())?;
        for Quote { text, agent, session, date, .. } in &self.quotes {
            let date = date.map_or("undated".into(), |date| TimeZone::system().to_datetime(date).date().to_string());
            writeln!(f, "   > {text}\n     {}, {date}, session {session}", agent.name())?;
        }
        write!(f, "   {}", self.suggestion)
    }
}
