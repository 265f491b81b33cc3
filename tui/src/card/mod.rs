//! Our tool calls, their results and our messages in the transcript: a few lines each, until they are expanded.

mod envelope;
mod report;

use reins_core::terminal::{Card, Viewport};
use reins_core::text::{count, one_line};
use reins_core::view::{Line, Role, Span};
use serde_json::Value;

use crate::layout::{clip, gap, key_name, spread, wrap, wrap_all};

const MOST_ROWS_COLLAPSED: usize = 8;
const MESSAGE_ROWS_COLLAPSED: usize = 3;
/// What the host puts before each of our messages, for the model.
const MARK: &str = "[automatic message from reins]\n";
/// The arguments that best say what a call is about.
const SUBJECTS: [&str; 9] =
    ["description", "objective", "command", "status", "message", "prompt", "path", "pattern", "reason"];

/// `viewport` is as wide as the card may be.
pub fn draw(card: &Card, viewport: &Viewport, expanded: bool) -> Vec<Line> {
    let columns = viewport.columns;
    match card {
        Card::Call { tool, input } if expanded => {
            [vec![clip(name(tool), columns)], wrap_all(&report::fields(input, 2), columns)].concat()
        }
        Card::Call { tool, input } => vec![call(tool, input, columns)],
        Card::Result { text, is_error } => {
            body(text, if *is_error { Role::Error } else { Role::ToolOutput }, MOST_ROWS_COLLAPSED, viewport, expanded)
        }
        Card::Message { topic, text } => {
            let text = text.strip_prefix(MARK).unwrap_or(text);
            // A report is news. Any other message is an instruction that the model gets time and again.
            let rows =
                if ["task", "swarm"].contains(&topic.as_str()) { MOST_ROWS_COLLAPSED } else { MESSAGE_ROWS_COLLAPSED };
            let title = clip(name(topic).and(" from reins", Role::Dim), columns);
            [vec![title], body(text, Role::ToolOutput, rows, viewport, expanded)].concat()
        }
    }
}

/// Any tool's call, on one line.
pub fn call(tool: &str, input: &Value, columns: usize) -> Line {
    let mut values = SUBJECTS
        .iter()
        .filter_map(|key| input.get(key))
        .chain(input.as_object().into_iter().flat_map(|map| map.values()));
    let subject = values.find_map(|value| value.as_str().filter(|text| !text.trim().is_empty())).unwrap_or_default();
    let items = input["items"].as_array().map(|items| count(items.len(), "item"));
    let kind = input["subagent_type"].as_str().filter(|kind| !kind.is_empty()).map(|kind| one_line(kind, 20));
    let background = (input["run_in_background"] == true).then(|| "background".into());
    let notes: Vec<_> = [items, kind, background].into_iter().flatten().collect();
    let (left, right) = (name(tool).then(gap(1)).and(one_line(subject, columns + 1), Role::Accent), notes.join(" · "));
    let right = Line::new(if right.len() * 2 < columns { right } else { String::new() }, Role::Muted);
    let columns = columns.min(crate::layout::width(&left) + 2 + crate::layout::width(&right));
    spread(left, right, columns)
}

fn name(text: &str) -> Line {
    Span::new(text, Role::ToolTitle).bold().into()
}

fn body(text: &str, role: Role, most_rows: usize, viewport: &Viewport, expanded: bool) -> Vec<Line> {
    let columns = viewport.columns;
    let rows = match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => {
            report::fields(&json, 0).into_iter().map(|line| (line, false)).collect()
        }
        _ => report::rows(&envelope::parse(text), role, expanded),
    };
    let fitted = |(line, is_summary)| if is_summary { vec![clip(line, columns)] } else { wrap(&line, columns) };
    let most_rows = if expanded { usize::MAX } else { most_rows.min(viewport.rows.saturating_sub(2)).max(1) };
    let mut rows = rows.into_iter().flat_map(fitted);
    let mut lines: Vec<_> = rows.by_ref().take(most_rows).collect();
    let hidden = rows.count();
    if hidden > 0 {
        let more = format!("… {} ({} to expand)", count(hidden, "more line"), key_name(&viewport.keys.expand));
        lines.push(clip(Line::new(more, Role::Dim), columns));
    }
    lines
}
