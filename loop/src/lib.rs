//! `/loop`: wakes the session on a timer, to repeat a prompt or to keep a goal moving.
//!
//! The loop decides when the session wakes. Whether the work is finished is for the goal to say.

mod command;
mod compaction;
mod direction;
mod display;
mod driver;
mod inline;
mod manager;
mod messages;
mod meter;
mod peers;
mod settings;
mod settings_menu;
mod spending;
mod state;
mod syntax;
mod tick;
mod values;
mod waking;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::control::Direction;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    CommandSpec, Error, Harness, Interception, ModelId, Module, Prompt, Purpose, Result, Seat, SessionEvent,
    StartReason,
};

use crate::driver::Live;
use crate::settings::Settings;
use crate::state::Loop;

const NAME: &str = "loop";
/// As for a goal that is limited.
const EXIT_OVER_BUDGET: u8 = 3;

/// The loop module. Clones share everything.
#[derive(Clone, Default)]
pub struct Pacemaker(Arc<Mutex<Live>>);

impl Pacemaker {
    /// Never held while another module is called.
    fn live(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Module for Pacemaker {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<settings::Overrides>()]
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        Settings::of(harness).err().into_iter().collect()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        let words = ["status", "pause", "resume", "stop", "settings"];
        let flags = ["--max", "--for", "--compact-at", "--tokens", "--turns", "--time", "--cost"];
        let description = "Wake the agent on a timer: /loop 15m <prompt>";
        vec![CommandSpec::new(NAME, description, &[&words[..], &flags].concat())]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        // A loop that cannot be read runs nothing, so the session may go on without it.
        harness.warn_once(self.restore(harness));
        Ok(())
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        // What was read at opening may be older than what the last owner stored.
        self.live().current = None;
        self.restore(harness)?;
        if reason == StartReason::Opened {
            self.announce(harness)?;
        }
        self.refresh_prices(harness).await
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        self.obey(harness, arguments.parse()?).await
    }

    async fn intercept(&self, harness: &Harness, prompt: &Prompt) -> Result<Interception> {
        self.obey_inline(harness, prompt).await
    }

    fn check_request(&self, seat: &Seat, model: &ModelId, _purpose: Purpose) -> Result<()> {
        self.admit(seat.harness(), model)
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.lift_refusal(harness, event);
        let mut live = self.live();
        live.context.observe(event);
        match event {
            SessionEvent::Settled { .. } | SessionEvent::CompactionEnded { .. } if live.active().is_some() => {
                live.run_meter(harness, true)?;
                live.sync_wakes(harness)
            }
            SessionEvent::BranchChanged => {
                drop(live);
                self.restore(harness).and_then(|()| self.announce(harness))
            }
            _ => Ok(()),
        }
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        let wanted = |it: &Loop| it.is_active() && Settings::or_default(harness).compaction.post_compact_continuation;
        let Some(it) = self.current().filter(wanted) else { return Ok(None) };
        Ok(Some(messages::restatement(&it, it.goal(&peers::situation(harness).await?))))
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        self.compose(harness, wake).await
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        self.delivered(harness, wake)
    }

    fn status(&self, harness: &Harness) -> Vec<String> {
        let Some(it) = self.current().filter(Loop::is_live) else { return Vec::new() };
        let used = harness.warn_once(self.live().used(harness)).unwrap_or_default();
        let footer = display::footer(&it, harness.clock().now()).unwrap_or_default();
        vec![display::title(&it), format!("State: {footer}"), format!("Used: {}", it.budget.against(&used))]
    }

    async fn direct(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        self.heed(harness, direction).await
    }

    fn exit_code(&self, _harness: &Harness) -> Option<u8> {
        self.live().ended_by_budget.then_some(EXIT_OVER_BUDGET)
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        self.live().run_meter(harness, false)
    }
}
