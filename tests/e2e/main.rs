//! End-to-end tests on real Pi. Only the model is scripted.

mod cli;
mod goal;
mod pacemaker;
mod permission;
mod plan;
pub mod support;
mod swarm;
