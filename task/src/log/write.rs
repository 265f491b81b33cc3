//! Adding to a log, within its cap.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use reins_core::store::create_private_folder;
use reins_core::{Error, Result};

use super::{LONGEST_LINE, newlines, segment_path, segments};

const LARGEST_SEGMENT: u64 = 1 << 20;
const FEWEST_SEGMENTS: u64 = 8;

pub(crate) struct Log {
    folder: PathBuf,
    cap: u64,
    /// The first line and the size of each file. The last is the open one.
    segments: VecDeque<(u64, u64)>,
    file: File,
    /// The number of the line that is being written, and its length so far.
    line: u64,
    column: usize,
    /// After one failed write nothing more is written, or the line numbers would be wrong.
    fault: Option<Error>,
}

impl Log {
    /// Carries on the log in `folder`, or begins one.
    pub(crate) fn open(folder: &Path, cap: u64) -> Result<Self> {
        create_private_folder(folder)?;
        let open = || {
            let sized = |first| Ok((first, segment_path(folder, first).metadata()?.len()));
            let mut segments: VecDeque<_> = segments(folder)?.into_iter().map(sized).collect::<io::Result<_>>()?;
            let (first, size) = segments.pop_back().unwrap_or((1, 0));
            segments.push_back((first, size));
            let file = File::options().create(true).append(true).open(segment_path(folder, first))?;
            let written = fs::read(segment_path(folder, first))?;
            let column = written.len() - memchr::memrchr(b'\n', &written).map_or(0, |at| at + 1);
            Ok(Self {
                folder: folder.into(),
                cap,
                segments,
                file,
                line: first + newlines(&written),
                column,
                fault: None,
            })
        };
        open().map_err(Error::file("open the log in", folder))
    }

    /// An empty log in place of the one in `folder`.
    pub(crate) fn replace(folder: &Path, cap: u64) -> Result<Self> {
        fs::remove_dir_all(folder).map_err(Error::file("replace the log in", folder))?;
        Self::open(folder, cap)
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) {
        if self.fault.is_none() {
            self.fault = self.write_lines(bytes).map_err(Error::file("write the log in", &self.folder)).err();
        }
    }

    /// Why it lacks the end of the output, if it does.
    pub(crate) fn fault(&self) -> Option<Error> {
        self.fault.clone()
    }

    fn write_lines(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(&next) = bytes.first() {
            let room = LONGEST_LINE.saturating_sub(self.column);
            let is_mid_character = next & 0xC0 == 0x80 && self.column < LONGEST_LINE + 3;
            if room == 0 && next != b'\n' && !is_mid_character {
                self.write(b"\n")?;
                continue;
            }
            let window = &bytes[..room.clamp(1, bytes.len())];
            let (piece, rest) = bytes.split_at(memchr::memrchr(b'\n', window).map_or(window.len(), |at| at + 1));
            self.write(piece)?;
            bytes = rest;
        }
        Ok(())
    }

    /// `piece` is whole lines, or holds no newline.
    fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        let full = LARGEST_SEGMENT.min(self.cap / FEWEST_SEGMENTS);
        if self.column == 0 && self.segments.back().is_some_and(|&(_, size)| size >= full) {
            self.file = File::create(segment_path(&self.folder, self.line))?;
            self.segments.push_back((self.line, 0));
            let to_come = full + 2 * LONGEST_LINE as u64;
            while self.segments.len() > 3
                && self.segments.iter().map(|(_, size)| size).sum::<u64>() + to_come > self.cap
            {
                fs::remove_file(segment_path(&self.folder, self.segments[1].0))?;
                self.segments.remove(1);
            }
        }
        self.file.write_all(piece)?;
        self.segments.back_mut().into_iter().for_each(|(_, size)| *size += piece.len() as u64);
        self.line += newlines(piece);
        self.column = if piece.ends_with(b"\n") { 0 } else { self.column + piece.len() };
        Ok(())
    }
}
