//! The bridge, embedded here and written out for Pi to load.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use reins_core::store::create_private_folder;
use reins_core::{Error, Result};

use crate::wire::MAX_FRAME_BYTES;

const ENTRY: &str = "index.ts";
const SOURCES: &[(&str, &str)] =
    &[(ENTRY, include_str!("../bridge/index.ts")), ("bundle.cjs", include_str!("../bridge/bundle.cjs"))];
/// Tells the bridge which engine to start. It also marks a folder as ours.
const MANIFEST: &str = "reins.json";

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The version, and what tells two bridges of one version apart.
fn own_build() -> String {
    format!("{}+{}", env!("CARGO_PKG_VERSION"), digest(SOURCES))
}

pub(crate) fn check_build(build: &str) -> Result<()> {
    let own = own_build();
    if build == own {
        return Ok(());
    }
    Err(Error::host(format!("the reins extension in Pi is version {build}, but the reins program is {own}"))
        .help("run `reins install` if that is how the extension got there, then start Pi again"))
}

/// Makes sure that a copy of the bridge exists for `pi --extension`, and returns its entry file.
///
/// `engine` is the `reins` program. A program that only ever connects through a socket may have none.
pub fn unpack(agent_dir: &Path, engine: Option<&Path>) -> Result<PathBuf> {
    // Pi lists an extension by the name of its folder.
    let folder = agent_dir.join("reins/bridge").join(digest((own_build(), engine))).join("reins");
    if !folder.exists() {
        // Losing a race to another process is fine: it wrote the same files.
        write(agent_dir, &folder, engine).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder.join(ENTRY))
}

/// Makes plain `pi` load the bridge. Returns the folder written.
pub fn install(agent_dir: &Path, engine: &Path) -> Result<PathBuf> {
    uninstall(agent_dir)?;
    let folder = installed(agent_dir);
    write(agent_dir, &folder, Some(engine))?;
    Ok(folder)
}

/// Returns the folder removed, if there was one. State and settings stay.
pub fn uninstall(agent_dir: &Path) -> Result<Option<PathBuf>> {
    let folder = installed(agent_dir);
    if !folder.exists() {
        return Ok(None);
    }
    if !folder.join(MANIFEST).exists() {
        return Err(Error::refused(format!("{} was not made by `reins install`", folder.display()))
            .help("move it elsewhere; it was left as it is"));
    }
    fs::remove_dir_all(&folder).map_err(Error::file("remove", &folder))?;
    // Installing may have made these. Each goes only if it is empty.
    for made in ["extensions", "reins/bridge", "reins"] {
        let _ = fs::remove_dir(agent_dir.join(made));
    }
    Ok(Some(folder))
}

fn installed(agent_dir: &Path) -> PathBuf {
    agent_dir.join("extensions/reins")
}

/// The folder appears whole or not at all.
fn write(agent_dir: &Path, folder: &Path, engine: Option<&Path>) -> Result<()> {
    let drafts = agent_dir.join("reins/bridge");
    create_private_folder(&drafts)?;
    create_private_folder(folder.parent().unwrap_or(agent_dir))?;
    let draft = tempfile::tempdir_in(&drafts).map_err(Error::file("write in", &drafts))?;
    let engine = engine.map(Path::to_string_lossy);
    let manifest = serde_json::json!({ "engine": engine, "build": own_build(), "maxFrameBytes": MAX_FRAME_BYTES });
    for (name, text) in SOURCES.iter().copied().chain([(MANIFEST, &*manifest.to_string())]) {
        fs::write(draft.path().join(name), text).map_err(Error::file("write in", draft.path()))?;
    }
    fs::rename(draft.path(), folder).map_err(Error::file("create", folder))
}
