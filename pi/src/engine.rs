//! Serves one Pi session: reads the bridge's reports and puts each to the harness.

use std::sync::{Arc, OnceLock};

use reins_core::clock::Clock;
use reins_core::link::{Handler, Link};
use reins_core::{
    Agent, AgentId, Door, Error, Harness, Invocation, Level, Module, Outcome, Result, Seat, SessionEvent, SessionId,
    Setup, StartReason, Tickets,
};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::host::{PiHost, Seats};
use crate::session::{Audience, PiFrontend};
use crate::terminal::PiTerminal;
use crate::wire::{Hello, Report, RunEnding, RunSetup, Start};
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
        link: Link::new(output, Error::host("Pi has exited")),
        options,
        started,
        main: OnceLock::new(),
        terminal: OnceLock::new(),
        seats: Seats::default(),
        requests: Tickets::default(),
    });
    Engine { started: watcher, reader: tokio::spawn(server.read(input)) }
}

struct Server {
    link: Arc<Link>,
    options: Options,
    started: watch::Sender<Option<Result<Harness>>>,
    main: OnceLock<Arc<Seat>>,
    terminal: OnceLock<Arc<PiTerminal>>,
    seats: Seats,
    requests: Tickets,
}

impl Handler for Server {
    type Asked = Report;

    async fn answer(&self, report: Report, cancelled: CancellationToken) -> Result<Value> {
        Ok(match report {
            Report::Start(start) => {
                let started = self.start(*start).await;
                self.started.send_replace(Some(started.clone()));
                let harness = started?;
                json!(Hello {
                    tools: harness.tools(),
                    commands: harness.commands(),
                    transcripts: harness.transcripts()
                })
            }
            Report::CheckCall { agent, call } => {
                let verdict = cancelled.run_until_cancelled(self.door(&agent)?.check_call(&call)).await;
                json!(verdict.ok_or_else(|| Error::refused("interrupted"))??)
            }
            Report::ReviewResult { agent, call, text } => json!(self.door(&agent)?.review_result(&call, text).await?),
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
                json!(self.requests.admit(ticket, self.door(&agent)?.request(model, purpose), cancelled).await?)
            }
            Report::Retry { ticket, usage, fault } => {
                let failure = failure::classify(fault, self.options.clock.now());
                json!(self.requests.admit(ticket, self.requests.take(ticket)?.retry(usage, failure), cancelled).await?)
            }
            Report::RunTool { key, call } => {
                json!(self.harness()?.run_tool(Invocation { key, call, interrupted: cancelled }).await?)
            }
            Report::RunWorkerTool { agent, call } => json!(self.door(&agent)?.run_tool(&call).await?),
            Report::RunCommand { name, arguments } => json!(self.harness()?.run_command(&name, &arguments).await?),
            Report::Complete { name, typed } => json!(self.harness()?.complete(&name, &typed)),
            Report::DrawCard { card, width, expanded } => {
                let harness = self.harness()?;
                json!(harness.presenter().map(|presenter| presenter.card(&harness, &card, width, expanded)))
            }
            Report::AwaitQuiet => json!(cancelled.run_until_cancelled(self.harness()?.quiet()).await.flatten()),
            Report::MayLeave => json!(self.harness()?.may_leave().await?),
            Report::ShutDown { exit } => json!(self.harness()?.close(exit).await),
            note => {
                json!(self.take_note(note)?)
            }
        })
    }

    /// A bridge of another version may word even its greeting differently.
    fn explain(&self, call: &str) -> Option<Error> {
        bridge::check_build(serde_json::from_str::<Value>(call).ok()?["bridge"].as_str()?).err()
    }

    fn take_note(&self, report: Report) -> Result<()> {
        match report {
            Report::CallEnded { agent, call_id, succeeded, output } => {
                self.door(&agent)?.call_ended(&call_id, succeeded, &output);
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
                self.requests.take(ticket)?.finish(usage, failure);
            }
            Report::Warmed { model, usage } => self.main_seat()?.record(&model, usage),
            Report::Pressed { surface, key } => self.terminal()?.pressed(surface, key),
            Report::Resized { viewport } => self.terminal()?.resized(viewport),
            call => return Err(Error::host(format!("{call:?} needs an answer"))),
        }
        Ok(())
    }
}

impl Server {
    async fn read(self: Arc<Self>, input: impl AsyncRead + Unpin) {
        self.link.serve(input, &self).await;
        // Closing comes first, so that work which then finds Pi gone parks instead of failing.
        let harness = self.harness().inspect(|harness| harness.closing().cancel());
        self.link.close();
        if let Ok(harness) = harness {
            harness.shut_down().await;
        }
        self.link.abandon_answers();
    }

    fn outcome(&self, ending: RunEnding) -> Result<Outcome> {
        // Pi can only be kept from sending a request by aborting its run.
        let refused = self.main_seat()?.take_refusal().is_some();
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
        let audience = match (self.options.notices.clone(), start.viewport) {
            (Some(notices), _) => Audience::Program(notices),
            (None, Some(viewport)) => {
                Audience::Terminal(self.terminal.get_or_init(|| PiTerminal::new(self.link.clone(), viewport)).clone())
            }
            (None, None) => Audience::Pi { has_ui: start.has_ui },
        };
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

    fn harness(&self) -> Result<Harness> {
        Ok(self.main_seat()?.harness().clone())
    }

    fn terminal(&self) -> Result<&Arc<PiTerminal>> {
        self.terminal.get().ok_or_else(|| Error::refused("the session has no terminal"))
    }

    fn main_seat(&self) -> Result<&Arc<Seat>> {
        self.main.get().ok_or_else(|| Error::refused("the session has not started"))
    }

    fn door(&self, agent: &AgentId) -> Result<Arc<dyn Door>> {
        if agent.is_main() {
            return Ok(self.main_seat()?.clone());
        }
        self.seats.get(agent).ok_or_else(|| Error::refused(format!("{agent} is not running")))
    }
}
