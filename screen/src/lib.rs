//! Live views, dialogs, the task browser and the editor's frame. It drives `reins-tui`'s widgets on the terminal.

mod browsing;
mod canvas;
mod command;
mod dialogs;
mod live;
mod roster;
mod settings;
mod transcript;

use std::sync::Arc;

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::terminal::{Card, Choice, Presenter, Terminal, Viewport};
use reins_core::view::Line;
use reins_core::{CommandSpec, Error, Harness, Module, Result, SessionEvent};
use tokio::sync::watch;

use crate::settings::Settings;

const NAME: &str = "tui";

/// The screen module. Clones share everything.
#[derive(Clone, Default)]
pub struct Screen {
    /// As they were last read.
    settings: watch::Sender<Settings>,
}

impl Screen {
    /// Reads the settings afresh, and has the live views follow them.
    fn settings(&self, harness: &Harness) -> Settings {
        let (settings, faults) = Settings::read(harness);
        for fault in faults {
            harness.warn_once::<()>(Err(fault));
        }
        self.settings.send_if_modified(|last| std::mem::replace(last, settings) != settings);
        settings
    }
}

fn terminal(harness: &Harness) -> Result<Arc<dyn Terminal>> {
    harness.frontend().terminal().ok_or_else(|| Error::refused("this needs a terminal").help("run Pi in one"))
}

#[async_trait]
impl Module for Screen {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::shaped::<settings::Shape>(NAME)]
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![command::spec()]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        if let Some(terminal) = harness.frontend().terminal() {
            self.settings(harness);
            live::start(harness, terminal, self.settings.subscribe());
        }
        Ok(())
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        command::run(self, harness, arguments).await
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if matches!(event, SessionEvent::Commanded | SessionEvent::Prompted(_)) && terminal(harness).is_ok() {
            self.settings(harness);
        }
        Ok(())
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        Settings::read(harness).1
    }

    fn presenter(&self) -> Option<&dyn Presenter> {
        Some(self)
    }
}

#[async_trait]
impl Presenter for Screen {
    async fn choose(&self, harness: &Harness, choice: Choice) -> Result<Vec<usize>> {
        dialogs::choose(harness, choice, self.settings(harness).idle).await
    }

    async fn browse(&self, harness: &Harness) -> Result<()> {
        browsing::browse(harness, self.settings(harness).idle).await
    }

    fn card(&self, harness: &Harness, card: &Card, width: usize, expanded: bool) -> Vec<Line> {
        let viewport = terminal(harness).map(|terminal| terminal.viewport().borrow().clone()).unwrap_or_default();
        reins_tui::card::draw(card, &Viewport { columns: width, ..viewport }, expanded)
    }
}
