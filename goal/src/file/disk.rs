//! The goals file on disk, where the user may be editing it.

use std::path::Path;

use reins_core::files::replace_if_unchanged;
use reins_core::{Error, Result, text};

use super::document::{Document, with_line_feeds};

const LARGEST_FILE: u64 = 8 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const TRIES: usize = 10;

fn load(path: &Path) -> Result<(Vec<u8>, Document)> {
    if path.metadata().map_err(Error::file("read", path))?.len() > LARGEST_FILE {
        return Err(Error::usage(format!("{} is over 8 MiB", path.display()))
            .help("move old parts of its Log and Interview to another file"));
    }
    let bytes = std::fs::read(path).map_err(Error::file("read", path))?;
    let text = text::decode(&bytes, &path.display().to_string())?;
    Ok((bytes, Document::parse(text)))
}

pub(super) fn read(path: &Path) -> Result<Document> {
    load(path).map(|(_, document)| document)
}

/// Applies `change` to the file as it is now, and again if someone saves it meanwhile.
pub(super) fn edit(path: &Path, mut change: impl FnMut(&Document) -> Result<String>) -> Result<()> {
    for _ in 0..TRIES {
        let (bytes, document) = load(path)?;
        let changed = change(&document)?;
        let mark = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { &[] };
        if changed == document.text || replace_if_unchanged(path, &bytes, &[mark, changed.as_bytes()].concat())? {
            return Ok(());
        }
    }
    Err(Error::refused(format!("{} keeps changing, so it was left as it is", path.display())).help("try again"))
}

/// Quoted, so that nothing in the message reads as a heading or a goal.
pub(super) fn add_to_interview(path: &Path, time: &str, message: &str) -> Result<()> {
    let quoted: String = with_line_feeds(message).lines().map(|line| format!("\n> {line}")).collect();
    edit(path, |document| Ok(document.with_interview_entry(&format!("The user, at {time}:{quoted}"))))
}

#[cfg(test)]
mod tests {
    use reins_core::testing::Fake;

    use super::*;

    #[tokio::test]
    async fn a_save_that_the_user_makes_during_our_write_is_kept() {
        let fake = Fake::new();
        let path = fake.cwd().join("goals.md");
        std::fs::write(&path, "first\n").unwrap();
        let edited = edit(&path, |document| {
            std::fs::write(&path, "the user's\n").unwrap();
            Ok(document.text.clone() + "ours\n")
        });
        assert_eq!((edited, std::fs::read_to_string(&path).unwrap()), (Ok(()), "the user's\nours\n".into()));
    }
}
