//! Explains the tools and commands that another extension has too. Pi would settle them without a word.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use reins_core::{Error, Extension, Harness, Module, Result, StartReason};

/// The module that warns of name clashes.
#[derive(Clone, Default)]
pub struct Clashes(Arc<OnceLock<Vec<Error>>>);

#[async_trait]
impl Module for Clashes {
    fn name(&self) -> &'static str {
        "clashes"
    }

    /// This comes before our own tools are registered, after which Pi would list only one of each name.
    async fn recover(&self, harness: &Harness, _reason: StartReason) -> Result<()> {
        let others = harness.frontend().other_extensions().await?;
        for clash in self.0.get_or_init(|| others.iter().filter_map(|other| clash(harness, other)).collect()) {
            harness.warn_once::<()>(Err(clash.clone()));
        }
        Ok(())
    }

    async fn diagnose(&self, _harness: &Harness) -> Vec<Error> {
        self.0.get().cloned().unwrap_or_default()
    }
}

fn clash(harness: &Harness, other: &Extension) -> Option<Error> {
    let tools = harness.tools().into_iter().map(|tool| tool.name).filter(|name| other.tools.contains(name));
    let tools = tools.map(|name| format!("the tool {name}: the model gets only that of the one loaded first"));
    let commands = harness.commands().into_iter().map(|spec| spec.name).filter(|name| other.commands.contains(name));
    let commands = commands.map(|name| format!("/{name}: type /{name}:1 or /{name}:2, in the order of loading"));
    let shared: Vec<_> = tools.chain(commands).collect();
    (!shared.is_empty()).then(|| {
        Error::config(format!("{} uses names that reins uses too\n  {}", other.path.display(), shared.join("\n  ")))
            .help("turn one of the two off with `pi config`. Started as `reins`, Pi loads reins first")
    })
}
