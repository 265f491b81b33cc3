//! Finding Markdown files, and reading each again only when it has changed.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use reins_core::text;
use walkdir::WalkDir;

use crate::notes::{Fault, Note, Notes};

pub(crate) const SKILL_FILE: &str = "SKILL.md";
const MAX_BYTES: u64 = 1 << 20;
/// A link to a home folder, or links that lead to one folder by many ways, would be walked at every turn.
const MOST_ENTRIES: usize = 20_000;

/// The same for every path to one file.
pub(crate) type Identity = (u64, u64);

pub(crate) struct File {
    pub(crate) path: PathBuf,
    metadata: Metadata,
}

impl File {
    /// `None` unless there is an ordinary file at `path`.
    pub(crate) fn at(path: PathBuf) -> Option<Self> {
        Some(Self { metadata: path.metadata().ok().filter(Metadata::is_file)?, path })
    }

    pub(crate) fn identity(&self) -> Identity {
        (self.metadata.dev(), self.metadata.ino())
    }

    /// The text, with plain line ends.
    pub(crate) fn read(&self) -> Result<String, Fault> {
        if self.metadata.len() > MAX_BYTES {
            return Err(Fault::new(1, "it is over 1 MiB; move the bulk into files that it refers to"));
        }
        let bytes = std::fs::read(&self.path).map_err(|error| Fault::new(1, format!("it cannot be read: {error}")))?;
        let text = text::decode(&bytes, "it").map_err(|error| {
            let sound = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let line = 1 + sound.chars().take_while(|&c| c != '\0').filter(|&c| c == '\n').count();
            Fault::new(line, format!("{}; {}", error.cause, error.remedy.unwrap_or_default()))
        })?;
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    fn stamp(&self) -> Stamp {
        (self.identity(), self.metadata.len(), self.metadata.ctime(), self.metadata.ctime_nsec())
    }
}

type Stamp = (Identity, u64, i64, i64);
type Parsed<T> = Result<Arc<T>, Fault>;

/// What was last made of each file.
pub(crate) struct Cache<T>(Mutex<HashMap<PathBuf, (Stamp, Parsed<T>)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cache<T> {
    pub(crate) fn get(&self, file: &File, parse: fn(&Path, &str) -> Result<T, Fault>) -> Parsed<T> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, parsed)) = cache.get(&file.path).filter(|(stamp, _)| *stamp == file.stamp()) {
            return parsed.clone();
        }
        let parsed = file.read().and_then(|text| parse(&file.path, &text)).map(Arc::new);
        cache.insert(file.path.clone(), (file.stamp(), parsed.clone()));
        parsed
    }
}

/// The name that a skill or an agent has from its path.
pub(crate) fn name_from(path: &Path) -> String {
    let name = if is_directory_form(path) { path.parent().and_then(Path::file_name) } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into()
}

pub(crate) fn is_directory_form(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

/// Every skill's file in a scope, in a stable order.
pub(crate) fn skills_in(scope: &Path, notes: &mut Notes) -> Vec<File> {
    let mut files = markdown_in(scope, Some(SKILL_FILE), notes);
    files.retain(|file| is_directory_form(&file.path) || file.path.parent() == Some(scope));
    files
}

/// The Markdown files under `folder`, by name. A folder that holds `marker` gives only that file.
pub(crate) fn markdown_in(folder: &Path, marker: Option<&str>, notes: &mut Notes) -> Vec<File> {
    let mut files = Vec::new();
    if !folder.is_dir() {
        return files;
    }
    let mut walk = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| {
        let name = entry.file_name();
        entry.depth() == 0 || !(name.as_encoded_bytes().starts_with(b".") || name == "node_modules")
    });
    let (mut unreadable, mut seen) = (Vec::new(), 0);
    while let Some(entry) = walk.next() {
        seen += 1;
        if seen > MOST_ENTRIES {
            let fault =
                format!("skipped: it has over {MOST_ENTRIES} entries; remove what is not needed, or a link to it");
            notes.push(Note::new(folder, fault));
            return Vec::new();
        }
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                if let Some(file) = marker.and_then(|marker| File::at(entry.path().join(marker))) {
                    files.push(file);
                    walk.skip_current_dir();
                }
            }
            Ok(entry) if entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) => {
                files.extend(File::at(entry.into_path()));
            }
            Ok(_) => {}
            // A cycle of links has no cause of this kind, and loses nothing.
            Err(error) => unreadable.extend(error.io_error().map(|cause| {
                Note::new(error.path().unwrap_or(folder), format!("skipped: it cannot be read: {cause}"))
            })),
        }
    }
    // Paths reach the host as text.
    let odd = files.extract_if(.., |file| file.path.to_str().is_none());
    unreadable.extend(odd.map(|file| Note::new(&file.path, "skipped: its path is not UTF-8; rename it")));
    unreadable.sort_by(|a, b| a.path.cmp(&b.path));
    notes.extend(unreadable);
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}
