//! Takes the lines of secret and forbidden files out of the result of a search through a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reins_core::Seat;
use reins_core::files::normalise;
use reins_core::text::count;
use reins_shell::Access;

use crate::place::Place;
use crate::sources::{Decision, Rulebook};
use crate::subject::Subject;

const LONGEST_PATH: usize = 400;

/// A search that names a secret outright has been asked about, so its result stands.
pub(crate) fn is_needed(subject: &Subject) -> bool {
    subject.files.iter().any(|file| file.recursive && file.access == Access::Read)
        && !subject.files.iter().any(|file| file.sensitive)
}

pub(crate) fn redact(seat: &Seat, subject: &Subject, place: &Place, rulebook: &Rulebook, text: String) -> String {
    // Searchers print paths from the folder searched, or from one above it.
    let roots = subject.files.iter().filter(|file| file.recursive).flat_map(|file| file.real.ancestors());
    let bases: BTreeSet<&Path> = roots.chain([place.cwd.as_path()]).collect();
    let is_withheld = |path: &PathBuf| {
        let rules = || rulebook.rules(Decision::Deny).chain(rulebook.rules(Decision::Ask));
        place.is_sensitive(path) || rules().any(|(rule, _)| rule.catches_reading(path, place))
    };
    let mut withheld = BTreeSet::new();
    // Lines come file by file, so the last answer usually holds for the next line too.
    let mut last: Option<(&str, bool)> = None;
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        if !last.is_some_and(|(name, _)| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(':'))) {
            last = None;
            for (end, _) in line.match_indices([':', '-']).take_while(|(end, _)| *end < LONGEST_PATH) {
                let mut paths = bases
                    .iter()
                    .map(|base| seat.host().counterpart(&normalise(&base.join(&line[..end]))))
                    // What is only in a copy of the tree cannot be looked at from here, so its name must do.
                    .filter(|path| path.is_file() || (!seat.is_in_users_tree() && is_withheld(path)))
                    .peekable();
                if paths.peek().is_some() {
                    let hidden = paths.find(is_withheld).map(|path| withheld.insert(path)).is_some();
                    last = Some((&line[..end], hidden));
                }
                if last.is_some_and(|(_, hidden)| hidden || line[end..].starts_with(':')) {
                    break;
                }
            }
        }
        kept.extend((!last.is_some_and(|(_, hidden)| hidden)).then_some(line));
    }
    if withheld.is_empty() {
        return text;
    }
    format!(
        "{}\n[Lines from {} that hold secrets or are closed by a rule were left out.]",
        kept.trim_end(),
        count(withheld.len(), "file")
    )
    .trim_start()
    .into()
}
