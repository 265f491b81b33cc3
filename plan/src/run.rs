//! Makes sure that a rejection ends the run. The host ends one only if every call of the response asks for that.

use reins_core::{Error, Result, SessionEvent};

#[derive(Default)]
pub(crate) struct Run {
    /// The id of the latest response's call, if it made just one.
    lone_call: Option<String>,
    must_end: bool,
}

impl Run {
    pub(crate) fn observe(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::Responded { calls, .. } => {
                self.lone_call = calls.first().filter(|_| calls.len() == 1).map(|call| call.id.clone());
            }
            SessionEvent::RunStarted { .. } | SessionEvent::Settled { .. } => *self = Self::default(),
            _ => {}
        }
    }

    pub(crate) fn end_after(&mut self, call_id: &str) {
        self.must_end = self.lone_call.as_deref() != Some(call_id);
    }

    pub(crate) fn may_go_on(&self) -> Result<()> {
        if self.must_end { Err(Error::refused("the plan was rejected, which ends the run")) } else { Ok(()) }
    }
}
