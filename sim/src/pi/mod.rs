//! Pi and its bridge, as far as the engine can tell. `pi/bridge` and `pi/src/engine.rs` are what this imitates.

mod frontend;
mod link;
mod run;
mod workers;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use reins_core::branch::Pointers;
use reins_core::{Exit, MainState, SessionId, StartReason};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::link::Link;
pub(crate) use self::link::{Bridge, Engine};
pub(crate) use self::run::Abort;
use crate::checks::{Books, Heard, Word};
use crate::machine::Victim;
use crate::world::{World, locked};

/// A session's file and its workers' transcripts, with what the checks remember of it.
#[derive(Default)]
pub(crate) struct Saved {
    pub id: String,
    pub parent: Option<SessionId>,
    pub pointers: Pointers,
    /// As they were at earlier points in the tree.
    pub earlier: Vec<Pointers>,
    /// Of the wakes and revisions that it has on record.
    pub ids: HashSet<String>,
    pub context_used: f64,
    pub latest_task: Option<String>,
    pub transcripts: BTreeMap<PathBuf, workers::Transcript>,
    pub heard: Heard,
    pub books: Books,
    pub word: Word,
}

/// One Pi process, on one session.
pub(crate) struct Pi {
    pub world: Arc<World>,
    pub session: Arc<Mutex<Saved>>,
    pub state: watch::Sender<MainState>,
    /// Fires once it has exited.
    pub gone: CancellationToken,
    link: Mutex<Option<Arc<Link>>>,
    run: Mutex<run::Run>,
}

impl Pi {
    pub fn open(world: &Arc<World>, session: Arc<Mutex<Saved>>) -> Arc<Self> {
        let pi = Arc::new(Self {
            world: world.clone(),
            session,
            state: watch::Sender::default(),
            gone: CancellationToken::new(),
            link: Mutex::default(),
            run: Mutex::default(),
        });
        pi.start_engine(StartReason::Opened);
        pi
    }

    pub fn saved(&self) -> MutexGuard<'_, Saved> {
        locked(&self.session)
    }

    pub fn is_idle(&self) -> bool {
        self.state.borrow().is_idle()
    }

    /// Runs `task` for as long as the process lives.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let gone = self.gone.clone();
        tokio::spawn(async move {
            tokio::select! { biased;
                () = gone.cancelled() => {}
                () = task => {}
            }
        });
    }

    pub fn kill(self: &Arc<Self>, victim: Victim) {
        let link = self.link();
        self.world
            .step(if victim == Victim::Engine { "engine killed" } else { "Pi killed" }, format_args!("{victim:?}"));
        // What the user has said since the disk filled was only in the engine's memory.
        self.saved().word.is_awaited |= locked(&self.world.machine).disk_is_full;
        if victim != Victim::Pi {
            link.killed.cancel();
        }
        if victim == Victim::Engine && !link.leaving.is_cancelled() {
            self.start_engine(*locked(&link.next_reason));
        } else if victim != Victim::Engine {
            self.gone.cancel();
        }
        link.cut.cancel();
    }

    /// Quits, switches session or reloads. Only a reload leaves the process running.
    pub async fn close(self: &Arc<Self>, exit: Exit) {
        let link = self.link();
        link.leaving.cancel();
        self.abort(Abort::Closing);
        // An engine that dies first has closed too.
        let _ = self.call(move |engine| async move { engine.harness.close(exit).await }).await;
        link.cut.cancel();
        if exit == Exit::Reload { self.start_engine(StartReason::Restarted) } else { self.gone.cancel() }
    }

    /// Resolves once it has exited, and its engine has let go of the session.
    pub async fn ended(&self) {
        self.gone.cancelled().await;
        self.link().released.cancelled().await;
    }
}
