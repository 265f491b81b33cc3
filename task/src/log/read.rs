//! Reading a page of a log, which may be growing.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use reins_core::{Error, Result};

use super::{newlines, segment_path, segments};

/// Which lines are wanted. They count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    Last(u64),
    From { offset: u64, limit: u64 },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Page {
    pub(crate) text: String,
    /// The numbers of the lines in `text`.
    pub(crate) lines: Range<u64>,
    pub(crate) total: u64,
    /// The lines that were removed to keep the log under its cap.
    pub(crate) dropped: Range<u64>,
}

/// As many lines of `span` as fit in `bytes`, and at least one if there is any. They never straddle dropped lines.
pub(crate) fn page(folder: &Path, span: Span, bytes: usize) -> Result<Page> {
    let mut tries_left = 5;
    loop {
        match read(folder, span, bytes) {
            // The writer removed a file after it was listed.
            Err(error) if error.kind() == ErrorKind::NotFound && tries_left > 0 => tries_left -= 1,
            read => return read.map_err(Error::file("read the log in", folder)),
        }
    }
}

fn read(folder: &Path, span: Span, bytes: usize) -> io::Result<Page> {
    let firsts = segments(folder)?;
    let load = |first: u64| std::fs::read(segment_path(folder, first));
    let Some(&last) = firsts.last() else { return Ok(Page::default()) };
    let newest = load(last)?;
    let total = last - 1 + newlines(&newest) + u64::from(newest.last().is_some_and(|&byte| byte != b'\n'));
    let dropped = match firsts[..] {
        [first, second, ..] => first + newlines(&load(first)?)..second,
        _ => 0..0,
    };
    let (backwards, wanted) = match span {
        Span::Last(count) => {
            let kept_from = if dropped.is_empty() { 1 } else { dropped.end };
            (true, (total + 1).saturating_sub(count).max(kept_from)..total + 1)
        }
        Span::From { offset, limit } => {
            let start = if dropped.contains(&offset) { dropped.end } else { offset };
            let end = if start < dropped.start && !dropped.is_empty() { dropped.start } else { total + 1 };
            (false, start..start.saturating_add(limit).min(end))
        }
    };
    let ends = firsts.iter().skip(1).copied().chain([total + 1]);
    let mut files: Vec<_> = firsts.iter().copied().zip(ends).collect();
    files.retain(|&(first, end)| first < wanted.end && end > wanted.start);
    if backwards {
        files.reverse();
    }
    let (mut taken, mut size) = (Vec::<String>::new(), 0);
    'files: for (first, _) in files {
        let contents = if first == last { newest.clone() } else { load(first)? };
        let mut within = lines_of(&contents, first, &wanted).split_inclusive(|&byte| byte == b'\n');
        while let Some(line) = if backwards { within.next_back() } else { within.next() } {
            let line = String::from_utf8_lossy(line);
            size += line.len();
            if size > bytes && !taken.is_empty() {
                break 'files;
            }
            taken.push(line.into_owned());
        }
    }
    let count = taken.len() as u64;
    let start = if backwards { wanted.end - count } else { wanted.start };
    if backwards {
        taken.reverse();
    }
    Ok(Page { text: taken.concat(), lines: start..start + count, total, dropped })
}

/// The part of `contents`, which begins at line `first`, that is among the `wanted` lines.
fn lines_of<'a>(contents: &'a [u8], first: u64, wanted: &Range<u64>) -> &'a [u8] {
    let start_of = |line: u64| match line.saturating_sub(first) {
        0 => 0,
        before => memchr::memchr_iter(b'\n', contents).nth(before as usize - 1).map_or(contents.len(), |at| at + 1),
    };
    &contents[start_of(wanted.start)..start_of(wanted.end.max(wanted.start))]
}
