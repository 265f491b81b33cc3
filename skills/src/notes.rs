//! What the user is told of files that were skipped, shadowed or only partly understood.

use std::path::{Path, PathBuf};

use reins_core::{Error, Harness, text};

use crate::disk::{SKILL_FILE, name_from};
use crate::places::Places;

const MOST_WARNINGS: usize = 8;

/// What is wrong on a line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) line: usize,
    pub(crate) reason: String,
}

impl Fault {
    pub(crate) fn new(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into() }
    }
}

pub(crate) struct Note {
    pub(crate) path: PathBuf,
    line: Option<usize>,
    text: String,
    /// Shown only when asked for.
    quiet: bool,
}

pub(crate) type Notes = Vec<Note>;

impl Note {
    pub(crate) fn new(path: &Path, text: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, text: text.into(), quiet: false }
    }

    pub(crate) fn at(path: &Path, fault: &Fault) -> Self {
        Self { line: Some(fault.line), ..Self::new(path, &fault.reason) }
    }

    pub(crate) fn skipped(path: &Path, fault: &Fault) -> Self {
        Self { text: format!("skipped: {}", fault.reason), ..Self::at(path, fault) }
    }

    pub(crate) fn shadowed(path: &Path, winner: &Path, places: &Places) -> Self {
        Self::new(path, format!("shadowed by {}, which has the same name", places.shorten(winner)))
    }

    pub(crate) fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// Whether it is about the file that would have this name, or an untrusted folder that has one.
    pub(crate) fn is_about(&self, name: &str) -> bool {
        let inside = [format!("{name}.md"), format!("{name}/{SKILL_FILE}")];
        name_from(&self.path).eq_ignore_ascii_case(name) || inside.iter().any(|file| self.path.join(file).is_file())
    }

    pub(crate) fn show(&self, places: &Places) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        text::for_terminal(&format!("{}{line}: {}", places.shorten(&self.path), text::one_line(&self.text, 400)))
    }
}

/// Tells the user of each note once, but never of so many that they fill the screen.
pub(crate) fn warn(harness: &Harness, notes: &[Note]) {
    let loud: Vec<_> = notes.iter().filter(|note| !note.quiet).collect();
    if loud.is_empty() {
        return;
    }
    let places = Places::of(harness);
    let rest = loud.len().saturating_sub(MOST_WARNINGS);
    let rest = (rest > 0).then(|| format!("/skills lists {rest} more like these"));
    for warning in loud.iter().take(MOST_WARNINGS).map(|note| note.show(&places)).chain(rest) {
        harness.warn_once::<()>(Err(Error::config(warning)));
    }
}

/// Every note that the user would be warned of.
pub(crate) fn as_faults<'a>(harness: &Harness, notes: impl Iterator<Item = &'a Note>) -> Vec<Error> {
    let places = Places::of(harness);
    notes.filter(|note| !note.quiet).map(|note| Error::config(note.show(&places))).collect()
}
