//! The kit that every end-to-end test uses.
//!
//! Make a [`World`] with a script for the model. Then run `reins` in it ([`World::run`], [`World::print`]) or talk to
//! a Pi in it ([`World::rpc`], [`World::embed`]), and assert on what came out and on what the model was sent.

mod process;
mod programs;
mod rpc;
mod terminal;
mod world;

use std::time::Duration;

pub use process::{Ran, Running, all_end, children, is_alive, signal};
pub use programs::program;
pub use reins_scripted::{Ending, Exchange, Latch, Limits, Reply, Request};
pub use rpc::{Rpc, ToolResult};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use terminal::Terminal;
pub use world::{World, pi};

/// Only a failing test waits this long. It is generous because the machine may be loaded.
const PATIENCE: Duration = Duration::from_secs(90);

/// Fails the test, naming `what`, if `future` never ends.
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Waits for something that announces itself with no event, such as a file or the end of a process.
pub async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let mut looks = tokio::time::interval(Duration::from_millis(20));
    within(what, async {
        while !condition() {
            looks.tick().await;
        }
    })
    .await;
}

/// Asserts that `text` holds every one of `parts`, and shows it if not.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
