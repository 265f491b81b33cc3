//! Reaching a live session from any terminal. Each owner listens on a private socket that is named after its session.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reins_core::budget::Budget;
use reins_core::bus::Fact;
use reins_core::channel::{self, Channel};
use reins_core::control::{Direction, Driver, Hold};
use reins_core::{Error, Harness, Result, SessionId, StartReason};
use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::{Away, Records, SessionInfo, Status};

const FOLDER: &str = "live";
const HOLD_KEY: &str = "away.hold";
/// What `reins stop` paused, so that `reins resume` takes up that and nothing else.
const HALTED_KEY: &str = "away.halted";
const FOOTER_KEY: &str = "hold";
const STATUS_LIMIT: Duration = Duration::from_secs(3);
const ORDER_LIMIT: Duration = Duration::from_secs(60);
/// For agents to end once they are told to.
const STOP_LIMIT: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Status,
    /// Every agent waits before its next request. Nothing is lost.
    Pause,
    /// Ends what runs, and pauses what would go on.
    Stop,
    /// Undoes either, or else takes up a goal that is not going.
    Resume,
    CarryOutAnswers,
}

type Reply = Result<Status, String>;

pub(crate) fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join(FOLDER)
}

fn socket(state_dir: &Path, session: &SessionId) -> PathBuf {
    folder(state_dir).join(format!("{session}.sock"))
}

/// The session whose socket is at `path`.
pub(crate) fn session_at(path: &Path) -> Option<SessionId> {
    Some(SessionId(path.file_name()?.to_str()?.strip_suffix(".sock")?.into()))
}

impl Records {
    /// Those that some process has open. A killed one leaves its socket, but not its lock.
    pub fn live_sessions(&self) -> Result<Vec<SessionInfo>> {
        let sockets = fs::read_dir(folder(&self.state_dir)).into_iter().flatten().flatten();
        let mut live: Vec<_> =
            sockets.filter_map(|entry| session_at(&entry.path())).filter(|id| self.is_live(id)).collect();
        live.sort();
        live.iter().map(|session| self.session(session)).collect()
    }

    /// The live session that was named. With no name, the only one, or else the only one that works in `here`.
    pub fn live_session(&self, typed: Option<&str>, here: &Path) -> Result<SessionInfo> {
        let live = self.live_sessions()?;
        if let Some(typed) = typed {
            return SessionInfo::pick(typed, live, "live session");
        }
        let near: Vec<_> = live.iter().filter(|info| live.len() == 1 || info.cwd == here).collect();
        match near[..] {
            [only] => Ok(only.clone()),
            _ if live.is_empty() => Err(Error::refused("no session is live").help("`reins brief` shows what they did")),
            _ => Err(SessionInfo::choice_needed(format!("{} sessions are live", live.len()), &live)),
        }
    }

    /// Returns how the session stands afterwards.
    pub async fn order(&self, session: &SessionId, order: Order) -> Result<Status> {
        let exchange = async { Channel::connect(&socket(&self.state_dir, session)).await?.ask::<Reply>(&order).await };
        match timeout(if order == Order::Status { STATUS_LIMIT } else { ORDER_LIMIT }, exchange).await {
            Ok(Ok(reply)) => reply.map_err(Error::refused),
            Ok(Err(_)) | Err(_) => Err(Error::host(format!("session {session} does not answer"))
                .help("its Pi may be suspended or closing; look at its terminal")),
        }
    }

    /// Of these sessions, all asked at once.
    pub async fn statuses(&self, sessions: Vec<SessionInfo>) -> Vec<Status> {
        let ask = async |info: SessionInfo| {
            self.order(&info.session, Order::Status).await.unwrap_or_else(|error| Status::unknown(info, &error))
        };
        futures::future::join_all(sessions.into_iter().map(ask)).await
    }

    /// Of all sessions, live or not.
    pub fn open_count(&self) -> Result<usize> {
        // On a full disk the count may lag, and the status that it goes with must still be shown.
        let _ = self.file_new_items();
        self.count_open(None)
    }
}

pub(crate) fn set_hold(harness: &Harness, hold: Option<Hold>) -> Result<()> {
    if harness.hold() == hold {
        return Ok(());
    }
    // A full disk must not keep anyone from stopping the work that fills it.
    harness.set_hold(hold);
    let footer =
        hold.map(|hold| format!("[{} · /status resume]", if hold == Hold::Paused { "paused" } else { "stopped" }));
    harness.frontend().set_status(FOOTER_KEY, footer.as_deref());
    harness.store().set(harness.session(), HOLD_KEY, &hold)?;
    harness.bus().publish(&Fact::HoldChanged { hold })
}

/// A hold outlasts a reload or a crash of the engine. A reopened session waits for the user anyway.
pub(crate) fn restore_hold(harness: &Harness, reason: StartReason) -> Result<()> {
    match harness.store().get::<Option<Hold>>(harness.session(), HOLD_KEY)?.flatten() {
        Some(_) if reason == StartReason::Opened => harness.store().set(harness.session(), HOLD_KEY, &None::<Hold>),
        hold => set_hold(harness, hold),
    }
}

pub(crate) fn stop_listening(harness: &Harness) {
    // One that is left behind refuses connections, and the next owner replaces it.
    let _ = fs::remove_file(socket(&harness.state_dir(), harness.session()));
}

impl Away {
    pub(crate) fn listen(&self, harness: &Harness) -> Result<()> {
        let listener = channel::listen(&socket(&harness.state_dir(), harness.session()))?;
        let (away, harness) = (self.clone(), harness.clone());
        tokio::spawn(harness.closing().clone().run_until_cancelled_owned(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(away.clone().serve(harness.clone(), stream))),
                    // Such as having no file descriptor to spare just now.
                    Err(_) => harness.clock().sleep(STATUS_LIMIT).await,
                }
            }
        }));
        Ok(())
    }

    async fn serve(self, harness: Harness, stream: UnixStream) {
        let Some((order, caller)) = Channel::admit(stream).await else { return };
        // A headless run that has been stopped must not exit before it has said so.
        let work = harness.begin_work("an order from another terminal");
        let obeyed = match order {
            Ok(order) => match harness.closing().run_until_cancelled(self.obey(&harness, order)).await {
                Some(obeyed) => obeyed.map_err(|error| error.to_string()),
                None => Err("the session is closing".into()),
            },
            Err(why) => Err(why),
        };
        drop(work);
        let reply: Reply = obeyed.and_then(|()| self.status_of(&harness).map_err(|error| error.to_string()));
        let _work = harness.begin_work("a reply to another terminal");
        caller.reply(reply).await;
    }

    pub(crate) async fn obey(&self, harness: &Harness, order: Order) -> Result<()> {
        match order {
            Order::Status => Ok(()),
            Order::CarryOutAnswers => self.carry_out_answers(harness).await,
            Order::Pause if harness.hold().is_some() => Ok(()),
            Order::Pause => set_hold(harness, Some(Hold::Paused)),
            Order::Stop => self.stop(harness).await,
            Order::Resume => self.resume(harness).await,
        }
    }

    async fn stop(&self, harness: &Harness) -> Result<()> {
        let _turn = self.turn.lock().await;
        let mut halted = if harness.hold() == Some(Hold::Stopped) { halted(harness)? } else { Vec::new() };
        harness.warn_once(self.catch_up(harness));
        // No request may slip out while the agents end.
        harness.warn_once(set_hold(harness, Some(Hold::Paused)));
        let mut facts = harness.bus().read_after(harness.bus().head()?);
        harness.warn_once(harness.direct(&Direction::Halt).await);
        harness.workers().inspect(|workers| workers.abort_all("the user stopped the session"));
        if !harness.main_state().is_idle() {
            harness.frontend().interrupt();
        }
        let deadline = harness.clock().uptime() + STOP_LIMIT;
        let has_workers = || harness.workers().is_some_and(|workers| !workers.running().is_empty());
        while (!harness.main_state().is_idle() || has_workers()) && harness.clock().uptime() < deadline {
            harness.clock().sleep(LOOK_AGAIN).await;
        }
        while let Some(event) = facts.try_next()? {
            if let Fact::DriverChanged(standing) = event.fact
                && standing.state == "paused"
            {
                halted.push((standing.driver, standing.id));
            }
        }
        set_hold(harness, Some(Hold::Stopped))?;
        harness.store().set(harness.session(), HALTED_KEY, &halted)
    }

    async fn resume(&self, harness: &Harness) -> Result<()> {
        let _turn = self.turn.lock().await;
        let goal = || harness.goals()?.standing(harness).filter(|goal| goal.state != "complete");
        let wanted = match harness.hold() {
            Some(Hold::Paused) => Vec::new(),
            Some(Hold::Stopped) => halted(harness)?,
            None => {
                let idle = || Error::refused("nothing is paused").help("`reins status` says what the session is doing");
                vec![(Driver::Goal, goal().ok_or_else(idle)?.id)]
            }
        };
        let mut resumed = Ok(());
        for (driver, id) in wanted {
            let also = harness.direct(&Direction::Resume { driver, id, limits: Budget::default() }).await;
            resumed = resumed.and(also.map(drop));
        }
        set_hold(harness, None).and(resumed)
    }
}

fn halted(harness: &Harness) -> Result<Vec<(Driver, String)>> {
    Ok(harness.store().get(harness.session(), HALTED_KEY)?.unwrap_or_default())
}
