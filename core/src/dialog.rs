//! Asking the user, one dialog at a time.

use serde::Serialize;
use tokio::sync::MutexGuard;
use ts_rs::TS;

use crate::{Frontend, Result};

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
    pub(crate) frontend: &'a dyn Frontend,
    pub(crate) _turn: MutexGuard<'a, ()>,
}

impl Dialog<'_> {
    /// The index of the chosen option.
    pub async fn select(&self, title: &str, options: &[&str]) -> Result<Option<usize>> {
        self.choose(title, None, options).await
    }

    /// As [`select`](Self::select), after showing the whole of `document`.
    pub async fn review(&self, title: &str, document: &str, options: &[&str]) -> Result<Option<usize>> {
        self.choose(title, Some(document), options).await
    }

    pub async fn line(&self, title: &str) -> Result<Option<String>> {
        self.frontend.ask(Question::Line { title: crate::text::for_terminal(title) }).await
    }

    pub async fn edit(&self, title: &str, text: &str) -> Result<Option<String>> {
        self.frontend.ask(Question::Edit { title: crate::text::for_terminal(title), text: text.into() }).await
    }

    async fn choose(&self, title: &str, document: Option<&str>, options: &[&str]) -> Result<Option<usize>> {
        use crate::text::for_terminal;
        let options: Vec<_> = options.iter().copied().map(for_terminal).collect();
        let question = Question::Select {
            title: for_terminal(title),
            document: document.map(for_terminal),
            options: options.clone(),
        };
        Ok(self.frontend.ask(question).await?.and_then(|chosen| options.iter().position(|option| *option == chosen)))
    }
}
