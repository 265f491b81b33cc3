//! Asking the user, one dialog at a time.

use std::time::Duration;

use serde::Serialize;
use tokio::sync::MutexGuard;
use ts_rs::TS;

use crate::terminal::{Choice, Fuse};
use crate::text::for_terminal;
use crate::{Harness, Result};

const ALL: &str = "All of them";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// The answer is one of the options. `document` is Markdown, of any length, to be read first.
    Select {
        title: String,
        document: Option<String>,
        options: Vec<String>,
    },
    Line {
        title: String,
    },
    Edit {
        title: String,
        text: String,
    },
}

/// The user's attention. Others queue until it is dropped, so follow-up questions are not interrupted.
///
/// Each question gives `None` if the user declines it or nobody can be asked. Dropping its future closes it.
pub struct Dialog<'a> {
    harness: &'a Harness,
    fuse: Fuse,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> Dialog<'a> {
    pub(crate) fn new(harness: &'a Harness, turn: MutexGuard<'a, ()>) -> Self {
        Self { harness, fuse: Fuse::None, _turn: turn }
    }

    /// Has its choices count down from `timeout` after each key, for a caller that will drop it then.
    #[must_use]
    pub fn counting_down(self, timeout: Option<Duration>) -> Self {
        Self { fuse: timeout.map_or(Fuse::None, Fuse::Callers), ..self }
    }

    /// The index of the chosen option.
    pub async fn select(&self, title: &str, options: &[&str]) -> Result<Option<usize>> {
        Ok(self.choose(self.choice(title, options)).await?.pop())
    }

    /// As [`select`](Self::select), for a menu that the user opened: left idle in a terminal, it closes itself.
    pub async fn pick(&self, title: &str, options: &[&str]) -> Result<Option<usize>> {
        Ok(self.choose(Choice { fuse: Fuse::Idle, ..self.choice(title, options) }).await?.pop())
    }

    /// As [`pick`](Self::pick), for any number of the options. With no terminal, the user can take one or all.
    pub async fn pick_several(&self, title: &str, options: &[&str]) -> Result<Vec<usize>> {
        self.choose(Choice { fuse: Fuse::Idle, several: true, ..self.choice(title, options) }).await
    }

    /// As [`select`](Self::select), after showing the whole of `document`.
    pub async fn review(&self, title: &str, document: &str, options: &[&str]) -> Result<Option<usize>> {
        Ok(self.choose(Choice { document: Some(for_terminal(document)), ..self.choice(title, options) }).await?.pop())
    }

    pub async fn line(&self, title: &str) -> Result<Option<String>> {
        self.harness.frontend().ask(Question::Line { title: for_terminal(title) }).await
    }

    pub async fn edit(&self, title: &str, text: &str) -> Result<Option<String>> {
        self.harness.frontend().ask(Question::Edit { title: for_terminal(title), text: text.into() }).await
    }

    fn choice(&self, title: &str, options: &[&str]) -> Choice {
        let options = options.iter().copied().map(for_terminal).collect();
        Choice { title: for_terminal(title), options, fuse: self.fuse, ..Choice::default() }
    }

    async fn choose(&self, choice: Choice) -> Result<Vec<usize>> {
        if let Some(presenter) = self.harness.presenter() {
            return presenter.choose(self.harness, choice).await;
        }
        let Choice { title, document, mut options, several, .. } = choice;
        let count = options.len();
        options.extend((several && count > 1).then(|| ALL.into()));
        let answer =
            self.harness.frontend().ask(Question::Select { title, document, options: options.clone() }).await?;
        Ok(match options.iter().position(|option| Some(option) == answer.as_ref()) {
            Some(chosen) if chosen == count => (0..count).collect(),
            chosen => chosen.into_iter().collect(),
        })
    }
}
