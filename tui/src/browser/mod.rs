//! The task browser: what it holds, and what each key does to it.

mod panes;

use std::cmp::Reverse;
use std::time::Duration;

use jiff::Timestamp;
use reins_core::clock::Uptime;
use reins_core::glance::Phase;
use reins_core::terminal::Key;
use reins_core::view::{Line, Role};

use crate::pager::closes;
use crate::phase::{is_over, name};
use crate::scroll::{Scroll, moved};

const TIME_TO_CONFIRM: Duration = Duration::from_secs(5);

/// A background task, or a member of a swarm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: String,
    pub label: String,
    pub phase: Phase,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// Something is running it, or will.
    pub is_live: bool,
    pub is_agent: bool,
    /// Why it stopped.
    pub detail: Option<String>,
    /// Each with its name.
    pub facts: Vec<(&'static str, String)>,
}

/// What a key asks of whoever drives the browser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Close,
    Refresh,
    Stop(String),
    Steer(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    List,
    Output,
    ConfirmingStop {
        id: String,
        until: Uptime,
    },
}

#[derive(Default)]
pub struct Browser {
    entries: Vec<Entry>,
    /// An id, so that the selection stays with its entry as the order changes.
    selected: Option<String>,
    active_only: bool,
    mode: Mode,
    output: Scroll,
    /// The id that `output` belongs to.
    output_of: Option<String>,
    notice: Option<Line>,
    list_rows: usize,
}

impl Browser {
    pub fn set_entries(&mut self, mut entries: Vec<Entry>) {
        entries.sort_by_key(|entry| match is_over(entry.phase) {
            false => (false, entry.started.unwrap_or(Timestamp::MAX), Reverse(None)),
            true => (true, Timestamp::MAX, Reverse(entry.ended)),
        });
        self.entries = entries;
        self.keep_a_selection();
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| Some(&entry.id) == self.selected.as_ref())
    }

    pub fn has_live_work(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_live)
    }

    /// The output of the selected entry.
    pub fn set_output(&mut self, lines: Vec<Line>) {
        if self.output_of != self.selected {
            (self.output, self.output_of) = (Scroll::following(), self.selected.clone());
        }
        self.output.set(if lines.is_empty() { vec![Line::new("No output.", Role::Dim)] } else { lines });
    }

    /// Takes the place of the hints until the next key.
    pub fn say(&mut self, text: &str, role: Role) {
        self.notice = Some(Line::new(format!(" {text}"), role));
    }

    /// When an unanswered question lapses.
    pub fn next_change(&self) -> Option<Uptime> {
        if let Mode::ConfirmingStop { until, .. } = self.mode { Some(until) } else { None }
    }

    pub fn pass_time(&mut self, now: Uptime) {
        if self.next_change().is_some_and(|until| now >= until) {
            self.mode = Mode::List;
        }
    }

    pub fn press(&mut self, key: Key, now: Uptime) -> Option<Action> {
        self.pass_time(now);
        self.notice = None;
        match std::mem::take(&mut self.mode) {
            Mode::List => return self.press_in_list(key, now),
            Mode::ConfirmingStop { id, .. } => return matches!(key, Key::Char('y' | 'Y')).then_some(Action::Stop(id)),
            Mode::Output if closes(key) => self.output.press(Key::End),
            Mode::Output => {
                self.output.press(key);
                self.mode = Mode::Output;
            }
        }
        None
    }

    fn press_in_list(&mut self, key: Key, now: Uptime) -> Option<Action> {
        match (key, self.selected().cloned()) {
            _ if closes(key) => return Some(Action::Close),
            (Key::Char('r'), _) => return Some(Action::Refresh),
            (Key::Tab, _) => {
                self.active_only = !self.active_only;
                self.keep_a_selection();
            }
            (_, None) => {}
            (Key::Confirm | Key::Char('o'), Some(_)) => self.mode = Mode::Output,
            (Key::Char('s'), Some(Entry { id, is_live: true, .. })) => {
                self.mode = Mode::ConfirmingStop { id, until: now + TIME_TO_CONFIRM };
            }
            (Key::Char('m'), Some(Entry { id, is_agent: true, phase: Phase::Running, .. })) => {
                return Some(Action::Steer(id));
            }
            (Key::Char('s'), Some(Entry { id, phase, .. })) => {
                self.say(&format!("{id} is {}: nothing to stop", name(phase)), Role::Warning);
            }
            (Key::Char('m'), Some(_)) => self.say("Only a running agent takes messages", Role::Warning),
            (_, Some(_)) => {
                let listed = self.listed();
                let to = moved(self.cursor(&listed)?, key, self.list_rows, listed.len() - 1)?;
                self.selected = Some(listed[to].id.clone());
            }
        }
        None
    }

    fn listed(&self) -> Vec<&Entry> {
        // What the user is reading stays, though it has ended.
        let is_read = |entry: &Entry| self.mode == Mode::Output && Some(&entry.id) == self.selected.as_ref();
        self.entries.iter().filter(|entry| !self.active_only || !is_over(entry.phase) || is_read(entry)).collect()
    }

    fn cursor(&self, listed: &[&Entry]) -> Option<usize> {
        listed.iter().position(|entry| Some(&entry.id) == self.selected.as_ref())
    }

    fn keep_a_selection(&mut self) {
        let listed = self.listed();
        self.selected = listed.get(self.cursor(&listed).unwrap_or(0)).map(|entry| entry.id.clone());
    }
}
