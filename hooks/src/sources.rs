//! The files that rules come from, and which of them are in force just now.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use reins_core::config::PROJECT_FILE;
use reins_core::files::Watched;
use reins_core::{Error, Harness, Trust};

use crate::locked;
use crate::rule::{self, Dialect, RuleSet};

const ONLY_FILE_VARIABLE: &str = "KIMI_CODE_HOOKS_CONFIG";
const KIMI_FILE: &str = "config.toml";

struct RuleFile {
    watched: Watched<RuleSet>,
    dialect: Dialect,
    last_good: Mutex<Arc<RuleSet>>,
}

/// One file as it stands.
pub(crate) struct Reading<'a> {
    pub(crate) path: &'a Path,
    pub(crate) set: Arc<RuleSet>,
    /// Why it cannot be read, in which case `set` is what it last held.
    broken: Option<Error>,
}

impl Reading<'_> {
    pub(crate) fn faults(&self) -> impl Iterator<Item = &Error> {
        self.broken.iter().chain(&self.set.faults)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.set.rules.is_empty() && self.faults().next().is_none()
    }
}

impl RuleFile {
    fn new(path: PathBuf) -> Self {
        let dialect = if path.ends_with("reins.toml") { Dialect::Pi } else { Dialect::Kimi };
        Self { watched: Watched::new(path), dialect, last_good: Mutex::default() }
    }

    fn exists(&self) -> bool {
        self.watched.path().exists()
    }

    fn read(&self) -> Reading<'_> {
        let mut last_good = locked(&self.last_good);
        let read = self.watched.get(|source| rule::parse(source, self.dialect)).map(|set| *last_good = set);
        let broken = read.err().map(|error| {
            let meanwhile = if last_good.rules.is_empty() { "none of its hooks run" } else { "its earlier hooks stay" };
            error.help(format!("correct it; until then {meanwhile}"))
        });
        Reading { path: self.watched.path(), set: last_good.clone(), broken }
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    project: Option<RuleFile>,
    /// Where the project's Kimi Code file could be, nearest first.
    kimi_candidates: Vec<RuleFile>,
    user: Vec<RuleFile>,
    is_replaced: bool,
}

impl Sources {
    /// With `kimi_home`, the environment has no say.
    pub(crate) fn new(harness: &Harness, kimi_home: Option<&Path>) -> Self {
        let resolve = |path: &str| harness.host().resolve(path);
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty() && kimi_home.is_none());
        if let Some(only) = variable(ONLY_FILE_VARIABLE) {
            return Self { user: vec![RuleFile::new(resolve(&only))], is_replaced: true, ..Self::default() };
        }
        let usual_home = || resolve(&reins_core::config::kimi_home());
        let kimi_home = kimi_home.map_or_else(usual_home, Into::into);
        let cwd = resolve(".");
        // Above a project in the home folder lies the user's own file, which needs no trust.
        let folders = cwd.ancestors().map(|folder| folder.join(".kimi-code"));
        let folders = folders.take_while(|folder| resolve(&folder.to_string_lossy()) != kimi_home);
        Self {
            project: Some(RuleFile::new(cwd.join(PROJECT_FILE))),
            kimi_candidates: folders.map(|folder| RuleFile::new(folder.join(KIMI_FILE))).collect(),
            user: [harness.config().path().into(), kimi_home.join(KIMI_FILE)].map(RuleFile::new).into(),
            is_replaced: false,
        }
    }

    /// Trusted or not.
    pub(crate) fn project(&self) -> Vec<Reading<'_>> {
        self.project.iter().chain(self.kimi_candidates.iter().find(|file| file.exists())).map(RuleFile::read).collect()
    }

    /// In rule order.
    pub(crate) fn in_force(&self, harness: &Harness) -> Vec<Reading<'_>> {
        let mut readings = if harness.config().trust() == Trust::Trusted { self.project() } else { Vec::new() };
        readings.extend(self.user.iter().map(RuleFile::read));
        for missing in readings.iter_mut().filter(|reading| self.is_replaced && !reading.path.exists()) {
            let cause = format!("{ONLY_FILE_VARIABLE} names {}, which does not exist", missing.path.display());
            missing.broken = Some(Error::config(cause).help("correct it or unset it; until then no hooks run"));
        }
        readings
    }
}
