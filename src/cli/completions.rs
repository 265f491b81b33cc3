//! `reins completions`.

use std::process::ExitCode;

use clap::Command;
use clap_complete::Shell;
use reins_core::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins completions fish > ~/.config/fish/completions/reins.fish")]
pub struct Arguments {
    /// The shell that is to load them
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, all: &Command) -> Result<ExitCode> {
    // The generators would offer hidden commands too.
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut reins = Command::new("reins").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut reins, "reins", &mut script);
    super::print(String::from_utf8_lossy(&script).trim_end()).map(|()| ExitCode::SUCCESS)
}
