//! The ledger against the provider's bill.

use std::collections::HashMap;

use reins_core::{AgentId, Result, Usage};

use crate::Invariant::LedgerAddsUp;
use crate::pi::Engine;

/// A session's tokens, as counted outside the engine.
#[derive(Default)]
pub(crate) struct Books {
    billed: u64,
    /// Billed as the engine was killed, or lost with it while the disk was full. The ledger may lack them.
    in_doubt: u64,
    /// Billed while the disk was full. The ledger must have them once there is room.
    held: u64,
    /// Billed while each goal was active, by its id.
    by_goal: HashMap<String, u64>,
    /// The sum of the facts on the bus.
    pub announced: u64,
    /// What Pi has been told that workers spent.
    pub credited: u64,
}

impl Books {
    pub fn engine_replaced(&mut self) {
        self.in_doubt += std::mem::take(&mut self.held);
    }
}

/// `report` tells the engine that a request cost `usage`.
pub(crate) fn billed<T>(Engine { harness, bridge, .. }: &Engine, usage: Usage, report: impl FnOnce() -> T) -> T {
    let goal = harness.goals().and_then(|goals| goals.standing(harness)).filter(|goal| goal.state == "active");
    let reported = report();
    let books = &mut bridge.pi.saved().books;
    if bridge.link.killed.is_cancelled() {
        books.in_doubt += usage.tokens();
    } else if harness.store().fault().is_some() {
        books.held += usage.tokens();
    } else {
        books.billed += usage.tokens();
        goal.into_iter().for_each(|goal| *books.by_goal.entry(goal.id).or_default() += usage.tokens());
    }
    reported
}

pub(super) fn add_up(Engine { harness, bridge, .. }: &Engine) -> Result<()> {
    let all = harness.ledger().total()?.tokens();
    let workers = all - harness.ledger().spent(Some(&AgentId::main()), 0)?.usage.tokens();
    let goal = harness.goals().and_then(|goals| goals.standing(harness));
    let (world, is_mended, saved) = (&bridge.pi.world, harness.store().fault().is_none(), &mut *bridge.pi.saved());
    if is_mended {
        saved.books.billed += std::mem::take(&mut saved.books.held);
    }
    let Books { billed, in_doubt, held, by_goal, announced, credited } = &saved.books;
    let require = |holds, what: std::fmt::Arguments<'_>| world.require(holds, LedgerAddsUp, what);
    require(
        (*billed..=billed + in_doubt + held).contains(&all),
        format_args!("it has {all} tokens, and the bill {billed}"),
    );
    require(*announced == all, format_args!("it has {all} tokens, and the bus {announced}"));
    require(*credited <= workers, format_args!("workers spent {workers} tokens, and Pi was told {credited}"));
    if let Some(goal) = goal {
        let (counted, least) = (goal.tokens, by_goal.get(&goal.id).copied().unwrap_or_default());
        // A fork's goal brings its spend along.
        let is_right = counted >= least && (counted <= all || saved.parent.is_some());
        require(is_right, format_args!("{} counts {counted} tokens, and was billed {least} of {all}", goal.objective));
    }
    Ok(())
}
