//! Changes files in a working tree. `git read-tree -u` is not used, since it overwrites ignored files.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use reins_core::{Error, Result};
use walkdir::WalkDir;

use crate::disk::Disk;
use crate::index::Index;
use crate::tree::SUBMODULE;
use crate::{Change, Entry, Repo};

impl Repo {
    /// The paths at which the disk does not have these entries.
    pub(crate) fn differing<'a>(
        &self,
        entries: impl Iterator<Item = (&'a Path, Option<&'a Entry>)>,
    ) -> Result<HashSet<PathBuf>> {
        // With no times on record git compares contents, whatever the user's index assumes.
        let index = Index::empty(self)?;
        // It would follow a link that has taken a folder's place.
        let mut disk = Disk::new(&self.root);
        let (present, absent): (Vec<_>, Vec<_>) = entries.partition(|(path, _)| disk.entry(path).is_some());
        index.set(present.into_iter())?;
        let modified = index.git(&["ls-files", "-z", "--modified"]).paths()?;
        Ok(absent.into_iter().map(|(path, _)| path.into()).chain(modified).collect())
    }

    /// The paths of the changes that would lose something: the file is not as their old side has it, or one that
    /// they know nothing of is in the way.
    pub(crate) fn obstacles(&self, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let stale = self.differing(changes.iter().filter(|change| change.old.is_some()).map(Change::before))?;
        // By inode, since on some disks two spellings are one file.
        let identity = |entry: &Metadata| (entry.dev(), entry.ino());
        let entry_at = |path: &Path| self.root.join(path).symlink_metadata().ok();
        let removed = changes.iter().filter(|change| change.new.is_none());
        let removed: HashSet<_> = removed.filter_map(|change| entry_at(&change.path).as_ref().map(identity)).collect();
        let is_free = |entry: &Metadata| entry.is_dir() || removed.contains(&identity(entry));
        let has_room = |path: &Path| {
            let mut way: Vec<_> = path.ancestors().filter_map(entry_at).collect();
            // What lies past the first file or link is not in this tree.
            way.reverse();
            way.iter().find(|entry| !entry.is_dir()).map(is_free).unwrap_or_else(|| {
                let mut below = WalkDir::new(self.root.join(path)).into_iter();
                entry_at(path).is_none()
                    || below.all(|found| found.is_ok_and(|found| entry_at(found.path()).as_ref().is_some_and(is_free)))
            })
        };
        let is_blocked = |change: &&Change| {
            change.old.iter().chain(&change.new).any(|entry| entry.mode == SUBMODULE)
                || stale.contains(change.path.as_path())
                || (change.old.is_none() && !has_room(&change.path))
        };
        Ok(changes.iter().filter(is_blocked).map(|change| change.path.clone()).collect())
    }

    /// All new contents are written aside first, so a full disk or a failing filter changes nothing.
    pub(crate) fn rewrite(&self, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let (written, removed): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.new.is_some());
        let aside = tempfile::Builder::new().prefix(".reins-").tempdir_in(&self.root);
        let aside = aside.map_err(Error::file("write in", &self.root))?;
        fs::write(aside.path().join(".gitignore"), "*").map_err(Error::file("write in", aside.path()))?;
        let drafts = aside.path().join("new/");
        let index = Index::empty(self)?;
        index.set(written.iter().map(|change| change.after()))?;
        index.git(&["checkout-index", "--all", "--prefix"]).arg(&drafts).run()?;
        for change in &removed {
            let path = self.root.join(&change.path);
            fs::remove_file(&path).map_err(Error::file("remove", &path))?;
        }
        for change in written {
            let path = self.root.join(&change.path);
            put(&drafts.join(&change.path), &path, change).map_err(Error::file("write", &path))?;
        }
        for change in removed {
            let path = self.root.join(&change.path);
            let folders = path.ancestors().skip(1).take_while(|folder| !self.cwd.starts_with(folder));
            // Only an empty folder can be removed.
            let _ = folders.into_iter().try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

fn put(draft: &Path, path: &Path, change: &Change) -> std::io::Result<()> {
    let is_same_mode = change.old.as_ref().map(|old| &old.mode) == change.new.as_ref().map(|new| &new.mode);
    match path.symlink_metadata() {
        // Only empty folders are left in it.
        Ok(entry) if entry.is_dir() => fs::remove_dir_all(path)?,
        // Git knows only whether a file is executable, and a private file should stay private.
        Ok(entry) if entry.is_file() && is_same_mode => fs::set_permissions(draft, entry.permissions())?,
        Ok(_) => {}
        Err(_) => fs::create_dir_all(path.parent().unwrap_or(path))?,
    }
    fs::rename(draft, path)
}
