//! Runs a search: discovery, extraction and the signals. No model is asked, and nothing is written.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use reins_core::{Error, Result};
use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use crate::history::{self, Contents, Tools};
use crate::report::{Skipped, shown_path};
use crate::{Report, Search, discover, signals};

/// Each may hold a line of the greatest length.
const MOST_THREADS: usize = 8;

/// How far a scan has got, for another thread to watch.
#[derive(Debug, Default)]
pub struct Progress {
    read: AtomicU64,
    total: AtomicU64,
    pub(crate) cancellation: CancellationToken,
}

impl Progress {
    /// The bytes read, and the bytes that there are.
    pub fn bytes(&self) -> (u64, u64) {
        (self.read.load(Relaxed), self.total.load(Relaxed))
    }

    pub(crate) fn advance(&self, bytes: u64) -> std::io::Result<()> {
        self.read.fetch_add(bytes, Relaxed);
        if self.cancellation.is_cancelled() { Err(std::io::Error::other("the scan was stopped")) } else { Ok(()) }
    }
}

pub fn scan(search: &Search, progress: &Progress) -> Result<Report> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    // Not the global pool, whose threads would stay in the engine for good.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::host(format!("cannot start the scan: {error}")))?;
    let mut report =
        Report { searched: search.places.iter().map(|place| shown_path(place)).collect(), ..Report::default() };
    let mut files = discover::files(&search.places, &mut report.unreadable_files);
    progress.total.store(files.iter().map(|file| file.size).sum(), Relaxed);
    // Largest first, so that no thread is left alone with a big one at the end.
    files.sort_by_key(|file| std::cmp::Reverse(file.size));
    let next = AtomicUsize::new(0);
    let read = pool.broadcast(|_| {
        let mut tools = Tools::default();
        let turns = std::iter::from_fn(|| files.get(next.fetch_add(1, Relaxed)));
        let turns = turns.take_while(|_| !progress.cancellation.is_cancelled());
        turns.map(|file| (&file.path, history::read(&file.path, &mut tools, progress))).collect::<Vec<_>>()
    });
    if progress.cancellation.is_cancelled() {
        return Err(Error::refused("the scan was stopped"));
    }
    let mut sessions = Vec::new();
    for (path, contents) in read.into_iter().flatten() {
        match contents {
            Ok(Contents::Session(session)) if search.agent.is_none_or(|agent| agent == session.agent) => {
                report.lines += session.lines;
                report.unreadable_lines += session.unreadable_lines;
                report.subagent_sessions += usize::from(session.is_subagent);
                sessions.extend((!session.is_subagent).then_some(session));
            }
            Ok(Contents::Session(_) | Contents::Empty) => {}
            Ok(Contents::Unrecognised) => report.unrecognised_files.push(shown_path(path)),
            Err(error) => report.unreadable_files.push(Skipped::new(path, &error.to_string())),
        }
    }
    report.unrecognised_files.sort();
    report.unreadable_files.sort_by(|one, other| one.path.cmp(&other.path));
    history::name_sessions(&mut sessions);
    report.copied_messages = history::drop_copies(&mut sessions);
    report.sessions = sessions.len();
    report.messages = sessions.iter().map(|session| session.messages.len()).sum();
    report.workspaces = sessions.iter().map(|session| &session.workspace).collect::<FxHashSet<_>>().len();
    report.candidates = pool.install(|| signals::identify(&sessions));
    // Freeing so many messages takes a while, and nobody need wait for it.
    pool.spawn(move || drop(sessions));
    Ok(report)
}
