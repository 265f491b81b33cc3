//! The screen module on a virtual clock, with a terminal and swarms that the test plays.

mod fuse;
mod live;
mod rig;
mod settings;
