//! `Stop` hooks. A block becomes a wake, so it shares one turn with whatever else is due.

use std::sync::Arc;

use reins_core::wake::{Delivery, Wake};
use reins_core::{Error, Harness, Level, Message, Result};
use serde_json::json;
use tokio::sync::watch;

use crate::answer::envelope;
use crate::event::{Event, Kind};
use crate::runner::Block;
use crate::{MOST_BLOCKS, NAME, Session, locked};

const WAKE: &str = "stop";

#[derive(Clone)]
enum Ruling {
    Awaited,
    Given(Option<Block>),
}

#[derive(Default)]
pub(crate) struct Stops {
    /// The consecutive blocks that have made the agent go on.
    blocks: u32,
    /// On the latest stop, until the session moves on.
    ruling: Option<watch::Sender<Ruling>>,
}

impl Stops {
    pub(crate) fn are_off(&self) -> bool {
        self.blocks >= MOST_BLOCKS
    }

    pub(crate) fn rearm(&mut self) {
        self.blocks = 0;
    }
}

fn goal_state(harness: &Harness) -> Option<String> {
    Some(harness.goals()?.standing(harness)?.state)
}

impl Session {
    pub(crate) fn stopping(self: &Arc<Self>, harness: &Harness, event: Event) -> Result<()> {
        let mut stops = locked(&self.stops);
        let jobs = self.runner.raise(harness, event.with(json!({ "stop_hook_active": stops.blocks > 0 })));
        if stops.are_off() {
            return Ok(());
        }
        if jobs.is_empty() {
            stops.rearm();
            return Ok(());
        }
        let ruling = stops.ruling.insert(watch::Sender::new(Ruling::Awaited)).clone();
        drop(stops);
        let (session, owner) = (self.clone(), harness.clone());
        self.runner.spawn(harness, Kind::Stop, async move {
            let decision = session.runner.run(&owner, jobs).await;
            locked(&session.turns).context.extend(decision.context);
            ruling.send_replace(Ruling::Given(decision.block));
        });
        let keeps_alive = !harness.frontend().has_ui();
        harness.wakes().request(NAME, Wake { keeps_alive, ..Wake::soon(WAKE, "the Stop hooks' answer") })
    }

    /// The session has moved on from the latest stop, `obeyed` if that was because a hook blocked it.
    pub(crate) fn withdraw_stop(&self, harness: &Harness, obeyed: bool) -> Result<()> {
        let mut stops = locked(&self.stops);
        let Some(ruling) = stops.ruling.take() else { return Ok(()) };
        match ruling.send_replace(Ruling::Given(None)) {
            Ruling::Given(Some(Block { by, .. })) if obeyed => {
                stops.blocks += 1;
                if stops.are_off() {
                    let notice = format!(
                        "reins: {by} blocked {MOST_BLOCKS} stops in a row, so Stop hooks are off until your next \
                         prompt\n help: have it exit 0 when stop_hook_active is true"
                    );
                    harness.frontend().notify(Level::Warning, &notice);
                }
            }
            Ruling::Given(None) => stops.rearm(),
            Ruling::Given(Some(_)) | Ruling::Awaited => {}
        }
        drop(stops);
        harness.wakes().cancel(NAME, WAKE)
    }

    pub(crate) async fn compose_stop(&self, harness: &Harness) -> Delivery {
        let Some(mut ruling) = locked(&self.stops).ruling.as_ref().map(watch::Sender::subscribe) else {
            return Delivery::Drop;
        };
        let given = ruling.wait_for(|ruling| matches!(ruling, Ruling::Given(_))).await.map(|ruling| ruling.clone());
        let Ok(Ruling::Given(Some(Block { reason, by }))) = given else { return Delivery::Drop };
        if let Some(state) = goal_state(harness).filter(|state| !matches!(state.as_str(), "active" | "complete")) {
            let overruled = Error::refused(format!("{by} cannot make the agent go on while the goal is {state}"));
            harness.warn_once::<()>(Err(overruled.help("resume the goal, or clear it")));
            return Delivery::Drop;
        }
        Delivery::Turn(Message::visible(NAME, format!("A hook asks you to go on.\n{}", envelope(Kind::Stop, &reason))))
    }
}
