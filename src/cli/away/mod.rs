use std::process::ExitCode;

use reins_core::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    Status,
}

pub async fn run(_: Command) -> Result<ExitCode> {
    Err(Error::usage("not built yet"))
}
