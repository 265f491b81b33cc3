//! Showing the change that a conflict keeps on its branch.

use reins_core::text::{for_terminal, shell_word};
use reins_core::{Error, Result};
use tokio::process::Command;

use super::{Item, Subject};
use crate::Records;

impl Records {
    /// The patch, and how to take it. Nothing in the user's tree is touched.
    pub async fn conflicting_change(&self, item: &Item) -> Result<String> {
        let Subject::Conflict { branch, .. } = &item.subject else {
            return Err(Error::usage(format!("item {} is no conflict, so it has no branch", item.number))
                .help(item.choices("")));
        };
        let cwd = self.session(&item.session)?.cwd;
        let mut git = Command::new("git");
        git.args(["show", "--no-color", "--no-ext-diff", "--no-textconv", "--format=", "--stat", "--patch"]);
        git.args([&format!("refs/heads/{branch}"), "--"]).current_dir(&cwd).kill_on_drop(true);
        let shown = git.output().await.map_err(Error::file("run git in", &cwd))?;
        if !shown.status.success() {
            let complaint = String::from_utf8_lossy(&shown.stderr);
            return Err(Error::host(format!("git cannot show {branch}: {}", complaint.trim()))
                .help("if you have deleted the branch, dismiss the item"));
        }
        let (patch, word) = (String::from_utf8_lossy(&shown.stdout), shell_word(branch));
        Ok(for_terminal(&format!(
            "{patch}\nTo merge it, commit your own changes, then: git cherry-pick --no-commit {word}\n\
             To look around in it: git worktree add <folder> {word}"
        )))
    }
}
