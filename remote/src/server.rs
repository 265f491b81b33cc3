//! Which NATS server to use, whether it is safe to, and connecting to it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;
use reins_core::{Error, Result, text};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

const CONNECT_LIMIT: Duration = Duration::from_secs(4);
/// Well within the silence after which a peer is given up.
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// The files for a NATS server's credentials and TLS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    /// A NATS `.creds` file, or a file that holds an NKey seed.
    pub creds: Option<PathBuf>,
    /// The certificates to trust, in place of the system's.
    pub tls_ca: Option<PathBuf>,
    /// A client certificate.
    pub tls_cert: Option<PathBuf>,
    /// The private key of that certificate.
    pub tls_key: Option<PathBuf>,
}

/// A NATS server that is safe to use: on loopback, or reached with both TLS and credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    address: ServerAddr,
    keys: Keys,
}

/// Leaves out any password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = self.address.clone().into_inner();
        write!(f, "{}://{}:{}", url.scheme(), url.host_str().unwrap_or_default(), self.address.port())
    }
}

impl Server {
    /// Judges the address alone: nothing is looked up or connected to.
    pub fn new(url: &str, keys: Keys) -> Result<Self> {
        let address = url.trim().parse::<ServerAddr>().ok();
        // The text is not repeated, since it may hold a password.
        let address =
            address.filter(|address| !address.is_websocket() && !address.host().is_empty()).ok_or_else(|| {
                Error::usage("that is not the address of a NATS server")
                    .help("write one such as nats://127.0.0.1:4222 or tls://nats.example.com:4222")
            })?;
        if keys.tls_cert.is_some() != keys.tls_key.is_some() {
            return Err(Error::usage("a client certificate needs its key").help("give both --tls-cert and --tls-key"));
        }
        let server = Self { address, keys };
        let lacking = match (server.has_tls(), server.has_credentials()) {
            _ if server.is_loopback() => return Ok(server),
            (true, true) => return Ok(server),
            (true, false) => "credentials",
            (false, true) => "TLS",
            (false, false) => "TLS and credentials",
        };
        Err(Error::usage(format!(
            "{server} is not on loopback, so it needs {lacking}: whoever may publish there can run code on the workers"
        ))
        .help("use a tls:// address, and give --creds, or --tls-cert and --tls-key"))
    }

    /// The files that no agent may read.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &PathBuf> {
        self.keys.creds.iter().chain(&self.keys.tls_key)
    }

    fn is_loopback(&self) -> bool {
        let host = self.address.host();
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    }

    fn has_tls(&self) -> bool {
        self.address.tls_required() || self.keys.tls_ca.is_some() || self.keys.tls_cert.is_some()
    }

    fn has_credentials(&self) -> bool {
        self.address.has_user_pass() || self.keys.creds.is_some() || self.keys.tls_cert.is_some()
    }

    fn options(&self) -> Result<ConnectOptions> {
        let mut options = ConnectOptions::new().require_tls(self.has_tls());
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        options = match (self.address.username().map(decoded), self.address.password().map(decoded)) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        };
        if let Some(path) = &self.keys.creds {
            let secret = text::read(path)?.replace("\r\n", "\n");
            options = match secret.trim() {
                seed if seed.starts_with("SU") => options.nkey(seed.into()),
                _ => options.credentials(&secret).map_err(|error| {
                    Error::config(format!("{} is not a NATS credentials file: {error}", path.display()))
                        .help("give the .creds file that nsc made, or a file that holds a user's NKey seed")
                })?,
            };
        }
        if let Some(ca) = &self.keys.tls_ca {
            options = options.add_root_certificates(ca.clone());
        }
        if let (Some(cert), Some(key)) = (&self.keys.tls_cert, &self.keys.tls_key) {
            options = options.add_client_certificate(cert.clone(), key.clone());
        }
        // The other servers of a cluster are not on loopback.
        Ok(if self.has_tls() && self.has_credentials() { options } else { options.ignore_discovered_servers() })
    }

    /// Everything that is sent to this connection goes to a subject under `inboxes`.
    pub(crate) async fn connect(&self, inboxes: &str) -> Result<Nats> {
        let (up, is_up) = watch::channel(true);
        let complaint = Arc::<Mutex<Option<String>>>::default();
        let heard = complaint.clone();
        let options = (self.options()?.name(inboxes).custom_inbox_prefix(inboxes))
            .connection_timeout(CONNECT_LIMIT)
            .reconnect_delay_callback(|attempts| if attempts > 1 { RECONNECT_DELAY } else { Duration::ZERO })
            .event_callback(move |event| {
                match event {
                    Event::Connected | Event::Disconnected => {
                        let now = event == Event::Connected;
                        up.send_if_modified(|up| std::mem::replace(up, now) != now);
                    }
                    Event::ServerError(error) => {
                        *heard.lock().unwrap_or_else(PoisonError::into_inner) = Some(error.to_string());
                    }
                    other => tracing::debug!("NATS: {other}"),
                }
                async {}
            });
        let client = options.connect(self.address.clone()).await.map_err(|error| {
            Error::host(format!("cannot connect to NATS at {self}: {error}")).help(match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    "check the credentials: --creds, or user:password in the address"
                }
                ConnectErrorKind::Tls => "check that the server has TLS on, and name its authority with --tls-ca",
                _ if self.has_tls() => "check the address, that the server runs, and its certificate (--tls-ca)",
                _ => "check the address, or start a server with `nats-server --jetstream --addr 127.0.0.1`",
            })
        })?;
        let info = client.server_info();
        if !(self.is_loopback() || info.auth_required || self.keys.tls_cert.is_some()) {
            return Err(Error::refused(format!(
                "{self} asks for no credentials, so anyone could run code on the workers"
            ))
            .help("turn on authorization in the server's configuration"));
        }
        if !info.jetstream {
            return Err(Error::host(format!("JetStream is turned off at {self}"))
                .help("start the server with `nats-server --jetstream`"));
        }
        Ok(Nats { client, is_up, complaint, server: self.clone() })
    }
}

/// A connection, which renews itself. Clones share it.
#[derive(Clone)]
pub(crate) struct Nats {
    pub(crate) client: Client,
    pub(crate) is_up: watch::Receiver<bool>,
    pub(crate) server: Server,
    complaint: Arc<Mutex<Option<String>>>,
}

impl Nats {
    /// For `map_err`. A request that the server forbids merely times out, so what it said meanwhile is added.
    pub(crate) fn failed<E: fmt::Display>(&self, doing: &'static str) -> impl FnOnce(E) -> Error {
        move |error| {
            let said = self.complaint.lock().unwrap_or_else(PoisonError::into_inner).take();
            let said = said.map(|said| format!(" ({said})")).unwrap_or_default();
            Error::host(format!("cannot {doing} at {}: {error}{said}", self.server))
                .help("check that the server runs, has room, and gives this user JetStream and the permissions in docs/remote.md")
        }
    }

    /// Resolves when the connection has been lost and is back. What was sent to us meanwhile is gone.
    pub(crate) async fn reconnected(&self) {
        let mut is_up = self.is_up.clone();
        is_up.mark_unchanged();
        while is_up.changed().await.is_ok() {
            if *is_up.borrow() {
                return;
            }
        }
        std::future::pending().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacks(url: &str, keys: &Keys) -> Option<String> {
        let cause = Server::new(url, keys.clone()).err()?.cause;
        Some(cause.split_once("it needs ").unwrap().1.split(':').next().unwrap().into())
    }

    #[test]
    fn loopback_needs_nothing() {
        for url in
            ["nats://127.0.0.1:4222", "127.9.9.9", " LocalHost:1 ", "nats://[::1]", "nats://[::ffff:127.0.0.1]:9"]
        {
            assert_eq!(lacks(url, &Keys::default()), None, "{url}");
        }
    }

    #[test]
    fn an_address_that_only_looks_like_loopback_is_not() {
        for url in
            ["localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "[::]", "192.0.2.1", "x.invalid#@localhost"]
        {
            assert_eq!(lacks(url, &Keys::default()).as_deref(), Some("TLS and credentials"), "{url}");
        }
        assert_eq!(lacks("nats://localhost@x.invalid", &Keys::default()).as_deref(), Some("TLS"));
    }

    #[test]
    fn any_other_server_needs_both_tls_and_credentials() {
        let creds = Keys { creds: Some("a".into()), ..Keys::default() };
        let authority = Keys { tls_ca: Some("a".into()), ..Keys::default() };
        let certificate = Keys { tls_cert: Some("a".into()), tls_key: Some("b".into()), ..Keys::default() };
        for (url, keys, lacking) in [
            ("tls://x.invalid", &Keys::default(), Some("credentials")),
            ("nats://x.invalid", &authority, Some("credentials")),
            ("nats://x.invalid", &creds, Some("TLS")),
            ("tls://x.invalid", &creds, None),
            ("nats://me:secret@x.invalid", &authority, None),
            ("nats://x.invalid", &certificate, None),
        ] {
            assert_eq!(lacks(url, keys).as_deref(), lacking, "{url} {keys:?}");
        }
    }

    #[test]
    fn no_error_repeats_a_password() {
        for url in ["nats://me:secret@x.invalid", "http://me:secret@x.invalid", "wss://me:secret@x.invalid", ""] {
            let error = Server::new(url, Keys::default()).err().unwrap().to_string();
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
