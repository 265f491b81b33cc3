//! Serves one Pi session: reads the bridge's reports and puts each to the harness.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures::{FutureExt, StreamExt};
use reins_core::clock::Clock;
use reins_core::{
    Agent, AgentId, Error, Harness, Invocation, Level, Module, Outcome, Refusal, Request, Result, Seat, SessionEvent,
    SessionId, Setup, StartReason,
};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use crate::host::{PiHost, Seats};
use crate::link::Link;
use crate::session::{Audience, PiFrontend};
use crate::wire::{Frame, Hello, MAX_FRAME_BYTES, Report, RunEnding, RunSetup, Start};
use crate::{bridge, failure, paths, program, trust};

/// Takes the messages meant for the user.
pub type Notices = Arc<dyn Fn(Level, &str) + Send + Sync>;

#[derive(Default)]
pub struct Options {
    pub modules: Vec<Arc<dyn Module>>,
    pub clock: Clock,
    /// Whose state to use, in place of the Pi session's own.
    pub session: Option<SessionId>,
    /// `Restarted` takes up the session's unfinished work unasked, though Pi has only just opened it.
    pub reason: Option<StartReason>,
    /// Set when nobody sits at this Pi: messages come here, and no dialog opens.
    pub notices: Option<Notices>,
}

/// A running engine. It ends when the bridge hangs up.
pub struct Engine {
    started: watch::Receiver<Option<Result<Harness>>>,
    reader: JoinHandle<()>,
}

impl Engine {
    /// Waits for the handshake.
    pub async fn harness(&mut self) -> Result<Harness> {
        let started = self.started.wait_for(Option::is_some).await.ok().and_then(|started| started.clone());
        started.unwrap_or_else(|| Err(Error::host("Pi exited before its session started")))
    }

    /// Waits until the bridge has hung up and all work is parked.
    pub async fn ended(self) {
        if let Err(error) = self.reader.await {
            tracing::error!("the engine stopped: {error}");
        }
    }
}

/// Starts an engine that talks to a bridge through `input` and `output`.
pub fn serve(
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    options: Options,
) -> Engine {
    let (started, watcher) = watch::channel(None);
    let server = Arc::new(Server {
        link: Link::new(output),
        options,
        started,
        main: OnceLock::new(),
        seats: Seats::default(),
        requests: Mutex::default(),
        calls: Mutex::default(),
    });
    Engine { started: watcher, reader: tokio::spawn(server.read(input)) }
}

struct Server {
    link: Arc<Link>,
    options: Options,
    started: watch::Sender<Option<Result<Harness>>>,
    main: OnceLock<Arc<Seat>>,
    seats: Seats,
    /// Requests in flight, by the bridge's ticket.
    requests: Mutex<HashMap<u64, Request>>,
    /// The bridge's calls that we still owe an answer.
    calls: Mutex<HashMap<u64, CancellationToken>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    /// Never awaits a handler: handlers wait for frames that only this loop can read.
    async fn read(self: Arc<Self>, input: impl AsyncRead + Unpin) {
        let mut lines = FramedRead::new(input, LinesCodec::new_with_max_length(MAX_FRAME_BYTES));
        while let Some(Ok(line)) = lines.next().await {
            // The body is parsed apart, so that a call we cannot read is still answered.
            match serde_json::from_str::<Frame<&RawValue>>(&line) {
                Ok(Frame::Call(id, body)) => self.begin_call(id, parse(body)),
                Ok(Frame::Note(body)) => {
                    if let Err(error) = parse(body).and_then(|report| self.take_note(report)) {
                        tracing::warn!("a note was dropped: {error}");
                    }
                }
                Ok(Frame::Reply(id, body)) => self.link.answer(id, Ok(body.to_owned())),
                Ok(Frame::Fail(id, error)) => self.link.answer(id, Err(error)),
                Ok(Frame::Cancel(id)) => locked(&self.calls).get(&id).into_iter().for_each(CancellationToken::cancel),
                Ok(Frame::Ping(())) => self.link.send(&Frame::<()>::Pong(())),
                Ok(Frame::Pong(())) => {}
                Err(error) => tracing::warn!("a frame was dropped: {error}"),
            }
        }
        // Closing comes first, so that work which then finds Pi gone parks instead of failing.
        let harness = self.harness().inspect(|harness| harness.closing().cancel());
        self.link.close();
        if let Ok(harness) = harness {
            harness.shut_down().await;
        }
        locked(&self.calls).values().for_each(CancellationToken::cancel);
    }

    fn begin_call(self: &Arc<Self>, id: u64, report: Result<Report>) {
        let (server, cancelled) = (self.clone(), CancellationToken::new());
        locked(&self.calls).insert(id, cancelled.clone());
        tokio::spawn(async move {
            let answer = AssertUnwindSafe(async { server.answer(report?, cancelled).await }).catch_unwind().await;
            locked(&server.calls).remove(&id);
            server.link.send(&match answer {
                Ok(Ok(body)) => Frame::Reply(id, body),
                Ok(Err(error)) => Frame::Fail(id, error.to_string()),
                Err(_) => {
                    Frame::Fail(id, "reins hit a bug; its log, reins/engine.log in Pi's agent folder, has more".into())
                }
            });
        });
    }

    async fn answer(&self, report: Report, cancelled: CancellationToken) -> Result<Value> {
        let interrupted = || Error::refused("interrupted");
        Ok(match report {
            Report::Start(start) => {
                let started = self.start(start).await;
                self.started.send_replace(Some(started.clone()));
                let harness = started?;
                json!(Hello {
                    tools: harness.tools(),
                    commands: harness.commands(),
                    transcripts: harness.transcripts()
                })
            }
            Report::CheckCall { agent, call } => {
                json!(
                    cancelled
                        .run_until_cancelled(self.seat(&agent)?.check_call(&call))
                        .await
                        .ok_or_else(interrupted)?
                )
            }
            Report::ReviewResult { agent, call, text } => json!(self.seat(&agent)?.review_result(&call, text)),
            Report::Receive { prompt } => json!(self.harness()?.receive(prompt).await),
            Report::BeginRun { automatic } => {
                self.harness()?.observe(&SessionEvent::RunStarted { automatic });
                json!(RunSetup {
                    sections: self.harness()?.sections(&Agent::main()),
                    context: self.harness()?.run_context()
                })
            }
            Report::Resources { known } => json!(self.harness()?.resources(&known)),
            Report::SkillFiles { known } => json!(self.harness()?.skill_files(&known)),
            Report::BeforeCompaction { compaction } => {
                json!(cancelled.run_until_cancelled(self.harness()?.before_compaction(&compaction)).await)
            }
            Report::Compacted { compaction } => {
                self.harness()?.after_compaction(&compaction);
                json!(self.harness()?.restatement().await)
            }
            Report::Request { ticket, agent, model, purpose } => {
                let admitted = cancelled.run_until_cancelled(self.seat(&agent)?.request(model, purpose)).await;
                self.hold(ticket, admitted.ok_or_else(interrupted)?)?
            }
            Report::Retry { ticket, usage, fault } => {
                let (request, failure) =
                    (self.take_request(ticket)?, failure::classify(fault, self.options.clock.now()));
                // Polled first, so that the failed attempt is recorded even if the call is already cancelled.
                tokio::select! { biased;
                    admitted = request.retry(usage, &failure) => self.hold(ticket, admitted)?,
                    () = cancelled.cancelled() => return Err(interrupted()),
                }
            }
            Report::RunTool { key, call } => {
                json!(self.harness()?.run_tool(Invocation { key, call, interrupted: cancelled }).await?)
            }
            Report::RunCommand { name, arguments } => json!(self.harness()?.run_command(&name, &arguments).await?),
            Report::AwaitQuiet => json!(cancelled.run_until_cancelled(self.harness()?.quiet()).await.flatten()),
            Report::MayLeave => json!(self.harness()?.may_leave().await?),
            Report::ShutDown { exit } => json!(self.harness()?.close(exit).await),
            note => {
                json!(self.take_note(note)?)
            }
        })
    }

    fn take_note(&self, report: Report) -> Result<()> {
        match report {
            Report::CallEnded { agent, call_id, succeeded, output } => {
                self.seat(&agent)?.call_ended(&call_id, succeeded, &output);
                if agent.is_main() {
                    self.harness()?.observe(&SessionEvent::CallFinished { id: call_id, succeeded, output });
                }
            }
            Report::Responded { text, calls } => self.harness()?.observe(&SessionEvent::Responded { text, calls }),
            Report::Settled { ending, context_used } => {
                self.harness()?.observe(&SessionEvent::Settled { outcome: self.outcome(ending)?, context_used });
            }
            Report::Titled { title } => self.harness()?.observe(&SessionEvent::Titled(title)),
            Report::CompactionEnded { succeeded } => {
                self.harness()?.observe(&SessionEvent::CompactionEnded { succeeded })
            }
            Report::BranchChanged { pointers } => self.harness()?.branch_changed(pointers),
            Report::Finish { ticket, usage, fault } => {
                let failure = fault.map(|fault| failure::classify(fault, self.options.clock.now()));
                self.take_request(ticket)?.finish(usage, failure.as_ref());
            }
            Report::Warmed { model, usage } => self.seat(&AgentId::main())?.record(&model, usage),
            call => return Err(Error::host(format!("{call:?} needs an answer"))),
        }
        Ok(())
    }

    fn outcome(&self, ending: RunEnding) -> Result<Outcome> {
        // Pi can only be kept from sending a request by aborting its run.
        let refused = self.seat(&AgentId::main())?.take_refusal().is_some();
        Ok(match ending {
            RunEnding::Completed => Outcome::Completed,
            RunEnding::Aborted if refused => Outcome::Refused,
            RunEnding::Aborted => Outcome::Aborted,
            RunEnding::Interrupted => Outcome::Refused,
            RunEnding::Preempted => Outcome::Preempted,
            RunEnding::Failed { fault, overflow: true } => Outcome::Overflowed(fault.message),
            RunEnding::Failed { fault, .. } => Outcome::Failed(failure::classify(fault, self.options.clock.now())),
        })
    }

    async fn start(&self, start: Start) -> Result<Harness> {
        program::check_version(&start.pi_version)?;
        bridge::check_build(&start.bridge)?;
        let audience = self.options.notices.clone().map_or(Audience::Pi { has_ui: start.has_ui }, Audience::Program);
        let harness = Harness::start(Setup {
            trust: trust::of(&start.trust, &start.agent_dir, &start.cwd),
            session_file: start.session_file,
            forked_from: start.parent_file.as_deref().and_then(paths::session_in),
            is_new: start.is_new,
            title: start.title,
            main: start.main,
            pointers: start.pointers,
            session: self.options.session.clone().unwrap_or(start.session),
            host: Arc::new(PiHost::new(self.link.clone(), self.seats.clone(), start.cwd.clone())),
            frontend: Arc::new(PiFrontend::new(self.link.clone(), audience)),
            cwd: start.cwd,
            agent_dir: start.agent_dir,
            reason: self.options.reason.unwrap_or(start.reason),
            clock: self.options.clock.clone(),
            modules: self.options.modules.clone(),
        })
        .await?;
        self.main.get_or_init(|| Seat::new(&harness, Agent::main()));
        Ok(harness)
    }

    fn hold(&self, ticket: u64, admitted: Result<Request, Refusal>) -> Result<Value> {
        let request = admitted.map_err(|refusal| Error::refused(refusal.to_string()))?;
        locked(&self.requests).insert(ticket, request);
        Ok(Value::Null)
    }

    fn take_request(&self, ticket: u64) -> Result<Request> {
        locked(&self.requests)
            .remove(&ticket)
            .ok_or_else(|| Error::host(format!("request {ticket} was never admitted")))
    }

    fn harness(&self) -> Result<Harness> {
        Ok(self.seat(&AgentId::main())?.harness().clone())
    }

    fn seat(&self, agent: &AgentId) -> Result<Arc<Seat>> {
        let seat = if agent.is_main() { self.main.get().cloned() } else { self.seats.get(agent) };
        seat.ok_or_else(|| Error::refused(format!("{agent} is not running")))
    }
}

fn parse(body: &RawValue) -> Result<Report> {
    serde_json::from_str(body.get()).map_err(|error| Error::usage(format!("reins cannot read this: {error}")))
}
