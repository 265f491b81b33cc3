//! Splits a file into lines, in place and in bounded memory.

use std::io::{self, Read};
use std::ops::ControlFlow;

/// Room for a message with several screenshots.
pub(crate) const LONGEST_LINE: usize = 16 << 20;
/// Small enough to stay in the processor's cache between passes.
const BLOCK: usize = 128 << 10;

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    /// The file ends without a line feed, so the writer may have been cut off.
    Unended(&'a [u8]),
    TooLong,
}

/// `buffer` is only lent so that it need not be allocated for each file.
pub(super) fn each(
    mut source: impl Read,
    buffer: &mut Vec<u8>,
    mut take: impl FnMut(Line) -> ControlFlow<()>,
) -> io::Result<()> {
    let (mut held, mut too_long) = (0, false);
    loop {
        if buffer.len() < held + BLOCK {
            buffer.resize(held + BLOCK, 0);
        }
        let end = held + source.read(&mut buffer[held..held + BLOCK])?;
        if end == held {
            let _ = take(if too_long { Line::TooLong } else { Line::Unended(&buffer[..held]) });
            return Ok(());
        }
        let mut start = 0;
        for feed in memchr::memchr_iter(b'\n', &buffer[held..end]).map(|at| held + at) {
            let too_long = std::mem::take(&mut too_long) || feed - start > LONGEST_LINE;
            if take(if too_long { Line::TooLong } else { Line::Whole(&buffer[start..feed]) }).is_break() {
                return Ok(());
            }
            start = feed + 1;
        }
        if start > 0 {
            buffer.copy_within(start..end, 0);
        }
        too_long |= end - start > LONGEST_LINE;
        held = if too_long { 0 } else { end - start };
    }
}
