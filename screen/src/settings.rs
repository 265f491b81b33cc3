//! `[tui]` in `reins.toml`, over the peer's `muselinn-tui.json`. Each bad value falls back by itself.

use std::time::Duration;

use reins_core::config::Table;
use reins_core::files::Source;
use reins_core::terminal::EditorStyle;
use reins_core::text::one_line;
use reins_core::{Error, Harness};
use reins_tui::Spinner;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) const STYLES: [(&str, EditorStyle); 3] =
    [("boxed", EditorStyle::Boxed), ("compact", EditorStyle::Compact), ("plain", EditorStyle::Plain)];
pub(crate) const TIMING_VARIABLE: &str = "PI_MUSELINN_HARNESS_TUI_TIMING";
const SPINNER_VARIABLE: &str = "PI_MUSELINN_SPINNER";
const PEER_FILE: &str = "muselinn-tui.json";
/// Each of the peer's keys, with ours.
const PEER_KEYS: [(&str, &str); 2] = [("style", "style"), ("modelInBorder", "model_in_border")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) style: EditorStyle,
    pub(crate) model_in_border: bool,
    pub(crate) spinner: Spinner,
    /// The length of the idle fuse.
    pub(crate) idle: Option<Duration>,
    pub(crate) is_timed: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let idle = Some(Duration::from_secs(60));
        Self {
            style: EditorStyle::default(),
            model_in_border: false,
            spinner: Spinner::default(),
            idle,
            is_timed: false,
        }
    }
}

#[derive(Default, Deserialize)]
struct Written(Map<String, Value>);

/// The terminal.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used, since each bad value falls back by itself")]
pub(crate) struct Shape {
    /// The editor's frame. Default: "boxed".
    #[schemars(extend("enum" = STYLES.map(|(name, _)| name)))]
    style: Option<String>,
    /// Whether the frame names the model. Default: false.
    model_in_border: Option<bool>,
    /// Default: "braille".
    #[schemars(extend("enum" = Spinner::NAMED.map(|(name, _)| name)))]
    spinner: Option<String>,
    /// How long a picker stays open untouched; 0 is for ever. Default: 60.
    idle_seconds: Option<u64>,
}

impl Table for Written {
    const NAME: &'static str = crate::NAME;
}

impl Settings {
    /// Also returns what was wrong, and so was passed over.
    pub(crate) fn read(harness: &Harness) -> (Self, Vec<Error>) {
        let (mut settings, mut faults) = (Self::default(), Vec::new());
        let peer_files = [harness.agent_dir().join(PEER_FILE), harness.cwd().join(".pi").join(PEER_FILE)];
        for path in peer_files.iter().filter(|path| path.is_file()) {
            let written = Source::read(path).and_then(|source| source.json::<Written>());
            let Written(written) = written.map_err(|fault| faults.push(fault)).ok().flatten().unwrap_or_default();
            for (theirs, ours, value) in PEER_KEYS.iter().filter_map(|&(a, b)| Some((a, b, written.get(a)?))) {
                faults.extend(settings.set(ours, value, &format!("{theirs} in {}", path.display())));
            }
        }
        match harness.config().get::<Written>() {
            Ok(written) => {
                let set = |(key, value): (&String, _)| settings.set(key, value, &format!("tui.{key} in reins.toml"));
                faults.extend(written.0.iter().filter_map(set));
            }
            Err(fault) => faults.push(fault),
        }
        let variable = |name| std::env::var(name).ok().map(|value| value.trim().to_lowercase());
        if let Some(spinner) = variable(SPINNER_VARIABLE).filter(|spinner| !spinner.is_empty()) {
            settings.spinner = Spinner::default();
            faults.extend(settings.set("spinner", &spinner.into(), SPINNER_VARIABLE));
        }
        settings.is_timed = matches!(variable(TIMING_VARIABLE).as_deref(), Some("1" | "true" | "on"));
        (settings, faults)
    }

    /// Returns the fault in `value`, which was written at `place`, if it has one.
    fn set(&mut self, key: &str, value: &Value, place: &str) -> Option<Error> {
        let word = value.as_str().unwrap_or_default();
        let seconds = |seconds| (seconds > 0).then(|| Duration::from_secs(seconds));
        let (taken, remedy) = match key {
            "style" => (named(&STYLES, word).map(|style| self.style = style), "use boxed, compact or plain"),
            "spinner" => (
                named(&Spinner::NAMED, word).map(|spinner| self.spinner = spinner),
                "use braille, pulse, bounce or moon",
            ),
            "model_in_border" => (value.as_bool().map(|shown| self.model_in_border = shown), "use true or false"),
            "idle_seconds" => {
                (value.as_u64().map(|idle| self.idle = seconds(idle)), "use whole seconds, or 0 for never")
            }
            _ => (None, "the keys are style, model_in_border, spinner and idle_seconds"),
        };
        taken.is_none().then(|| {
            Error::config(format!("{place} is ignored: it is {}", one_line(&value.to_string(), 40))).help(remedy)
        })
    }
}

pub(crate) fn named<T: Copy>(names: &[(&str, T)], word: &str) -> Option<T> {
    names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim())).map(|&(_, it)| it)
}

pub(crate) fn name_of<T: PartialEq>(names: &[(&'static str, T)], wanted: &T) -> &'static str {
    names.iter().find(|(_, it)| it == wanted).map_or("", |&(name, _)| name)
}
