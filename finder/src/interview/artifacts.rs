//! The files that an interview leaves.

use std::path::{Path, PathBuf};

use reins_core::files::{Source, write_atomically};
use reins_core::{Error, Result};

pub(super) const NOTES: &str = "NOTES.md";
/// Pi reads only the first of these that exists, so making `AGENTS.md` could hide the user's file.
const INSTRUCTION_FILES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const MARK: &str = "<!-- loop-finder:";

pub(super) fn instruction_file(agent_dir: &Path) -> PathBuf {
    let mut files = INSTRUCTION_FILES.iter().map(|name| agent_dir.join(name));
    files.find(|file| file.is_file()).unwrap_or_else(|| agent_dir.join("AGENTS.md"))
}

/// Changes a file that may not exist yet, and keeps its line endings.
pub(super) fn edit(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let old = Source::read(path)?.text;
    let new = change(&old.replace("\r\n", "\n"))?;
    write_atomically(path, if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new }.as_bytes())
}

pub(super) fn appended(text: &str, addition: &str) -> String {
    match text.trim_end_matches('\n') {
        "" => format!("{addition}\n"),
        _ if text.contains(addition) => text.into(),
        before => format!("{before}\n\n{addition}\n"),
    }
}

fn marks(name: &str) -> [String; 2] {
    ["begin", "end"].map(|edge| format!("{MARK}{name} {edge} -->"))
}

pub(super) fn block(name: &str, rules: &str) -> String {
    let [begin, end] = marks(name);
    format!("{begin}\n{}\n{end}", rules.replace(MARK, "&lt;!-- loop-finder:"))
}

/// `text` with `block` in place of the last one for this workflow, or else at the end.
pub(super) fn with_block(text: &str, name: &str, block: &str) -> Result<String> {
    let [begin, end] = marks(name);
    match [&begin, &end]
        .map(|mark| text.match_indices(mark).map(|(at, _)| at).collect::<Vec<_>>())
        .each_ref()
        .map(Vec::as_slice)
    {
        [[], []] => Ok(appended(text, block)),
        [&[from], &[to]] if from < to => Ok([&text[..from], block, &text[to + end.len()..]].concat()),
        _ => Err(Error::usage(format!("it is unclear where the block for {name} begins and ends"))
            .help(format!("leave one `{begin}` with one `{end}` after it, or neither"))),
    }
}
