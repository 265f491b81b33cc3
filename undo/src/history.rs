//! The snapshots of one working tree. Each is a commit on top of the `HEAD` of its time, under a ref that says when.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use reins_core::files::normalise;
use reins_core::text::{for_terminal, one_line};
use reins_core::{Error, Result};
use reins_git::Repo;
use serde::Serialize;

/// Then `tree/<microseconds>-<id>`, with `tree-<name>` in a linked worktree. A stored format.
const REFS: &str = "refs/reins/snapshots/";
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);
const ID_LENGTH: usize = 8;
const SHORTEST_ID: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Snapshot {
    /// The start of `commit`.
    pub id: String,
    pub at: Timestamp,
    /// What was about to happen.
    pub before: String,
    pub commit: String,
    /// What `HEAD` was, if there was a commit.
    pub head: Option<String>,
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.at.to_zoned_datetime(TimeZone::system());
        write!(f, "{}  {}  before {}", self.id, time.strftime("%Y-%m-%d %H:%M:%S"), self.before)
    }
}

/// Its methods block; async code goes through [`with`](Self::with).
#[derive(Clone)]
pub struct History {
    pub(crate) repo: Repo,
}

pub(crate) fn short(commit: &str) -> &str {
    commit.get(..ID_LENGTH).unwrap_or(commit)
}

impl History {
    pub(crate) fn of(repo: Repo) -> Self {
        Self { repo }
    }

    pub async fn open(cwd: &Path) -> Result<Self> {
        Repo::around(cwd).await?.map(Self::of).ok_or_else(|| {
            Error::usage(format!("{} is not in a git repository, so it has no snapshots", cwd.display()))
                .help("go to the project's folder, or run git init to have snapshots from now on")
        })
    }

    pub async fn with<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let history = self.clone();
        reins_git::blocking(move || work(&history)).await
    }

    /// Records the working tree, and lets go of the snapshots that are too old.
    pub fn take(&self, before: &str, now: Timestamp) -> Result<Snapshot> {
        let (tree, head) = (self.repo.exact()?.capture()?, self.repo.resolve("HEAD")?);
        let before = one_line(&for_terminal(before), 200);
        let commit = self.repo.commit(&tree, head.as_deref(), &before)?;
        let names = self.repo.git(&["for-each-ref", "--format=%(refname)", REFS]).line()?;
        let taken: Vec<_> = names.lines().filter_map(|name| Some((name, time_of(name)?))).collect();
        // It must be the newest even if the clock has been put back.
        let micros = taken.iter().map(|(_, at)| at.as_microsecond() + 1).fold(now.as_microsecond(), i64::max);
        self.repo.git(&["update-ref", &format!("{}{micros}-{}", self.refs(), short(&commit)), &commit]).run()?;
        let expired = taken.iter().filter(|(_, at)| now.duration_since(*at) > KEPT_FOR);
        let deletions: String = expired.map(|(name, _)| format!("delete {name}\n")).collect();
        if !deletions.is_empty() {
            // Another process may be at it too, and the next snapshot tries again.
            let _ = self.repo.git(&["update-ref", "--stdin"]).input(deletions).run();
        }
        Ok(Snapshot { id: short(&commit).into(), at: now, before, commit, head })
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Snapshot>> {
        let format = "--format=%(refname) %(objectname) %(parent) %(subject)";
        let lines = self.repo.git(&["for-each-ref", "--sort=-refname", format, &self.refs()]).line()?;
        let snapshot = |line: &str| {
            let [name, commit, head, before] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
            let (id, head) = (short(commit).into(), (!head.is_empty()).then(|| head.into()));
            Some(Snapshot { id, at: time_of(name)?, before: before.into(), commit: commit.into(), head })
        };
        Ok(lines.lines().filter_map(snapshot).collect())
    }

    /// A line for each snapshot, newest first.
    pub fn listing(&self) -> Result<String> {
        let lines: Vec<_> = self.list()?.iter().map(Snapshot::to_string).collect();
        let none = "No snapshots yet. One is taken before a goal, an approved destructive command, or applying members' changes.";
        Ok(if lines.is_empty() { none.into() } else { lines.join("\n") })
    }

    /// `id` is `last`, or the start of a commit's id.
    pub fn find(&self, id: &str) -> Result<Snapshot> {
        let (mut found, id) = (self.list()?, id.trim().to_lowercase());
        if id == "last" {
            found.truncate(1);
        } else {
            found.retain(|snapshot| id.len() >= SHORTEST_ID && snapshot.commit.starts_with(&id));
            found.dedup_by(|a, b| a.commit == b.commit);
        }
        let fault = if found.is_empty() { "no snapshot" } else { "more than one snapshot" };
        let unknown = Error::usage(format!("{id:?} names {fault}")).help("`reins undo` lists them, for 14 days");
        found.pop().filter(|_| found.is_empty()).ok_or(unknown)
    }

    /// What has changed since `snapshot`: a line for each file, then a patch. `paths` narrow it.
    pub fn diff(&self, snapshot: &Snapshot, paths: &[PathBuf]) -> Result<String> {
        let present = self.repo.exact()?.capture()?;
        let diff = self.repo.git(&["diff-tree", "-r", "--stat", "--summary", "-p", &snapshot.commit, &present, "--"]);
        let paths = self.rooted(paths)?.into_iter().map(|path| Path::new(".").join(path));
        paths.fold(diff.env("GIT_LITERAL_PATHSPECS", "1"), |diff, path| diff.arg(path)).line()
    }

    /// Paths as the user types them, made to start at the root.
    pub(crate) fn rooted(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let root = self.repo.root();
        let rooted = |path: &PathBuf| {
            let outside = |_| {
                Error::usage(format!("{} is outside {}", path.display(), root.display()))
                    .help("a snapshot holds only the repository's files")
            };
            normalise(&root.join(self.repo.prefix()).join(path)).strip_prefix(root).map(Into::into).map_err(outside)
        };
        paths.iter().map(rooted).collect()
    }

    fn refs(&self) -> String {
        match self.repo.worktree_name().as_str() {
            "" => format!("{REFS}tree/"),
            name => format!("{REFS}tree-{name}/"),
        }
    }
}

fn time_of(name: &str) -> Option<Timestamp> {
    Timestamp::from_microsecond(name.rsplit('/').next()?.split('-').next()?.parse().ok()?).ok()
}
