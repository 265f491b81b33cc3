//! `reins undo`: the snapshots of the repository around the working folder. It needs neither Pi nor a model.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jiff::Timestamp;
use reins_core::Result;
use reins_core::text::for_terminal;
use reins_undo::History;
use serde_json::{Value, json};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins undo\n  reins undo diff last\n  reins undo restore 3f2a9c1b src/\n\n\
    Exit status: 0 done, 1 some files not restored, 2 bad usage")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the snapshots, newest first; the default
    #[command(after_help = "Example:\n  reins undo list --json")]
    List,
    /// Show what has changed since a snapshot
    #[command(after_help = "Example:\n  reins undo diff last src/")]
    Diff {
        #[arg(default_value = "last")]
        id: String,
        /// Only these files and folders
        paths: Vec<PathBuf>,
    },
    /// Put files back as a snapshot has them, after a snapshot of the present
    #[command(after_help = "Example:\n  reins undo restore 3f2a9c1b src/main.rs")]
    Restore {
        /// An id from the list, or `last`
        id: String,
        /// Only these files and folders
        paths: Vec<PathBuf>,
    },
    /// Take a snapshot now
    #[command(after_help = "Example:\n  reins undo save 'the upgrade'")]
    Save {
        /// What you are about to do
        #[arg(default_value = "your next step")]
        before: String,
    },
}

pub async fn run(Arguments { command, json }: Arguments) -> Result<ExitCode> {
    let history = History::open(Path::new(".")).await?;
    let show = |text: &dyn Display, value: Value| {
        super::print(&if json { format!("{value:#}") } else { for_terminal(&text.to_string()) })
    };
    match command.unwrap_or(Command::List) {
        Command::List => show(&history.listing()?, json!(history.list()?))?,
        Command::Diff { id, paths } => {
            let snapshot = history.find(&id)?;
            let diff = history.diff(&snapshot, &paths)?;
            let unchanged = format!("Nothing has changed since {}.", snapshot.id);
            show(if diff.is_empty() { &unchanged } else { &diff }, json!({ "snapshot": snapshot, "diff": diff }))?;
        }
        Command::Restore { id, paths } => {
            let restored = history.restore(history.find(&id)?, &paths, Timestamp::now())?;
            show(&restored, json!(restored))?;
            if !restored.skipped.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Save { before } => {
            let snapshot = history.take(&before, Timestamp::now())?;
            show(&snapshot, json!(snapshot))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
