//! `reins doctor`: what is wrong, or would stall a run, before the user leaves. No model is asked.

use std::process::ExitCode;
use std::sync::Arc;

use async_trait::async_trait;
use reins_core::config::{Config, TableSpec};
use reins_core::text::{count, for_terminal};
use reins_core::{CommandSpec, Error, ErrorKind, Harness, Module, Result, ToolSpec, Trust, tables_of};
use reins_pi::Pi;
use serde_json::json;

use super::headless::Common;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  reins doctor --mode auto\n\nExit status: 0 no fault, though there may be warnings; 1 faults"
)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

#[derive(Default)]
struct Findings {
    pi: Option<String>,
    model: Option<String>,
    all: Vec<Error>,
}

pub async fn run(Arguments { common }: Arguments) -> Result<ExitCode> {
    let cwd = std::env::current_dir().map_err(Error::file("find", ".".as_ref()))?;
    let config = Config::new(&reins_pi::agent_dir()?, &cwd, Trust::Undecided);
    let mut found =
        Findings { all: config.faults(&tables_of(&pi_reins::Modules::default().all())), ..Findings::default() };
    if let Err(error) = examine_in_pi(&common, &mut found).await {
        found.all.push(Error { kind: ErrorKind::Host, ..error });
    }
    // Several modules may read one broken file.
    let mut seen = std::collections::HashSet::new();
    found.all.retain(|finding| seen.insert(finding.cause.clone()));
    let (warnings, faults): (Vec<_>, Vec<_>) = found.all.iter().partition(|finding| finding.kind == ErrorKind::Refused);
    super::print(&if common.json {
        let list = |all: &[&Error]| {
            all.iter().map(|one| json!({ "cause": one.cause, "remedy": one.remedy })).collect::<Vec<_>>()
        };
        let (faults, warnings) = (list(&faults), list(&warnings));
        format!("{:#}", json!({ "pi": found.pi, "model": found.model, "faults": faults, "warnings": warnings }))
    } else {
        let mut lines: Vec<_> = found.pi.iter().map(|pi| format!("Pi:    {pi}")).collect();
        lines.extend(found.model.iter().map(|model| format!("Model: {model}")));
        lines.extend(faults.iter().map(|fault| format!("\nfault: {fault}")));
        lines.extend(warnings.iter().map(|warning| format!("\nwarning: {warning}")));
        lines.push(format!("\n{}, {}.", count(faults.len(), "fault"), count(warnings.len(), "warning")));
        for_terminal(lines.join("\n").trim_start())
    })?;
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine_in_pi(common: &Common, found: &mut Findings) -> Result<()> {
    let Pi { version, program } = Pi::find(&reins_pi::data_dir()?)?;
    found.pi = Some(format!("{version}, at {}", program.display()));
    let modules = common.modules()?;
    let examined = modules.all();
    let dormant = examined.iter().filter(|module| module.name() != modules.clashes.name());
    let dormant = dormant.map(|module| Arc::new(Dormant(module.clone())) as Arc<dyn Module>);
    let flags: Vec<_> = common.model.iter().flat_map(|model| ["--model", model]).chain(["--no-session"]).collect();
    let running = dormant.chain([Arc::new(modules.clashes.clone()) as _]).collect();
    let pi = common.start_with(running, &flags, None, Arc::new(|_, _| {})).await?;
    let harness = &pi.harness;
    match usable_model(harness).await {
        Ok(model) => found.model = Some(model),
        Err(error) => found.all.push(error),
    }
    found.all.extend(harness.distrust());
    for module in &examined {
        found.all.extend(module.diagnose(harness).await);
    }
    pi.stop().await;
    Ok(())
}

async fn usable_model(harness: &Harness) -> Result<String> {
    let catalog = harness.host().catalog().await?;
    let model = catalog.primary.filter(|primary| catalog.available.iter().any(|known| known.model == primary.model));
    let none = || Error::config("Pi has no model with credentials").help("run `reins`, and type /login and /model");
    Ok(model.ok_or_else(none)?.model.to_string())
}

/// Reads a module's files, and lets it do nothing: no hook runs, and no job fires.
struct Dormant(Arc<dyn Module>);

#[async_trait]
impl Module for Dormant {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn migrations(&self) -> &'static [&'static str] {
        self.0.migrations()
    }

    fn tables(&self) -> Vec<TableSpec> {
        self.0.tables()
    }

    fn project_files(&self, harness: &Harness) -> Vec<std::path::PathBuf> {
        self.0.project_files(harness)
    }

    fn tools(&self) -> Vec<ToolSpec> {
        self.0.tools()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        self.0.commands()
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        self.0.open(harness)
    }
}
