//! Where histories may be, and the files that are there.

use std::path::{Path, PathBuf};

use reins_core::config::{Config, Table, kimi_home};
use reins_core::files::Source;
use reins_core::{Error, Result};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Deserialize;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use crate::report::Skipped;
use crate::{Agent, NAME};

/// `reins find`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// More files and folders of histories to read.
    paths: Vec<String>,
}

impl Table for Settings {
    const NAME: &'static str = NAME;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PiSettings {
    session_dir: Option<String>,
}

/// What to read.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Keeps only the sessions in this agent's format.
    pub agent: Option<Agent>,
    /// Files, and folders to look through for `.jsonl` files. They need not exist.
    pub places: Vec<PathBuf>,
}

impl Search {
    /// From `[agent] [path…]` as the user typed it. `resolve` expands `~` and makes a path absolute.
    pub fn new(words: &[String], agent_dir: &Path, config: &Config, resolve: impl Fn(&str) -> PathBuf) -> Result<Self> {
        let agent = words.first().and_then(|word| Agent::named(word));
        let paths = &words[usize::from(agent.is_some())..];
        if let Some(missing) = paths.iter().find(|path| matches!(resolve(path).try_exists(), Ok(false))) {
            return Err(Error::usage(format!("there is no file or folder {missing:?}"))
                .help("name one of pi, claude, codex and kimi, then any paths; or nothing, to search them all"));
        }
        let mut places: Vec<_> = paths.iter().map(|path| resolve(path)).collect();
        if places.is_empty() {
            for known in Agent::KNOWN.into_iter().filter(|known| agent.is_none_or(|agent| agent == *known)) {
                places.extend(usual_places(known, agent_dir, &resolve)?);
            }
            places.extend(config.get::<Settings>()?.paths.iter().map(|path| resolve(path)));
        }
        Ok(Self { agent, places })
    }
}

fn usual_places(agent: Agent, agent_dir: &Path, resolve: impl Fn(&str) -> PathBuf) -> Result<Vec<PathBuf>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let home = |name, default| resolve(variable(name).as_deref().unwrap_or(default));
    Ok(match agent {
        Agent::Pi => {
            let mut chosen = Vec::from_iter(variable("PI_CODING_AGENT_SESSION_DIR"));
            // Pi obeys a project's `sessionDir` whether or not it trusts the project.
            for file in [resolve(".pi/settings.json"), agent_dir.join("settings.json")] {
                chosen.extend(Source::read(&file)?.json::<PiSettings>()?.and_then(|settings| settings.session_dir));
            }
            let chosen = chosen.iter().filter(|folder| !folder.is_empty());
            chosen.map(|folder| resolve(folder)).chain([agent_dir.join("sessions")]).collect()
        }
        Agent::Claude => vec![home("CLAUDE_CONFIG_DIR", "~/.claude").join("projects")],
        Agent::Codex => ["sessions", "archived_sessions"].map(|name| home("CODEX_HOME", "~/.codex").join(name)).into(),
        Agent::Kimi => vec![resolve(&kimi_home()).join("sessions")],
        Agent::Other => Vec::new(),
    })
}

const LOOPS: &str = "it is a link that loops";

pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) size: u64,
}

/// Each file once, however many links and places lead to it.
pub(crate) fn files(places: &[PathBuf], skipped: &mut Vec<Skipped>) -> Vec<File> {
    let (mut files, mut seen) = (Vec::new(), FxHashSet::default());
    for place in places.iter().filter(|place| !matches!(place.try_exists(), Ok(false))) {
        let mut walk = WalkDir::new(place).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let is_wanted = |entry: &walkdir::DirEntry| {
                let is_jsonl = entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
                is_jsonl || entry.depth() == 0 || entry.file_type().is_dir()
            };
            if entry.as_ref().is_ok_and(|entry| !is_wanted(entry)) {
                continue;
            }
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((facts, path)) if !seen.insert((facts.dev(), facts.ino())) => {
                    if facts.is_dir() {
                        skipped.extend(leads_up(&path).then(|| Skipped::new(&path, LOOPS)));
                        walk.skip_current_dir();
                    }
                }
                Ok((facts, _)) if facts.is_dir() => {}
                Ok((facts, path)) if facts.is_file() => files.push(File { path, size: facts.len() }),
                // Opening a pipe would wait for ever.
                Ok((_, path)) => skipped.push(Skipped::new(&path, "it is not a regular file")),
                Err(error) => {
                    let why = error.io_error().map_or(LOOPS.into(), ToString::to_string);
                    skipped.push(Skipped::new(error.path().unwrap_or(place), &why));
                }
            }
        }
    }
    files
}

/// Whether `link` stands for a folder that holds it.
fn leads_up(link: &Path) -> bool {
    let holder = link.parent().and_then(|folder| folder.canonicalize().ok());
    holder.zip(link.canonicalize().ok()).is_some_and(|(holder, target)| holder.starts_with(target))
}
