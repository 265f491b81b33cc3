//! Bytes that cross a link in pieces, so that the gate's questions never queue behind a large change.

use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use reins_core::link::Link;
use reins_core::{Error, Result};
use reins_git::Repo;
use serde::Serialize;

use crate::locked;

const PIECE_BYTES: usize = 256 << 10;
const MOST_BYTES: usize = 512 << 20;

/// The pieces that have arrived.
#[derive(Default)]
pub(crate) struct Parcel(Mutex<Vec<u8>>);

impl Parcel {
    /// `piece` makes the call that the other side gives to [`add`](Self::add).
    pub(crate) async fn send<Call: Serialize>(link: &Link, bytes: &[u8], piece: fn(String) -> Call) -> Result<()> {
        check_size(bytes.len())?;
        for part in bytes.chunks(PIECE_BYTES) {
            link.call::<()>(piece(BASE64_STANDARD.encode(part))).await?;
        }
        Ok(())
    }

    pub(crate) fn add(&self, piece: &str) -> Result<()> {
        let bytes = &mut locked(&self.0);
        check_size(bytes.len())?;
        BASE64_STANDARD.decode_vec(piece, bytes).map_err(|error| Error::host(format!("a piece is damaged: {error}")))
    }

    pub(crate) fn take(&self) -> Vec<u8> {
        std::mem::take(&mut locked(&self.0))
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    Err(Error::refused("a member's change and transcript may be 512 MiB").help("list what builds leave in .gitignore"))
}

/// The objects of `commit` that its ancestor `known` lacks.
pub(crate) fn pack(repo: &Repo, known: &str, commit: &str) -> Result<Vec<u8>> {
    repo.git(&["pack-objects", "-q", "--revs", "--stdout"]).input(format!("{commit}\n^{known}\n")).bytes()
}

/// Git refuses a tree that would write outside itself or into `.git`.
pub(crate) fn unpack(repo: &Repo, pack: &[u8]) -> Result<()> {
    if pack.is_empty() { Ok(()) } else { repo.git(&["unpack-objects", "-q", "--strict"]).input(pack).run() }
}
