//! What a scan found.

use std::fmt::Write;
use std::path::Path;

use reins_core::text::count;
use serde::Serialize;

use crate::Candidate;
use crate::candidate::shown;

const NAMED_FILES: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Every place that was tried.
    pub searched: Vec<String>,
    pub sessions: usize,
    /// Those that a person typed, without copies.
    pub messages: usize,
    pub workspaces: usize,
    pub lines: u64,
    pub unreadable_lines: u64,
    pub copied_messages: usize,
    pub subagent_sessions: usize,
    pub unreadable_files: Vec<Skipped>,
    pub unrecognised_files: Vec<String>,
    /// Best first.
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: &Path, reason: &str) -> Self {
        Self { path: shown_path(path), reason: reason.into() }
    }
}

pub(crate) fn shown_path(path: &Path) -> String {
    shown(&path.to_string_lossy()).replace('\n', " ")
}

impl Report {
    /// What was read and what was not, or where nothing was found.
    pub fn summary(&self) -> String {
        let mut text = if self.sessions == 0 {
            format!("No chat history was found in:\n  {}", self.searched.join("\n  "))
        } else {
            format!(
                "Scan complete: {} in {} and {}, with {}. {} found.",
                count(self.messages, "message"),
                count(self.sessions, "session"),
                count(self.workspaces, "workspace"),
                count(self.unreadable_lines as usize, "unreadable line"),
                count(self.candidates.len(), "pattern")
            )
        };
        let unreadable = self.unreadable_files.iter().map(|file| format!("{}: {}", file.path, file.reason)).collect();
        for (why, files) in [("could not be read", &unreadable), ("held no known format", &self.unrecognised_files)] {
            if !files.is_empty() {
                let named = files[..files.len().min(NAMED_FILES)].join("\n  ");
                let more =
                    if files.len() > NAMED_FILES { "\n  …and more, which `reins find --json` lists" } else { "" };
                let _ = write!(text, "\n{} {why}:\n  {named}{more}", count(files.len(), "path"));
            }
        }
        text
    }

    /// The candidates in `range`, numbered from 1, with their quotes.
    pub fn listing(&self, range: std::ops::Range<usize>) -> String {
        let numbered = (1..).zip(&self.candidates).take(range.end).skip(range.start);
        numbered.map(|(number, candidate)| format!("{number}. {candidate}")).collect::<Vec<_>>().join("\n\n")
    }
}
