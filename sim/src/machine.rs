//! Kills and a full disk, at the store's commits. It is a module like any other, so the product has no switch for it.

use std::sync::Arc;

use async_trait::async_trait;
use reins_core::{Harness, Module, Result, Seat, ToolCall, Verdict};
use rusqlite::functions::FunctionFlags;

use crate::pi::Bridge;
use crate::world::locked;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Victim {
    Engine,
    /// Its engine sees the pipe close, and shuts down.
    Pi,
    Both,
}

#[derive(Default)]
pub(crate) struct Machine {
    /// A kill that comes after this many more commits and orders.
    pub fuse: Option<(u32, Victim)>,
    pub disk_is_full: bool,
}

impl Bridge {
    /// The engine is about to commit or to give an order. It may be killed first.
    pub fn burn_fuse(&self) {
        let world = &self.pi.world;
        world.watch_for_spinning();
        let has_burnt = |(left, _): &mut (u32, Victim)| left.checked_sub(1).map(|less| *left = less).is_none();
        let victim = locked(&world.machine).fuse.take_if(|fuse| !self.link.cut.is_cancelled() && has_burnt(fuse));
        victim.inspect(|(_, victim)| self.pi.kill(*victim));
    }

    /// Whether what the engine writes now is kept.
    fn can_store(&self) -> bool {
        !self.link.killed.is_cancelled() && !locked(&self.pi.world.machine).disk_is_full
    }
}

/// The last module. It takes hold of the store, and sees the calls that all the others have passed.
pub(crate) struct Probe(pub Arc<Bridge>);

#[async_trait]
impl Module for Probe {
    fn name(&self) -> &'static str {
        "probe"
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        let bridge = self.0.clone();
        let refuse_commit = move || {
            bridge.burn_fuse();
            !bridge.can_store()
        };
        harness.store().with_mut(|db| {
            db.create_scalar_function("randomblob", 1, FunctionFlags::SQLITE_UTF8, |call| {
                Ok(std::iter::repeat_with(|| fastrand::u8(..)).take(call.get::<u8>(0)?.into()).collect::<Vec<_>>())
            })?;
            db.commit_hook(Some(refuse_commit))
        })
    }

    async fn check_call(&self, _seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        locked(&self.0.pi.world.judged).extend([&*call.id].into_iter().chain(call.text("command")).map(String::from));
        Ok(Verdict::Allow)
    }
}
