//! Where Pi and reins keep things, and how Pi's tools read a path.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use reins_core::files::{LONGEST_PATH, normalise};
use reins_core::{Error, Result, SessionId};

/// Linux gives up on a chain of links at this length.
const MAX_LINKS: u32 = 40;

fn no_home<E>(_: E) -> Error {
    Error::config("the home folder is unknown").help("set HOME")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Pi's agent folder: `PI_CODING_AGENT_DIR`, or `~/.pi/agent`.
pub fn agent_dir() -> Result<PathBuf> {
    match variable("PI_CODING_AGENT_DIR") {
        Some(folder) => std::path::absolute(expand(&folder)).map_err(Error::file("find", Path::new(&folder))),
        None => Ok(etcetera::home_dir().map_err(no_home)?.join(".pi/agent")),
    }
}

/// Where reins puts what it downloads: `REINS_DATA_DIR`, or `reins` in the user's data folder.
pub fn data_dir() -> Result<PathBuf> {
    match variable("REINS_DATA_DIR") {
        Some(folder) => Ok(folder.into()),
        None => Ok(etcetera::choose_base_strategy().map_err(no_home)?.data_dir().join("reins")),
    }
}

/// The id in the header of one of Pi's session files.
pub(crate) fn session_in(file: &Path) -> Option<SessionId> {
    let header = BufReader::new(File::open(file).ok()?).lines().next()?.ok()?;
    Some(SessionId(serde_json::from_str::<serde_json::Value>(&header).ok()?["id"].as_str()?.into()))
}

fn expand(path: &str) -> PathBuf {
    if let (Ok(rest), Ok(home)) = (Path::new(path).strip_prefix("~"), etcetera::home_dir()) {
        return home.join(rest);
    }
    let file_url = path.starts_with("file://").then(|| url::Url::parse(path).ok()?.to_file_path().ok());
    file_url.flatten().unwrap_or_else(|| path.into())
}

/// Pi expands `~` and `file://` and drops each `..` with the name before it; the system then follows links.
pub fn resolve(path: &str, cwd: &Path) -> PathBuf {
    follow_links(&normalise(&cwd.join(expand(path))), MAX_LINKS)
}

/// Unlike `canonicalize`, it also follows a link whose target a write would create.
fn follow_links(path: &Path, links_left: u32) -> PathBuf {
    let mut openable = path.ancestors().filter(|part| part.as_os_str().len() <= LONGEST_PATH);
    let Some((real, missing)) =
        openable.find_map(|part| Some((part.canonicalize().ok()?, path.strip_prefix(part).ok()?)))
    else {
        return path.into();
    };
    let mut missing = missing.components();
    let Some(first) = missing.next() else { return real };
    let target = real.join(first).read_link().ok().filter(|_| links_left > 0);
    let mut whole = real.join(target.as_deref().unwrap_or(first.as_ref()));
    whole.extend(missing);
    if target.is_some() { follow_links(&whole, links_left - 1) } else { whole }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_spelling_of_a_file_resolves_to_the_same_path() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real dir")).unwrap();
        symlink("real dir", root.join("link")).unwrap();
        symlink("link/new", root.join("dangling")).unwrap();
        let url = format!("file://{}/real%20dir/new", root.display());
        for spelling in ["real dir/new", "./link/new", "missing/../link/new", "dangling", &url] {
            assert_eq!(resolve(spelling, &root), root.join("real dir/new"), "{spelling}");
        }
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(resolve("loop", &root), root.join("loop"));
    }
}
