//! The log file: what `tracing` is told, with secrets masked, in a bounded space.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use reins_core::secrets::mask;
use reins_core::text::for_terminal;

/// A file that has reached this becomes `<name>.1`, in place of the one before.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_ENTRY_BYTES: usize = 16 << 10;

/// Each write is one whole entry. The file is opened for each, since several processes share it and any may move it.
#[derive(Clone)]
pub struct Log {
    pub path: PathBuf,
    /// Also to stderr.
    pub echo: bool,
}

impl Log {
    /// The file is made only when there is something to say.
    pub fn start(self) {
        tracing_subscriber::fmt()
            .with_target(false)
            .log_internal_errors(false)
            .with_writer(move || self.clone())
            .init();
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            tracing::error!("{panic}");
            usual(panic);
        }));
    }
}

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let mut text = mask(&for_terminal(&String::from_utf8_lossy(entry))).into_owned();
        text.truncate(text.floor_char_boundary(MAX_ENTRY_BYTES));
        // Indented, so that a later line cannot pass for an entry of its own.
        let text = text.trim_end().replace('\n', "\n    ") + "\n";
        if self.echo {
            eprint!("{text}");
        }
        if self.path.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            fs::rename(&self.path, self.path.with_added_extension("1"))?;
        }
        OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path)?.write_all(text.as_bytes())?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(say: impl FnOnce()) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let log = Log { path: folder.path().join("log"), echo: false };
        tracing::subscriber::with_default(tracing_subscriber::fmt().with_writer(move || log.clone()).finish(), say);
        folder
    }

    #[test]
    fn a_secret_reaches_the_file_neither_from_a_message_nor_from_a_field() {
        let key = format!("sk-{}", "a1B2c3D4e5".repeat(3));
        let folder = logged(|| tracing::warn!(password = "letmein", "refused {key}\nfor now"));
        let text = fs::read_to_string(folder.path().join("log")).unwrap();
        assert!(text.ends_with("refused [masked]\n    for now password=\"[masked]\"\n"), "{text}");
    }

    #[test]
    fn a_flood_leaves_two_bounded_files_and_the_latest_entry() {
        let folder = logged(|| (0..140).for_each(|n| tracing::warn!("entry {n} {}", ". ".repeat(MAX_ENTRY_BYTES))));
        let sizes = folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len());
        assert_eq!(sizes.map(|size| size < MAX_FILE_BYTES + 2 * MAX_ENTRY_BYTES as u64).collect::<Vec<_>>(), [true; 2]);
        assert!(fs::read_to_string(folder.path().join("log")).unwrap().contains("entry 139 "));
    }
}
