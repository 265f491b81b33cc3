//! Control channels: one line of JSON each way, on a socket that only this user can reach.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::store::create_private_folder;
use crate::{Error, Result};

const MAX_LINE_BYTES: u64 = 4 << 20;
/// A caller that has gone silent, or does not read, holds up nobody.
const CALLER_LIMIT: Duration = Duration::from_secs(10);

/// Replaces whatever is at `path`, so the caller must hold the lock that makes it the only listener.
pub fn listen(path: &Path) -> Result<UnixListener> {
    path.parent().map_or(Ok(()), create_private_folder)?;
    let _ = fs::remove_file(path);
    let bound = address(path).and_then(|(address, _link)| UnixListener::bind(address));
    let listener = bound.map_err(Error::file("listen on", path))?;
    fs::set_permissions(path, Permissions::from_mode(0o600)).map_err(Error::file("protect", path))?;
    Ok(listener)
}

/// A socket's address holds about 100 bytes, so a deeper one is reached through a link that lasts for the call.
fn address(path: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    let too_long = path.parent().zip(path.file_name()).filter(|_| SocketAddr::from_pathname(path).is_err());
    let Some((folder, name)) = too_long else { return Ok((path.into(), None)) };
    let scratch = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
    let link = scratch.path().join("to");
    symlink(std::path::absolute(folder)?, &link)?;
    Ok((link.join(name), Some(scratch)))
}

/// One connection, from either end.
pub struct Channel(UnixStream);

impl Channel {
    pub async fn connect(path: &Path) -> io::Result<Self> {
        let (address, _link) = address(path)?;
        UnixStream::connect(address).await.map(Self)
    }

    pub async fn ask<Reply: DeserializeOwned>(mut self, request: &impl Serialize) -> io::Result<Reply> {
        self.send(request).await?;
        self.receive().await
    }

    /// Reads a caller's request, or says what is wrong with it. Another user, or a silent caller, gets nothing.
    pub async fn admit<Request: DeserializeOwned>(stream: UnixStream) -> Option<(Result<Request, String>, Self)> {
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
            return None;
        }
        let mut channel = Self(stream);
        let request = timeout(CALLER_LIMIT, channel.receive()).await.ok()?;
        Some((request.map_err(|error| format!("that is not a request: {error}")), channel))
    }

    pub async fn reply(mut self, reply: impl Serialize) {
        let _ = timeout(CALLER_LIMIT, self.send(&reply)).await;
    }

    fn send(&mut self, message: &impl Serialize) -> impl Future<Output = io::Result<()>> {
        let line = serde_json::to_string(message);
        async move { self.0.write_all((line? + "\n").as_bytes()).await }
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        BufReader::new((&mut self.0).take(MAX_LINE_BYTES)).read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_socket_in_a_deep_folder_is_private_and_can_be_reached() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("deep".repeat(40)).join("a.sock");
        let listener = listen(&path).unwrap();
        let serve = async {
            let (request, channel) = Channel::admit::<u8>(listener.accept().await.unwrap().0).await.unwrap();
            channel.reply(request.unwrap() + 1).await;
        };
        let (reply, ()) = tokio::join!(Channel::connect(&path).await.unwrap().ask::<u8>(&1), serve);
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((reply.unwrap(), mode(&path), mode(path.parent().unwrap())), (2, 0o600, 0o700));
    }
}
