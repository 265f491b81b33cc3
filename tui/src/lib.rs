//! Terminal widgets for reins: state, the time and a viewport go in, and styled lines come out. Nothing here does I/O.

pub mod browser;
pub mod card;
pub mod checks;
mod chooser;
mod footer;
mod fuse;
pub mod layout;
mod pager;
mod phase;
mod scroll;
mod spinner;
pub mod swarm;

pub use chooser::Chooser;
pub use footer::footer;
pub use fuse::Countdown;
pub use spinner::{Spinner, TICK};
