//! The `AGENTS.md` files that Kimi Code reads and Pi does not.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::disk::File;
use crate::notes::{Note, Notes};
use crate::places::Places;

const IN_PROJECT: [&str; 2] = ["AGENTS.md", ".kimi-code/AGENTS.md"];
/// The user's files come last, where a model would take them to have the last word.
const YIELDS: &str = "(The user's general instructions. Where the project's differ, follow the project's.)";

/// The path and text of each file that is not among those `loaded`.
pub(crate) fn gather(places: &Places, cwd: &Path, loaded: &[PathBuf], notes: &mut Notes) -> Vec<(PathBuf, String)> {
    let users: Vec<_> = places.users_instruction_files().into_iter().filter_map(File::at).collect();
    let in_folder =
        |folder: &Path| IN_PROJECT.iter().filter_map(|name| File::at(folder.join(name))).collect::<Vec<_>>();
    let nearest = cwd.ancestors().map(in_folder).find(|files| !files.is_empty()).unwrap_or_default();
    let projects = nearest.iter().filter(|file| {
        let is_overridden = loaded.contains(&file.path.with_file_name("AGENTS.override.md"));
        !is_overridden && users.iter().all(|own| own.identity() != file.identity())
    });
    let mut seen: HashSet<_> = loaded.iter().cloned().filter_map(File::at).map(|file| file.identity()).collect();
    let mut texts = Vec::new();
    let all = projects.map(|file| (file, false)).chain(users.iter().map(|file| (file, true)));
    for (file, is_users) in all.filter(|(file, _)| seen.insert(file.identity())) {
        match file.read() {
            Ok(text) if text.trim().is_empty() => {}
            Ok(text) => texts.push((file.path.clone(), if is_users { format!("{YIELDS}\n\n{text}") } else { text })),
            Err(fault) => notes.push(Note::skipped(&file.path, &fault)),
        }
    }
    texts
}
