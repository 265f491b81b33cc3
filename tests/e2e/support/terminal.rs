//! Pi's terminal mode, in a pseudo-terminal whose screen the test can read.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use pty_process::blocking::Pty;

use super::until;

const ROWS: NonZeroU16 = NonZeroU16::new(50).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(200).unwrap();

/// The program is killed when this is dropped.
pub struct Terminal {
    pty: Arc<Pty>,
    screen: Arc<Mutex<vt100::Parser>>,
    program: Child,
}

impl Terminal {
    pub const ENTER: &str = "\r";
    pub const ESCAPE: &str = "\x1b";
    pub const CTRL_D: &str = "\x04";

    /// `command` comes from [`World::reins`](super::World::reins).
    pub fn start(command: &Command) -> Self {
        let (pty, other_end) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(ROWS.get(), COLUMNS.get())).unwrap();
        let environment = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let inside = pty_process::blocking::Command::new(command.get_program()).args(command.get_args());
        let inside = inside.current_dir(command.get_current_dir().unwrap()).env_clear().envs(environment);
        let program = inside.env("TERM", "xterm-256color").spawn(other_end).unwrap();
        let terminal =
            Self { pty: Arc::new(pty), screen: Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0))), program };
        let (pty, screen) = (terminal.pty.clone(), terminal.screen.clone());
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(read @ 1..) = (&*pty).read(&mut chunk) {
                screen.lock().unwrap().process(&chunk[..read]);
            }
        });
        terminal
    }

    pub async fn shows(&self, text: &str) {
        until(&format!("the screen to show {text:?}"), || {
            self.screen.lock().unwrap().screen().contents().contains(text)
        })
        .await;
    }

    pub fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub async fn say(&self, text: &str) {
        self.press(text);
        self.shows(text).await;
        self.press(Self::ENTER);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.program.kill().and_then(|()| self.program.wait());
    }
}
