//! `/undo`.

use std::path::PathBuf;

use reins_core::text::{first_word, for_terminal};
use reins_core::{Error, Harness, Level, Message, Result};

use crate::{History, NAME, Snapshot, announce};

const SNAPSHOTS_OFFERED: usize = 50;
const DIFF_BYTES: usize = 200_000;

pub(crate) async fn run(harness: &Harness, arguments: &str) -> Result<()> {
    let history = History::open(harness.cwd()).await?;
    let (verb, rest) = first_word(arguments);
    let (id, path) = first_word(rest);
    let paths: Vec<PathBuf> =
        Some(path.trim_start_matches('@')).filter(|path| !path.is_empty()).map(Into::into).into_iter().collect();
    let find = async |id: String| history.with(move |history| history.find(&id)).await;
    let said = match (verb.to_lowercase().as_str(), id) {
        ("", _) if harness.frontend().has_ui() => browse(harness, &history).await?,
        ("" | "list", "") => Some(history.with(History::listing).await?),
        ("diff", id) => {
            let snapshot = find(if id.is_empty() { "last" } else { id }.into()).await?;
            offer(harness, &history, snapshot, paths).await?
        }
        ("restore", id) if !id.is_empty() => Some(restore(harness, &history, find(id.into()).await?, paths).await?),
        ("save", _) => {
            let (what, now) = (if rest.is_empty() { "your next step" } else { rest }.to_owned(), harness.clock().now());
            let snapshot = history.with(move |history| history.take(&what, now)).await?;
            announce(harness, &snapshot).map(|()| Some(snapshot.to_string()))?
        }
        _ => {
            return Err(Error::usage(format!("/undo does not take {arguments:?}"))
                .help("type /undo, /undo list, /undo diff <id> [path], /undo restore <id> [path] or /undo save"));
        }
    };
    said.inspect(|said| harness.frontend().notify(Level::Lasting, &for_terminal(said)));
    Ok(())
}

async fn browse(harness: &Harness, history: &History) -> Result<Option<String>> {
    let snapshots = history.with(History::list).await?;
    if snapshots.is_empty() {
        return history.with(History::listing).await.map(Some);
    }
    let lines: Vec<_> = snapshots.iter().take(SNAPSHOTS_OFFERED).map(Snapshot::to_string).collect();
    let options: Vec<_> = lines.iter().map(String::as_str).collect();
    let chosen = harness.dialog().await.pick("Snapshots: choose one to see what has changed since", &options).await?;
    match chosen {
        Some(at) => offer(harness, history, snapshots[at].clone(), Vec::new()).await,
        None => Ok(None),
    }
}

/// Shows what has changed since `snapshot`, and restores it if the user then says so.
async fn offer(
    harness: &Harness,
    history: &History,
    snapshot: Snapshot,
    paths: Vec<PathBuf>,
) -> Result<Option<String>> {
    let (since, within) = (snapshot.clone(), paths.clone());
    let mut diff = history.with(move |history| history.diff(&since, &within)).await?;
    if diff.is_empty() {
        return Ok(Some(format!("Nothing has changed since {}.", snapshot.id)));
    }
    if diff.len() > DIFF_BYTES {
        diff.truncate(diff.floor_char_boundary(DIFF_BYTES));
        diff += &format!("\n[cut: `reins undo diff {}` has it all]", snapshot.id);
    }
    if !harness.frontend().has_ui() {
        return Ok(Some(diff));
    }
    let diff = for_terminal(&diff);
    let fence = "`".repeat(3 + diff.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let (title, document) = (format!("Changed since {snapshot}"), format!("{fence}diff\n{diff}\n{fence}"));
    let options = ["Keep the files as they are", "Restore the snapshot, taking these changes back"];
    let chosen = harness.dialog().await.review(&title, &document, &options).await?;
    if chosen == Some(1) { restore(harness, history, snapshot, paths).await.map(Some) } else { Ok(None) }
}

async fn restore(harness: &Harness, history: &History, snapshot: Snapshot, paths: Vec<PathBuf>) -> Result<String> {
    if harness.main_state().running || harness.workers().is_some_and(|workers| !workers.running().is_empty()) {
        return Err(Error::refused("nothing was restored, because agents are at work on these files")
            .help("wait for them, or stop them with Esc or in /tasks"));
    }
    let now = harness.clock().now();
    let restored = history.with(move |history| history.restore(snapshot, &paths, now)).await?;
    let files = [restored.written.as_slice(), &restored.removed].concat();
    if !files.is_empty() {
        harness.warn_once(announce(harness, &restored.present));
        let told = format!(
            "The user has put files back as they were before {}: {}. Read them again before relying on them, and do not \
             redo that work unasked.",
            restored.snapshot.before,
            reins_core::text::list(&files)
        );
        harness.frontend().add_context(Message::hidden(NAME, told));
    }
    Ok(restored.to_string())
}
