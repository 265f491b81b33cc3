//! End-to-end tests on real Pi. Only the model is scripted.

mod cli;
mod cron;
mod goal;
mod hooks;
mod pacemaker;
mod permission;
mod plan;
mod skills;
pub mod support;
mod swarm;
mod task;
