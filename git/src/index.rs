//! An index of our own, so that the user's is only ever read.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use reins_core::{Error, Result};
use tempfile::TempDir;

use crate::{Entry, Git, Repo};

pub(crate) struct Index<'a> {
    repo: &'a Repo,
    file: PathBuf,
    _folder: TempDir,
}

impl<'a> Index<'a> {
    pub(crate) fn empty(repo: &'a Repo) -> Result<Self> {
        let parent = repo.own_folder()?;
        let folder = tempfile::tempdir_in(&parent).map_err(Error::file("write in", &parent))?;
        Ok(Self { repo, file: folder.path().join("index"), _folder: folder })
    }

    /// Empty if there is no `original`.
    pub(crate) fn copy(repo: &'a Repo, original: &Path) -> Result<Self> {
        let index = Self::empty(repo)?;
        let copy = || {
            let (mut from, mut to) = (File::open(original)?, File::create(&index.file)?);
            io::copy(&mut from, &mut to)?;
            // Git reads again each file that is as new as its index. A later time would hide such a file's change.
            to.set_modified(from.metadata()?.modified()?)
        };
        match copy() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file("copy", original)(error)),
            _ => Ok(index),
        }
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Git {
        self.repo.git(arguments).env("GIT_INDEX_FILE", &self.file)
    }

    /// Takes these files from the disk.
    pub(crate) fn add(&self, paths: &[&Path]) -> Result<()> {
        self.update(&["--add", "--remove", "--replace", "--stdin"], paths.iter().map(|&path| (String::new(), path)))
    }

    pub(crate) fn remove(&self, paths: &[&Path]) -> Result<()> {
        self.update(&["--force-remove", "--stdin"], paths.iter().map(|&path| (String::new(), path)))
    }

    /// Gives each path its entry, or none.
    pub(crate) fn set<'b>(&self, entries: impl Iterator<Item = (&'b Path, Option<&'b Entry>)>) -> Result<()> {
        let (mut removed, mut lines) = (Vec::new(), Vec::new());
        for (path, entry) in entries {
            match entry {
                Some(Entry { mode, id }) => lines.push((format!("{mode} {id}\t"), path)),
                None => removed.push(path),
            }
        }
        self.remove(&removed)?;
        self.update(&["--index-info"], lines.into_iter())
    }

    fn update<'b>(&self, options: &[&str], lines: impl Iterator<Item = (String, &'b Path)>) -> Result<()> {
        let input: Vec<u8> =
            lines.flat_map(|(start, path)| [start.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        if input.is_empty() {
            Ok(())
        } else {
            self.git(&[&["update-index", "-z"], options].concat()).input(input).run()
        }
    }

    pub(crate) fn tree(&self) -> Result<String> {
        self.git(&["write-tree"]).line()
    }

    pub(crate) fn keep_as(self, path: &Path) -> Result<()> {
        fs::rename(&self.file, path).map_err(Error::file("write", path))
    }
}
