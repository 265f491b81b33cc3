//! A task's output on disk: a folder of files, each named for the number of its first line.
//!
//! The names are the index, so a page costs the same in a log of any size. Past the cap, the oldest file but the
//! first is removed: the start and the end of the output are what stay.

mod read;
#[cfg(test)]
mod tests;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use self::read::{Page, Span, page};
pub(crate) use self::write::Log;

/// A longer line is broken in the log, so that a page always has room for one.
const LONGEST_LINE: usize = 8 * 1024;

fn segment_path(folder: &Path, first_line: u64) -> PathBuf {
    folder.join(format!("{first_line:012}.log"))
}

/// The first line of each file, in order.
fn segments(folder: &Path) -> io::Result<Vec<u64>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let first_line = |entry: std::fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".log")?.parse().ok();
    let mut firsts: Vec<_> = folder.read_dir()?.flatten().filter_map(first_line).collect();
    firsts.sort_unstable();
    Ok(firsts)
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
