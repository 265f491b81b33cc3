//! The end of an agent's transcript, as its output.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use reins_core::text::count;
use reins_core::view::{Line, Role};
use reins_core::{Error, Result};
use serde_json::Value;

const LINES_OF_A_RESULT: usize = 6;
const COLUMNS_OF_A_CALL: usize = 400;

/// The messages in the last `bytes` of the file.
pub(crate) fn tail(path: &Path, bytes: usize) -> Result<Vec<Line>> {
    let (skipped, tail) = read_tail(path, bytes as u64).map_err(Error::file("read", path))?;
    let earlier = (skipped > 0).then(|| Line::new(format!("… the rest is in {}", path.display()), Role::Dim));
    // The first line may have lost its start, and the last may still be being written.
    let entries = tail.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    Ok(earlier.into_iter().chain(entries.flat_map(|entry| message(&entry["message"]))).collect())
}

fn read_tail(path: &Path, bytes: u64) -> io::Result<(u64, Vec<u8>)> {
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    let skipped = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.read_to_end(&mut tail)?;
    Ok((skipped, tail))
}

fn message(message: &Value) -> Vec<Line> {
    let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
    let texts = message["content"].as_str().into_iter().chain(blocks.iter().filter_map(|block| block["text"].as_str()));
    let text = texts.flat_map(str::lines);
    match message["role"].as_str() {
        Some("user") => text.map(|line| Line::new("> ", Role::Accent).and(line, Role::Muted)).collect(),
        Some("assistant") => {
            let call = |block: &Value| {
                Some(reins_tui::card::call(block["name"].as_str()?, &block["arguments"], COLUMNS_OF_A_CALL))
            };
            text.map(|line| Line::new(line, Role::Text)).chain(blocks.iter().filter_map(call)).collect()
        }
        Some("toolResult") => {
            let role = if message["isError"] == true { Role::Error } else { Role::Dim };
            let hidden = text.clone().count().saturating_sub(LINES_OF_A_RESULT);
            let more = (hidden > 0).then(|| Line::new(format!("  … {}", count(hidden, "more line")), Role::Dim));
            text.take(LINES_OF_A_RESULT).map(|line| Line::new(format!("  {line}"), role)).chain(more).collect()
        }
        _ => Vec::new(),
    }
}
