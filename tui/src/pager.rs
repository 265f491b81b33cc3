//! Text that fills the terminal and scrolls.

use reins_core::terminal::{Key, Viewport};
use reins_core::view::Line;

use crate::layout::{confine, fill, hints, key_name, key_pair, rule};
use crate::scroll::Scroll;

pub(crate) fn closes(key: Key) -> bool {
    matches!(key, Key::Cancel | Key::Char('q'))
}

pub(crate) fn frame(title: Line, text: &mut Scroll, corner: Line, leaving: &str, viewport: &Viewport) -> Vec<Line> {
    let (Viewport { columns, keys, .. }, height) = (viewport, viewport.rows.saturating_sub(3).max(1));
    let window = fill(text.window(*columns, height), height);
    let (line, page) = (key_pair(&keys.up, &keys.down), key_pair(&keys.page_up, &keys.page_down));
    let pairs = [(key_name(&keys.cancel), leaving), (&line, "scroll"), (&page, "page"), ("g/G", "top, end")];
    let foot = vec![rule(Line::default(), corner, *columns), hints(&pairs, *columns)];
    confine([vec![rule(title, text.position(), *columns)], window, foot].concat(), viewport)
}
