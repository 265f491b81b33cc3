//! `swarm.nats` and `[nats]`. They say where the user's code is sent, so only the user's own file counts.

use std::path::PathBuf;

use reins_core::config::{Config, Table};
use reins_core::files::Source;
use reins_core::{Error, Result};
use serde::Deserialize;

use crate::{Keys, Server};

pub(crate) const TABLE: &str = "nats";

/// The rest of the table is the swarm module's.
#[derive(Default, PartialEq, Deserialize)]
struct SwarmTable {
    nats: Option<String>,
}

impl Table for SwarmTable {
    const NAME: &'static str = "swarm";
}

impl Table for Keys {
    const NAME: &'static str = TABLE;
}

impl Server {
    /// The server at `url`, or else at `swarm.nats` if that is set. `[nats]` fills in what `keys` leaves out.
    pub fn configured(config: &Config, url: Option<&str>, keys: Keys) -> Result<Option<Self>> {
        let url = match url {
            Some(url) => Some(url.into()),
            None => users_own::<SwarmTable>(config, "swarm.nats")?.nats,
        };
        let Some(url) = url else { return Ok(None) };
        let saved = users_own::<Keys>(config, "[nats]")?;
        let pick = |given: Option<PathBuf>, saved: Option<PathBuf>| {
            let saved = saved.map(|path| match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => config.path().with_file_name("").join(path),
            });
            given.or(saved).map(|path| path.canonicalize().map_err(Error::file("read", &path))).transpose()
        };
        let keys = Keys {
            creds: pick(keys.creds, saved.creds)?,
            tls_ca: pick(keys.tls_ca, saved.tls_ca)?,
            tls_cert: pick(keys.tls_cert, saved.tls_cert)?,
            tls_key: pick(keys.tls_key, saved.tls_key)?,
        };
        Self::new(&url, keys).map(Some)
    }
}

fn users_own<T: Table + PartialEq>(config: &Config, what: &str) -> Result<T> {
    let own: T = Source::read(config.path())?.table(T::NAME)?.unwrap_or_default();
    if own == *config.get::<T>()? {
        return Ok(own);
    }
    Err(Error::config(format!("this project's reins.toml sets {what}, but only you may say where your code is sent"))
        .help(format!("move it to {}", config.path().display())))
}
