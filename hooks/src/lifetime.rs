//! A session's start, heartbeat, compactions and end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reins_core::{Compaction, Exit, Harness, Result, Trust};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::event::{Event, Kind};
use crate::runner::{CLOSING_GRACE, closed};
use crate::{Session, locked};

const HEARTBEAT: Duration = Duration::from_secs(60);
/// How long a prompt waits for `SessionStart` hooks, which may set up what later hooks need.
const HEAD_START: Duration = Duration::from_secs(3);

impl Session {
    /// Starts what runs for as long as the session is open.
    pub(crate) fn watch(self: &Arc<Self>, harness: &Harness) -> Result<()> {
        let head = harness.bus().head()?;
        self.followed.send_replace(head);
        let (session, harness, facts) = (self.clone(), harness.clone(), harness.bus().read_after(head));
        tokio::spawn(async move {
            tokio::select! {
                lost = session.clone().follow(&harness, facts) => drop(harness.warn_once(lost)),
                () = session.beat(&harness) => {}
                () = closed(&harness) => {}
            }
            // Nobody must wait for facts that will not be read.
            session.followed.send_replace(i64::MAX);
        });
        Ok(())
    }

    async fn beat(&self, harness: &Harness) {
        let clock = harness.clock();
        let opened = clock.uptime();
        loop {
            clock.sleep(HEARTBEAT).await;
            if self.runner.has_rule_for(harness, Kind::SessionHeartbeat) && !harness.closing().is_cancelled() {
                let fields = json!({ "uptime_ms": (clock.uptime() - opened).as_millis() });
                self.runner.tell(harness, Event::new(Kind::SessionHeartbeat, "", fields));
            }
        }
    }

    pub(crate) fn greet(self: &Arc<Self>, harness: &Harness) {
        let greeted = CancellationToken::new();
        let Ok(()) = self.greeted.set(greeted.clone()) else { return };
        let (session, owner) = (self.clone(), harness.clone());
        self.runner.spawn(harness, Kind::SessionStart, async move {
            let model = owner.host().catalog().await.ok().and_then(|catalog| catalog.primary);
            let source = if owner.is_new() { "startup" } else { "resume" };
            let model = model.map(|choice| choice.model.to_string());
            let event =
                Event::new(Kind::SessionStart, source, json!({ "source": source, "reason": source, "model": model }));
            *locked(&session.owed_start) = (owner.config().trust() == Trust::Undecided).then(|| event.clone());
            session.runner.ask(&owner, event).await;
            greeted.cancel();
        });
    }

    pub(crate) async fn await_greeting(&self, harness: &Harness) {
        if let Some(greeted) = self.greeted.get() {
            greeted.run_until_cancelled(harness.clock().sleep(HEAD_START)).await;
            greeted.cancel();
        }
    }

    /// The user is asked about trust only when they first speak, which is after `SessionStart`.
    pub(crate) fn catch_up(&self, harness: &Harness) {
        if let Some(start) = locked(&self.owed_start).take_if(|_| harness.config().trust() == Trust::Trusted) {
            self.runner.start(harness, self.runner.catch_up(harness, start));
        }
    }

    pub(crate) async fn end(&self, harness: &Harness, exit: Exit) -> Result<()> {
        self.withdraw_stop(harness, false)?;
        self.await_greeting(harness).await;
        let head = harness.bus().head()?;
        let mut followed = self.followed.subscribe();
        // A fact that another process has published wakes nobody here, and must not keep Pi from exiting.
        tokio::select! { biased;
            _ = followed.wait_for(|followed| *followed >= head) => {}
            () = harness.clock().sleep(CLOSING_GRACE) => {}
        }
        if !harness.frontend().has_ui() {
            self.runner.background_ended().await;
        }
        if exit != Exit::Reload {
            self.runner.ask(harness, Event::new(Kind::SessionEnd, "exit", json!({ "reason": "exit" }))).await;
        }
        // Workers park after this, and are owed their `SubagentStop`.
        let (mut workers, clock) = (self.workers.subscribe(), harness.clock().clone());
        let runner = self.runner.clone();
        harness.spawn("the last hooks", async move {
            tokio::select! {
                _ = workers.wait_for(HashMap::is_empty) => {}
                () = clock.sleep(CLOSING_GRACE) => {}
            }
            runner.background_ended().await;
            Ok(())
        });
        Ok(())
    }
}

/// `tokens` names the field that holds the size of the conversation.
pub(crate) fn compaction(kind: Kind, compaction: &Compaction, tokens: &str) -> Event {
    let trigger = if compaction.automatic { "auto" } else { "manual" };
    Event::new(kind, trigger, json!({ "trigger": trigger, "reason": compaction.reason, tokens: compaction.tokens }))
}
