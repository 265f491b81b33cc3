//! The daemon's one loop: what is due, which sessions are open, and the control socket.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use reins_core::channel::{self, Channel};
use reins_core::clock::Clock;
use reins_core::config::Config;
use reins_core::{Catalog, Error, Result, SessionId, Trust, is_owned};
use tokio::net::UnixListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::platform::keep_awake;
use super::{Handovers, Reply, Request, Status, Trouble, socket};
use crate::{Book, Launch, Scope, Settings};

/// Catches what no message announces: a changed clock, a changed config, a nudge that was lost.
const LOOK_EVERY: SignedDuration = SignedDuration::from_mins(1);
const SOONEST_LOOK: SignedDuration = SignedDuration::from_millis(250);
/// The longest that a fire waits after the Pi that was holding it has died.
const OWNED_LOOK: SignedDuration = SignedDuration::from_secs(15);
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(2);
const LAST_RETRY: SignedDuration = SignedDuration::from_mins(30);
/// Time for a user who has taken a session back to open it afresh.
const HEAD_START: SignedDuration = SignedDuration::from_secs(30);

/// A reason to open a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errand {
    pub session: SessionId,
    pub launch: Launch,
    /// Its unfinished work was handed over. Otherwise a detached job is due.
    pub carry_on: bool,
    pub due: Timestamp,
}

/// What the daemon needs of the agent program.
#[async_trait]
pub trait Opener: Send + Sync {
    /// Opens the session, and closes it once it is quiet, or soon after `leave` fires.
    async fn attend(&self, errand: &Errand, leave: &CancellationToken) -> Result<()>;

    async fn catalog(&self, cwd: &Path) -> Result<Catalog>;
}

struct Visit {
    errand: Errand,
    leave: CancellationToken,
    /// Those who are taking the session back.
    claimants: Vec<Channel>,
}

/// A session that is left alone for a while.
struct Rest {
    until: Timestamp,
    failures: u32,
    cause: Option<String>,
}

struct Daemon {
    agent_dir: PathBuf,
    book: Book,
    handovers: Handovers,
    config: Config,
    clock: Clock,
    opener: Arc<dyn Opener>,
    stop: CancellationToken,
    tasks: JoinSet<Result<()>>,
    visits: HashMap<tokio::task::Id, Visit>,
    resting: BTreeMap<SessionId, Rest>,
    /// Those who have asked it to stop.
    stoppers: Vec<Channel>,
}

/// Runs until `stop` fires or a client asks. Work that is cut short is taken up at the next start.
pub async fn serve(agent_dir: &Path, opener: Arc<dyn Opener>, clock: Clock, stop: CancellationToken) -> Result<()> {
    let (book, path) = (Book::open(agent_dir)?, socket(agent_dir));
    let (lock, listener) = listen(&path)?;
    let mut daemon = Daemon {
        agent_dir: agent_dir.into(),
        handovers: Handovers::beside(&book)?,
        book,
        config: Config::new(agent_dir, agent_dir, Trust::Untrusted),
        clock,
        opener,
        stop,
        tasks: JoinSet::new(),
        visits: HashMap::new(),
        resting: BTreeMap::new(),
        stoppers: Vec::new(),
    };
    tracing::info!("listening on {}", path.display());
    let (requests, mut inbox) = mpsc::channel(16);
    while !(daemon.stop.is_cancelled() && daemon.tasks.is_empty()) {
        // With its socket gone, nobody could ever stop it.
        if !path.exists() {
            daemon.stop.cancel();
        }
        let look_again = daemon.open_what_is_due();
        tokio::select! {
            Ok((stream, _)) = listener.accept() => drop(tokio::spawn(admit(stream, requests.clone()))),
            Some((request, caller)) = inbox.recv() => daemon.answer(request, caller),
            Some(ended) = daemon.tasks.join_next_with_id() => match ended {
                Ok((task, result)) => daemon.visit_ended(task, result),
                Err(panic) => daemon.visit_ended(panic.id(), Err(Error::host(panic.to_string()))),
            },
            () = daemon.clock.sleep_until_time(look_again) => {}
            () = daemon.stop.cancelled(), if !daemon.stop.is_cancelled() || daemon.tasks.is_empty() => {}
        }
    }
    // A socket that is left behind refuses connections, and the next daemon replaces it.
    let _ = fs::remove_file(&path);
    drop(lock);
    for caller in daemon.stoppers {
        caller.reply(Reply::Done).await;
    }
    Ok(())
}

fn listen(path: &Path) -> Result<(File, UnixListener)> {
    let lock_path = path.with_extension("lock");
    let lock = File::create(&lock_path).map_err(Error::file("create", &lock_path))?;
    lock.try_lock().map_err(|_| {
        Error::refused("the daemon is already running")
            .help("`reins daemon status` shows it, and `reins daemon stop` ends it")
    })?;
    Ok((lock, channel::listen(path)?))
}

async fn admit(stream: tokio::net::UnixStream, requests: mpsc::Sender<(Request, Channel)>) {
    match Channel::admit(stream).await {
        Some((Ok(request), caller)) => drop(requests.send((request, caller)).await),
        Some((Err(why), caller)) => reply(caller, Reply::Failed(why)),
        None => {}
    }
}

fn reply(caller: Channel, reply: Reply) {
    tokio::spawn(caller.reply(reply));
}

impl Daemon {
    /// Handovers first, since an open session fires its jobs too; then soonest first.
    fn errands(&self) -> Vec<Errand> {
        let warn = |error: Error| tracing::warn!("{error}");
        let handovers = self.handovers.ordered().map_err(warn).unwrap_or_default().into_iter();
        let handovers = handovers.map(|(session, launch, due)| Errand { session, launch, carry_on: true, due });
        // `reins cron list` reports records that are damaged.
        let mut jobs = self.book.jobs(Scope::Detached, drop).map_err(warn).unwrap_or_default();
        if Settings::require_enabled(&self.config).is_err() {
            jobs.clear();
        }
        let fires = jobs.into_iter().filter_map(|job| {
            Some(Errand { due: job.due()?, launch: job.detached?, session: job.session, carry_on: false })
        });
        handovers.chain(fires).collect()
    }

    fn visit(&mut self, session: &SessionId) -> Option<&mut Visit> {
        self.visits.values_mut().find(|visit| visit.errand.session == *session)
    }

    /// Returns when to look again.
    fn open_what_is_due(&mut self) -> Timestamp {
        let (now, errands) = (self.clock.now(), self.errands());
        self.resting.retain(|session, rest| {
            let is_owed = errands.iter().any(|errand| errand.session == *session && errand.due <= now);
            is_owed || rest.cause.is_none() && rest.until > now
        });
        let mut look_again = now + LOOK_EVERY;
        for errand in errands {
            if self.stop.is_cancelled() || self.visit(&errand.session).is_some() {
                continue;
            }
            // A session that was taken back may be handed over again at once.
            let rest = self.resting.get(&errand.session).filter(|rest| rest.cause.is_some() || !errand.carry_on);
            let start = rest.map_or(errand.due, |rest| rest.until.max(errand.due));
            if start > now {
                look_again = look_again.min(start);
            } else if is_owned(&self.agent_dir.join("reins"), &errand.session) {
                look_again = look_again.min(now + (now.duration_since(errand.due) / 4).clamp(SOONEST_LOOK, OWNED_LOOK));
            } else {
                self.begin(errand);
            }
        }
        look_again
    }

    fn begin(&mut self, errand: Errand) {
        let why = if errand.carry_on { "to carry on its work" } else { "for a cron job" };
        tracing::info!("{}: opening it {why}", errand.session);
        let (opener, leave) = (self.opener.clone(), self.stop.child_token());
        let visit = Visit { errand: errand.clone(), leave: leave.clone(), claimants: Vec::new() };
        let task = self.tasks.spawn(async move {
            let _awake = keep_awake();
            opener.attend(&errand, &leave).await
        });
        self.visits.insert(task.id(), visit);
    }

    fn visit_ended(&mut self, task: tokio::task::Id, result: Result<()>) {
        let Some(Visit { errand, leave, claimants }) = self.visits.remove(&task) else { return };
        tracing::info!("{}: closed", errand.session);
        if leave.is_cancelled() {
            return claimants.into_iter().for_each(|caller| self.give_back(errand.session.clone(), caller));
        }
        let done = result.and_then(|()| match errand.carry_on {
            true => self.handovers.remove(&errand.session),
            false if self.errands().contains(&errand) => {
                Err(Error::refused("a fire is held: the session is in plan mode, or cron is off in its project"))
            }
            false => Ok(()),
        });
        let failures = self.resting.remove(&errand.session).map_or(0, |rest| rest.failures);
        if let Err(error) = done {
            tracing::warn!("{}: {error}", errand.session);
            let until = self.clock.now() + (FIRST_RETRY * (1 << failures.min(16))).min(LAST_RETRY);
            self.resting.insert(errand.session, Rest { until, failures: failures + 1, cause: Some(error.to_string()) });
        }
    }

    fn give_back(&mut self, session: SessionId, caller: Channel) {
        let removed = self.handovers.remove(&session);
        self.resting.insert(session, Rest { until: self.clock.now() + HEAD_START, failures: 0, cause: None });
        reply(caller, removed.map_or_else(|error| Reply::Failed(error.to_string()), |()| Reply::Done));
    }

    fn answer(&mut self, request: Request, caller: Channel) {
        match request {
            Request::Status => reply(caller, Reply::Status(self.status())),
            Request::Models { cwd } => {
                let opener = self.opener.clone();
                tokio::spawn(async move {
                    let catalog = opener.catalog(&cwd).await;
                    reply(caller, catalog.map_or_else(|error| Reply::Failed(error.to_string()), Reply::Models));
                });
            }
            Request::TakeBack { session } => match self.visit(&session) {
                Some(visit) => {
                    visit.leave.cancel();
                    visit.claimants.push(caller);
                }
                None => self.give_back(session, caller),
            },
            Request::Stop => {
                self.stop.cancel();
                self.stoppers.push(caller);
            }
        }
    }

    fn status(&self) -> Status {
        let trouble = |(session, rest): (&SessionId, &Rest)| {
            Some(Trouble { session: session.clone(), cause: rest.cause.clone()?, retry_at: rest.until })
        };
        Status {
            pid: std::process::id(),
            sessions: self.visits.values().map(|visit| visit.errand.session.clone()).collect(),
            next: self.errands().iter().filter(|errand| !errand.carry_on).map(|errand| errand.due).min(),
            troubles: self.resting.iter().filter_map(trouble).collect(),
        }
    }
}
