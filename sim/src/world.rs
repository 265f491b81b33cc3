//! All that outlasts a Pi process: the folders, the clock, the provider and the diary.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use reins_core::clock::{Clock, Uptime};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::diary::stamp;
use crate::machine::Machine;
use crate::provider::Weather;
use crate::{Breach, Diary, Invariant, Night, shell};

/// 22:00 UTC on 1 March 2027.
const DUSK: i64 = 1_803_938_400;
/// No honest work does this much with no time passing.
const MOST_AT_ONCE: u32 = 5000;

pub(crate) struct World {
    pub night: Night,
    pub clock: Clock,
    pub root: PathBuf,
    pub weather: Mutex<Weather>,
    pub machine: Mutex<Machine>,
    /// The calls, by id, and the commands that have come through the gate.
    pub judged: Mutex<HashSet<String>>,
    /// Something has happened that the checks have not looked at.
    pub stepped: Notify,
    /// Fires at the first breach.
    pub over: CancellationToken,
    /// Fires at dawn, when nothing more goes wrong and the model starts nothing new.
    pub calm: CancellationToken,
    diary: Mutex<Diary>,
    names: AtomicU32,
    instant: Mutex<(Uptime, u32)>,
    _folder: tempfile::TempDir,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl World {
    pub fn new(night: Night) -> Arc<Self> {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let root = folder.path().canonicalize().expect("the temporary folder exists");
        fastrand::seed(night.seed);
        let files = [("agent/reins.toml", shell::config()), ("project/proof.txt", "all done".into())];
        for (path, text) in files.map(|(path, text)| (root.join(path), text)) {
            let written = fs::create_dir_all(path.parent().unwrap_or(&root)).and_then(|()| fs::write(&path, text));
            written.expect("a temporary folder can be written");
        }
        let clock = Clock::default();
        clock.set(Timestamp::from_second(DUSK + fastrand::i64(0..3600)).expect("dusk is a time"));
        Arc::new(Self {
            night,
            clock,
            root,
            weather: Mutex::default(),
            machine: Mutex::default(),
            judged: Mutex::default(),
            stepped: Notify::new(),
            over: CancellationToken::new(),
            calm: CancellationToken::new(),
            diary: Mutex::default(),
            names: AtomicU32::new(1),
            instant: Mutex::default(),
            _folder: folder,
        })
    }

    /// A name that nothing else in this night has.
    pub fn name(&self, kind: &str) -> String {
        format!("{kind}-{:04}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    /// Records an event, after which the checks run.
    pub fn step(&self, kind: &'static str, detail: impl Display) {
        self.count(kind);
        self.trace(kind, detail);
        self.stepped.notify_one();
    }

    pub fn count(&self, kind: &'static str) {
        *locked(&self.diary).counts.entry(kind).or_default() += 1;
    }

    pub fn trace(&self, kind: &str, detail: impl Display) {
        if self.night.traced {
            let detail = detail.to_string().replace(&*self.root.to_string_lossy(), "").replace('\n', " | ");
            // A plan's name can be a digest of the temporary folder's.
            let detail = detail.split("/plans/").next().unwrap_or_default();
            locked(&self.diary).trace.push(format!("{} {kind}: {detail}", stamp(self.clock.uptime())));
        }
    }

    pub fn breach(&self, invariant: Invariant, what: impl Display) {
        let breach = Breach { seed: self.night.seed, invariant, at: self.clock.uptime(), what: what.to_string() };
        locked(&self.diary).breach.get_or_insert(breach);
        self.over.cancel();
    }

    pub fn require(&self, holds: bool, invariant: Invariant, what: impl Display) {
        if !holds {
            self.breach(invariant, what);
        }
    }

    /// Told of each thing that the engine does. A loop in which no time passes would never let the clock move.
    pub fn watch_for_spinning(&self) {
        let (now, mut instant) = (self.clock.uptime(), locked(&self.instant));
        *instant = (now, if instant.0 == now { instant.1 + 1 } else { 0 });
        self.require(instant.1 < MOST_AT_ONCE, Invariant::Progress, "the engine spins with no time passing");
    }

    pub fn close_diary(&self) -> Diary {
        std::mem::take(&mut locked(&self.diary))
    }
}
