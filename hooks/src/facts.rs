//! Events that other modules announce on the bus: asks, workers and background tasks.

use std::collections::HashMap;
use std::sync::Arc;

use reins_core::bus::{self, Fact, Reader};
use reins_core::{AgentId, Harness, Result, Seat};
use serde_json::{Value, json};

use crate::event::{Event, Kind};
use crate::{Session, locked};

/// The `PermissionRequest` of each open ask, by its agent and call.
type Asks = HashMap<(AgentId, String), Event>;

impl Session {
    pub(crate) async fn follow(self: Arc<Self>, harness: &Harness, mut facts: Reader) -> Result<()> {
        let mut asks = Asks::new();
        loop {
            let announced = facts.next().await?;
            let seq = announced.seq;
            let ended = if let Fact::WorkerEnded { agent, .. } = &announced.fact { Some(agent.clone()) } else { None };
            if let Some(event) = self.event_for(harness, announced, &mut asks) {
                self.runner.tell(harness, event);
            }
            if let Some(agent) = ended {
                locked(&self.calls).forget(&agent);
                self.workers.send_modify(|workers| drop(workers.remove(&agent)));
            }
            self.followed.send_replace(seq);
        }
    }

    fn event_for(&self, harness: &Harness, bus::Event { fact, at, .. }: bus::Event, asks: &mut Asks) -> Option<Event> {
        // A second opener of the session reads the owner's facts too.
        let is_owner = harness.require_ownership().is_ok();
        Some(match fact {
            Fact::AskOpened { agent, call, level, why }
                if is_owner || locked(&self.calls).is_open(&agent, &call.id) =>
            {
                let id = call.id.clone();
                let ask = Event::of_call(Kind::PermissionRequest, &agent, call).with(json!({ "policy": level }));
                asks.insert((agent, id), ask.clone());
                ask.with(json!({ "message": why }))
            }
            Fact::AskClosed { agent, call_id, decision, for_session, feedback } => {
                let approved = decision == "approved";
                let scope = approved.then_some(if for_session { "session" } else { "once" });
                Event { kind: Kind::PermissionResult, ..asks.remove(&(agent, call_id))? }
                    .with(json!({ "approved": approved, "decision": decision, "scope": scope, "feedback": feedback }))
            }
            Fact::WorkerEnded { agent, state, answer, .. } if is_owner => {
                let kind = self.workers.borrow().get(&agent).cloned();
                let kind = kind.or_else(|| harness.workers()?.kind_of(harness, &agent))?;
                subagent(Kind::SubagentStop, &agent, &kind, json!({ "status": status(&state), "response": answer }))
            }
            Fact::TaskStarted { task, description } if is_owner => {
                let fields = json!({
                    "task_id": task, "description": description, "detached": true,
                    "kind": "agent", "status": "running", "started_at": at.as_millisecond(),
                });
                Event::new(Kind::TaskStarted, "agent", fields)
            }
            Fact::TaskEnded { task, description, state, reason } if is_owner => {
                notification(&task, &description, status(&state), reason.as_deref())
            }
            Fact::Notified { kinds, title, body } if is_owner => {
                let (gravest, others) = kinds.split_first()?;
                let fields = json!({
                    "notification_type": gravest, "message": body, "title": title, "body": body,
                    "severity": if gravest.ends_with(".stopped") { "warning" } else { "info" },
                    "source_kind": "session", "source_id": harness.session(), "sink": "user",
                });
                others.iter().fold(Event::new(Kind::Notification, gravest, fields), |event, kind| event.or(kind))
            }
            _ => return None,
        })
    }

    pub(crate) async fn worker_starting(&self, seat: &Seat, prompt: &str) {
        let agent = seat.agent();
        self.workers.send_modify(|workers| drop(workers.insert(agent.id.clone(), agent.kind.clone())));
        let event = subagent(Kind::SubagentStart, &agent.id, &agent.kind, json!({ "prompt": prompt }));
        self.runner.ask(seat.harness(), event).await;
    }
}

fn subagent(kind: Kind, agent: &AgentId, agent_type: &str, more: Value) -> Event {
    let fields = json!({ "agent_name": agent_type, "subagent_type": agent_type, "task_id": agent });
    Event::new(kind, agent_type, fields).inside(agent).with(more)
}

fn status(state: &str) -> &str {
    if state == "done" { "completed" } else { state }
}

fn notification(task: &str, description: &str, status: &str, reason: Option<&str>) -> Event {
    let ending = if matches!(status, "completed" | "failed") { status } else { "aborted" };
    let kind = format!("task.{ending}");
    let kimi_kind = match (ending, reason) {
        ("failed", Some(reason)) if reason.starts_with("timeout") => "task.timed_out",
        ("failed", Some("process_restart" | "stale_7d")) => "task.lost",
        ("aborted", _) => "task.killed",
        _ => &kind,
    };
    let body = format!("{description} {ending}{}.", reason.map(|reason| format!(" ({reason})")).unwrap_or_default());
    let fields = json!({
        "notification_type": kind, "message": body, "title": format!("Background task {ending}"), "body": body,
        "severity": if ending == "completed" { "info" } else { "warning" },
        "source_kind": "background_task", "source_id": task, "sink": "context",
    });
    Event::new(Kind::Notification, &kind, fields).or(kimi_kind)
}
