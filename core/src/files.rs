//! Files that people write: read again when they change, faulted by line, and saved whole or not at all.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::de::DeTable;

use crate::{Error, Result, text};

const MOST_MIB: u64 = 1;
/// The system opens no longer path.
pub const LONGEST_PATH: usize = 4096;

/// Changes whenever a file does. `None` while there is no file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    pub(crate) fn of(path: &Path) -> Self {
        Self(path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

/// A file's text, which is empty if there is no file.
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        // Linking a settings file to /dev/null is a way to turn it off.
        let is_absent = path.canonicalize().ok().is_none_or(|real| real == Path::new("/dev/null"));
        let bytes = if is_absent { Vec::new() } else { text::read_bytes(path, MOST_MIB)? };
        Ok(Self { path: path.into(), text: text::decode(&bytes, &path.display().to_string())? })
    }

    /// The top-level TOML table `name`, if there is one.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let table = self.document()?.remove(name).map(|table| T::deserialize(table.into_deserializer()));
        table.transpose().map_err(|error| self.toml_fault(&error))
    }

    /// The offset of a top-level name that is `name` but for its letter case or a plural.
    pub fn misspelling_of(&self, name: &str) -> Result<Option<usize>> {
        let is_near = |key: &str| key != name && key.to_lowercase().trim_end_matches('s') == name;
        Ok(self.document()?.keys().find(|key| is_near(key.get_ref())).map(|key| key.span().start))
    }

    /// The whole file as JSON, unless it is blank.
    pub fn json<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let value = (!self.text.trim().is_empty()).then(|| serde_json::from_str(&self.text));
        value.transpose().map_err(|error| self.fault_on_line(error.line(), &error.to_string()))
    }

    pub(crate) fn document(&self) -> Result<DeTable<'_>> {
        DeTable::parse(&self.text).map(toml::Spanned::into_inner).map_err(|error| self.toml_fault(&error))
    }

    /// An error that names this file, and the line that holds the byte at `offset`.
    pub fn fault(&self, offset: usize, message: &str) -> Error {
        self.fault_on_line(1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count(), message)
    }

    pub(crate) fn toml_fault(&self, error: &toml::de::Error) -> Error {
        self.fault(error.span().map_or(0, |span| span.start), error.message())
    }

    fn fault_on_line(&self, line: usize, message: &str) -> Error {
        Error::config(format!("{}:{line}: {}", self.path.display(), message.trim()))
            .help("correct that line; it applies at once")
    }
}

/// What was last made of a file. Costs one `stat` while the file is unchanged.
pub struct Watched<T> {
    path: PathBuf,
    latest: Mutex<Option<(Stamp, Result<Arc<T>>)>>,
}

impl<T> Watched<T> {
    pub fn new(path: PathBuf) -> Self {
        Self { path, latest: Mutex::new(None) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn get(&self, parse: impl FnOnce(&Source) -> Result<T>) -> Result<Arc<T>> {
        let stamp = Stamp::of(&self.path);
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(seen, _)| *seen != stamp);
        latest
            .get_or_insert_with(|| (stamp, Source::read(&self.path).and_then(|source| parse(&source)).map(Arc::new)))
            .1
            .clone()
    }
}

/// Drops each `..` with the name before it, without looking at the disk.
pub fn normalise(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// Replaces a file in one step, keeping its permissions and any link to it.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents, || true).map(drop)
}

/// As [`write_atomically`], unless someone has saved the file since it held `expected`: then false, with nothing changed.
pub fn replace_if_unchanged(path: &Path, expected: &[u8], contents: &[u8]) -> Result<bool> {
    replace(path, contents, || std::fs::read(path).is_ok_and(|now| now == expected))
}

/// `go_ahead` is asked at the last moment, after the slow part.
fn replace(path: &Path, contents: &[u8], go_ahead: impl FnOnce() -> bool) -> Result<bool> {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let write = || {
        let folder = real.parent().unwrap_or(&real);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(contents)?;
        real.metadata().map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        draft.as_file().sync_all()?;
        if go_ahead() { draft.persist(&real).map(|_| true).map_err(|failed| failed.error) } else { Ok(false) }
    };
    write().map_err(Error::file("write", path))
}
