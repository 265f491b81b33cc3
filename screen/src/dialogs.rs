//! Choices and pages, from opening to closing.

use std::time::Duration;

use reins_core::terminal::{Choice, Fuse};
use reins_core::{Harness, Result};
use reins_tui::Chooser;

use crate::canvas::{Event, Focus};

pub(crate) async fn choose(harness: &Harness, choice: Choice, idle: Option<Duration>) -> Result<Vec<usize>> {
    let mut focus = Focus::new(harness)?;
    match choice.fuse {
        Fuse::None => {}
        Fuse::Idle => focus.set_fuse(idle),
        Fuse::Callers(length) => focus.count_down(length),
    }
    let mut chooser = Chooser::new(choice);
    loop {
        let (place, lines) = chooser.frame(&focus.viewport(), focus.seconds_left());
        focus.canvas.show(place, lines);
        match focus.next(None).await {
            Event::Key(key) if let Some(chosen) = chooser.press(key) => return Ok(chosen),
            Event::Closed => return Ok(Vec::new()),
            Event::Key(_) | Event::Redraw => {}
        }
    }
}
