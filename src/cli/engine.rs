//! `reins engine`: the child that the bridge starts.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::ExitCode;

use pi_reins::Modules;
use reins_core::{Error, Result};
use reins_pi::{Options, serve};
use rustix::process::Signal;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

pub async fn run() -> Result<ExitCode> {
    // A write past `ulimit -f` then fails as on a full disk, where it would otherwise end the process.
    let _ = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()));
    // tokio's own stdio hands every read and write to another thread, which would double each round trip.
    let own = |stream: BorrowedFd<'_>| {
        let stream = stream.try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&stream, true)?;
        Ok::<_, io::Error>(stream)
    };
    let pipes = own(io::stdin().as_fd())
        .and_then(pipe::Receiver::from_owned_fd_unchecked)
        .and_then(|input| Ok((input, pipe::Sender::from_owned_fd_unchecked(own(io::stdout().as_fd())?)?)));
    let (input, output) = pipes.map_err(|error| Error::usage(format!("only Pi should start the engine: {error}")))?;
    serve(input, output, Options { modules: Modules::default().all(), ..Options::default() }).ended().await;
    Ok(ExitCode::SUCCESS)
}
