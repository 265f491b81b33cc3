//! A seeded simulation of reins on a virtual clock.
//!
//! The modules, the gate, the arbiter and the store are real. Pi, the model, the shell and the user are played here,
//! by dice. After every step the [`Invariant`]s are checked against what those four have seen.

mod checks;
mod diary;
mod dice;
mod machine;
mod model;
mod pi;
mod provider;
mod shell;
mod user;
mod world;

use std::cell::RefCell;
use std::sync::{Arc, Once};

use reins_core::Module;

pub use crate::diary::{Breach, Diary, Invariant};
use crate::world::World;

/// Changes the modules of each engine that starts.
pub type Tamper = fn(&mut Vec<Arc<dyn Module>>);

/// Eight hours of one user's session, and the calm morning in which all that is owed must arrive.
#[derive(Clone, Copy)]
pub struct Night {
    pub seed: u64,
    pub tamper: Tamper,
    /// Whether the diary keeps a line for each thing that happens.
    pub traced: bool,
}

thread_local! {
    /// The runtime swallows a task's panic, and each night has a thread to itself while it lasts.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

impl Night {
    pub fn new(seed: u64) -> Self {
        Self { seed, tamper: |_| {}, traced: false }
    }

    /// Stops at the first breach.
    pub fn run(self) -> Diary {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let usual = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                PANIC.set(Some(panic.to_string()));
                usual(panic);
            }));
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.expect("a runtime with no I/O can be built").block_on(async {
            let world = World::new(self);
            world.over.run_until_cancelled(user::live_through(&world)).await;
            PANIC.take().inspect(|panic| world.breach(Invariant::Progress, panic));
            world.close_diary()
        })
    }
}
