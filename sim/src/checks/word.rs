//! What the user has said holds, whatever befalls the engine afterwards.

use reins_core::Message;

use crate::Invariant::NoDoubledWake;
use crate::pi::Pi;

#[derive(Clone, Copy, Default)]
pub(crate) struct Word {
    /// They have opened the session or moved in its tree, and started no run since. Work may wait for that.
    pub is_awaited: bool,
    pub is_planning: bool,
    goal_is_stopped: bool,
    loop_is_stopped: bool,
    /// Counts their commands and moves.
    acts: u32,
    unanswered: u32,
}

impl Word {
    pub fn opened(&mut self) {
        (self.is_awaited, self.unanswered) = (true, 0);
    }

    /// To another point in the tree, where other things were said.
    pub fn moved(&mut self) {
        *self = Self { is_awaited: true, acts: self.acts + 1, unanswered: self.unanswered, ..Self::default() };
    }

    /// The command `name` may undo what was said before. Returns its number.
    pub fn typed(&mut self, name: &str) -> u32 {
        self.is_planning &= name != "plan";
        self.goal_is_stopped &= name != "goal";
        self.loop_is_stopped &= name != "loop";
        (self.acts, self.unanswered) = (self.acts + 1, self.unanswered + 1);
        self.acts
    }

    /// `taken` is the command, if it succeeded.
    pub fn answered(&mut self, number: u32, taken: Option<&str>) {
        self.unanswered = self.unanswered.saturating_sub(1);
        match taken.filter(|_| number == self.acts && self.unanswered == 0) {
            Some("plan on") => self.is_planning = true,
            Some("goal pause" | "goal cancel") => self.goal_is_stopped = true,
            Some("loop stop") => self.loop_is_stopped = true,
            _ => {}
        }
    }
}

/// Pi is about to start a turn with `messages`.
pub(crate) fn wake_is_wanted(pi: &Pi, messages: &[Message]) {
    let word = pi.saved().word;
    for Message { topic, text, .. } in messages {
        let is_stopped = (topic == "goal" && word.goal_is_stopped) || (topic == "loop" && word.loop_is_stopped);
        pi.world.require(!is_stopped, NoDoubledWake, format_args!("the user stopped the {topic}, yet it sent: {text}"));
    }
}
