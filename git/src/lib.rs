//! What reins asks of the `git` program.
//!
//! Nothing here runs a hook, signs anything, needs `user.name`, or touches the user's index, `HEAD` or stash.
//! Every call blocks; async code goes through [`Repo::with`]. Objects go by their ids, and paths start at the root.

mod apply;
mod capture;
mod disk;
mod exact;
mod index;
mod program;
mod rewrite;
mod tree;
mod worktree;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use reins_core::{Error, Result};

pub use apply::{Applier, Verdict};
pub use capture::{Capture, Secrets};
use disk::is_sensitive;
pub use exact::Exact;
pub use program::Git;
pub use tree::{Change, Entry};
pub use worktree::Worktree;

/// The first with `merge-tree --write-tree`.
const OLDEST_THAT_MERGES: [u32; 2] = [2, 38];

/// A working tree and its repository. All paths are real.
#[derive(Clone, Debug)]
pub struct Repo {
    root: PathBuf,
    /// Where it was looked for.
    cwd: PathBuf,
    git_dir: PathBuf,
    /// What all worktrees of the repository share.
    common_dir: PathBuf,
    /// Set in an [`Exact`] view.
    shadow: Option<PathBuf>,
}

/// Runs `work` off the async thread. It goes on to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::host(format!("a git step broke off: {error}")))?
}

impl Repo {
    /// The working tree that holds the folder `cwd`, if one does.
    pub fn find(cwd: &Path) -> Result<Option<Self>> {
        let cwd = cwd.canonicalize().map_err(Error::file("open", cwd))?;
        if !may_be_in_one(&cwd) {
            return Ok(None);
        }
        let asked = Git::new(&cwd, &["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"]).bytes();
        let lines = match asked {
            Err(error) if ["not a git repository", "in a work tree"].iter().any(|why| error.cause.contains(why)) => {
                return Ok(None);
            }
            asked => asked?,
        };
        let mut folders = lines.split(|&byte| byte == b'\n').map(|line| cwd.join(program::path_of(line)));
        let mut next = || {
            let folder = folders.next().unwrap_or_default();
            folder.canonicalize().map_err(Error::file("open", &folder))
        };
        let (root, git_dir, common_dir) = (next()?, next()?, next()?);
        Ok(Some(Self { root, cwd, git_dir, common_dir, shadow: None }))
    }

    /// As [`find`](Self::find), for async code. Outside git it starts neither a thread nor a process.
    pub async fn around(cwd: &Path) -> Result<Option<Self>> {
        let cwd = cwd.canonicalize().map_err(Error::file("open", cwd))?;
        if may_be_in_one(&cwd) { blocking(move || Self::find(&cwd)).await } else { Ok(None) }
    }

    /// The working tree whose root is `folder`, if there is one.
    fn rooted_at(folder: &Path) -> Result<Option<Self>> {
        let found = if folder.join(".git").exists() { Self::find(folder)? } else { None };
        Ok(found.filter(|repo| repo.root == repo.cwd))
    }

    /// As [`blocking`], with this repository.
    pub async fn with<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let repo = self.clone();
        blocking(move || work(&repo)).await
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The way from the root to the folder in which it was looked for.
    pub fn prefix(&self) -> &Path {
        self.cwd.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    /// Empty for the main working tree, else the name that git has for this one.
    pub fn worktree_name(&self) -> String {
        let name = self.git_dir.file_name().filter(|_| self.git_dir != self.common_dir);
        name.unwrap_or_default().to_string_lossy().into()
    }

    /// A git command that runs at the root.
    pub fn git(&self, arguments: &[&str]) -> Git {
        let git = Git::new(&self.root, arguments);
        let Some(shadow) = &self.shadow else { return git };
        git.env("GIT_DIR", shadow)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_OBJECT_DIRECTORY", self.common_dir.join("objects"))
    }

    /// The id of what `name` stands for, if anything.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        let (found, id) = self.git(&["rev-parse", "--quiet", "--verify", name]).answer()?;
        Ok(found.then(|| String::from_utf8_lossy(&id).trim_end().into()))
    }

    /// Whether git's rules ignore this path, which need not exist. A tracked file is never ignored.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        Ok(self.git(&["check-ignore", "--quiet"]).arg(Path::new(".").join(path)).answer()?.0)
    }

    /// Fails unless this git can do what an [`Applier`] needs.
    pub fn require_merging(&self) -> Result<()> {
        let version = self.git(&["version"]).line()?;
        let numbers: Vec<u32> = version.split([' ', '.']).filter_map(|number| number.parse().ok()).collect();
        if numbers[..] >= OLDEST_THAT_MERGES[..] {
            return Ok(());
        }
        let [major, minor] = OLDEST_THAT_MERGES;
        Err(Error::host(format!("{version} cannot merge members' changes"))
            .help(format!("install git {major}.{minor} or later")))
    }

    /// The submodules that are checked out, each with its path.
    fn submodules(&self) -> Result<Vec<(PathBuf, Self)>> {
        let mut found = Vec::new();
        if self.root.join(".gitmodules").exists() {
            let entries = self.git(&["ls-files", "-z", "--stage"]).bytes()?;
            for entry in program::fields(&entries).filter(|entry| entry.starts_with(tree::SUBMODULE.as_bytes())) {
                let path = program::path_of(entry.splitn(2, |&byte| byte == b'\t').last().unwrap_or_default());
                found.extend(Self::rooted_at(&self.root.join(path))?.map(|repo| (path.to_owned(), repo)));
            }
        }
        Ok(found)
    }

    /// Where reins keeps its files about this working tree.
    fn own_folder(&self) -> Result<PathBuf> {
        let folder = self.git_dir.join("reins");
        fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
        Ok(folder)
    }

    /// Waits until no other thread or process of reins is rewriting this working tree, and keeps them out.
    pub fn lock(&self) -> Result<File> {
        lock(&self.own_folder()?.join("lock"))
    }
}

fn may_be_in_one(folder: &Path) -> bool {
    folder.ancestors().any(|folder| folder.join(".git").exists())
}

fn lock(path: &Path) -> Result<File> {
    File::create(path).and_then(|file| file.lock().map(|()| file)).map_err(Error::file("lock", path))
}
