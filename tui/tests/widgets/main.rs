//! What each widget shows, and what keys do to it. `tests/e2e/screen` runs the render checks on them all.

mod browser;
mod cards;
mod checks;
mod chooser;
mod layout;
mod swarm;

use std::time::Duration;

use reins_core::terminal::{KeyNames, Viewport};

fn viewport(columns: usize, rows: usize) -> Viewport {
    let [up, down, page_up, page_down, confirm, cancel, expand] =
        ["up", "down", "pageUp", "pageDown", "enter", "escape/ctrl+c", "ctrl+o"].map(String::from);
    Viewport { columns, rows, keys: KeyNames { up, down, page_up, page_down, confirm, cancel, expand } }
}

fn at(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// With no space at the ends of its lines.
fn text(lines: &[reins_core::view::Line]) -> String {
    lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
