//! The budget flags, and the module that holds a headless swarm to them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use reins_core::budget::{Budget, Limit, Used};
use reins_core::bus::{Fact, Seq};
use reins_core::{Catalog, Error, Harness, ModelId, Module, Purpose, Result, Seat};

#[derive(clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct BudgetFlags {
    /// Stop at this many tokens, of all agents together, such as 80k
    #[arg(long, value_name = "N")]
    tokens: Option<String>,
    /// Stop after this many responses: in a goal the main agent's, in a swarm all members'
    #[arg(long, value_name = "N")]
    turns: Option<String>,
    /// Stop after this long, such as 8h; a goal's waits do not count
    #[arg(long, value_name = "DURATION")]
    time: Option<String>,
    /// Stop at this many US dollars
    #[arg(long, value_name = "USD")]
    cost: Option<String>,
}

impl BudgetFlags {
    pub fn budget(&self) -> Result<Budget> {
        Budget::from_typed([&self.tokens, &self.turns, &self.time, &self.cost].map(Option::as_deref))
    }
}

/// A budget for all that is spent from [`begin`](Self::begin) on.
#[derive(Default)]
pub struct Allowance(Mutex<Option<Account>>);

struct Account {
    budget: Budget,
    prices: Catalog,
    used: Used,
    counted_to: Seq,
    /// Why requests are refused.
    spent: Option<String>,
}

impl Allowance {
    fn account(&self) -> MutexGuard<'_, Option<Account>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn begin(&self, harness: &Harness, budget: Budget) -> Result<()> {
        if !budget.is_empty() {
            let (prices, counted_to) = (harness.host().catalog().await?, harness.bus().head()?);
            *self.account() = Some(Account { budget, prices, used: Used::default(), counted_to, spent: None });
        }
        Ok(())
    }

    /// Stops the workers when the time is up, and never returns.
    pub async fn keep_time<T>(&self, harness: &Harness) -> T {
        let allowed = self.account().as_ref().and_then(|account| account.budget.time_left(&account.used));
        if let Some(allowed) = allowed {
            harness.clock().sleep(allowed).await;
            self.account().iter_mut().for_each(|account| account.used.time = allowed);
            let _ = self.enforce(harness);
        }
        std::future::pending().await
    }

    pub fn spent(&self) -> Option<String> {
        self.account().as_ref()?.spent.clone()
    }

    fn enforce(&self, harness: &Harness) -> Result<()> {
        if let Some(Account { budget, used, spent: spent @ None, .. }) = &mut *self.account() {
            let amount = |limit: Limit| limit.show(budget.get(limit).unwrap_or_default());
            *spent = budget.reached(used).map(|limit| format!("the budget of {} is spent", amount(limit)));
        }
        let Some(why) = self.spent() else { return Ok(()) };
        harness.workers().inspect(|workers| workers.abort_all(&why));
        Err(Error::refused(why))
    }
}

impl Module for Allowance {
    fn name(&self) -> &'static str {
        "allowance"
    }

    fn check_request(&self, seat: &Seat, model: &ModelId, _purpose: Purpose) -> Result<()> {
        if let Some(Account { budget, prices, used, counted_to, .. }) = &mut *self.account() {
            budget.check_price(prices, model)?;
            let mut facts = seat.harness().bus().read_after(*counted_to);
            while let Some(event) = facts.try_next()? {
                *counted_to = event.seq;
                if let Fact::Spent { usage, .. } = event.fact {
                    (used.usage, used.turns) = (used.usage + usage, used.turns + u64::from(usage.output > 0));
                }
            }
        }
        self.enforce(seat.harness())
    }
}
