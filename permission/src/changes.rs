//! What an allowed call may change: a snapshot before it if that is hard to undo, and a record after it.

use std::collections::HashMap;

use reins_core::bus::Fact;
use reins_core::text::one_line;
use reins_core::{AgentId, Seat};
use reins_shell::Class;

use crate::guard::Guard;
use crate::subject::Subject;

/// The files that each running call names as its output, by agent and call.
pub(crate) type Writing = HashMap<(AgentId, String), Vec<String>>;

impl Guard {
    /// The work of an agent in a copy of the tree is recorded when it is applied.
    pub(crate) async fn call_allowed(&self, seat: &Seat, subject: &Subject<'_>) {
        if !seat.is_in_users_tree() {
            return;
        }
        // What cannot be read may be destructive too.
        if let Some((command, _)) = subject.shell.as_ref().filter(|(_, analysis)| analysis.class >= Class::Opaque) {
            let _waiting = seat.wait();
            seat.harness().warn_once(seat.harness().snapshot(&format!("`{}`", one_line(command, 100))).await);
        }
        let changed = subject.files.iter().filter(|file| file.is_changed() && !file.written.starts_with("/dev"));
        let files: Vec<_> = changed.map(|file| self.place.shorten(&file.real).display().to_string()).collect();
        if !files.is_empty() {
            self.state().writing.insert((seat.agent().id.clone(), subject.call.id.clone()), files);
        }
    }

    pub(crate) fn call_ended(&self, seat: &Seat, call_id: &str, succeeded: bool) {
        let agent = seat.agent().id.clone();
        let files = self.state().writing.remove(&(agent.clone(), call_id.into()));
        if let Some(files) = files.filter(|_| succeeded) {
            seat.harness().warn_once(seat.harness().bus().publish(&Fact::FilesChanged { agent, files }));
        }
    }
}
