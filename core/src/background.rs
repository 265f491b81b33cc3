//! How background tasks and swarms reach each other.

pub trait Tasks: Send + Sync {}

pub trait Launcher: Send + Sync {}
