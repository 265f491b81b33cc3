//! One member's time as `running`: from opening its transcript to the state it ends in.

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reins_core::text::body;
use reins_core::workplace::Posting;
use reins_core::{Agent, Ending, ErrorKind, Harness, History, Host, Refusal, Reply, Result, Seat, Worker, WorkerSpec};

use crate::check::AnswerSchema;
use crate::controls::Controls;
use crate::isolation::Isolator;
use crate::kinds::Type;
use crate::{Fate, Member, Reason, State, Stop, Swarms, records};

const CHECK_RETURNS: u32 = 3;
/// How often a member whose machine has gone is carried on.
const LOSSES: u32 = 3;
const WARNING: Duration = Duration::from_secs(120);
const CARRY_ON: &str =
    "You were interrupted. Carry on with your task from where you were, and end with your whole final message.";
const START_OVER: &str = "Your machine was lost, and your latest changes to files with it. Check what is still there, \
    redo the rest and finish your task, then end with your whole final message.";
const WRAP_UP: &str = "Your time is nearly up. Stop now and give your final message: what is done, and what is not.";

/// What the attempts of one run of a swarm share.
pub(crate) struct Attempts<'a> {
    pub(crate) swarms: &'a Swarms,
    pub(crate) harness: &'a Harness,
    pub(crate) controls: &'a Controls,
    pub(crate) isolator: Option<&'a Isolator>,
    pub(crate) swarm: u32,
    pub(crate) timeout: Option<Duration>,
    pub(crate) schema: Option<AnswerSchema>,
}

pub(crate) fn transcript(harness: &Harness, member: &Member) -> PathBuf {
    harness.transcripts().join(format!("{}.jsonl", member.agent))
}

impl Attempts<'_> {
    /// Returns the member as it ended, already stored.
    pub(crate) async fn run(&self, mut member: Member) -> Member {
        let harness = self.harness;
        let started = harness.clock().uptime();
        self.swarms.live().claims.enter(member.agent.clone(), std::mem::take(&mut member.written));
        member.state = match self.work(&mut member).await {
            Ok(state) => state,
            Err(_) if harness.closing().is_cancelled() => self.controls.halt(),
            Err(error) => State::stopped(Reason::HostError, error.to_string()),
        };
        member.written = self.swarms.live().claims.leave(&member.agent);
        if let Some(isolator) = self.isolator
            && let Err(error) = isolator.review(&mut member).await
        {
            member.state = State::stopped(Reason::HostError, error.to_string());
        }
        member.ended = Some(harness.clock().now());
        member.duration_ms += (harness.clock().uptime() - started).as_millis() as u64;
        if let Some(spend) = harness.warn_once(harness.ledger().spent(Some(&member.agent), member.spend_after)) {
            (member.turns, member.usage) = (spend.turns, spend.usage);
        }
        // If the store fails, the answer is still in the transcript and the report.
        harness.warn_once(records::announce(harness, self.swarm, &member).and_then(|()| harness.credit_workers()));
        member
    }

    async fn work(&self, member: &mut Member) -> Result<State> {
        if let Some(change) = &mut member.change {
            (change.fate, change.hindrance) = (Fate::Waiting, None);
        }
        records::announce(self.harness, self.swarm, member)?;
        let Some((isolator, change)) = self.isolator.zip(member.change.as_ref()) else {
            return self.work_on(None, member, false).await;
        };
        let (posting, mut losses) = (isolator.posting(member, change), 0);
        loop {
            match self.work_apart(isolator, &posting, member, losses > 0).await {
                Err(error) if error.kind == ErrorKind::Lost && losses < LOSSES => losses += 1,
                ended => return ended,
            }
        }
    }

    /// One stay in a workplace.
    async fn work_apart(
        &self,
        isolator: &Isolator,
        posting: &Posting,
        member: &mut Member,
        was_lost: bool,
    ) -> Result<State> {
        let host = tokio::select! { biased;
            () = self.controls.stopping.cancelled() => return Ok(self.controls.halt()),
            stopped = self.controls.dismissal(&posting.agent) => return Ok(stopped),
            host = isolator.enter(posting) => host?,
        };
        match self.work_on(Some(host), member, was_lost).await {
            Err(error) if error.kind == ErrorKind::Lost => Err(error),
            Ok(State::Done) => isolator.leave(posting).await.map(|()| State::Done),
            ended => {
                self.harness.warn_once(isolator.leave(posting).await);
                ended
            }
        }
    }

    /// With no `host`, in the user's own tree.
    async fn work_on(&self, host: Option<Arc<dyn Host>>, member: &mut Member, was_lost: bool) -> Result<State> {
        let kind = Type::of(member)?;
        let tools = kind.tools(self.harness.permissions().is_some());
        let agent = Agent {
            read_only: kind.is_read_only(),
            id: member.agent.clone(),
            kind: member.kind.clone(),
            label: records::label(member),
            tools: Some(tools),
        };
        let seat = match host {
            Some(host) => Seat::at(self.harness, agent, host),
            None => Seat::new(self.harness, agent),
        };
        let mut spec = WorkerSpec {
            transcript: transcript(self.harness, member),
            model: member.model.clone(),
            fork: member.fork,
            ..kind.spec(seat.agent(), &self.harness.sections(seat.agent()))
        };
        spec.instructions.extend(self.isolator.filter(|_| !seat.is_in_users_tree()).map(Isolator::instructions));
        let timeout = member.custom.as_ref().and_then(|custom| custom.timeout).or(self.timeout);
        let waiting = seat.wait();
        let (worker, history) = seat.host().open(spec, seat.clone()).await?;
        drop(waiting);
        self.swarms.live().workers.insert(member.agent.clone(), (seat.clone(), worker.clone()));
        let (agent, hurried) = (member.agent.clone(), AtomicBool::new(false));
        let ended = tokio::select! { biased;
            () = self.controls.stopping.cancelled() => Ok(self.controls.halt()),
            stopped = self.controls.dismissal(&agent) => Ok(stopped),
            ended = self.converse(member, &seat, &worker, history, was_lost) => ended,
            timed_out = Self::deadline(timeout, &seat, &worker, &hurried) => Ok(timed_out),
        };
        self.swarms.live().workers.remove(&member.agent);
        member.tool_calls += seat.activity().tool_calls;
        member.hurried = hurried.into_inner();
        let last_text = worker.close().await.unwrap_or_default();
        if ended != Ok(State::Done) {
            if !last_text.is_empty() {
                member.answer = last_text;
            }
            // A halted swarm ends all its members' processes at once.
            if seat.activity().tool_calls > 0 && !self.controls.stopping.is_cancelled() {
                seat.host().end_processes(vec![transcript(self.harness, member)]).await;
            }
        }
        ended
    }

    async fn converse(
        &self,
        member: &mut Member,
        seat: &Seat,
        worker: &Arc<dyn Worker>,
        history: History,
        was_lost: bool,
    ) -> Result<State> {
        seat.starting(&member.prompt).await;
        if member.earlier_prompts.is_none() {
            member.earlier_prompts = Some(history.prompts);
            records::save(self.harness, self.swarm, [&*member])?;
        }
        let mut reply = match history.answer.filter(|answer| !answer.trim().is_empty()) {
            _ if Some(history.prompts) <= member.earlier_prompts => worker.prompt(&member.prompt).await?,
            // Even a final message may tell of changes that never came back.
            _ if was_lost => worker.prompt(START_OVER).await?,
            // It had finished when its owner died, or only its check had failed.
            Some(text) => Reply { ending: Ending::Finished, text },
            None => worker.prompt(CARRY_ON).await?,
        };
        let mut returns = 0;
        loop {
            if let Some(state) = shortfall(&reply, seat.take_refusal()) {
                return Ok(state);
            }
            member.answer = reply.text;
            let Some(complaint) = self.complaint(member, seat).await? else { return Ok(State::Done) };
            if returns == CHECK_RETURNS {
                return Ok(State::stopped(Reason::CheckFailed, complaint));
            }
            returns += 1;
            let complaint = body(&complaint, &["check"]);
            let feedback = format!(
                "Your work is not done yet:\n<check>\n{complaint}\n</check>\nPut that right, then give your whole final message again."
            );
            reply = worker.prompt(&feedback).await?;
        }
    }

    async fn complaint(&self, member: &mut Member, seat: &Seat) -> Result<Option<String>> {
        match self.schema.as_ref().map(|schema| schema.fit(&member.answer)) {
            Some(Ok(json)) => member.answer = json,
            Some(Err(complaint)) => return Ok(Some(complaint)),
            None => {}
        }
        let Some(check) = &member.check else { return Ok(None) };
        let outcome = seat.host().shell(check, &transcript(self.harness, member)).await?;
        let ending = match outcome.exit_code {
            Some(0) => return Ok(None),
            Some(code) => format!("exited with status {code}"),
            None => "was killed".into(),
        };
        Ok(Some(format!("the check `{check}` {ending}\n{}", outcome.output).trim_end().into()))
    }

    async fn deadline(timeout: Option<Duration>, seat: &Seat, worker: &Arc<dyn Worker>, hurried: &AtomicBool) -> State {
        let Some(limit) = timeout else { return pending().await };
        let warn = async {
            seat.worked_for(limit.saturating_sub(WARNING).max(limit / 2)).await;
            hurried.store(worker.steer(WRAP_UP).await.is_ok(), Ordering::Relaxed);
            pending().await
        };
        tokio::select! {
            () = seat.worked_for(limit) => {}
            () = warn => {}
        }
        State::stopped(
            Reason::Timeout,
            format!("it ran out of time after {} of work", humantime::format_duration(limit)),
        )
    }
}

/// Why a reply is not an answer, if it is not.
fn shortfall(reply: &Reply, refusal: Option<Refusal>) -> Option<State> {
    Some(match (&reply.ending, refusal) {
        (Ending::Finished, _) if !reply.text.trim().is_empty() => return None,
        (Ending::Finished, _) => State::stopped(Reason::EmptyAnswer, "it ended with no final message"),
        (_, Some(Refusal::Quota { message, resets_at })) => {
            State::Parked(Stop { reason: Reason::Quota, detail: message, resets_at })
        }
        (_, Some(Refusal::Denied(why))) => State::stopped(Reason::Refused, why),
        (Ending::Truncated, _) => {
            State::stopped(Reason::Truncated, "its final message was cut off at the model's output limit")
        }
        (Ending::Aborted, _) => State::stopped(Reason::HostError, "its session was aborted from outside"),
        (Ending::Failed { error }, _) => State::stopped(Reason::ProviderError, error),
    })
}
