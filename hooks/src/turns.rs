//! The main agent's prompts and runs.

use std::sync::Arc;

use reins_core::wake::Pending;
use reins_core::{
    AgentId, FailureKind, Harness, Interception, Level, Message, Outcome, Prompt, Queued, Result, SessionEvent,
};
use serde_json::json;

use crate::answer::{excerpt, joined};
use crate::event::{Event, Kind};
use crate::runner::Block;
use crate::{NAME, Session, locked};

#[derive(Default)]
pub(crate) struct Turns {
    /// What `Stop` hooks have left for the next run.
    pub(crate) context: Vec<String>,
    pub(crate) prompt_was_blocked: bool,
    /// The message that is about to start a run, and what hooks added to it.
    prompt: Option<Prompt>,
    prompt_context: Option<String>,
    queue: Vec<Queued>,
    ever_queued: u64,
    runs: u64,
    /// The wakes behind an earlier run, to tell them from new ones.
    carried: Vec<(Pending, Message)>,
    /// Of the run under way.
    steps: u64,
    response: String,
}

impl Turns {
    pub(crate) fn take_context(&mut self) -> Option<String> {
        joined(self.context.drain(..).chain(self.prompt_context.take()))
    }

    /// Between responses Pi takes one steering message or, with nothing left to do, one follow-up.
    fn responded(&mut self, text: &str, has_calls: bool) {
        self.steps += 1;
        text.clone_into(&mut self.response);
        let steer = self.queue.iter().position(|queued| *queued == Queued::Steer);
        if let Some(taken) = steer.or((!has_calls && !self.queue.is_empty()).then_some(0)) {
            self.queue.remove(taken);
        }
    }

    fn turn_id(&self) -> u64 {
        self.runs.saturating_sub(1)
    }
}

impl Session {
    pub(crate) async fn intercept(&self, harness: &Harness, prompt: &Prompt) -> Interception {
        if !prompt.from_user {
            return Interception::Continue;
        }
        self.await_greeting(harness).await;
        self.catch_up(harness);
        let is_steer = prompt.queued == Some(Queued::Steer);
        let fields = json!({ "prompt": prompt.text, "source": "user", "is_steer": is_steer });
        let decision = self.runner.ask(harness, Event::new(Kind::UserPromptSubmit, &prompt.text, fields)).await;
        let mut turns = locked(&self.turns);
        turns.prompt_was_blocked = decision.block.is_some();
        if let Some(Block { reason, by }) = decision.block {
            let notice = format!("reins: the prompt was not sent: {}\n It was blocked by {by}.", excerpt(&reason));
            harness.frontend().notify(Level::Warning, &notice);
            return Interception::Handled;
        }
        match (prompt.queued, decision.context) {
            (None, context) => turns.prompt_context = context,
            (Some(_), Some(context)) => harness.frontend().add_context(Message::hidden(NAME, context)),
            (Some(_), None) => {}
        }
        Interception::Continue
    }

    pub(crate) fn observe(self: &Arc<Self>, harness: &Harness, event: &SessionEvent) -> Result<()> {
        match event {
            SessionEvent::Titled(title) => locked(&self.runner.title).clone_from(title),
            SessionEvent::Commanded => self.catch_up(harness),
            SessionEvent::Prompted(prompt) => self.prompted(harness, prompt),
            SessionEvent::RunStarted { automatic } => return self.run_started(harness, *automatic),
            SessionEvent::Responded { text, calls } => {
                locked(&self.turns).responded(text, !calls.is_empty());
                calls.iter().for_each(|call| locked(&self.calls).expect(&AgentId::main(), call));
            }
            SessionEvent::Settled { outcome, .. } => return self.settled(harness, outcome),
            SessionEvent::BranchChanged => return self.withdraw_stop(harness, false),
            _ => {}
        }
        Ok(())
    }

    fn prompted(&self, harness: &Harness, prompt: &Prompt) {
        if prompt.from_user {
            locked(&self.stops).rearm();
        }
        let mut turns = locked(&self.turns);
        let Some(queued) = prompt.queued else { return turns.prompt = Some(prompt.clone()) };
        turns.queue.push(queued);
        turns.ever_queued += 1;
        if prompt.from_user {
            let id = format!("prompt-{}", turns.ever_queued);
            let fields = json!({ "prompt_id": id, "prompt": prompt.text, "queue_length": turns.queue.len() });
            self.runner.tell(harness, Event::new(Kind::UserPromptQueued, &prompt.text, fields));
        }
    }

    fn run_started(&self, harness: &Harness, automatic: bool) -> Result<()> {
        let mut turns = locked(&self.turns);
        let mut wakes = if automatic { harness.wakes().carried() } else { Vec::new() };
        if wakes == turns.carried {
            wakes.clear();
        } else if automatic {
            turns.carried.clone_from(&wakes);
        }
        let carries = |module| wakes.iter().any(|(wake, _)| wake.module == module);
        let (origin, name, prompt) = match turns.prompt.take().filter(|_| !automatic) {
            Some(Prompt { from_user: true, text, .. }) => ("user", None, text),
            Some(Prompt { text, .. }) => ("system_trigger", Some("extension"), text),
            None => {
                let name = wakes.first().map_or("extension", |(wake, _)| &wake.module);
                (
                    if carries("task") || carries("swarm") { "task" } else { "system_trigger" },
                    Some(if name == NAME { "stop_hook" } else { name }),
                    joined(wakes.iter().map(|(_, message)| message.text.clone())).unwrap_or_default(),
                )
            }
        };
        turns.runs += 1;
        turns.steps = 0;
        let fields =
            json!({ "turn_id": turns.turn_id(), "origin_kind": origin, "origin_name": name, "prompt": prompt });
        drop(turns);
        self.runner.tell(harness, Event::new(Kind::TurnStarted, origin, fields));
        self.withdraw_stop(harness, carries(NAME))
    }

    fn settled(self: &Arc<Self>, harness: &Harness, outcome: &Outcome) -> Result<()> {
        locked(&self.calls).forget(&AgentId::main());
        let mut turns = locked(&self.turns);
        turns.queue.clear();
        let (turn_id, response) = (turns.turn_id(), std::mem::take(&mut turns.response));
        let failure = |kind: &str, message: &str| {
            let fields = json!({ "error_type": kind, "error_message": message, "error": message });
            Event::new(Kind::StopFailure, kind, fields).or(message)
        };
        let event = match outcome {
            Outcome::Completed => {
                let fields = json!({
                    "turn_id": turn_id, "step": turns.steps, "first_step_of_turn": turns.steps <= 1,
                    "finish_reason": "completed", "response_text": response, "transcript_path": harness.session_file(),
                });
                drop(turns);
                return self.stopping(harness, Event::new(Kind::Stop, "", fields));
            }
            Outcome::Aborted => Event::new(Kind::Interrupt, "", json!({ "reason": "cancelled", "turn_id": turn_id })),
            Outcome::Overflowed(message) => failure("context_overflow", message),
            Outcome::Failed(failed) => failure(error_type(failed.kind), &failed.message),
            Outcome::Preempted | Outcome::Refused => return Ok(()),
        };
        self.runner.tell(harness, event);
        Ok(())
    }
}

fn error_type(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::RateLimit => "rate_limit",
        FailureKind::Quota => "quota",
        FailureKind::Transient => "server_error",
        FailureKind::Lasting => "request_error",
    }
}
