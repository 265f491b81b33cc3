//! What every module has to say about its state, in one place and one order.

use std::collections::BTreeMap;

use reins_core::terminal::Viewport;
use reins_core::view::{Line, Role};

use crate::layout::{clip, width};

/// Other keys come after these, by name.
const ORDER: [&str; 8] = ["mode", "plan", "goal", "goals", "loop", "task-agents", "tasks", "inbox"];
const SEPARATOR: &str = " │ ";
const TERMINAL_ROWS_FOR_EACH_LINE: usize = 6;

/// Items that do not fit on a line go on to the next.
pub fn footer(items: &BTreeMap<String, String>, viewport: &Viewport) -> Vec<Line> {
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(|(key, _)| ORDER.iter().position(|known| known == key).unwrap_or(ORDER.len()));
    let most_lines = (viewport.rows / TERMINAL_ROWS_FOR_EACH_LINE).max(1);
    let mut lines: Vec<Line> = Vec::new();
    for (key, text) in items {
        let item = Line::new(text, role(key, text));
        let is_last_line = lines.len() == most_lines;
        match lines.pop_if(|line| is_last_line || width(line) + 3 + width(&item) <= viewport.columns) {
            Some(line) => lines.push(line.and(SEPARATOR, Role::BorderMuted).then(item)),
            None => lines.push(item),
        }
    }
    lines.into_iter().map(|line| clip(line, viewport.columns)).collect()
}

fn role(key: &str, text: &str) -> Role {
    match key {
        "mode" if text != "manual" => Role::Warning,
        "inbox" => Role::Warning,
        "plan" | "task-agents" | "tasks" => Role::Accent,
        _ => Role::Muted,
    }
}
