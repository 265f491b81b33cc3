//! Keeps an isolated member's changes out of the user's own tree.

use std::path::Path;

use reins_core::{Seat, ToolCall, Verdict};
use reins_shell::Access;

/// Of a shell command, only the files that it plainly writes are known.
pub(crate) fn check(seat: &Seat, call: &ToolCall, users_tree: &Path) -> Verdict {
    let written = match call.tool.as_str() {
        "write" | "edit" => call.text("path").map(String::from).into_iter().collect(),
        "bash" => {
            let paths = reins_shell::analyse(call.text("command").unwrap_or_default()).paths.into_iter();
            paths.filter(|used| used.access == Access::Write).map(|used| used.path).collect()
        }
        _ => Vec::new(),
    };
    let host = seat.host();
    // The copy may itself lie below the user's tree, if that is their home.
    let is_users = |path: &Path| path.starts_with(users_tree) && host.counterpart(path) == path;
    match written.iter().map(|path| host.resolve(path)).find(|path| is_users(path)) {
        None => Verdict::Allow,
        Some(path) => Verdict::Deny {
            reason: format!(
                "{} was not changed: it is in the user's own tree, and you work in a copy.\n help: use a path inside {}",
                path.display(),
                host.resolve(".").display()
            ),
        },
    }
}
