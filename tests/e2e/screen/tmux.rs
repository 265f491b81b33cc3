//! Pi in a tmux server of the test's own.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::{World, program};

const PATIENCE: Duration = Duration::from_secs(30);
const CONFIG: &str =
    "set -g status off\nset -s escape-time 0\nset -s extended-keys on\nset -g default-terminal tmux-256color\n";

/// The server is ended when this is dropped.
pub struct Tmux<'a>(&'a World);

impl<'a> Tmux<'a> {
    /// Each of `variables` is `NAME=value`. Returns once reins is up.
    pub async fn start(world: &'a World, columns: u16, rows: u16, variables: &[&str]) -> Self {
        world.write(world.home.join("tmux.conf"), CONFIG);
        let (tmux, columns, rows) = (Self(world), columns.to_string(), rows.to_string());
        let session = ["new-session", "-d", "-x", &columns, "-y", &rows, "env", "COLORTERM=truecolor"];
        tmux.run(&[&session, variables, &[env!("CARGO_BIN_EXE_reins"), "pi"]].concat());
        tmux.until("the footer", |screen| screen.lines().any(|line| line == "yolo" || line == "manual")).await;
        tmux
    }

    fn command(&self) -> Command {
        let mut command = self.0.enter(Command::new(program("tmux")));
        command.env("LANG", "C.UTF-8").arg("-u").arg("-S").arg(self.0.home.join("tmux"));
        command.arg("-f").arg(self.0.home.join("tmux.conf"));
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "tmux {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// By tmux's names, such as `Enter` or `C-o`.
    pub fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    pub fn type_in(&self, text: &str) {
        self.run(&["send-keys", "-l", text]);
    }

    /// It is pasted, since typing opens a menu of completions that would take the Enter.
    pub async fn say(&self, text: &str) {
        self.type_in(&format!("\x1b[200~{text}\x1b[201~"));
        self.shows(&[text]).await;
        self.press(&["Enter"]);
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    pub fn pid(&self) -> u32 {
        self.run(&["display-message", "-p", "#{pane_pid}"]).trim().parse().unwrap()
    }

    pub fn title(&self) -> String {
        self.run(&["display-message", "-p", "#{pane_title}"])
    }

    /// Returns the screen that met the condition.
    pub async fn until(&self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if condition(&screen) {
                return screen;
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {what} in:\n{screen}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub async fn shows(&self, parts: &[&str]) -> String {
        self.until(&format!("{parts:?}"), |screen| parts.iter().all(|part| screen.contains(part))).await
    }

    pub async fn hides(&self, part: &str) -> String {
        self.until(&format!("{part:?} to go"), |screen| !screen.contains(part)).await
    }

    /// Keeps the screen in `target/tmp/captures`, for `tui/examples/svg.rs` to make a picture of.
    pub fn capture(&self, name: &str) {
        let columns = self.run(&["display-message", "-p", "#{pane_width}"]);
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("captures/{name}.{}.ansi", columns.trim()));
        self.0.write(path, self.run(&["capture-pane", "-p", "-e", "-N"]));
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}
