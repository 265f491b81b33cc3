//! When a loop compacts the conversation, and when a run follows that.

use reins_core::wake::Wake;
use reins_core::{Outcome, SessionEvent};

use crate::settings::Settings;
use crate::state::Loop;
use crate::values::Threshold;

pub(crate) const COMPACT: &str = "compact";
pub(crate) const FOLLOW_UP: &str = "follow-up";

#[derive(Default)]
pub(crate) struct Context {
    /// Unknown from a compaction until the next run has ended.
    used: Option<f64>,
    /// A compaction was tried since the last wake, and has not been seen to help.
    tried: bool,
    /// The model has not been heard from since a compaction.
    follow_up_owed: bool,
    /// One follow-up for each wake, or a conversation that stays too long would go round for ever.
    followed_up: bool,
    /// By Esc, a refusal or an error, none of which a follow-up should undo.
    last_run_was_stopped: bool,
}

impl Context {
    pub(crate) fn observe(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::RunStarted { .. } => (self.follow_up_owed, self.last_run_was_stopped) = (false, false),
            SessionEvent::Responded { .. } => self.follow_up_owed = false,
            SessionEvent::Settled { outcome, context_used } => {
                self.used = context_used.filter(|_| *outcome != Outcome::Preempted);
                self.last_run_was_stopped = !matches!(outcome, Outcome::Completed | Outcome::Preempted);
            }
            SessionEvent::CompactionEnded { succeeded } => {
                (self.used, self.tried, self.follow_up_owed) = (None, true, *succeeded);
            }
            SessionEvent::BranchChanged => *self = Self::default(),
            _ => {}
        }
    }

    /// The wake with this key was delivered.
    pub(crate) fn delivered(&mut self, key: &str) {
        match key {
            // The host may have had nothing to compact, and then it raises no event.
            COMPACT => self.tried = true,
            FOLLOW_UP => (self.follow_up_owed, self.followed_up) = (false, true),
            _ => self.begin_iteration(),
        }
    }

    pub(crate) fn begin_iteration(&mut self) {
        (self.tried, self.follow_up_owed, self.followed_up) = (false, false, false);
    }

    pub(crate) fn forgo_follow_up(&mut self) {
        self.follow_up_owed = false;
    }

    /// What an active loop needs of the arbiter.
    pub(crate) fn wake(&mut self, active: &Loop, settings: &Settings) -> Option<Wake> {
        let is_full = match (self.used, settings.threshold(active.threshold)) {
            (Some(used), Threshold::At(threshold)) => used >= threshold,
            _ => false,
        };
        self.tried &= is_full || self.used.is_none();
        let follows_up = self.follow_up_owed && !self.followed_up && !self.last_run_was_stopped;
        if is_full && !self.tried && !active.is_capped() {
            Some(Wake::soon(COMPACT, "the loop's compaction"))
        } else {
            (follows_up && settings.compaction.post_compact_continuation)
                .then(|| Wake::soon(FOLLOW_UP, "the loop's follow-up to a compaction"))
        }
    }
}
