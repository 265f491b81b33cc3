//! The finder on files, and its interview on a fake session.

mod damage;
mod formats;
mod interview;
mod signals;

use std::path::{Path, PathBuf};

use reins_finder::{Progress, Report, Search};
use serde_json::{Value, json};

fn scan(place: &Path) -> Report {
    reins_finder::scan(&Search { agent: None, places: vec![place.into()] }, &Progress::default()).unwrap()
}

fn write(path: PathBuf, contents: impl AsRef<[u8]>) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    path
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

fn chat(texts: &[&str]) -> String {
    lines(texts.iter().map(|text| json!({ "role": "user", "content": text })))
}

fn write_sessions(folder: &Path, sessions: &[&[&str]]) {
    for (number, texts) in sessions.iter().enumerate() {
        write(folder.join(format!("{number}.jsonl")), chat(texts));
    }
}

fn scan_sessions(sessions: &[&[&str]]) -> Report {
    let folder = tempfile::tempdir().unwrap();
    write_sessions(folder.path(), sessions);
    scan(folder.path())
}
