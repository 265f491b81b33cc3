//! Feeds every parser mutated input. None may panic, hang or overflow its stack, and a refusal must say why.
//!
//! `REINS_FUZZ=50` runs fifty times as many cases, and `REINS_FUZZ_SEED` picks others.

mod commands;
mod files;
mod fuzzer;
mod session;
mod shell;
mod tools;
mod wire;
