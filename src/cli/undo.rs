use std::process::ExitCode;

use reins_core::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_: Arguments) -> Result<ExitCode> {
    Err(Error::usage("not built yet"))
}
