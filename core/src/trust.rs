//! Whether a project's own files may loosen or run anything. Only a real decision makes it so.

use std::path::{Path, PathBuf};

use rusqlite::OptionalExtension;

use crate::config::PROJECT_FILE;
use crate::store::Store;
use crate::{Error, Harness, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Untrusted,
    /// Counts as untrusted until the user has been asked.
    #[default]
    Undecided,
}

impl Trust {
    /// What the user once answered to our own prompt, for the folder with this real path.
    pub fn remembered(store: &Store, folder: &Path) -> Result<Self> {
        let sql = "SELECT trusted FROM trust WHERE folder = ?";
        let answer = store.with(|db| db.query_row(sql, [folder.to_string_lossy()], |row| row.get(0)).optional())?;
        Ok(answer.map_or(Self::Undecided, decided))
    }
}

impl Harness {
    pub(crate) fn recall_trust(&self) -> Result<()> {
        if self.config().trust() == Trust::Undecided {
            self.config().set_trust(Trust::remembered(self.store(), &self.host().resolve("."))?);
        }
        Ok(())
    }

    /// Says so, if the project has files for us that are not obeyed.
    pub fn distrust(&self) -> Option<Error> {
        let files = self.files_that_need_trust().filter(|_| self.config().trust() != Trust::Trusted)?;
        let cause = format!("this project is not trusted, so {files} can only tighten the rules");
        Some(Error::refused(cause).help("pass --approve to trust it for one run"))
    }

    fn files_that_need_trust(&self) -> Option<String> {
        let ours = self.modules().iter().flat_map(|module| module.project_files(self)).chain([PROJECT_FILE.into()]);
        let present = ours.map(|file| self.cwd().join(file)).filter(|file| file.exists());
        let shown = |file: PathBuf| file.strip_prefix(self.cwd()).unwrap_or(&file).display().to_string();
        Some(present.map(shown).collect::<Vec<_>>().join(", ")).filter(|files| !files.is_empty())
    }

    /// Asks, once, if the project has files for us and nobody has decided.
    pub(crate) async fn settle_trust(&self) -> Result<()> {
        if self.config().trust() != Trust::Undecided {
            return Ok(());
        }
        let Some(files) = self.files_that_need_trust() else { return Ok(()) };
        if !self.frontend().has_ui() {
            return self.distrust().map_or(Ok(()), Err);
        }
        let dialog = self.dialog().await;
        if self.config().trust() != Trust::Undecided {
            return Ok(());
        }
        let title = format!(
            "Trust this project?\n{}\n\nIt has {files}. Trusted, these can run and allow commands, steer agents and change limits; untrusted, they can only tighten the rules.",
            self.cwd().display()
        );
        let answer = dialog.select(&title, &["Do not trust", "Trust"]).await?.map(|choice| choice == 1);
        self.config().set_trust(decided(answer == Some(true)));
        // Esc holds for this session only.
        let Some(trusted) = answer else { return Ok(()) };
        self.store().with(|db| {
            db.execute(
                "INSERT OR REPLACE INTO trust VALUES (?, ?)",
                (self.host().resolve(".").to_string_lossy(), trusted),
            )
            .map(drop)
        })
    }
}

fn decided(trusted: bool) -> Trust {
    if trusted { Trust::Trusted } else { Trust::Untrusted }
}
