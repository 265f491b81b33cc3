//! Pi's terminal, behind `reins-core`'s traits.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use reins_core::Result;
use reins_core::link::Link;
use reins_core::terminal::{EditorLook, EditorState, Key, Place, Surface, Terminal, Viewport};
use reins_core::text::{for_terminal, one_line};
use reins_core::view::Line;
use tokio::sync::{mpsc, watch};

use crate::wire::Order;

const ALERT_CHARACTERS: usize = 200;

pub(crate) struct PiTerminal {
    link: Arc<Link>,
    viewport: watch::Sender<Viewport>,
    footer: watch::Sender<BTreeMap<String, String>>,
    next_surface: AtomicU64,
    keyboard: Mutex<Keyboard>,
}

#[derive(Default)]
struct Keyboard {
    /// By surface.
    listeners: HashMap<u64, mpsc::UnboundedSender<Key>>,
    last_key: Option<Instant>,
}

impl PiTerminal {
    pub(crate) fn new(link: Arc<Link>, viewport: Viewport) -> Arc<Self> {
        Arc::new(Self {
            link,
            viewport: watch::Sender::new(viewport),
            footer: watch::Sender::default(),
            next_surface: AtomicU64::new(0),
            keyboard: Mutex::default(),
        })
    }

    pub(crate) fn pressed(&self, surface: Option<u64>, key: Key) {
        let mut keyboard = self.keyboard();
        keyboard.last_key = Some(Instant::now());
        if let Some(listener) = surface.and_then(|surface| keyboard.listeners.get(&surface)) {
            // The key may have crossed with the order to erase its surface.
            let _ = listener.send(key);
        }
    }

    pub(crate) fn resized(&self, viewport: Viewport) {
        self.viewport.send_replace(viewport);
    }

    pub(crate) fn set_status(&self, key: &str, text: Option<String>) {
        self.footer.send_if_modified(|items| match &text {
            Some(text) => items.insert(key.into(), text.clone()).as_ref() != Some(text),
            None => items.remove(key).is_some(),
        });
        if self.footer.is_closed() {
            self.link.note(Order::SetStatus { key, text });
        }
    }

    pub(crate) fn alert(&self, title: &str, text: &str) {
        let program = std::env::var("TERM_PROGRAM").unwrap_or_default();
        let takes_osc_9 = program == "iTerm.app" || std::env::var_os("KITTY_WINDOW_ID").is_some();
        self.link.note(Order::Alert { sequence: notification(title, text, takes_osc_9) });
    }

    fn keyboard(&self) -> MutexGuard<'_, Keyboard> {
        self.keyboard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It ends with a bell, which is what gets through tmux and reaches terminals that know neither sequence.
fn notification(title: &str, text: &str, takes_osc_9: bool) -> String {
    let [title, text] = [title, text].map(|part| one_line(&for_terminal(part), ALERT_CHARACTERS).replace(';', ","));
    let command = if takes_osc_9 { format!("9;{title}: {text}") } else { format!("777;notify;{title};{text}") };
    format!("\x1b]{command}\x07\x07")
}

#[async_trait]
impl Terminal for PiTerminal {
    fn viewport(&self) -> watch::Receiver<Viewport> {
        self.viewport.subscribe()
    }

    fn open(&self, place: Place) -> Box<dyn Surface> {
        let id = self.next_surface.fetch_add(1, Ordering::Relaxed);
        let (listener, keys) = mpsc::unbounded_channel();
        let listeners = &mut self.keyboard().listeners;
        listeners.retain(|_, listener| !listener.is_closed());
        listeners.insert(id, listener);
        Box::new(PiSurface { link: self.link.clone(), id, place, keys })
    }

    fn take_footer(&self) -> watch::Receiver<BTreeMap<String, String>> {
        let footer = self.footer.subscribe();
        footer.borrow().keys().for_each(|key| self.link.note(Order::SetStatus { key, text: None }));
        footer
    }

    fn dress_editor(&self, look: EditorLook) {
        self.link.note(Order::DressEditor { look });
    }

    async fn editor_state(&self) -> Result<EditorState> {
        self.link.call(Order::EditorState).await
    }

    fn since_last_key(&self) -> Option<Duration> {
        self.keyboard().last_key.map(|at| at.elapsed())
    }
}

struct PiSurface {
    link: Arc<Link>,
    id: u64,
    place: Place,
    keys: mpsc::UnboundedReceiver<Key>,
}

#[async_trait]
impl Surface for PiSurface {
    fn draw(&mut self, lines: &[Line]) {
        self.link.note(Order::Draw { surface: self.id, place: self.place, lines });
    }

    async fn key(&mut self) -> Key {
        self.keys.recv().await.unwrap_or(Key::Cancel)
    }
}

impl Drop for PiSurface {
    fn drop(&mut self) {
        self.link.note(Order::Erase { surface: self.id });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_of_a_notification_cannot_end_it() {
        assert_eq!(notification("a;b", "c\x07\x1b[2J\nd", false), "\x1b]777;notify;a,b;c d\x07\x07");
        assert_eq!(notification("a", "b", true), "\x1b]9;a: b\x07\x07");
    }
}
