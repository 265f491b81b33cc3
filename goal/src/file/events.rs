//! What the session's events, requests and wakes mean for the goals file.

use reins_core::budget::{Limit, Used};
use reins_core::wake::Delivery;
use reins_core::{Error, Harness, Level, Message, ModelId, Result, Seat, SessionEvent, StartReason};
use tokio_util::sync::DropGuard;

use super::{GoalsFile, Live, Phase, TOPIC, disk, wording};
use crate::{EXIT_LIMITED, TICK, background, time_of_day};

impl Live {
    /// The user has come to this file from elsewhere, so it starts nothing until they say.
    fn await_word(&mut self, harness: &Harness) {
        (self.schedule.next_wake, self.schedule.message) = (None, None);
        self.owes_file = self.attachment.is_some() && !self.is_in(&Phase::Finished);
        if let Some(attachment) = self.attachment.as_ref().filter(|attachment| attachment.phase == Phase::Running) {
            let notice =
                format!("The wakes for {} go on after your next message, or /goals resume.", attachment.label());
            harness.frontend().notify(Level::Info, &notice);
        }
    }

    fn take_word(&mut self, harness: &Harness) {
        if self.schedule.next_wake.is_none() {
            self.reschedule(harness);
        }
    }

    fn whole_file(&self, harness: &Harness) -> Result<Option<String>> {
        let attachment = self.attachment.as_ref().filter(|attachment| attachment.phase != Phase::Finished);
        let Some(attachment) = attachment else { return Ok(None) };
        let document = disk::read(&attachment.path(harness))?;
        Ok(Some(wording::whole_file(&attachment.label(), &attachment.standing(), &document)))
    }

    pub(super) fn give_file_if_owed(&mut self, harness: &Harness) {
        if std::mem::take(&mut self.owes_file)
            && let Some(Some(text)) = harness.warn_once(self.whole_file(harness))
        {
            harness.frontend().add_context(Message::hidden(TOPIC, text));
        }
    }

    pub(super) fn stop(&mut self, harness: &Harness, reason: String) {
        harness.frontend().notify(Level::Warning, &format!("The goals file is paused: {reason}"));
        self.enter(Phase::Paused(reason));
        self.stopped_short = true;
    }

    /// Ends the wakes if the file has goals, and none of them is unfinished.
    pub(super) fn finish_if_done(&mut self, harness: &Harness) {
        let Some(attachment) = self.attachment.as_ref().filter(|_| self.is_working()) else { return };
        let Ok(document) = disk::read(&attachment.path(harness)) else { return };
        if !document.goals.is_empty() && document.unfinished() == 0 {
            let notice =
                format!("{} is finished, and its wakes have ended: {}.", attachment.label(), document.summary());
            harness.frontend().notify(Level::Info, &notice);
            self.enter(Phase::Finished);
        }
    }

    /// Stops the work if `used` reaches its budget, and says whether it did.
    fn enforce_budget(&mut self, harness: &Harness, used: Used) -> bool {
        let Some(budget) = self.attachment.as_ref().filter(|_| self.is_working()).map(|file| file.budget) else {
            return false;
        };
        let Some(limit) = budget.reached(&used) else { return false };
        let (used, flag) = (budget.against(&self.schedule.meter.used), limit.flag().name);
        let reason = format!("its budget is spent ({used}); /goals resume --{flag} <more> raises it");
        self.halted = true;
        self.stop(harness, reason);
        true
    }
}

impl GoalsFile {
    pub fn open(&self, harness: &Harness) -> Result<()> {
        self.live().load(harness)
    }

    pub async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.reload(harness, reason == StartReason::Opened)?;
        if self.attachment().is_ok_and(|attachment| attachment.budget.get(Limit::Cost).is_some()) {
            let prices = harness.host().catalog().await?;
            self.live().prices = Some(prices);
        }
        Ok(())
    }

    fn reload(&self, harness: &Harness, awaits_word: bool) -> Result<()> {
        self.open(harness)?;
        if harness.branch().load::<serde_json::Value>(TOPIC)?.is_some_and(|revision| revision.inherited) {
            harness.branch().save(TOPIC, &self.live().attachment)?;
        }
        self.update(harness, |live| {
            if awaits_word {
                live.await_word(harness);
            }
            Ok(())
        })
    }

    /// Stores what has been used, and counts nothing more until the file is next taken up.
    pub fn close(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |_| Ok(()))?;
        let mut live = self.live();
        live.schedule.meter.stop();
        live.save_schedule(harness)
    }

    pub fn hand_over(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |live| {
            live.take_word(harness);
            Ok(())
        })
    }

    pub fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if *event == SessionEvent::BranchChanged {
            self.close(harness)?;
            return self.reload(harness, true);
        }
        let Ok(attachment) = self.attachment() else { return Ok(()) };
        self.update(harness, |live| {
            match event {
                SessionEvent::Prompted(prompt) if prompt.from_user && attachment.phase != Phase::Finished => {
                    live.halted = false;
                    live.give_file_if_owed(harness);
                    live.take_word(harness);
                    let now = time_of_day(harness.clock().now());
                    disk::add_to_interview(&attachment.path(harness), &now, &prompt.text)?;
                }
                SessionEvent::Commanded if harness.main_state().is_idle() => live.halted = false,
                SessionEvent::RunStarted { .. } => live.rejections = 0,
                SessionEvent::Responded { .. } => live.schedule.meter.count_turn(),
                SessionEvent::Settled { .. } => {
                    live.finish_if_done(harness);
                    live.enforce_budget(harness, live.schedule.meter.used);
                }
                _ => {}
            }
            Ok(())
        })
    }

    pub fn check_request(&self, seat: &Seat, model: &ModelId) -> Result<()> {
        let (harness, Ok(attachment)) = (seat.harness(), self.attachment()) else { return Ok(()) };
        if self.enforce_budget(harness, |used| crate::as_it_binds(used, seat.agent()))? || self.live().halted {
            return Err(Error::refused(format!("the goals file is {}", self.attachment()?.standing())));
        }
        let live = self.live();
        let prices = live.prices.as_ref().filter(|_| live.is_working());
        prices.map_or(Ok(()), |prices| attachment.budget.check_price(prices, model))
    }

    fn enforce_budget(&self, harness: &Harness, part: impl FnOnce(Used) -> Used) -> Result<bool> {
        let is_spent = self.update(harness, |live| Ok(live.enforce_budget(harness, part(live.schedule.meter.used))))?;
        harness.workers().filter(|_| is_spent).inspect(|workers| workers.abort_all("the goals file's budget is spent"));
        Ok(is_spent)
    }

    pub(super) fn keep_time(&self, harness: &Harness) -> DropGuard {
        let (file, owner) = (self.clone(), harness.clone());
        background(harness, async move {
            loop {
                let is_spent = file.enforce_budget(&owner, |used| Used { time: used.time, ..Used::default() });
                if owner.warn_once(is_spent) == Some(true) && owner.main_state().running {
                    owner.frontend().interrupt();
                }
                let used = file.live_schedule().meter.used;
                let left = file.attachment().ok().and_then(|attachment| attachment.budget.time_left(&used));
                owner.clock().sleep(left.filter(|left| !left.is_zero()).map_or(TICK, |left| left.min(TICK))).await;
            }
        })
    }

    pub fn restatement(&self, harness: &Harness) -> Result<Option<String>> {
        let mut live = self.live();
        live.owes_file = false;
        live.whole_file(harness)
    }

    pub fn compose_wake(&self, harness: &Harness) -> Result<Delivery> {
        self.update(harness, |live| {
            let Some(attachment) = live.attachment.clone() else { return Ok(Delivery::Drop) };
            if attachment.phase != Phase::Drafting && harness.is_exploring() {
                return Ok(Delivery::Hold);
            }
            if let Some(message) = &live.schedule.message {
                return Ok(Delivery::Turn(Message::visible(TOPIC, message)));
            }
            // What the user's edits have ended is ended whether or not the session stays idle.
            live.finish_if_done(harness);
            match disk::read(&attachment.path(harness)) {
                _ if !live.is_working() => {}
                Ok(document) if !document.goals.is_empty() => {
                    return Ok(Delivery::Turn(Message::visible(TOPIC, wording::wake(&attachment.label(), &document))));
                }
                Ok(_) => {
                    live.stop(harness, format!("{} has no goal lines; mend it, then /goals resume", attachment.label()))
                }
                Err(error) => live.stop(harness, format!("{}; mend that, then /goals resume", error.cause)),
            }
            Ok(Delivery::Drop)
        })
    }

    pub fn wake_delivered(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |live| {
            live.schedule.message = None;
            if live.is_working() {
                live.reschedule(harness);
            }
            Ok(())
        })
    }

    pub fn exit_code(&self) -> Option<u8> {
        self.live().halted.then_some(EXIT_LIMITED)
    }
}
