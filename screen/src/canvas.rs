//! Drawing on the terminal, and waiting for what happens there.

use std::sync::Arc;
use std::time::Duration;

use reins_core::clock::{Clock, Uptime};
use reins_core::terminal::{Key, Place, Surface, Terminal, Viewport};
use reins_core::view::Line;
use reins_core::{Harness, Level, Result};
use reins_tui::Countdown;
use tokio::sync::watch;

/// Shows one view, and sends only the frames that differ from the last.
pub(crate) struct Canvas {
    terminal: Arc<dyn Terminal>,
    shown: Option<Shown>,
}

struct Shown {
    place: Place,
    surface: Box<dyn Surface>,
    lines: Vec<Line>,
}

impl Canvas {
    pub(crate) fn new(terminal: Arc<dyn Terminal>) -> Self {
        Self { terminal, shown: None }
    }

    pub(crate) fn show(&mut self, place: Place, lines: Vec<Line>) {
        self.shown.take_if(|shown| shown.place != place || lines.is_empty());
        if !lines.is_empty() && self.shown.as_ref().is_none_or(|shown| shown.lines != lines) {
            let mut surface = self.shown.take().map_or_else(|| self.terminal.open(place), |shown| shown.surface);
            surface.draw(&lines);
            self.shown = Some(Shown { place, surface, lines });
        }
    }

    async fn key(&mut self) -> Key {
        match &mut self.shown {
            Some(shown) => shown.surface.key().await,
            None => std::future::pending().await,
        }
    }
}

/// Never returns if there is no such time.
pub(crate) async fn sleep_until(clock: &Clock, time: Option<Uptime>) {
    match time {
        Some(time) => clock.sleep_until(time).await,
        None => std::future::pending().await,
    }
}

/// A view that has the keyboard. Its timers are futures of [`next`](Self::next), so none outlives it.
pub(crate) struct Focus<'a> {
    harness: &'a Harness,
    pub(crate) canvas: Canvas,
    viewport: watch::Receiver<Viewport>,
    countdown: Option<Countdown>,
    /// Whether the end of the countdown closes the view.
    expires: bool,
}

pub(crate) enum Event {
    Key(Key),
    Redraw,
    Closed,
}

impl<'a> Focus<'a> {
    pub(crate) fn new(harness: &'a Harness) -> Result<Self> {
        let terminal = crate::terminal(harness)?;
        Ok(Self {
            harness,
            viewport: terminal.viewport(),
            canvas: Canvas::new(terminal),
            countdown: None,
            expires: false,
        })
    }

    /// Has the view close after it is idle for `length`. A fuse that burns already is left as it is.
    pub(crate) fn set_fuse(&mut self, length: Option<Duration>) {
        self.countdown = length.map(|length| self.countdown.unwrap_or(Countdown::new(length, self.now())));
        self.expires = true;
    }

    /// Shows a fuse that someone else will act on.
    pub(crate) fn count_down(&mut self, length: Duration) {
        self.countdown = Some(Countdown::new(length, self.now()));
    }

    pub(crate) fn seconds_left(&self) -> Option<u64> {
        self.countdown.map(|countdown| countdown.seconds_left(self.now()))
    }

    pub(crate) fn viewport(&mut self) -> Viewport {
        self.viewport.borrow_and_update().clone()
    }

    /// Waits for a key, for a reason to draw again, or until `time`.
    pub(crate) async fn next(&mut self, time: Option<Uptime>) -> Event {
        if let Some(countdown) = self.countdown.filter(|_| self.expires && self.seconds_left() == Some(0)) {
            let notice =
                format!("Closed after {}s with no key pressed. Nothing was chosen.", countdown.length().as_secs());
            self.harness.frontend().notify(Level::Lasting, &notice);
            return Event::Closed;
        }
        let tick = self.countdown.and_then(|countdown| countdown.next_change(self.now()));
        tokio::select! {
            biased;
            () = self.harness.closing().cancelled() => Event::Closed,
            key = self.canvas.key() => {
                self.countdown = self.countdown.map(|countdown| countdown.restarted(self.now()));
                Event::Key(key)
            }
            Ok(()) = self.viewport.changed() => Event::Redraw,
            () = sleep_until(self.harness.clock(), time.into_iter().chain(tick).min()) => Event::Redraw,
        }
    }

    fn now(&self) -> Uptime {
        self.harness.clock().uptime()
    }
}
