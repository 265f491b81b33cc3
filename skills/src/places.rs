//! The folders that skills and agent files come from.

use std::path::{Path, PathBuf};

use reins_core::config::Table;
use reins_core::files::Source;
use reins_core::{Harness, Trust};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::notes::{Note, Notes};

const PROJECT_FOLDERS: [&str; 3] = [".pi", ".kimi-code", ".agents"];

/// Skills.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SkillsTable {
    /// More folders of skills.
    extra_dirs: Vec<String>,
}

impl Table for SkillsTable {
    const NAME: &'static str = "skills";
}

/// Agent files.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentsTable {
    /// More folders of agent files.
    extra_dirs: Vec<String>,
}

impl Table for AgentsTable {
    const NAME: &'static str = "agents";
}

/// Which of a folder's skills Pi looks for by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PiScans {
    Nothing,
    Directories,
    BothForms,
}

/// Where skills are looked for, strongest first.
pub(crate) enum Scope {
    Folder(PathBuf, PiScans),
    /// What Pi has from anywhere else: packages, its settings, its command line.
    PisOthers,
}

pub(crate) struct Places<'a> {
    harness: &'a Harness,
    root: PathBuf,
    home: PathBuf,
    kimi_home: PathBuf,
}

impl<'a> Places<'a> {
    pub(crate) fn of(harness: &'a Harness) -> Self {
        let cwd = harness.cwd();
        Self {
            harness,
            root: cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd).into(),
            home: harness.host().resolve("~"),
            kimi_home: harness.host().resolve(&reins_core::config::kimi_home()),
        }
    }

    /// The project's folders that need trust.
    pub(crate) fn in_project(&self) -> Vec<PathBuf> {
        let all =
            ["skills", "agents"].into_iter().flat_map(|kind| PROJECT_FOLDERS.map(|name| self.project(name, kind)));
        all.flatten().collect()
    }

    /// All that Pi provides outranks the folders that it does not know.
    pub(crate) fn skill_scopes(&self, notes: &mut Notes) -> Vec<Scope> {
        let [pis, kimis, shared] = self.trusted_project("skills", notes);
        let at_root = if self.root == self.harness.cwd() { PiScans::BothForms } else { PiScans::Nothing };
        let ours = self.harness.warn_once(self.harness.config().get::<SkillsTable>()).unwrap_or_default();
        let extra = self.extra(&ours.extra_dirs, "extra_skill_dirs", notes);
        let unknown_to_pi = kimis.into_iter().chain([self.home.join(".pi/skills"), self.kimi_home.join("skills")]);
        let project = [(pis, at_root), (shared, PiScans::Directories)];
        let project = project.into_iter().filter_map(|(folder, scans)| Some(Scope::Folder(folder?, scans)));
        project
            .chain([
                Scope::PisOthers,
                Scope::Folder(self.harness.agent_dir().join("skills"), PiScans::BothForms),
                Scope::Folder(self.home.join(".agents/skills"), PiScans::Directories),
            ])
            .chain(unknown_to_pi.chain(extra).map(|folder| Scope::Folder(folder, PiScans::Nothing)))
            .collect()
    }

    /// Strongest first.
    pub(crate) fn agent_folders(&self, notes: &mut Notes) -> Vec<PathBuf> {
        let ours = self.harness.warn_once(self.harness.config().get::<AgentsTable>()).unwrap_or_default();
        let users = [self.harness.agent_dir(), &self.kimi_home, &self.home.join(".agents")].map(|at| at.join("agents"));
        let project = self.trusted_project("agents", notes).into_iter().flatten();
        project.chain(self.extra(&ours.extra_dirs, "extra_agent_dirs", notes)).chain(users).collect()
    }

    pub(crate) fn users_instruction_files(&self) -> [PathBuf; 2] {
        [self.kimi_home.join("AGENTS.md"), self.home.join(".agents/AGENTS.md")]
    }

    /// As short as the user can still find it by.
    pub(crate) fn shorten(&self, path: &Path) -> String {
        let from_home = path.strip_prefix(&self.home).ok().map(|inside| Path::new("~").join(inside));
        let from_here = path.strip_prefix(self.harness.cwd()).ok().filter(|_| self.harness.cwd() != self.home);
        from_here.or(from_home.as_deref()).unwrap_or(path).display().to_string()
    }

    /// In the home folder these are the user's own, and need no trust.
    fn project(&self, name: &str, kind: &str) -> Option<PathBuf> {
        (self.root != self.home).then(|| self.root.join(name).join(kind))
    }

    fn trusted_project(&self, kind: &str, notes: &mut Notes) -> [Option<PathBuf>; 3] {
        PROJECT_FOLDERS.map(|name| self.if_trusted(self.project(name, kind)?, notes))
    }

    fn if_trusted(&self, folder: PathBuf, notes: &mut Notes) -> Option<PathBuf> {
        if self.harness.config().trust() == Trust::Trusted {
            return Some(folder);
        }
        if folder.exists() {
            notes.push(Note::new(&folder, "not loaded: the project is not trusted (--approve trusts it)").quiet());
        }
        None
    }

    /// The folders that `reins.toml` adds, then those under `kimi_key` in Kimi Code's config.
    fn extra(&self, ours: &[String], kimi_key: &str, notes: &mut Notes) -> Vec<PathBuf> {
        let kimis = Source::read(&self.kimi_home.join("config.toml")).and_then(|file| file.table(kimi_key));
        let kimis: Vec<String> = self.harness.warn_once(kimis).flatten().unwrap_or_default();
        let locate = |name: &String| {
            if !name.starts_with(['/', '~']) {
                return self.if_trusted(self.root.join(name), notes);
            }
            let folder = self.harness.host().resolve(name);
            if !folder.is_dir() {
                notes.push(Note::new(&folder, "is listed as an extra folder, but there is no such folder"));
            }
            Some(folder)
        };
        ours.iter().chain(&kimis).filter(|name| !name.trim().is_empty()).filter_map(locate).collect()
    }
}
