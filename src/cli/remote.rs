//! `reins worker`, and the flags that name a NATS server.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use reins_core::config::Config;
use reins_core::{Error, Result, Trust};
use reins_pi::{Headless, Options};
use reins_remote::{Keys, Server, Worker};

use super::headless::on_signal;

#[derive(clap::Args)]
#[command(next_help_heading = "Other machines")]
pub struct ServerFlags {
    /// The NATS server, such as nats://127.0.0.1:4222 or tls://nats.example.com [default: swarm.nats]
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// A NATS .creds file, or a file that holds an NKey seed
    #[arg(long, value_name = "FILE")]
    creds: Option<PathBuf>,
    /// The certificates to trust for the server [default: the system's]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

impl ServerFlags {
    /// As `--flag=value`. What comes before an `@` in the URL is a secret, and is left for the user to type.
    pub fn to_repeat(&self) -> Vec<String> {
        let url = self.nats.as_ref().map(|url| format!("--nats={}", if url.contains('@') { "URL" } else { url }));
        let files = [
            ("creds", &self.creds),
            ("tls-ca", &self.tls_ca),
            ("tls-cert", &self.tls_cert),
            ("tls-key", &self.tls_key),
        ];
        let files = files.into_iter().filter_map(|(flag, path)| Some(format!("--{flag}={}", path.as_ref()?.display())));
        url.into_iter().chain(files).collect()
    }

    /// `None` if neither the flags nor the user's config name one.
    pub fn server(&self) -> Result<Option<Server>> {
        let agent_dir = reins_pi::agent_dir()?;
        let keys = Keys {
            creds: self.creds.clone(),
            tls_ca: self.tls_ca.clone(),
            tls_cert: self.tls_cert.clone(),
            tls_key: self.tls_key.clone(),
        };
        Server::configured(&Config::new(&agent_dir, &agent_dir, Trust::Untrusted), self.nats.as_deref(), keys)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins worker --nats tls://nats.example.com --creds worker.creds --slots 8\n\n\
    Whoever may publish members at that server can run code here, as you.")]
pub struct Arguments {
    /// How many members run here at once, up to 128
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..=128))]
    slots: u16,
    /// Where members' copies of the tree go [default: workers, in REINS_DATA_DIR]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(Arguments { slots, dir, server }: Arguments) -> Result<ExitCode> {
    let server = server.server()?.ok_or_else(|| {
        Error::usage("a worker needs a server").help("give --nats URL, or set swarm.nats in reins.toml")
    })?;
    let dir = dir.map_or_else(|| reins_pi::data_dir().map(|data| data.join("workers")), Ok)?;
    let worker = Worker::connect(&server, &dir).await?;
    let mut pi = super::pi::command(&["--no-session".into()])?;
    pi.current_dir(worker.folder());
    let notices = Arc::new(|_, text: &str| eprintln!("{text}"));
    let pi = Headless::start(pi, Options { notices: Some(notices), ..Options::default() }).await?;
    let name = format!("{}/{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id());
    let served = worker.serve(&pi.harness, &name, slots.into(), &on_signal()?).await;
    pi.stop().await;
    served.map(|()| ExitCode::SUCCESS)
}
