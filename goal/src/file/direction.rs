//! The goals file from outside the conversation: its changes as facts, and the user's word in return.

use reins_core::bus::Fact;
use reins_core::control::{Direction, Driver, Standing};
use reins_core::{Error, Harness, Result};

use super::{Attachment, Live, Phase, commands, disk};
use crate::Goals;

impl Live {
    pub(super) fn publish_change(&mut self, harness: &Harness, before: Option<&Attachment>) -> Result<()> {
        let needs_user = std::mem::take(&mut self.stopped_short);
        let publish = |file: &Attachment, state: &str, reason: String| {
            harness.bus().publish(&Fact::DriverChanged(Standing {
                driver: Driver::GoalsFile,
                id: file.name.clone(),
                title: file.label(),
                state: state.into(),
                reason,
                needs_user,
                is_news: needs_user || state == "complete",
            }))
        };
        let now = self.attachment.as_ref();
        let is_gone = |old: &&Attachment| now.is_none_or(|file| file.name != old.name);
        if let Some(gone) = before.filter(|old| old.approved && old.phase != Phase::Finished).filter(is_gone) {
            publish(gone, "cancelled", "by the user".into())?;
        }
        let Some(file) = now.filter(|file| file.approved && before.is_none_or(|old| old.phase != file.phase)) else {
            return Ok(());
        };
        match &file.phase {
            Phase::Drafting => Ok(()),
            Phase::Running => publish(file, "active", String::new()),
            Phase::Paused(reason) if self.halted && needs_user => publish(file, "budget_limited", reason.clone()),
            Phase::Paused(reason) => publish(file, "paused", reason.clone()),
            Phase::Finished => publish(file, "complete", disk::read(&file.path(harness))?.summary()),
        }
    }
}

impl Goals {
    pub(crate) async fn direct_file(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        let file = &self.file;
        let require = |name: &str| {
            let is_current = file.attachment().is_ok_and(|attachment| attachment.name == name);
            is_current.then_some(()).ok_or_else(|| Error::refused("the session no longer has that goals file"))
        };
        match direction {
            Direction::Halt if file.live().is_in(&Phase::Running) => file.pause(harness, "by `reins stop`")?,
            Direction::Resume { driver: Driver::GoalsFile, id, limits } => {
                require(id)?;
                if self.pursuit.is_going() {
                    return Err(Error::refused("a goal is running").help("/goal pause stops it"));
                }
                commands::resume(self, harness, *limits).await?;
            }
            Direction::Cancel { driver: Driver::GoalsFile, id } => {
                require(id)?;
                file.clear(harness)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
