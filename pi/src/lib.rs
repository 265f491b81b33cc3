//! reins on the Pi coding agent: `reins-core`'s traits, implemented over a bridge extension inside Pi.
//!
//! Either Pi starts the engine, which then calls [`serve`] on its stdio, or a program starts Pi with [`Headless`].

pub mod bridge;
mod engine;
mod failure;
mod headless;
mod host;
mod managed;
mod paths;
mod program;
mod session;
mod terminal;
mod trust;
pub mod wire;

pub use engine::{Engine, Notices, Options, serve};
pub use headless::Headless;
pub use host::end_worker_processes;
pub use paths::{agent_dir, data_dir, resolve};
pub use program::{Pi, TESTED_VERSION};
pub use trust::saved_trust;
