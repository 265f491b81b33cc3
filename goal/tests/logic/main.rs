//! Goals on a virtual clock. Each test plays the main session and its model.

mod budgets;
mod commands;
mod completion;
mod documents;
mod file;
mod properties;
mod rig;
mod sessions;
mod states;
