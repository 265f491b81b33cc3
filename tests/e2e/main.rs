//! End-to-end tests on real Pi. Only the model is scripted.

mod away;
mod cli;
mod company;
mod cron;
mod doctor;
mod examples;
mod finder;
mod goal;
mod hooks;
mod isolation;
mod manual;
mod pacemaker;
mod permission;
mod plan;
mod providers;
mod screen;
mod skills;
pub mod support;
mod survival;
mod swarm;
mod task;
mod undo;
