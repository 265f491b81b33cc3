//! Envelopes and JSON as lines that a person would read.

use reins_core::glance::Phase;
use reins_core::view::{Line, Role, Span};
use serde_json::Value;

use super::envelope::{Envelope, Node};
use crate::layout::gap;
use crate::phase::{glyph, named};
use crate::swarm::number;

/// The attributes that say what an envelope is about.
const NAMES: [&str; 6] = ["description", "label", "item", "cron", "path", "name"];
const STATES: [&str; 2] = ["state", "status"];

/// A line, and whether it is a summary, which is cut where other text is wrapped.
pub(super) type Row = (Line, bool);

pub(super) fn rows(nodes: &[Node<'_>], role: Role, expanded: bool) -> Vec<Row> {
    let node = |node: &Node<'_>| match node {
        // A marker that the loop finds its own messages by.
        Node::Text(text) if text.starts_with("<!-- pi-loop-") => Vec::new(),
        Node::Text(text) if text.trim().is_empty() && !expanded => Vec::new(),
        Node::Text(text) => vec![(Line::new(text.replace("&lt;", "<"), role), false)],
        Node::Envelope(it) => envelope(it, role, expanded),
    };
    let mut nodes: Vec<_> = nodes.iter().collect();
    if !expanded {
        nodes.sort_by_key(|node| urgency(node));
    }
    nodes.into_iter().flat_map(node).collect()
}

/// Only the first rows show until a card is expanded, so a swarm's totals and troubles go before its answers.
fn urgency(node: &Node<'_>) -> u8 {
    match node {
        Node::Envelope(it) if it.name == "member" && phase(it) == Some(Phase::Done) => 2,
        Node::Envelope(it) if it.name == "member" => 1,
        Node::Envelope(it) if it.name == "note" => 3,
        _ => 0,
    }
}

fn phase(it: &Envelope<'_>) -> Option<Phase> {
    STATES.iter().find_map(|state| it.attribute(state)).map(|state| named(state).unwrap_or(Phase::Aborted))
}

fn envelope(it: &Envelope<'_>, role: Role, expanded: bool) -> Vec<Row> {
    let role = match it.name {
        "error" => Role::Error,
        "shared_file" => Role::Warning,
        "note" | "totals" => Role::Muted,
        "member" => Role::ToolOutput,
        _ => role,
    };
    let contents = rows(&it.contents, role, expanded);
    if it.attributes.is_empty() || it.name == "output" {
        return contents;
    }
    let title = title(it);
    if it.name == "member" && !expanded {
        return vec![(contents.into_iter().take(1).fold(title, |title, first| title.then(gap(2)).then(first.0)), true)];
    }
    let is_in_title = |key: &str| NAMES.contains(&key) || STATES.contains(&key) || ["id", "jobId"].contains(&key);
    let facts = it.attributes.iter().filter(|(key, _)| !is_in_title(key) && (expanded || *key == "error"));
    let facts: Vec<_> = facts.map(|(key, value)| format!("{key} {value}")).collect();
    let facts = (!facts.is_empty()).then(|| (Line::new(facts.join(" · "), Role::Dim), false));
    let indented = facts.into_iter().chain(contents).map(|(line, is_summary)| (gap(2).then(line), is_summary));
    [(title, !expanded)].into_iter().chain(indented).collect()
}

fn title(it: &Envelope<'_>) -> Line {
    let id = it.attribute("id").or(it.attribute("jobId")).unwrap_or(it.name);
    let mut title = phase(it).map(|phase| Line::from(glyph(phase)).then(gap(1))).unwrap_or_default();
    title = title.and(if it.name == "member" { number(id) } else { id.replace('_', " ") }, Role::Muted);
    if let Some(name) = NAMES.iter().find_map(|name| it.attribute(name)) {
        title = title.then(gap(1)).then(Span::new(name, Role::Text));
    }
    match (phase(it), STATES.iter().find_map(|state| it.attribute(state))) {
        (Some(phase), Some(state)) if phase != Phase::Done => title.and(format!(" {state}"), glyph(phase).role),
        _ => title,
    }
}

/// A line for each field, with nothing for those that are null.
pub(super) fn fields(value: &Value, indent: usize) -> Vec<Line> {
    let field = |name: String, value: &Value| {
        let name = gap(indent).and(name, Role::Dim);
        let mut inner = fields(value, indent + 2);
        match (value, inner.len()) {
            (_, 0) => {}
            (Value::Object(_) | Value::Array(_), _) | (_, 2..) => inner.insert(0, name),
            _ => inner = vec![name.then(gap(1)).then(fields(value, 0).remove(0))],
        }
        inner
    };
    let text = |text: &str| text.lines().map(|line| gap(indent).and(line, Role::ToolOutput)).collect();
    match value {
        Value::Null => Vec::new(),
        Value::Object(map) => map.iter().flat_map(|(key, value)| field(format!("{key}:"), value)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| field("-".into(), item)).collect(),
        Value::String(string) => text(string),
        Value::Bool(_) | Value::Number(_) => text(&value.to_string()),
    }
}
