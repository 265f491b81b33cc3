//! Holds a loop, with all its workers, to its budget.

use reins_core::budget::Limit;
use reins_core::{Error, Harness, ModelId, Result, SessionEvent};

use crate::driver::Live;
use crate::state::{Event, Stop};
use crate::tick::Decision;
use crate::{Pacemaker, peers};

fn is_typed_run(harness: &Harness) -> bool {
    let main = harness.main_state();
    main.running && !main.automatic
}

impl Pacemaker {
    /// Ends the loop if its budget is spent, and says whether that was so. A run that the user typed is left alone.
    pub(crate) fn enforce_budget(&self, harness: &Harness) -> Result<bool> {
        let live = self.live();
        let Some(it) = live.active().filter(|it| !it.budget.is_empty() && harness.require_ownership().is_ok()).cloned()
        else {
            return Ok(false);
        };
        let Some(limit) = it.budget.reached(&live.used(harness)?) else { return Ok(false) };
        let amount = limit.show(it.budget.get(limit).unwrap_or_default());
        let why = format!("the loop reached its budget of {amount}");
        drop(live);
        let is_typed = is_typed_run(harness);
        self.live().overspent = (!is_typed || peers::own_goal_is_active(harness)).then(|| why.clone());
        self.live().ended_by_budget = true;
        if let Some(workers) = harness.workers().filter(|_| !is_typed) {
            workers.abort_all(&why);
        }
        self.advance(harness, &it, Event::Decided(Decision::Stop(Stop::Budget(amount))))?;
        Ok(true)
    }

    pub(crate) fn admit(&self, harness: &Harness, model: &ModelId) -> Result<()> {
        self.enforce_budget(harness)?;
        let live = self.live();
        match (&live.overspent, live.active().zip(live.prices.as_ref())) {
            _ if is_typed_run(harness) => Ok(()),
            (Some(why), _) => Err(Error::refused(why).help("start another loop to carry on")),
            (None, priced) => priced.map_or(Ok(()), |(it, prices)| it.budget.check_price(prices, model)),
        }
    }

    /// The refusal lasts until the user is back, since a goal or a task that ends would start another run.
    pub(crate) fn lift_refusal(&self, harness: &Harness, event: &SessionEvent) {
        if self.live().overspent.is_none() {
            return;
        }
        let is_over = match event {
            SessionEvent::Prompted(prompt) => prompt.from_user,
            SessionEvent::Commanded => !harness.main_state().running,
            _ => false,
        };
        self.live().overspent.take_if(|_| is_over);
    }

    /// Prices can change, and the user can switch models, so this is done before each wake.
    pub(crate) async fn refresh_prices(&self, harness: &Harness) -> Result<()> {
        if self.current().is_some_and(|it| it.budget.get(Limit::Cost).is_some()) {
            let catalog = harness.host().catalog().await?;
            self.live().prices = Some(catalog);
        }
        Ok(())
    }

    /// Time can run out with no request to notice it, such as during a long command.
    pub(crate) fn set_alarm(&self, live: &mut Live, harness: &Harness) -> Result<()> {
        live.alarm = None;
        let Some(it) = live.active().filter(|it| it.budget.get(Limit::Time).is_some()) else { return Ok(()) };
        let left = it.budget.time_left(&live.used(harness)?).unwrap_or_default();
        let deadline = harness.clock().uptime().saturating_add(left);
        let called_off = harness.closing().child_token();
        live.alarm = Some(called_off.clone().drop_guard());
        let (pacemaker, harness) = (self.clone(), harness.clone());
        tokio::spawn(called_off.run_until_cancelled_owned(async move {
            harness.clock().sleep_until(deadline).await;
            harness.warn_once(pacemaker.enforce_budget(&harness));
            let main = harness.main_state();
            if main.running && main.automatic && pacemaker.live().overspent.is_some() {
                harness.frontend().interrupt();
            }
        }));
        Ok(())
    }
}
