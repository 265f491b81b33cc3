//! `reins.toml`: the user's and, over it, a trusted project's. Each module owns a table, and an edit applies at once.

mod spec;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;

pub use self::spec::{Amount, TableSpec, schema};
use crate::files::{Source, Stamp, write_atomically};
use crate::{Error, Result, Trust};

pub const PROJECT_FILE: &str = ".pi/reins.toml";

/// A table of the config file. A missing table is `Default`, and each file's part must be valid by itself.
pub trait Table: DeserializeOwned + Default + Send + Sync + 'static {
    const NAME: &'static str;
}

type Parsed = (Vec<Stamp>, Result<Arc<dyn Any + Send + Sync>>);

pub struct Config {
    path: PathBuf,
    project_path: PathBuf,
    trust: Mutex<Trust>,
    parsed: Mutex<HashMap<TypeId, Parsed>>,
}

impl Config {
    pub fn new(agent_dir: &Path, cwd: &Path, trust: Trust) -> Self {
        Self {
            path: agent_dir.join("reins.toml"),
            project_path: cwd.join(PROJECT_FILE),
            trust: Mutex::new(trust),
            parsed: Mutex::default(),
        }
    }

    /// The user's own file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn trust(&self) -> Trust {
        *self.trust.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn set_trust(&self, trust: Trust) {
        *self.trust.lock().unwrap_or_else(PoisonError::into_inner) = trust;
    }

    /// Costs a `stat` for each file while they are unchanged.
    pub fn get<T: Table>(&self) -> Result<Arc<T>> {
        let stamps: Vec<_> = self.files().map(Stamp::of).collect();
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let known = parsed.get(&TypeId::of::<T>()).filter(|(seen, _)| *seen == stamps).map(|(_, table)| table.clone());
        let table = known.unwrap_or_else(|| {
            let table = self.parse::<T>().map(|table| Arc::new(table) as _);
            parsed.insert(TypeId::of::<T>(), (stamps, table.clone()));
            table
        });
        Ok(table?.downcast().expect("tables are filed under their own type"))
    }

    /// Sets one value in the user's file, such as `["loop", "max_iterations"]`. Everything else in it stays as written.
    pub fn save(&self, keys: &[&str], value: impl Into<toml_edit::Value>) -> Result<()> {
        let source = Source::read(&self.path)?;
        let unreadable =
            |error: toml_edit::TomlError| source.fault(error.span().map_or(0, |span| span.start), error.message());
        let mut document: toml_edit::DocumentMut = source.text.parse().map_err(unreadable)?;
        let slot =
            keys.iter().try_fold(document.as_item_mut(), |item, key| item.or_insert(toml_edit::table()).get_mut(key));
        *slot.ok_or_else(|| source.fault(0, &format!("{} is not inside a table", keys.join("."))))? =
            toml_edit::value(value);
        write_atomically(&self.path, document.to_string().as_bytes())
    }

    /// Each top-level name that is not one of `tables`, so that a misspelt table is not silently ignored.
    pub(crate) fn stray_names(&self, tables: &[TableSpec]) -> Vec<Error> {
        each_fault(self.files(), |source| spec::stray_names(source, tables))
    }

    /// Everything that is wrong in the user's file and the project's, trusted or not.
    pub fn faults(&self, tables: &[TableSpec]) -> Vec<Error> {
        each_fault([&*self.path, &self.project_path].into_iter(), |source| {
            let in_tables = tables.iter().flat_map(|table| table.faults(source));
            Ok(spec::stray_names(source, tables)?.into_iter().chain(in_tables).collect())
        })
    }

    /// Weakest first.
    fn files(&self) -> impl Iterator<Item = &Path> {
        [self.path.as_path()].into_iter().chain((self.trust() == Trust::Trusted).then_some(self.project_path.as_path()))
    }

    fn parse<T: Table>(&self) -> Result<T> {
        let mut merged = toml::Table::new();
        for path in self.files() {
            let source = Source::read(path)?;
            // Read by itself first, while a fault still has a file and a line.
            source.table::<T>(T::NAME)?;
            overlay(&mut merged, source.table(T::NAME)?.unwrap_or_default());
        }
        if merged.is_empty() {
            return Ok(T::default());
        }
        merged.try_into().map_err(|error| {
            Error::config(format!("[{}] in the user's and the project's reins.toml clash: {error}", T::NAME))
        })
    }
}

fn each_fault<'a>(files: impl Iterator<Item = &'a Path>, find: impl Fn(&Source) -> Result<Vec<Error>>) -> Vec<Error> {
    files
        .flat_map(|path| Source::read(path).and_then(|source| find(&source)).unwrap_or_else(|fault| vec![fault]))
        .collect()
}

fn overlay(under: &mut toml::Table, over: toml::Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(toml::Value::Table(under)), toml::Value::Table(over)) => overlay(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}

/// Kimi Code's folder as the user would write it, for [`Host::resolve`](crate::Host::resolve).
pub fn kimi_home() -> String {
    std::env::var("KIMI_CODE_HOME").ok().filter(|home| !home.is_empty()).unwrap_or_else(|| "~/.kimi-code".into())
}

/// A whole number from the environment, which outranks the file.
pub fn number_from_env(name: &str) -> Result<Option<u64>> {
    let Some(value) = std::env::var(name).ok().filter(|value| !value.trim().is_empty()) else { return Ok(None) };
    let fault = |_| Error::config(format!("{name} is {value:?}, not a whole number")).help("correct it or unset it");
    value.trim().parse().map(Some).map_err(fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        size: u32,
    }

    impl Table for Sample {
        const NAME: &'static str = "sample";
    }

    fn saved(bytes: &str) -> (tempfile::TempDir, Config) {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::new(folder.path(), folder.path(), Trust::Undecided);
        std::fs::write(&config.path, bytes).unwrap();
        (folder, config)
    }

    #[test]
    fn an_edit_applies_at_the_next_look() {
        let (_folder, config) = saved("\u{feff}[sample]\r\n\r\nsize = 1\r\n");
        assert_eq!(config.get::<Sample>().unwrap().size, 1);
        std::fs::write(&config.path, "sample.size = 20").unwrap();
        assert_eq!(config.get::<Sample>().unwrap().size, 20);
        std::fs::remove_file(&config.path).unwrap();
        assert_eq!(config.get::<Sample>().unwrap().size, 0);
    }

    #[test]
    fn a_project_outranks_the_user_only_once_it_is_trusted() {
        let (_folder, config) = saved("[sample]\nsize = 1");
        write_atomically(&config.project_path, b"[sample]\nsize = 2").unwrap();
        assert_eq!(config.get::<Sample>().unwrap().size, 1);
        config.set_trust(Trust::Trusted);
        assert_eq!(config.get::<Sample>().unwrap().size, 2);
    }

    #[test]
    fn saving_keeps_comments_and_unknown_keys() {
        let (_folder, config) = saved("# mine\n[other]\nkey = 1\n");
        config.save(&["sample", "size"], 3).unwrap();
        assert_eq!(std::fs::read_to_string(&config.path).unwrap(), "# mine\n[other]\nkey = 1\n\n[sample]\nsize = 3\n");
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, fault) in [
            ("[sample]\n\nsise = 1", "reins.toml:3: unknown field `sise`, expected `size`"),
            ("[sample]\nsize = 'big'", "reins.toml:2: invalid type"),
            ("\n[sample", "reins.toml:2: "),
        ] {
            let error = saved(text).1.get::<Sample>().unwrap_err();
            assert!(error.cause.contains(fault), "{error}");
        }
    }

    #[test]
    fn every_misspelt_table_and_bad_key_is_reported_on_its_line() {
        let (_folder, config) = saved("[Sample]\n[sample]\nsise = 1\nsize = 'big'\n[other]");
        let faults = config.faults(&[TableSpec::of::<Sample>()]);
        let mut lines: Vec<_> =
            faults.iter().map(|fault| &fault.cause.split_once("reins.toml:").unwrap().1[..16]).collect();
        lines.sort_unstable();
        assert_eq!(lines, ["1: `Sample` is n", "3: unknown field", "4: invalid type:", "5: `other` is no"]);
    }
}
