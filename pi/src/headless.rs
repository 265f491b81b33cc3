//! A Pi that this program starts and drives, with the engine in this process.

use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use reins_core::text::for_terminal;
use reins_core::{Error, Exit, Harness, Result};
use tokio::net::UnixListener;
use tokio::process::{Child, Command};

use crate::{Engine, Options, serve};

const START_LIMIT: Duration = Duration::from_secs(60);
const EXIT_LIMIT: Duration = Duration::from_secs(10);

/// If this is dropped, Pi sees its input close and exits by itself.
pub struct Headless {
    pub harness: Harness,
    /// Pi, in RPC mode. Its stdout is discarded unless the command asked for it.
    pub process: Child,
    engine: Engine,
}

impl Headless {
    /// Starts `pi`, a command from [`Pi::with_bridge`](crate::Pi::with_bridge), with its output discarded.
    pub async fn start(mut pi: std::process::Command, options: Options) -> Result<Self> {
        pi.stdout(Stdio::null());
        Self::start_with_output(pi, options).await
    }

    /// As [`start`](Self::start), with stdout left as the command has it.
    pub async fn start_with_output(pi: std::process::Command, options: Options) -> Result<Self> {
        let failed = |error: std::io::Error| Error::host(format!("cannot start Pi: {error}"));
        // Only this user can enter the folder, and it is gone once Pi has connected.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("reins").permissions(private).tempdir().map_err(failed)?;
        let socket = folder.path().join("engine");
        let listener = UnixListener::bind(&socket).map_err(failed)?;
        let mut complaints = tempfile::tempfile().map_err(failed)?;
        let mut pi = Command::from(pi);
        pi.args(["--mode", "rpc"]).env("REINS_SOCKET", &socket);
        // In a group of its own, so that Ctrl-C reaches only this program, which then stops Pi in good order.
        pi.stdin(Stdio::piped()).stderr(complaints.try_clone().map_err(failed)?).process_group(0);
        let mut process = pi.spawn().map_err(failed)?;
        // Waiting for a child closes its input, unless that is held elsewhere.
        let input = process.stdin.take();
        let connection = tokio::select! {
            accepted = listener.accept() => accepted.map_err(failed)?.0,
            status = tokio::time::timeout(START_LIMIT, process.wait()) => {
                let what = if status.is_ok() { "exited as it started" } else { "did not start within a minute" };
                let _ = process.start_kill();
                let mut said = Vec::new();
                complaints.rewind().and_then(|()| complaints.read_to_end(&mut said)).map_err(failed)?;
                let said = for_terminal(&String::from_utf8_lossy(&said));
                return Err(Error::host(format!("Pi {what}: {}", said.trim()))
                    .help("run `reins` to see whether Pi works by itself; there, /login sets up a model"));
            }
        };
        process.stdin = input;
        let (input, output) = connection.into_split();
        let mut engine = serve(input, output, options);
        Ok(Self { harness: engine.harness().await?, process, engine })
    }

    /// Parks what still runs, and waits for Pi to exit.
    pub async fn stop(mut self) {
        self.harness.close(Exit::Quit).await;
        if tokio::time::timeout(EXIT_LIMIT, self.process.wait()).await.is_err() {
            let _ = self.process.kill().await;
        }
        self.engine.ended().await;
    }
}
