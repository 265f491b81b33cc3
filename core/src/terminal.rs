//! The user's terminal: what a host offers of it, and what modules may ask to have shown there.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use ts_rs::TS;

use crate::view::Line;
use crate::{Harness, Result};

#[async_trait]
pub trait Terminal: Send + Sync {
    fn viewport(&self) -> watch::Receiver<Viewport>;

    /// It shows once it is drawn on, and goes when it is dropped.
    fn open(&self, place: Place) -> Box<dyn Surface>;

    /// The footer's items, by key. The host no longer shows them itself.
    fn take_footer(&self) -> watch::Receiver<BTreeMap<String, String>>;

    fn dress_editor(&self, look: EditorLook);

    async fn editor_state(&self) -> Result<EditorState>;

    /// How long ago the user last pressed a key in a dialog or view of ours.
    fn since_last_key(&self) -> Option<Duration>;
}

#[async_trait]
pub trait Surface: Send {
    fn draw(&mut self, lines: &[Line]);

    /// Dropping the future loses no key.
    async fn key(&mut self) -> Key;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// Above the editor. Under a dialog, only its first line shows.
    Live,
    /// Below the editor.
    Footer,
    /// In the editor's place, with the keyboard.
    Dialog,
    /// Over the whole terminal, with the keyboard. It gives way to any dialog that opens later.
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, TS)]
pub struct Viewport {
    pub columns: usize,
    pub rows: usize,
    pub keys: KeyNames,
}

/// What the user has bound, for hints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, TS)]
pub struct KeyNames {
    pub up: String,
    pub down: String,
    pub page_up: String,
    pub page_down: String,
    pub confirm: String,
    pub cancel: String,
    pub expand: String,
}

/// The first six follow the user's keybindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Up,
    Down,
    PageUp,
    PageDown,
    Confirm,
    Cancel,
    Home,
    End,
    Tab,
    /// Lines, downwards.
    Wheel(i32),
    Char(char),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum EditorStyle {
    Plain,
    #[default]
    Boxed,
    Compact,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct EditorLook {
    pub style: EditorStyle,
    pub badge: Line,
    pub spinner: Vec<String>,
    pub tick_ms: u64,
    pub shows_model: bool,
    /// How many of the latest renders to time.
    pub timed_renders: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, TS)]
pub struct EditorState {
    /// Another extension's editor is in place, and is left there.
    pub is_foreign: bool,
    pub render_ms: Vec<f64>,
}

/// Options put to the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub title: String,
    /// Markdown, of any length, to be read first.
    pub document: Option<String>,
    pub options: Vec<String>,
    pub several: bool,
    pub fuse: Fuse,
}

/// What becomes of a choice that the user leaves unattended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fuse {
    #[default]
    None,
    /// It closes after `tui.idle_seconds`.
    Idle,
    /// It counts down from this, and whoever asked closes it.
    Callers(Duration),
}

/// Something of ours in the conversation, as the model sent or got it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Card {
    Call { tool: String, input: serde_json::Value },
    Result { text: String, is_error: bool },
    Message { topic: String, text: String },
}

/// Draws for the other modules. It is asked only where there is a terminal.
#[async_trait]
pub trait Presenter: Send + Sync {
    /// The positions of the chosen options: none if the user declines.
    async fn choose(&self, harness: &Harness, choice: Choice) -> Result<Vec<usize>>;

    /// Shows the task browser until the user closes it.
    async fn browse(&self, harness: &Harness) -> Result<()>;

    fn card(&self, harness: &Harness, card: &Card, width: usize, expanded: bool) -> Vec<Line>;
}

impl Harness {
    /// `None` where there is no terminal.
    pub fn presenter(&self) -> Option<&dyn Presenter> {
        self.frontend().terminal().and_then(|_| self.modules().iter().find_map(|module| module.presenter()))
    }
}
