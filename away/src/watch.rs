//! Follows the session for as long as this process owns it: records its runs, and keeps up with its facts.

use std::collections::BTreeMap;

use reins_core::bus::{Fact, Reader};
use reins_core::control::{Driver, Hold};
use reins_core::text::one_line;
use reins_core::{AgentId, Harness, Outcome, Result, SessionEvent};

use crate::inbox::concerns_inbox;
use crate::news::News;
use crate::{Away, NAME, Records, SessionInfo, control, recall};

const ANSWER_KEPT: usize = 2000;
/// The inbox's cursor is moved at least this often, so that no other process has far to catch up.
const FILE_EVERY: u32 = 1000;

#[derive(Default)]
pub(crate) struct Watch {
    pub(crate) title: String,
    /// The main agent has run in this process.
    pub(crate) has_run: bool,
    /// Why its last run ended, if not with an answer.
    pub(crate) last_error: Option<String>,
    /// The calls that are before the user just now, by agent and id.
    pub(crate) asks: BTreeMap<(AgentId, String), String>,
    pub(crate) news: News,
    facts: Option<Reader>,
    unfiled: u32,
    last_answer: String,
    /// The title of the goal that was last remembered as the user's words.
    objective: String,
    count_shown: Option<usize>,
}

impl Away {
    pub(crate) fn start_watching(&self, harness: &Harness) -> Result<()> {
        let (bus, records, main) = (harness.bus(), Records::of(harness), harness.main_state());
        let head = bus.head()?;
        if head > 0 {
            bus.publish(&Fact::Reopened)?;
        }
        if main.running {
            bus.publish(&Fact::RunStarted { automatic: main.automatic })?;
        }
        records.note_session(SessionInfo::of(harness, &self.watch().title))?;
        let news = News::after(&records.open_items(Some(harness.session()))?);
        {
            let mut watch = self.watch();
            (watch.facts, watch.news) = (Some(bus.read_after(head)), news);
            // A killed engine may have left a count on the screen.
            watch.count_shown = (head == 0).then_some(0);
        }
        let (away, harness) = (self.clone(), harness.clone());
        tokio::spawn(harness.closing().clone().run_until_cancelled_owned(async move { away.follow(&harness).await }));
        Ok(())
    }

    async fn follow(&self, harness: &Harness) {
        let mut changes = harness.bus().changes();
        let mut has_looked = false;
        loop {
            harness.warn_once(self.catch_up(harness));
            let may_tell = !has_looked && self.watch().news.may_be_any();
            tokio::select! { biased;
                _ = changes.changed() => has_looked = false,
                () = harness.lull(), if may_tell => {
                    harness.warn_once(self.tell_news(harness));
                    has_looked = true;
                }
            }
        }
    }

    pub(crate) fn catch_up(&self, harness: &Harness) -> Result<()> {
        let (mut guard, mut is_started) = (self.watch(), false);
        let watch = &mut *guard;
        while let Some(event) = watch.facts.as_mut().map(Reader::try_next).transpose()?.flatten() {
            watch.news.note(&event.fact);
            match &event.fact {
                Fact::AskOpened { agent, call, .. } => {
                    let subject = call.text("command").or(call.text("path")).unwrap_or_default();
                    watch
                        .asks
                        .insert((agent.clone(), call.id.clone()), one_line(&format!("{} {subject}", call.tool), 80));
                }
                Fact::AskClosed { agent, call_id, .. } => drop(watch.asks.remove(&(agent.clone(), call_id.clone()))),
                Fact::DriverChanged(standing) if standing.is_active() && standing.driver != Driver::Cron => {
                    is_started = true;
                    if standing.driver != Driver::GoalsFile && standing.title != watch.objective {
                        watch.objective.clone_from(&standing.title);
                        recall::remember(harness, &standing.title)?;
                    }
                }
                _ => {}
            }
            watch.unfiled += if concerns_inbox(event.fact) { FILE_EVERY } else { 1 };
        }
        let is_due = watch.unfiled >= FILE_EVERY;
        if is_due {
            watch.unfiled = 0;
        }
        drop(guard);
        // In a stopped session, only the user can have started it.
        if is_started && harness.hold() == Some(Hold::Stopped) {
            control::set_hold(harness, None)?;
        }
        if is_due { self.show_count(harness) } else { Ok(()) }
    }

    pub(crate) fn show_count(&self, harness: &Harness) -> Result<()> {
        let records = Records::of(harness);
        records.file_new_items()?;
        let open = records.count_open(Some(harness.session()))?;
        if self.watch().count_shown.replace(open) != Some(open) {
            harness.frontend().set_status(NAME, (open > 0).then(|| format!("[inbox {open}]")).as_deref());
        }
        Ok(())
    }

    pub(crate) fn record(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        match event {
            SessionEvent::Titled(title) => Records::of(harness).note_session(SessionInfo::of(harness, title)),
            SessionEvent::Prompted(prompt) if prompt.from_user => {
                self.watch().news.user_is_back();
                control::set_hold(harness, None)?;
                recall::remember(harness, &prompt.text)
            }
            SessionEvent::Commanded => {
                self.watch().news.user_is_back();
                Ok(())
            }
            SessionEvent::RunStarted { automatic } => {
                self.watch().has_run = true;
                harness.bus().publish(&Fact::RunStarted { automatic: *automatic })
            }
            SessionEvent::Responded { text, .. } if !text.trim().is_empty() => {
                self.watch().last_answer = text.chars().take(ANSWER_KEPT).collect();
                Ok(())
            }
            SessionEvent::Settled { outcome, .. } => {
                let error = match outcome {
                    Outcome::Failed(failure) => Some(one_line(&failure.message, 300)),
                    Outcome::Overflowed(why) => Some(one_line(why, 300)),
                    Outcome::Completed | Outcome::Aborted | Outcome::Preempted | Outcome::Refused => None,
                };
                self.watch().last_error.clone_from(&error);
                let answer = std::mem::take(&mut self.watch().last_answer);
                harness.bus().publish(&Fact::RunEnded { answer, error })
            }
            // A headless run closes before the follower gets its turn.
            SessionEvent::Quiet => self.tell_news(harness),
            _ => Ok(()),
        }
    }
}
