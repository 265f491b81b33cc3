//! A line of JSON, read only as deep as is asked for. Formats change, so a field of another type is just absent.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Times before this many milliseconds, in 1973, are taken to be in seconds.
const FIRST_MILLISECOND: f64 = 1e11;

#[derive(Default, Deserialize)]
pub(super) struct Record<'a>(#[serde(borrow)] BTreeMap<&'a str, &'a RawValue>);

impl<'a> Record<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !matches!(value.get(), "null" | "false"))
    }

    pub(super) fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// A string with no escapes, such as a type or an id. Otherwise empty.
    pub(super) fn word(&self, key: &str) -> &'a str {
        self.get(key).unwrap_or_default()
    }

    pub(super) fn inner(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    pub(super) fn time(&self, key: &str) -> Option<Timestamp> {
        self.word(key).parse().ok().or_else(|| {
            let number: f64 = self.get(key)?;
            Timestamp::from_millisecond(if number < FIRST_MILLISECOND { number * 1000.0 } else { number } as i64).ok()
        })
    }

    /// A string, or the text parts of an array.
    pub(super) fn texts(&self, key: &str) -> Vec<String> {
        let text_of = |part: &RawValue| match Record::parse(part.get()) {
            Some(part) => matches!(part.word("type"), "text" | "input_text" | "").then(|| part.get("text"))?,
            None => serde_json::from_str(part.get()).ok(),
        };
        match self.0.get(key) {
            Some(parts) if parts.get().starts_with('[') => {
                self.get::<Vec<&RawValue>>(key).into_iter().flatten().filter_map(text_of).collect()
            }
            _ => Vec::from_iter(self.get(key)),
        }
    }
}
