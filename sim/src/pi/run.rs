//! The main agent's runs and compactions.

use std::sync::Arc;
use std::time::Duration;

use reins_core::{
    Agent, Compaction, Failure, FailureKind, Interception, Invocation, Message, Outcome, Prompt, Purpose, Queued,
    SessionEvent, ToolCall, ToolOutput, Usage, Verdict,
};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Pi;
use crate::model::{self, Mind};
use crate::world::locked;
use crate::{checks, dice, provider};

/// Pi's own, after a fault that may pass.
const RETRY_PAUSES: [u64; 3] = [2, 4, 8];
const OWN_COMPACTION_AT: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abort {
    Esc,
    /// By the engine.
    Interrupt,
    Compaction,
    Closing,
}

#[derive(Default)]
pub(super) struct Run {
    aborted: CancellationToken,
    why: Option<Abort>,
    /// Messages of the user's that are on their way to starting a run.
    typed: u32,
}

/// Why a request brought no response.
enum Unanswered {
    Aborted,
    Failed(Failure),
}

impl Pi {
    pub fn abort(&self, why: Abort) {
        let mut run = locked(&self.run);
        run.why = Some(why);
        run.aborted.cancel();
    }

    fn is_free(&self) -> bool {
        self.is_idle() && locked(&self.run).typed == 0 && !self.link().leaving.is_cancelled()
    }

    fn begin(&self) -> CancellationToken {
        let mut run = locked(&self.run);
        (run.aborted, run.why) = (CancellationToken::new(), None);
        run.aborted.clone()
    }

    fn observe(&self, event: SessionEvent) {
        self.link().note(move |engine| engine.harness.observe(&event));
    }

    /// The user types a message.
    pub async fn prompt(self: Arc<Self>, text: String) {
        let queued = self.state.borrow().running.then_some(Queued::Steer);
        locked(&self.run).typed += 1;
        let prompt = Prompt { queued, ..Prompt::typed(text) };
        let received = self.call(|engine| async move { engine.harness.receive(prompt).await }).await;
        locked(&self.run).typed -= 1;
        if self.is_free() && !matches!(received, Ok(Interception::Handled)) {
            self.saved().word.is_awaited = false;
            self.start_run(false, |_| {});
        }
    }

    /// Resolves once the messages are in the session's file, or to false if Pi is busy.
    pub(super) fn wake(
        self: &Arc<Self>,
        mut ids: Vec<String>,
        mut keys: Vec<String>,
        mut messages: Vec<Message>,
    ) -> impl Future<Output = bool> + use<> {
        let (confirm, confirmed) = oneshot::channel();
        if self.is_free() {
            checks::wake_is_wanted(self, &messages);
            // Pi stores the others at once, and the one that starts the run only after the engine has set that up.
            let last = ids.len() - 1;
            let trigger = (ids.split_off(last), keys.split_off(last), messages.split_off(last));
            if last > 0 {
                self.world.count("wakes merged");
            }
            checks::woken(self, ids, &keys, &messages);
            self.start_run(true, move |pi| {
                checks::woken(pi, trigger.0, &trigger.1, &trigger.2);
                let _ = confirm.send(());
            });
        } else {
            self.world.step("wake refused", "");
        }
        async { confirmed.await.is_ok() }
    }

    fn start_run(self: &Arc<Self>, automatic: bool, store_messages: impl FnOnce(&Self) + Send + 'static) {
        self.state.send_modify(|state| (state.running, state.automatic) = (true, automatic));
        self.world.step(if automatic { "automatic run" } else { "typed run" }, "");
        let (pi, aborted) = (self.clone(), self.begin());
        self.spawn(async move {
            let begun = pi.call_across_restarts(move |engine| async move {
                engine.harness.observe(&SessionEvent::RunStarted { automatic });
                engine.harness.run_context();
                engine.harness.sections(&Agent::main()).iter().any(|section| section.name == "goal")
            });
            let has_goal = begun.await.unwrap_or_default();
            store_messages(&pi);
            tokio::task::yield_now().await;
            let ending = pi.take_turns(has_goal, &aborted).await;
            if ending.is_ok() && pi.saved().context_used > OWN_COMPACTION_AT {
                pi.compact("threshold", &aborted).await;
            }
            pi.settle(ending);
        });
    }

    async fn take_turns(&self, has_goal: bool, aborted: &CancellationToken) -> Result<(), Unanswered> {
        loop {
            self.request_with_retries(aborted).await?;
            self.saved().context_used += 0.02;
            let task = self.saved().latest_task.clone();
            let call = model::main_call(&self.world, &Mind { has_goal, task });
            self.world
                .step("response", format_args!("{:?}", call.as_ref().map(|it| format!("{} {}", it.tool, it.input))));
            self.observe(SessionEvent::Responded { text: "Working.".into(), calls: call.iter().cloned().collect() });
            let Some(call) = call else { return Ok(()) };
            let ToolOutput { text, is_error, ends_run } = self.execute(&call, aborted).await;
            self.world.step("result", &text);
            self.link().note(move |engine| {
                engine.seat.call_ended(&call.id, !is_error, &text);
                engine.harness.observe(&SessionEvent::CallFinished { id: call.id, succeeded: !is_error, output: text });
            });
            if ends_run && !aborted.is_cancelled() {
                return Ok(());
            }
            if self.saved().context_used > 1.0 {
                self.compact("overflow", aborted).await;
            }
        }
    }

    async fn request_with_retries(&self, aborted: &CancellationToken) -> Result<(), Unanswered> {
        for pause in RETRY_PAUSES.map(Duration::from_secs) {
            match self.request(Purpose::Turn, aborted).await {
                Err(Unanswered::Failed(Failure { kind: FailureKind::RateLimit | FailureKind::Transient, .. })) => {
                    aborted.run_until_cancelled(tokio::time::sleep(pause)).await;
                }
                outcome => return outcome,
            }
        }
        self.request(Purpose::Turn, aborted).await
    }

    async fn request(&self, purpose: Purpose, aborted: &CancellationToken) -> Result<(), Unanswered> {
        let signal = aborted.clone();
        let admitted = self.call_across_restarts(move |engine| async move {
            let request = signal.run_until_cancelled(engine.seat.request(provider::model(), purpose)).await?.ok()?;
            checks::admitted(&engine);
            Some((request, engine.bridge.link.clone()))
        });
        let (request, link) = admitted.await.ok().flatten().ok_or(Unanswered::Aborted)?;
        let attempted = aborted.run_until_cancelled(provider::attempt(&self.world)).await;
        let cut = Failure { kind: FailureKind::Lasting, message: "aborted".into(), retry_after: None };
        let (usage, failure) = attempted.clone().unwrap_or((Usage::default(), Some(cut)));
        if link.cut.is_cancelled() {
            self.link()
                .note(move |engine| checks::billed(engine, usage, || engine.seat.record(&provider::model(), usage)));
        } else {
            link.note(move |engine| checks::billed(engine, usage, || request.finish(usage, failure.as_ref())));
        }
        attempted.ok_or(Unanswered::Aborted)?.1.map_or(Ok(()), |failure| Err(Unanswered::Failed(failure)))
    }

    async fn execute(&self, call: &ToolCall, aborted: &CancellationToken) -> ToolOutput {
        let failed = |text| ToolOutput { text, is_error: true, ends_run: false };
        let (judged, signal) = (call.clone(), aborted.clone());
        let verdict =
            self.call(|engine| async move { signal.run_until_cancelled(engine.seat.check_call(&judged)).await });
        match verdict.await.ok().flatten() {
            Some(Verdict::Deny { reason }) => {
                self.world.count("call denied");
                return failed(reason);
            }
            Some(_) => checks::allowed(self, call),
            None => return failed("it could not be checked".into()),
        }
        if matches!(call.tool.as_str(), "bash" | "write") {
            aborted.run_until_cancelled(dice::pause(0.1..900.0)).await;
            return call.id.clone().into();
        }
        let invocation = Invocation { key: call.id.clone(), call: call.clone(), interrupted: aborted.clone() };
        let ran = self.call_across_restarts(|engine| async move { engine.harness.run_tool(invocation).await }).await;
        match ran {
            Ok(Ok(output)) => {
                checks::returned(self, call, &output.text, aborted.is_cancelled());
                output
            }
            Ok(Err(error)) => failed(error.to_string()),
            Err(_) => failed("the session is closing".into()),
        }
    }

    fn settle(&self, ending: Result<(), Unanswered>) {
        self.state.send_modify(|state| state.running = false);
        let (why, context_used) = (locked(&self.run).why, Some(self.saved().context_used));
        if why == Some(Abort::Closing) {
            return;
        }
        self.link().note(move |engine| {
            // A run that came and went before the store was back has roused nothing.
            let is_unseen = engine.harness.require_ownership().is_err() || engine.harness.store().fault().is_some();
            engine.bridge.pi.saved().word.is_awaited |=
                is_unseen || locked(&engine.bridge.pi.world.machine).disk_is_full;
            let refused = engine.seat.take_refusal().is_some();
            let outcome = match (ending, why) {
                (Ok(()), _) => Outcome::Completed,
                (Err(Unanswered::Failed(failure)), _) => Outcome::Failed(failure),
                (Err(Unanswered::Aborted), Some(Abort::Compaction)) => Outcome::Preempted,
                (Err(Unanswered::Aborted), _) if refused || why == Some(Abort::Interrupt) => Outcome::Refused,
                (Err(Unanswered::Aborted), _) => Outcome::Aborted,
            };
            engine.bridge.pi.world.step("settled", format_args!("{outcome:?}"));
            engine.harness.observe(&SessionEvent::Settled { outcome, context_used });
        });
    }

    /// The user types `/compact`, which cuts a run short.
    pub async fn compact_now(self: Arc<Self>) {
        if self.state.send_if_modified(|state| !std::mem::replace(&mut state.compacting, true)) {
            self.abort(Abort::Compaction);
            let _ = self.state.subscribe().wait_for(|state| !state.running).await;
            self.compact("manual", &self.begin()).await;
        }
    }

    pub(super) fn compact_if_free(self: &Arc<Self>) -> impl Future<Output = bool> + use<> {
        let (pi, is_free) = (self.clone(), self.is_free());
        self.state.send_modify(|state| state.compacting |= is_free);
        async move {
            if is_free {
                pi.world.count("compaction by the loop");
                pi.compact("manual", &pi.begin()).await;
            }
            is_free
        }
    }

    async fn compact(&self, reason: &str, aborted: &CancellationToken) {
        let was_compacting = self.state.borrow().compacting && self.state.borrow().running;
        self.state.send_modify(|state| state.compacting = true);
        self.world.step("compaction", reason);
        let [before, after] = [(); 2].map(|()| Compaction { reason: reason.into(), automatic: true, tokens: 0 });
        let _ = self.call(|engine| async move { engine.harness.before_compaction(&before).await }).await;
        let succeeded = self.request(Purpose::Summary, aborted).await.is_ok();
        if succeeded {
            self.saved().context_used = 0.2;
            let compacted = self.call(|engine| async move {
                engine.harness.after_compaction(&after);
                engine.harness.restatement().await
            });
            let _ = compacted.await;
        }
        self.state.send_modify(|state| state.compacting = was_compacting);
        self.observe(SessionEvent::CompactionEnded { succeeded });
    }
}
