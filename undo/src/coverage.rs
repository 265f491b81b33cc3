//! Tells the user, before they approve a destructive command, what of it no snapshot could bring back.

use std::path::{Path, PathBuf};

use reins_core::site::Look;
use reins_core::text::{list, one_line};
use reins_core::{Host, Result, Seat, ToolCall};
use reins_git::Repo;
use reins_shell::{Access, Class, Part, PathUse};
use walkdir::WalkDir;

/// For each target. It bounds the walk through a folder that is not covered.
const EXAMPLES: usize = 3;

pub(crate) async fn note(seat: &Seat, call: &ToolCall) -> Option<String> {
    let analysis = reins_shell::analyse(call.text("command").filter(|_| call.tool == "bash")?);
    if analysis.class < Class::Opaque {
        return None;
    }
    if !seat.is_in_users_tree() {
        return Some("/undo cannot take this back: it runs in a member's own copy, which has no snapshots.".into());
    }
    let written: Vec<_> = analysis.paths.iter().filter(|used| used.access == Access::Write).collect();
    let targets: Vec<_> = written.iter().flat_map(|used| targets_of(used, seat.host())).collect();
    let dangers = analysis.parts.iter().filter(|part| part.effect >= Class::Opaque);
    let listings: Vec<_> = dangers.clone().filter_map(discarded_by_git).collect();
    let unknown = dangers.into_iter().find(|part| discarded_by_git(part).is_none() && !names_any(part, &written));
    let lacking = async {
        match Repo::around(seat.harness().cwd()).await? {
            Some(repo) => repo.with(move |repo| uncovered(repo, &targets, &listings)).await,
            None => Err(reins_core::Error::refused("this folder is not in a git repository")),
        }
    };
    let files = match lacking.await {
        Ok(files) => (!files.is_empty())
            .then(|| format!("/undo cannot bring back what snapshots leave out, such as {}", list(&files))),
        Err(error) => return Some(format!("/undo cannot take this back: {}.", error.cause)),
    };
    let rest = unknown.map(|part| {
        format!(
            "/undo covers this repository's files, and nothing else that `{}` changes.",
            one_line(&part.words.join(" "), 60)
        )
    });
    files.into_iter().chain(rest).reduce(|files, rest| format!("{files}\n{rest}"))
}

fn targets_of(used: &PathUse, host: &dyn Host) -> Vec<PathBuf> {
    let real = host.resolve(&used.path);
    if used.glob { host.look(&Look::Matches(real.to_string_lossy().into())) } else { vec![real] }
}

fn names_any(part: &Part, written: &[&PathUse]) -> bool {
    let is_written = |word: &String| {
        let word = Path::new(word.trim_start_matches("./"));
        written.iter().any(|used| !used.path.contains('$') && Path::new(&used.path).ends_with(word))
    };
    part.effect == Class::Destructive && part.words.iter().skip(1).any(is_written)
}

/// For a git command that discards files of this working tree, the options with which `git ls-files` lists them.
fn discarded_by_git(part: &Part) -> Option<&'static [&'static str]> {
    let words: Vec<_> = part.words.iter().map(String::as_str).collect();
    let takes_ignored = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains(['x', 'X']);
    match words[..] {
        ["git", "reset" | "checkout" | "restore" | "switch", ..] => Some(&["--modified"]),
        ["git", "clean", ..] if words.iter().any(takes_ignored) => Some(&["--others", "--directory"]),
        ["git", "clean", ..] => Some(&["--others", "--exclude-standard"]),
        _ => None,
    }
}

/// Files at or below `targets`, or in the `listings`, that a snapshot would lack.
fn uncovered(repo: &Repo, targets: &[PathBuf], listings: &[&[&str]]) -> Result<Vec<String>> {
    let held = repo.files_of(&repo.exact()?.capture()?)?;
    let mut targets = targets.to_vec();
    for options in listings {
        let listed = repo.git(&[&["ls-files", "-z"], *options].concat()).paths()?;
        targets.extend(listed.iter().map(|path| repo.root().join(path)));
    }
    let lacking = targets.iter().flat_map(|target| {
        let entries = WalkDir::new(target).follow_root_links(false).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink());
        let names = files.map(|file| file.path().strip_prefix(repo.root()).unwrap_or(file.path()).to_owned());
        names.filter(|name| !held.contains(name)).take(EXAMPLES)
    });
    Ok(lacking.map(|name| name.to_string_lossy().into()).collect())
}
