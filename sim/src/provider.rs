//! The model's provider: slow, metered, and now and then unwell.

use std::time::Duration;

use reins_core::clock::Uptime;
use reins_core::{Failure, FailureKind, ModelId, Usage};

use crate::dice;
use crate::world::{World, locked};

/// When Pi gives up on a stream that sends nothing.
const SILENCE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Trouble {
    #[default]
    RateLimit,
    Quota {
        tells_reset: bool,
    },
    Outage,
    Silence,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Weather {
    pub trouble: Trouble,
    pub until: Uptime,
}

pub(crate) fn model() -> ModelId {
    ModelId { provider: "sim".into(), id: "model".into() }
}

/// Sends one request. Returns what it is billed at, and why it failed if it did.
pub(crate) async fn attempt(world: &World) -> (Usage, Option<Failure>) {
    let Weather { trouble, until } = *locked(&world.weather);
    let left = until.saturating_sub(world.clock.uptime());
    let input = fastrand::u64(100..2000);
    let billed = |output| Usage { input, output, cost: (input + output) as f64 / 1e6, ..Usage::default() };
    if left.is_zero() || (trouble == Trouble::RateLimit && dice::one_in(4)) {
        dice::pause(2.0..400.0).await;
        return (billed(fastrand::u64(1..500)), None);
    }
    let (event, kind, retry_after, usage) = match trouble {
        Trouble::RateLimit => ("429", FailureKind::RateLimit, Some(dice::seconds(5.0..90.0)), Usage::default()),
        Trouble::Quota { tells_reset } => ("quota", FailureKind::Quota, tells_reset.then_some(left), Usage::default()),
        Trouble::Outage => ("outage", FailureKind::Transient, None, Usage::default()),
        Trouble::Silence => ("silence", FailureKind::Transient, None, billed(0)),
    };
    tokio::time::sleep(if trouble == Trouble::Silence { SILENCE } else { dice::seconds(0.05..2.0) }).await;
    world.step(event, "");
    (usage, Some(Failure { kind, message: event.into(), retry_after }))
}
