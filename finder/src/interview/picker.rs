//! Scans the histories from within a session, and lets the user pick among the candidates.

use std::sync::Arc;
use std::time::Duration;

use reins_core::{Error, Harness, Level, Result};

use crate::{Candidate, NAME, PAGE, Progress, Report, Search};

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const MORE: &str = "Show more";

pub(super) async fn run(harness: &Harness, arguments: &str) -> Result<Vec<Candidate>> {
    let resolve = |path: &str| harness.host().resolve(path);
    let mut search = Search::new(&words(arguments)?, harness.agent_dir(), harness.config(), resolve)?;
    loop {
        let report = scan(harness, search.clone()).await?;
        harness.frontend().notify(Level::Lasting, &report.summary());
        if report.sessions > 0 {
            return pick(harness, &report).await;
        }
        let answer = harness.dialog().await.line("Where is your chat history kept? Give a file or a folder").await?;
        let Some(answer) = answer.filter(|answer| !answer.trim().is_empty()) else { return Ok(Vec::new()) };
        // A path is typed as it is, but one that is dragged in comes quoted.
        let typed = resolve(answer.trim());
        search.agent = None;
        search.places =
            if typed.exists() { vec![typed] } else { words(&answer)?.iter().map(|path| resolve(path)).collect() };
    }
}

fn words(typed: &str) -> Result<Vec<String>> {
    shlex::split(typed).ok_or_else(|| {
        Error::usage("a quote is never closed").help(r#"put a path with a space or an apostrophe in "double quotes""#)
    })
}

async fn scan(harness: &Harness, search: Search) -> Result<Report> {
    let mut progress = Progress::default();
    progress.cancellation = harness.closing().child_token();
    let _stops_if_abandoned = progress.cancellation.clone().drop_guard();
    let progress = Arc::new(progress);
    let watched = progress.clone();
    let mut scanning = tokio::task::spawn_blocking(move || crate::scan(&search, &progress));
    let scanned = loop {
        let (read, total) = watched.bytes();
        harness
            .frontend()
            .set_status(NAME, Some(&format!("reading history {}%", (read * 100 / total.max(1)).min(100))));
        if let Ok(scanned) = tokio::time::timeout(REDRAW_EVERY, &mut scanning).await {
            break scanned;
        }
    };
    harness.frontend().set_status(NAME, None);
    scanned.map_err(|error| Error::host(format!("the scan failed: {error}")))?
}

async fn pick(harness: &Harness, report: &Report) -> Result<Vec<Candidate>> {
    let mut picked = Vec::new();
    for (page, candidates) in report.candidates.chunks(PAGE).enumerate() {
        let (start, end) = (page * PAGE, page * PAGE + candidates.len());
        harness.frontend().notify(Level::Lasting, &report.listing(start..end));
        let numbered =
            (start + 1..).zip(candidates).map(|(number, it)| format!("{number}. {} ({})", it.name, it.figures()));
        let numbered: Vec<_> = numbered.collect();
        let mut options: Vec<_> = numbered.iter().map(String::as_str).collect();
        options.extend((end < report.candidates.len()).then_some(MORE));
        let chosen = harness.dialog().await.pick_several("Which should become a workflow?", &options).await?;
        picked.extend(chosen.iter().filter_map(|&at| candidates.get(at).cloned()));
        if !chosen.contains(&candidates.len()) {
            break;
        }
    }
    Ok(picked)
}
