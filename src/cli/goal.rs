//! `reins goal`: a headless goal.

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: super::headless::Common,
}

pub async fn run(_arguments: Arguments) -> reins_core::Result<std::process::ExitCode> {
    Err(reins_core::Error::usage("goals are not available yet"))
}
