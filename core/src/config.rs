//! `reins.toml`. Each module owns one table of it, and an edit applies at the next look.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::de::DeTable;

use crate::{Error, Result, text};

/// A table of the config file. A missing table is `Default`.
pub trait Table: DeserializeOwned + Default + Send + Sync + 'static {
    const NAME: &'static str;
}

/// Changes whenever the file does. `None` while there is no file.
type Stamp = Option<(SystemTime, u64)>;
type Parsed = Result<Arc<dyn Any + Send + Sync>>;

pub struct Config {
    path: PathBuf,
    parsed: Mutex<HashMap<TypeId, (Stamp, Parsed)>>,
}

impl Config {
    pub fn new(agent_dir: &Path) -> Self {
        Self { path: agent_dir.join("reins.toml"), parsed: Mutex::default() }
    }

    /// Costs one `stat` while the file is unchanged.
    pub fn get<T: Table>(&self) -> Result<Arc<T>> {
        let stamp = self.path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let known = parsed.get(&TypeId::of::<T>()).filter(|(seen, _)| *seen == stamp).map(|(_, table)| table.clone());
        let table = known.unwrap_or_else(|| {
            let table = self.parse::<T>().map(|table| Arc::new(table) as _);
            parsed.insert(TypeId::of::<T>(), (stamp, table.clone()));
            table
        });
        Ok(table?.downcast().expect("tables are filed under their own type"))
    }

    /// Fails on the first top-level name that is not `known`, so that a misspelt table is not silently ignored.
    pub(crate) fn check_names(&self, known: &[&str]) -> Result<()> {
        let text = self.text()?;
        let document = self.document(&text)?;
        document.keys().find(|name| !known.contains(&name.get_ref().as_ref())).map_or(Ok(()), |name| {
            let fault = self.fault(&text, Some(name.span()), &format!("`{}` is not a table of reins", name.get_ref()));
            Err(fault.help(format!("it is ignored; the tables are {}", known.join(", "))))
        })
    }

    fn parse<T: Table>(&self) -> Result<T> {
        let text = self.text()?;
        let Some(table) = self.document(&text)?.remove(T::NAME) else { return Ok(T::default()) };
        T::deserialize(table.into_deserializer()).map_err(|error| self.fault(&text, error.span(), error.message()))
    }

    fn text(&self) -> Result<String> {
        if self.path.exists() { text::read(&self.path) } else { Ok(String::new()) }
    }

    fn document<'a>(&self, text: &'a str) -> Result<DeTable<'a>> {
        DeTable::parse(text)
            .map(toml::Spanned::into_inner)
            .map_err(|error| self.fault(text, error.span(), error.message()))
    }

    fn fault(&self, text: &str, span: Option<Range<usize>>, message: &str) -> Error {
        let line = 1 + text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
        Error::config(format!("{}:{line}: {}", self.path.display(), message.trim()))
            .help("correct that line; it applies at once")
    }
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

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        size: u32,
    }

    impl Table for Sample {
        const NAME: &'static str = "sample";
    }

    fn saved(bytes: &str) -> (tempfile::TempDir, Config) {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::new(folder.path());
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
    fn a_misspelt_table_is_reported() {
        let error = saved("[sample]\n[Sample]").1.check_names(&["sample"]).unwrap_err();
        assert!(error.cause.ends_with("reins.toml:2: `Sample` is not a table of reins"), "{error}");
    }
}
