//! Keeps the session's loop: stores each change, then has the meter, the footer and the wakes follow it.

use reins_core::budget::Used;
use reins_core::{Catalog, Harness, Level, Result};
use tokio_util::sync::DropGuard;

use crate::compaction::Context;
use crate::meter::Meter;
use crate::settings::Settings;
use crate::state::{Event, Loop, Pause, Status, Stop};
use crate::tick::{Decision, Poke};
use crate::{NAME, Pacemaker, direction, display};

#[derive(Default)]
pub(crate) struct Live {
    /// The loop of the current branch, in any state.
    pub(crate) current: Option<Loop>,
    meter: Meter,
    pub(crate) context: Context,
    /// Why the latest wake was composed, for the record once it is delivered.
    pub(crate) composed: Poke,
    /// Loaded for a loop with a cost budget.
    pub(crate) prices: Option<Catalog>,
    /// Why runs that nobody typed may send no more requests.
    pub(crate) overspent: Option<String>,
    pub(crate) ended_by_budget: bool,
    /// Calls off the timer of a time budget when dropped.
    pub(crate) alarm: Option<DropGuard>,
}

impl Live {
    pub(crate) fn active(&self) -> Option<&Loop> {
        self.current.as_ref().filter(|it| it.is_active())
    }

    pub(crate) fn used(&self, harness: &Harness) -> Result<Used> {
        self.meter.used(harness)
    }

    /// Stores the meter's time so far, and leaves it running only if `running`.
    pub(crate) fn run_meter(&mut self, harness: &Harness, running: bool) -> Result<()> {
        if self.current.is_some() && is_owner(harness) { self.meter.run(harness, running) } else { Ok(()) }
    }

    fn switch_to(&mut self, harness: &Harness, next: Option<Loop>) -> Result<()> {
        self.run_meter(harness, false)?;
        self.meter = next.as_ref().map(|it| Meter::load(harness, &it.id)).transpose()?.unwrap_or_default();
        self.current = next;
        Ok(())
    }

    /// Asks for the wakes that the loop needs now, and withdraws the others.
    pub(crate) fn sync_wakes(&mut self, harness: &Harness) -> Result<()> {
        if !is_owner(harness) {
            return Ok(());
        }
        let mut wanted = self.current.as_ref().map(Loop::wakes).unwrap_or_default();
        if let Some(active) = self.current.as_ref().filter(|it| it.is_active()) {
            wanted.extend(self.context.wake(active, &Settings::or_default(harness)));
        }
        let wakes = harness.wakes();
        let ours = wakes.pending().into_iter().filter(|pending| pending.module == NAME);
        let pending: Vec<_> = ours.map(|pending| pending.wake).collect();
        // Asking comes first, so that a headless run never sees a gap and exits.
        wanted.iter().filter(|wake| !pending.contains(wake)).try_for_each(|wake| wakes.request(NAME, wake.clone()))?;
        let mut stale = pending.iter().filter(|old| wanted.iter().all(|wake| wake.key != old.key));
        stale.try_for_each(|wake| wakes.cancel(NAME, &wake.key))
    }
}

fn is_owner(harness: &Harness) -> bool {
    harness.require_ownership().is_ok()
}

impl Pacemaker {
    pub(crate) fn current(&self) -> Option<Loop> {
        self.live().current.clone()
    }

    /// Takes the place of any other loop.
    pub(crate) fn begin(&self, harness: &Harness, it: Loop) -> Result<()> {
        let mut live = self.live();
        harness.branch().save(NAME, &it)?;
        if let Some(replaced) = live.current.clone().filter(Loop::is_live) {
            direction::publish(harness, &Loop { status: Status::Stopped(Stop::User), ..replaced });
        }
        direction::publish(harness, &it);
        live.meter.stopped_by_user = true;
        live.switch_to(harness, Some(it))?;
        live.context.begin_iteration();
        (live.overspent, live.ended_by_budget) = (None, false);
        self.follow(&mut live, harness)
    }

    /// Applies `event` if `seen` is still the session's loop, and tells the user if that changes its state.
    pub(crate) fn advance(&self, harness: &Harness, seen: &Loop, event: Event) -> Result<()> {
        let (mut live, now) = (self.live(), harness.clock().now());
        let Some(before) = live.current.clone().filter(|it| it.id == seen.id) else { return Ok(()) };
        let after = before.clone().after(event, now);
        if after == before {
            return Ok(());
        }
        harness.branch().save(NAME, &after)?;
        if after.status != before.status && !(after.is_active() && before.is_active()) {
            direction::publish(harness, &after);
            let is_trouble =
                matches!(after.status, Status::Paused(Pause::Goal { .. }) | Status::Stopped(Stop::Budget(_)));
            harness
                .frontend()
                .notify(if is_trouble { Level::Warning } else { Level::Info }, &display::standing(&after, now));
        }
        live.meter.stopped_by_user =
            after.status == Status::Stopped(Stop::User) || (live.meter.stopped_by_user && !after.is_active());
        live.current = Some(after);
        self.follow(&mut live, harness)
    }

    /// Takes up the loop of the current branch.
    pub(crate) fn restore(&self, harness: &Harness) -> Result<()> {
        let revision = harness.branch().load::<Loop>(NAME)?;
        let (mut live, now) = (self.live(), harness.clock().now());
        let inherited = revision.as_ref().is_some_and(|revision| revision.inherited);
        live.switch_to(harness, revision.map(|revision| revision.value))?;
        let pause = if inherited { Some(Pause::Fork) } else { live.meter.stopped_by_user.then_some(Pause::Rewound) };
        // Not stored, since the same is concluded whenever this revision is read.
        if let Some((it, pause)) = live.current.as_mut().filter(|it| it.is_live()).zip(pause) {
            *it = it.clone().after(Event::Pause(pause), now);
        }
        self.follow(&mut live, harness)
    }

    /// Says what a reopened session or another branch has brought back, or drops it if it has expired.
    pub(crate) fn announce(&self, harness: &Harness) -> Result<()> {
        let (Some(it), now) = (self.current().filter(Loop::is_live), harness.clock().now()) else { return Ok(()) };
        if now >= it.expires && is_owner(harness) {
            return self.advance(harness, &it, Event::Decided(Decision::Stop(Stop::Expired)));
        }
        harness.frontend().notify(Level::Info, &format!("{}\n{}", display::title(&it), display::standing(&it, now)));
        Ok(())
    }

    fn follow(&self, live: &mut Live, harness: &Harness) -> Result<()> {
        let footer = live.current.as_ref().and_then(|it| display::footer(it, harness.clock().now()));
        harness.frontend().set_status(NAME, footer.as_deref());
        live.run_meter(harness, live.active().is_some())?;
        if is_owner(harness) {
            self.set_alarm(live, harness)?;
        }
        live.sync_wakes(harness)
    }
}
