//! A real `nats-server` on loopback.

use std::fs::{self, File};
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::support::{program, until};

/// It is killed if dropped.
pub struct Nats {
    pub url: String,
    folder: TempDir,
    process: Option<Child>,
}

impl Nats {
    pub async fn start() -> Self {
        Self::with("jetstream {}").await
    }

    pub async fn with(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("config"), config).unwrap();
        let mut nats = Self { url: "nats://127.0.0.1:-1".into(), folder, process: None };
        nats.resume().await;
        nats
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// Starts it on the port and with the store that it had.
    pub async fn resume(&mut self) {
        let log = self.folder.path().join("log");
        let mut command = Command::new(program("nats-server"));
        command.current_dir(&self.folder).env("TMPDIR", self.folder.path()).stderr(File::create(&log).unwrap());
        command.args(["--config", "config", "--addr", "127.0.0.1", "--port", self.url.rsplit(':').next().unwrap()]);
        let process = self.process.insert(command.spawn().unwrap());
        until("nats-server to listen", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "nats-server exited:\n{log}");
            log.contains("Server is ready")
        })
        .await;
        let log = self.log();
        let address = log.split_once("client connections on ").unwrap().1.lines().next().unwrap();
        self.url = format!("nats://{address}");
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// How many bytes of users' trees it holds.
    pub async fn stored_bytes(&self) -> u64 {
        let jetstream = async_nats::jetstream::new(async_nats::connect(&self.url).await.unwrap());
        jetstream.get_stream("OBJ_reins-trees").await.unwrap().cached_info().state.bytes
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}
