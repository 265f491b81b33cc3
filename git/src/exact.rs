//! The working tree byte for byte: no filter or line-end rule stands between a file and its blob.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use reins_core::{Error, ErrorKind, Result};

use crate::disk::Disk;
use crate::index::Index;
use crate::program::{both, fields, path_of};
use crate::{Change, Git, Repo};

/// `info/attributes` outranks every `.gitattributes`. The user's is theirs, so we bring a git folder of our own,
/// which shares only the objects.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
const SETTINGS: &str = "[core]\ntrustctime = true\ncheckStat = default\nsparseCheckout = false\n";

pub struct Exact<'a> {
    repo: &'a Repo,
    view: Repo,
    /// The index of the last capture, which spares the next one from reading unchanged files.
    cache: PathBuf,
}

impl Repo {
    pub fn exact(&self) -> Result<Exact<'_>> {
        let folder = self.own_folder()?;
        let shadow = folder.join("exact");
        if !shadow.exists() {
            let draft = tempfile::tempdir_in(&folder).map_err(Error::file("write in", &folder))?;
            let format = format!("--object-format={}", self.git(&["rev-parse", "--show-object-format"]).line()?);
            Git::new(draft.path(), &["init", "--quiet", "--bare", "--template=", &format]).run()?;
            let finish = || {
                let config = draft.path().join("config");
                fs::write(&config, fs::read_to_string(&config)? + SETTINGS)?;
                fs::create_dir_all(draft.path().join("info"))?;
                fs::write(draft.path().join("info/attributes"), ATTRIBUTES)?;
                // Another process may have been quicker.
                fs::rename(draft.path(), &shadow).or_else(|error| if shadow.exists() { Ok(()) } else { Err(error) })
            };
            finish().map_err(Error::file("create", &shadow))?;
        }
        Ok(Exact { repo: self, cache: shadow.join("last"), view: Self { shadow: Some(shadow), ..self.clone() } })
    }

    /// The tracked and unignored files, those of submodules included.
    fn listing(&self) -> Result<Listing> {
        let files = self.git(&["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"]).bytes()?;
        let mut listing = Listing(files);
        for (folder, submodule) in self.submodules()? {
            for (path, is_tracked) in submodule.listing()?.files() {
                let tag = if is_tracked { b"H " } else { b"? " };
                listing.0.extend([tag, folder.as_os_str().as_bytes(), b"/", path, b"\0"].concat());
            }
        }
        Ok(listing)
    }
}

/// As `ls-files -z -t` prints it.
struct Listing(Vec<u8>);

impl Listing {
    /// Each path, and whether it is tracked.
    fn files(&self) -> impl Iterator<Item = (&[u8], bool)> {
        fields(&self.0).filter_map(|line| Some((line.get(2..)?, line[0] != b'?')))
    }
}

impl Exact<'_> {
    /// The tree of the tracked and unignored files, but for those that are sensitive, unreadable or huge.
    pub fn capture(&self) -> Result<String> {
        match self.capture_with(Index::copy(&self.view, &self.cache)?) {
            // `git gc` may have dropped objects that the cache counts on.
            Err(error) if error.kind == ErrorKind::Storage => self.capture_with(Index::empty(&self.view)?),
            captured => captured,
        }
    }

    fn capture_with(&self, index: Index) -> Result<String> {
        let (dirty, (listing, known)) = both(
            || index.git(&["diff-files", "-z", "--name-only"]).bytes(),
            || Ok((self.repo.listing()?, index.git(&["ls-files", "-z"]).bytes()?)),
        )?;
        let (dirty, mut unwanted): (HashSet<_>, HashSet<_>) = (fields(&dirty).collect(), fields(&known).collect());
        let (mut disk, mut fresh) = (Disk::new(&self.view.root), Vec::new());
        for (name, is_tracked) in listing.files() {
            let path = path_of(name);
            if unwanted.remove(name) && !dirty.contains(name) {
                continue;
            }
            if if is_tracked { disk.admit(path).is_some() } else { disk.admit_untracked(path)? } {
                fresh.push(path);
            } else if dirty.contains(name) {
                unwanted.insert(name);
            }
        }
        index.remove(&unwanted.into_iter().map(path_of).collect::<Vec<_>>())?;
        index.add(&fresh)?;
        let tree = index.tree()?;
        index.keep_as(&self.cache).map(|()| tree)
    }

    /// Those of `paths` that git lists as tracked or unignored.
    pub fn listed<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Result<HashSet<PathBuf>> {
        let listing = self.repo.listing()?;
        let listed: HashSet<_> = listing.files().map(|(name, _)| path_of(name)).collect();
        Ok(paths.filter(|path| listed.contains(path)).map(Into::into).collect())
    }

    /// Makes those of `changes` that would lose nothing but their old side. Returns those, and the others.
    pub fn rewrite(&self, mut changes: Vec<Change>) -> Result<(Vec<Change>, Vec<Change>)> {
        let mut skipped = Vec::new();
        // An ignored file that is as it should be is not worth naming.
        let added = changes.iter().filter(|change| change.old.is_none());
        let differing = self.view.differing(added.map(Change::after))?;
        changes.retain(|change| change.old.is_some() || differing.contains(&change.path));
        // A file that stays may be in the way of another.
        loop {
            let blocked: HashSet<_> = self.view.obstacles(&changes)?.into_iter().collect();
            if blocked.is_empty() {
                return self.view.rewrite(&changes).map(|()| (changes, skipped));
            }
            skipped.extend(changes.extract_if(.., |change| blocked.contains(&change.path)));
        }
    }
}
