//! Tasks as text, for the model and for the user.

use std::fmt::Write;
use std::path::Path;

use humantime::format_duration;
use reins_core::background::Conclusion;
use reins_core::glance::{Phase, TaskGlance};
use reins_core::text::{attribute, body, count, for_terminal, one_line};
use reins_core::{Harness, Result};

use crate::log::{self, Page, Span};
use crate::records;
use crate::task::{Task, Work};

pub(crate) const PAGE_BYTES: usize = 32 * 1024;
/// Of a shell job's output, in the message that tells its end.
const LAST_LINES: u64 = 40;
const LAST_BYTES: usize = 4096;
const FINISHED_SHOWN: u32 = 50;
const TAGS: &[&str] = &["task", "output", "note"];

fn plain(text: &str, width: usize) -> String {
    one_line(&for_terminal(text), width)
}

pub(crate) fn rows(harness: &Harness, tasks: &[Task]) -> Vec<String> {
    let row = |task: &Task| {
        let reason = task.stop_reason().map(|reason| format!(" ({})", plain(reason, 80))).unwrap_or_default();
        let duration = format_duration(task.duration(harness.clock().now()));
        format!("{}  {}{reason}  {}  {duration}", task.id, task.state(), task.label)
    };
    tasks.iter().map(row).collect()
}

/// The running tasks by start time, then the latest that have finished.
pub(crate) fn list(harness: &Harness, active_only: bool) -> Result<String> {
    let mut tasks = records::running(harness)?;
    let mut older = 0;
    if !active_only {
        tasks.extend(records::finished(harness, FINISHED_SHOWN)?);
        older = records::count(harness)?.saturating_sub(tasks.len());
    }
    let mut lines = rows(harness, &tasks);
    lines.extend((older > 0).then(|| format!("{} not shown", count(older, "older task"))));
    Ok(match (lines.is_empty(), active_only) {
        (true, true) => "No background task is running.".into(),
        (true, false) => "This session has no background tasks.".into(),
        (false, _) => lines.join("\n"),
    })
}

pub(crate) fn glances(harness: &Harness) -> Result<Vec<TaskGlance>> {
    let glance = |task: Task| TaskGlance {
        swarm: if let Work::Agents { swarm } = task.work { Some(swarm) } else { None },
        phase: match task.conclusion() {
            None => Phase::Running,
            Some(Conclusion::Completed) => Phase::Done,
            Some(Conclusion::Failed { .. }) => Phase::Failed,
            Some(Conclusion::Aborted { .. }) => Phase::Aborted,
        },
        detail: task.error().or(task.stop_reason()).map(Into::into),
        started: task.started,
        ended: task.end.map(|end| end.at),
        id: task.id,
        label: task.label,
    };
    Ok(records::running(harness)?.into_iter().chain(records::finished(harness, FINISHED_SHOWN)?).map(glance).collect())
}

/// The end of the log in `folder`, for the user.
pub(crate) fn tail(folder: &Path, bytes: usize) -> Result<String> {
    let page = log::page(folder, Span::Last(bytes as u64), bytes)?;
    Ok(match page.lines.start as usize {
        0 | 1 => page.text,
        first => format!("… after {}; the log is in {}\n{}", count(first - 1, "line"), folder.display(), page.text),
    })
}

/// `contents` in an envelope that leads with how the task stands.
pub(crate) fn envelope(harness: &Harness, task: &Task, contents: &str) -> String {
    let attributes = [
        ("state", Some(task.state().into())),
        ("stop_reason", task.stop_reason().map(|reason| plain(reason, 200))),
        ("error", task.error().filter(|&error| Some(error) != task.stop_reason()).map(|error| plain(error, 400))),
        ("id", Some(task.id.clone())),
        ("label", Some(task.label.clone())),
        ("duration", Some(format_duration(task.duration(harness.clock().now())).to_string())),
        ("output_path", task.output_path.as_ref().map(|path| path.display().to_string())),
    ];
    let attributes: String = attributes
        .into_iter()
        .filter_map(|(name, value)| Some(format!(" {name}=\"{}\"", attribute(&value?))))
        .collect();
    let losses: String = task.losses.iter().map(|loss| note(loss)).collect();
    format!("<task{attributes}>\n{contents}{losses}</task>")
}

pub(crate) fn note(text: &str) -> String {
    format!("<note>{}</note>\n", body(text, TAGS))
}

/// A page of the log. If that cannot be read, the task's state is still worth telling.
pub(crate) fn output(harness: &Harness, task: &Task, span: Span, bytes: usize) -> String {
    let Page { text, lines, total, dropped } = match log::page(&task.folder(harness), span, bytes) {
        Ok(page) => page,
        Err(error) => return note(&error.cause),
    };
    let mut output = match (total, lines.is_empty()) {
        (0, _) => note("It has no output."),
        (_, true) => note(&format!("Its output has only {}.", count(total as usize, "line"))),
        (_, false) => {
            let text = body(&for_terminal(text.strip_suffix('\n').unwrap_or(&text)), TAGS);
            format!("<output lines=\"{}-{}\" total=\"{total}\">\n{text}\n</output>\n", lines.start, lines.end - 1)
        }
    };
    if !dropped.is_empty() {
        let (from, to) = (dropped.start, dropped.end - 1);
        let _ =
            writeln!(output, "<note>The log is capped (task.max_output_mb): lines {from}-{to} were dropped.</note>");
    }
    output
}

/// The message that tells the main agent how a task ended, in about `bytes`.
pub(crate) fn result(harness: &Harness, task: &Task, bytes: usize) -> String {
    let report = match (task.work, harness.launcher()) {
        (Work::Agents { swarm }, Some(launcher)) => harness.warn_once(launcher.report(harness, swarm, bytes)),
        (Work::Agents { .. } | Work::Shell, _) => None,
    };
    let contents = match report {
        // The lines that only name a large swarm's members can be more than its share.
        Some(report) if report.len() > bytes => note("Its report is too long to show here: read it with task_output."),
        Some(report) => body(&for_terminal(&report), &["task"]) + "\n",
        None => output(harness, task, Span::Last(LAST_LINES), bytes.min(LAST_BYTES)),
    };
    format!("A background task has ended.\n{}", envelope(harness, task, &contents))
}
