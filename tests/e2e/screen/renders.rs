//! The four render checks, on the gallery as real Pi paints it.

use std::collections::BTreeSet;

use pi_reins::tui::checks::{Check, Screen};
use reins_core::terminal::{KeyNames, Viewport};
use reins_core::view::{Line, Role};
use serde::Deserialize;

use super::*;

const PAINTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pi/bridge/test/painter.ts");
const BAD: &str = "a deliberately bad view";

#[derive(Deserialize)]
struct Theme {
    name: String,
    palette: Vec<String>,
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    name: String,
    columns: usize,
    rows: usize,
    lines: Vec<String>,
    /// By Pi's measure, which may differ from ours.
    widest: usize,
}

impl Theme {
    fn failed_checks(&self, frame: &Frame) -> BTreeSet<Check> {
        let palette = self.palette.iter().flat_map(|codes| codes.split(['\x1b', '[', 'm'])).map(String::from).collect();
        let rows = if frame.name.starts_with("expanded") { usize::MAX } else { frame.rows };
        let faults = Screen { columns: frame.columns, rows, palette }.faults(&frame.lines);
        faults.into_iter().map(|fault| fault.0).chain((frame.widest > frame.columns).then_some(Check::Width)).collect()
    }
}

#[tokio::test]
async fn every_state_of_every_view_passes_the_four_checks_in_both_themes() {
    let [up, down, page_up, page_down, confirm, cancel, expand] =
        ["up", "down", "pageUp", "pageDown", "enter", "escape/ctrl+c", "ctrl+o"].map(String::from);
    let keys = KeyNames { up, down, page_up, page_down, confirm, cancel, expand };
    let mut gallery = Vec::new();
    for (columns, rows) in [(40, 9), (40, 24), (60, 16), (80, 24), (120, 40)] {
        let mut frames = gallery::frames(&Viewport { columns, rows, keys: keys.clone() });
        frames.push((BAD.into(), vec![Line::new("日".repeat(columns), Role::Accent); rows + 1]));
        let sized = |(name, lines)| json!({ "name": name, "columns": columns, "rows": rows, "lines": lines });
        gallery.extend(frames.into_iter().map(sized));
    }
    let world = World::new(|_| Reply::default()).await;
    world.write("gallery.json", json!(gallery).to_string());
    let _pi = Terminal::start(&world.reins(&["pi", "--extension", PAINTER]));
    until("Pi to paint the gallery", || world.exists("painted.json")).await;

    let [dark, light]: [Theme; 2] = serde_json::from_str(&world.read("painted.json")).unwrap();
    for theme in [&dark, &light] {
        assert!(theme.frames.len() > gallery.len());
        for frame in &theme.frames {
            let expected = if frame.name == BAD { [Check::Width, Check::Height].into() } else { BTreeSet::new() };
            let Frame { name, columns, rows, lines, .. } = frame;
            assert!(!lines.is_empty(), "{name} is empty");
            assert_eq!(theme.failed_checks(frame), expected, "{name}, {}, {columns}x{rows}: {lines:#?}", theme.name);
        }
    }
    assert_eq!(light.failed_checks(&dark.frames[0]), [Check::HardCodedColour].into());
}
