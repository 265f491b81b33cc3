//! `[loop]` in `reins.toml`, over the peer's `pi-loop.json`.

use std::path::PathBuf;

use reins_core::config::{Amount, Table};
use reins_core::files::{Source, write_atomically};
use reins_core::{Error, Harness, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::values::{Cap, Span, Threshold};

/// Has the shape of `pi-loop.json`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub(crate) struct Settings {
    pub(crate) max_iterations: Cap,
    pub(crate) max_loop_duration: Span,
    pub(crate) compaction: Compaction,
    pub(crate) poke_preamble: Option<String>,
    pub(crate) inline_invocation: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub(crate) struct Compaction {
    pub(crate) enabled: bool,
    pub(crate) threshold: Threshold,
    pub(crate) post_compact_continuation: bool,
    pub(crate) instructions: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_iterations: Cap::Wakes(25),
            max_loop_duration: Span::WEEK,
            compaction: Compaction::default(),
            poke_preamble: None,
            inline_invocation: true,
        }
    }
}

impl Default for Compaction {
    fn default() -> Self {
        Self { enabled: true, threshold: Threshold::At(0.7), post_compact_continuation: true, instructions: None }
    }
}

/// `/loop`. It outranks `pi-loop.json`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Overrides {
    /// The most wakes, or "unlimited". Default: 25.
    #[schemars(with = "Option<Amount>")]
    max_iterations: Option<Cap>,
    /// How long a loop lasts. Default: "7d".
    #[schemars(with = "Option<String>")]
    max_duration: Option<Span>,
    compaction: CompactionOverrides,
    /// Text that opens each wake, in place of the built-in one.
    poke_preamble: Option<String>,
    /// Whether `/loop` is recognised inside a message. Default: true.
    inline_invocation: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CompactionOverrides {
    /// Whether a loop compacts the conversation before it is full. Default: true.
    enabled: Option<bool>,
    /// The share of the context at which it does, or "off". Default: "70%".
    #[schemars(with = "Option<Amount>")]
    threshold: Option<Threshold>,
    /// Whether the agent is woken after that. Default: true.
    continuation: Option<bool>,
    /// What the summary is to keep, in place of the built-in text.
    instructions: Option<String>,
}

impl Table for Overrides {
    const NAME: &'static str = crate::NAME;
}

fn peer_file(harness: &Harness) -> Result<Source> {
    Source::read(&harness.agent_dir().join("pi-loop.json"))
}

impl Settings {
    pub(crate) fn of(harness: &Harness) -> Result<Self> {
        let peer: Self = peer_file(harness)?.json()?.unwrap_or_default();
        let ours = harness.config().get::<Overrides>()?;
        // TOML has no null, so a blank text stands for the built-in one.
        let text = |ours: &Option<String>, peer| ours.clone().or(peer).filter(|text| !text.trim().is_empty());
        Ok(Self {
            max_iterations: ours.max_iterations.unwrap_or(peer.max_iterations),
            max_loop_duration: ours.max_duration.unwrap_or(peer.max_loop_duration),
            compaction: Compaction {
                enabled: ours.compaction.enabled.unwrap_or(peer.compaction.enabled),
                threshold: ours.compaction.threshold.unwrap_or(peer.compaction.threshold),
                post_compact_continuation: ours
                    .compaction
                    .continuation
                    .unwrap_or(peer.compaction.post_compact_continuation),
                instructions: text(&ours.compaction.instructions, peer.compaction.instructions),
            },
            poke_preamble: text(&ours.poke_preamble, peer.poke_preamble),
            inline_invocation: ours.inline_invocation.unwrap_or(peer.inline_invocation),
        })
    }

    /// For a loop that is already running: a broken file is reported, and does not stop it.
    pub(crate) fn or_default(harness: &Harness) -> Self {
        harness.warn_once(Self::of(harness)).unwrap_or_default()
    }

    /// `own` is the loop's `--compact-at`.
    pub(crate) fn threshold(&self, own: Option<Threshold>) -> Threshold {
        own.unwrap_or(if self.compaction.enabled { self.compaction.threshold } else { Threshold::Off })
    }
}

/// The dotted names of one setting.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub(crate) ours: &'static str,
    pub(crate) peers: &'static str,
}

impl Key {
    /// Saves to `pi-loop.json` if the user keeps one and it would count there. Returns the file.
    pub(crate) fn save(self, harness: &Harness, value: Value) -> Result<PathBuf> {
        let (config, peer) = (harness.config(), peer_file(harness)?);
        let table: Value = Source::read(config.path())?.table(crate::NAME)?.unwrap_or_default();
        if peer.path.exists() && self.ours.split('.').try_fold(&table, |table, key| table.get(key)).is_none() {
            return self.save_for_peer(&peer, value).map(|()| peer.path);
        }
        let keys: Vec<_> = [crate::NAME].into_iter().chain(self.ours.split('.')).collect();
        match value {
            Value::Bool(on) => config.save(&keys, on),
            Value::Number(number) => match number.as_i64() {
                Some(whole) => config.save(&keys, whole),
                None => config.save(&keys, number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => config.save(&keys, text),
            _ => config.save(&keys, Cap::Unlimited.to_string()),
        }?;
        Ok(config.path().into())
    }

    fn save_for_peer(self, peer: &Source, value: Value) -> Result<()> {
        let mut document = Value::Object(peer.json()?.unwrap_or_default());
        let slot = self.peers.split('.').try_fold(&mut document, |object, key| {
            Some(object.as_object_mut()?.entry(key).or_insert(Map::new().into()))
        });
        let misplaced = || Error::config(format!("{} has no place for {}", peer.path.display(), self.peers));
        *slot.ok_or_else(misplaced)? = if value == "" { Value::Null } else { value };
        write_atomically(&peer.path, format!("{document:#}\n").as_bytes())
    }
}
