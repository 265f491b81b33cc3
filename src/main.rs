//! The `reins` program: parses the command line and hands over to `cli`.

mod cli;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use reins_core::text::for_terminal;
use reins_core::{ErrorKind, Result};

use crate::cli::log::Log;

/// Hand the Pi coding agent hours of work and walk away. With no command, runs Pi with reins loaded.
#[derive(Parser)]
#[command(name = "reins", version, after_help = "Example:\n  reins demo")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run Pi with reins loaded; arguments, stdio and exit status pass straight through
    #[command(after_help = "Example:\n  reins pi -p \"Review every file in src/ with a swarm\"")]
    Pi {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Work toward an objective until it is met, with nobody watching
    Goal(Box<cli::goal::Arguments>),
    /// Run one subagent for each line of a file, with no parent model call
    Swarm(Box<cli::swarm::Arguments>),
    #[command(flatten)]
    Away(cli::away::Command),
    /// List the snapshots of this repository, show what changed since one, or restore it
    Undo(cli::undo::Arguments),
    /// Find the work that you keep repeating, in your agents' chat histories
    Find(cli::find::Arguments),
    /// Schedule prompts that fire with Pi closed
    Cron(cli::cron::Arguments),
    /// Fire detached cron jobs and carry on detached work; with no command, runs in the foreground
    Daemon(cli::daemon::Arguments),
    /// Lend this machine to swarms, through a NATS server
    #[cfg(feature = "remote")]
    Worker(cli::remote::Arguments),
    /// Say how a shell command would be judged, without running it
    Check(cli::check::Arguments),
    /// Check Pi, the model, and every settings, rule, hook, skill and agent file
    Doctor(Box<cli::doctor::Arguments>),
    /// Print the JSON Schema of reins.toml, for an editor
    #[command(after_help = "Example:\n  reins schema > ~/.pi/agent/reins.schema.json")]
    Schema,
    /// Print Tab completions for a shell
    Completions(cli::completions::Arguments),
    /// Watch reins fix a scratch repository, on real Pi with a scripted model; needs no account
    Demo(cli::demo::Arguments),
    /// Make plain `pi` load reins
    #[command(after_help = "Example:\n  reins install && pi")]
    Install,
    /// Undo `reins install`; settings and stored work stay
    #[command(after_help = "Example:\n  reins uninstall")]
    Uninstall,
    /// Serve the bridge on stdio
    #[command(hide = true)]
    Engine { agent_dir: PathBuf },
    /// End the processes of workers whose engine is gone for good
    #[command(hide = true)]
    EndWorkers { transcripts: PathBuf },
}

impl Command {
    fn log(&self) -> Option<Log> {
        let (agent_dir, name, echo) = match self {
            Self::Engine { agent_dir } => (agent_dir.clone(), "engine.log", false),
            Self::Daemon(_) => (reins_pi::agent_dir().ok()?, "daemon.log", std::io::stderr().is_terminal()),
            _ => (reins_pi::agent_dir().ok()?, "engine.log", false),
        };
        Some(Log { path: agent_dir.join("reins").join(name), echo })
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {}", for_terminal(&error.to_string()));
        ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
    })
}

fn run() -> Result<ExitCode> {
    // Taken before clap sees them, which would keep `--help` and `--` for itself.
    let raw: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some((_, arguments)) = raw.split_first().filter(|(command, _)| *command == "pi") {
        return cli::pi::run(arguments);
    }
    let command = Cli::parse().command.unwrap_or(Command::Pi { arguments: Vec::new() });
    command.log().into_iter().for_each(Log::start);
    match command {
        Command::Pi { arguments } => cli::pi::run(&arguments),
        Command::Swarm(arguments) => cli::block_on(cli::swarm::run(*arguments)),
        Command::Goal(arguments) => cli::block_on(cli::goal::run(*arguments)),
        Command::Away(command) => cli::block_on(cli::away::run(command)),
        Command::Undo(arguments) => cli::block_on(cli::undo::run(arguments)),
        Command::Find(arguments) => cli::find::run(arguments),
        Command::Cron(arguments) => cli::block_on(cli::cron::run(arguments)),
        Command::Daemon(arguments) => cli::block_on(cli::daemon::run(arguments)),
        #[cfg(feature = "remote")]
        Command::Worker(arguments) => cli::block_on(cli::remote::run(arguments)),
        Command::Check(arguments) => cli::check::run(arguments),
        Command::Doctor(arguments) => cli::block_on(cli::doctor::run(*arguments)),
        Command::Schema => {
            let schema = reins_core::config::schema(&reins_core::tables_of(&pi_reins::Modules::default().all()));
            cli::print(&format!("{schema:#}")).map(|()| ExitCode::SUCCESS)
        }
        Command::Completions(arguments) => cli::completions::run(arguments, &Cli::command()),
        Command::Demo(arguments) => cli::block_on(cli::demo::run(arguments)),
        Command::Install => cli::pi::install(),
        Command::Uninstall => cli::pi::uninstall(),
        Command::Engine { .. } => cli::block_on(cli::engine::run()),
        Command::EndWorkers { transcripts } => {
            reins_pi::end_worker_processes(&[transcripts]);
            Ok(ExitCode::SUCCESS)
        }
    }
}
