//! Telling the user, once, when the whole tree has come to rest or cannot go on.

use reins_core::bus::Fact;
use reins_core::control::{Driver, Standing};
use reins_core::text::{count, one_line};
use reins_core::{Harness, Result};

use crate::inbox::{Item, Subject};
use crate::{Away, Records, show};

/// Gravest first.
const KINDS: [&str; 5] = ["goal.stopped", "loop.stopped", "goal.completed", INBOX_OPENED, "cron.finished"];
const INBOX_OPENED: &str = "inbox.opened";
const MOST_LINES: usize = 5;

/// What the user has not been told.
#[derive(Default)]
pub(crate) struct News {
    endings: Vec<Standing>,
    /// Something has happened that may have opened an item.
    is_inbox_stirred: bool,
    /// The latest item that they know of.
    known_item: i64,
    /// They have been told of items in the midst of work, and have not come. The rest waits for its end.
    has_called: bool,
}

fn kind(ending: &Standing) -> &'static str {
    match ending.driver {
        Driver::Goal | Driver::GoalsFile if ending.needs_user => "goal.stopped",
        Driver::Goal | Driver::GoalsFile => "goal.completed",
        Driver::Loop => "loop.stopped",
        Driver::Cron => "cron.finished",
    }
}

impl News {
    pub(crate) fn after(open: &[Item]) -> Self {
        Self { known_item: open.last().map_or(0, |item| item.number), ..Self::default() }
    }

    pub(crate) fn note(&mut self, fact: &Fact) {
        match fact {
            Fact::DriverChanged(now) => {
                self.endings.retain(|old| (old.driver, &old.id) != (now.driver, &now.id));
                self.endings.extend(now.is_news.then(|| now.clone()));
            }
            Fact::AskUnanswered { .. } | Fact::QuestionAsked { .. } | Fact::ChangeConflicted { .. } => {
                self.is_inbox_stirred = true;
            }
            _ => {}
        }
    }

    pub(crate) fn user_is_back(&mut self) {
        self.has_called = false;
    }

    pub(crate) fn may_be_any(&self) -> bool {
        self.is_inbox_stirred || !self.endings.is_empty()
    }

    /// The kinds of news and a line for each piece, unless it can wait for the work that `goes_on` later.
    fn take(&mut self, open: &[Item], goes_on: bool) -> Option<(Vec<String>, Vec<String>)> {
        let is_new = |item: &&Item| item.number > self.known_item && !matches!(item.subject, Subject::Stop(_));
        let newest = open.iter().rfind(is_new);
        self.is_inbox_stirred = newest.is_some();
        let is_urgent = self.endings.iter().any(|ending| ending.needs_user || ending.driver == Driver::Cron)
            || (newest.is_some() && !self.has_called);
        if !self.may_be_any() || (goes_on && !is_urgent) {
            return None;
        }
        let mut endings = std::mem::take(&mut self.endings);
        endings.sort_by_key(|ending| KINDS.iter().position(|known| *known == kind(ending)));
        let is_present = |wanted: &&str| {
            endings.iter().any(|ending| kind(ending) == *wanted) || (*wanted == INBOX_OPENED && newest.is_some())
        };
        let kinds = KINDS.into_iter().filter(is_present).map(Into::into).collect();
        let lines = endings.iter().map(|Standing { driver, state, title, reason, .. }| {
            let state = state.replace('_', " ");
            format!("The {driver} \"{}\": {state}. {}", one_line(title, 60), one_line(reason, 200))
        });
        let mut lines = show::first(lines, MOST_LINES);
        lines.extend(newest.map(|item| item.summary(100)));
        lines.extend((!open.is_empty()).then(|| format!("{} in the inbox.", count(open.len(), "item"))));
        self.known_item = newest.map_or(self.known_item, |item| item.number);
        (self.is_inbox_stirred, self.has_called) = (false, goes_on);
        Some((kinds, lines))
    }
}

impl Away {
    /// For when nothing runs.
    pub(crate) fn tell_news(&self, harness: &Harness) -> Result<()> {
        self.catch_up(harness)?;
        if !self.watch().news.may_be_any() {
            return Ok(());
        }
        let open = Records::of(harness).open_items(Some(harness.session()))?;
        let is_coming = harness.wakes().pending().iter().any(|pending| pending.wake.keeps_alive && !pending.held);
        let taken = self.watch().news.take(&open, is_coming && harness.hold().is_none());
        let Some((kinds, lines)) = taken else { return Ok(()) };
        let what = if kinds[0] == INBOX_OPENED { "something needs you".into() } else { kinds[0].replace('.', " ") };
        let folder = harness.cwd().file_name().unwrap_or_default().to_string_lossy();
        let (title, body) = (format!("reins in {folder}: {what}"), lines.join("\n"));
        harness.frontend().alert(&title, &body);
        harness.bus().publish(&Fact::Notified { kinds, title, body })
    }
}
