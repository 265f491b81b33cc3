//! What both workflows ask the user before they start, or before the model may change the terms.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reins_core::budget::{Budget, Limit};
use reins_core::services::Departure;
use reins_core::{Catalog, Error, Harness, Level, Result};

use crate::judge;

/// They may have left, and the work must not wait for them all night.
const PATIENCE: Duration = Duration::from_mins(2);

static MONEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$ ?([0-9]+(?:\.[0-9]+)?)|\b([0-9]+(?:\.[0-9]+)?) ?(?:dollars?|usd|bucks)\b"));
static TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b([0-9]+(?:\.[0-9]+)?)[ -]?(?:(h)(?:ours?|rs?)?|(m)in(?:ute)?s?|(d)ays?)\b"));

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

/// False if they decline, do not answer, or cannot be asked.
pub(crate) async fn agrees(harness: &Harness, question: &str, yes: &str) -> Result<bool> {
    tokio::select! {
        answer = async { harness.dialog().await.select(question, &[yes, "No"]).await } => Ok(answer? == Some(0)),
        () = harness.clock().sleep(PATIENCE) => Ok(false),
    }
}

/// Asks to pause the workflow that is `in_the_way`, given with the command that does so. Then shows the limits in
/// force, and settles how calls will be approved while the user is away.
pub(crate) async fn clear_the_way(
    harness: &Harness,
    in_the_way: Option<(&str, &str)>,
    departure: Option<Departure>,
) -> Result<()> {
    if let Some((other, command)) = in_the_way
        && !agrees(harness, &format!("This cannot run beside {other}. Pause that?"), "Pause it").await?
    {
        return Err(Error::refused(format!("nothing was started, because {other} is running"))
            .help(format!("{command} stops it")));
    }
    match (departure, harness.permissions()) {
        (Some(departure), Some(permissions)) => {
            permissions.before_leaving(harness, departure).await?.then_some(()).ok_or_else(not_started)?;
        }
        (Some(departure), None) => announce(harness, &departure),
        (None, _) => {}
    }
    harness.warn_once(harness.snapshot("the goal").await);
    Ok(())
}

pub(crate) fn announce(harness: &Harness, departure: &Departure) {
    harness.frontend().notify(Level::Info, &format!("{}\n{}", departure.title, departure.limits.join("\n")));
}

fn not_started() -> Error {
    Error::refused("nothing was started, as the user chose")
}

/// An amount in the wording limits nothing, so each one that has no flag is offered as a flag.
pub(crate) async fn offer_limits(harness: &Harness, wording: &str, mut budget: Budget) -> Result<Budget> {
    for (limit, pattern) in [(Limit::Cost, &MONEY), (Limit::Time, &TIME)] {
        let Some(found) = pattern.captures(wording).filter(|_| budget.get(limit).is_none()) else { continue };
        let typed: String = found.iter().skip(1).flatten().map(|part| part.as_str().to_lowercase()).collect();
        let Ok(amount) = limit.parse(&typed) else { continue };
        let flag = format!("--{} {typed}", limit.flag().name);
        let warning = format!("This names {:?}, but words set no limit.", &found[0]);
        if !harness.frontend().has_ui() {
            harness.frontend().notify(Level::Warning, &format!("{warning} To make it one, add {flag}."));
            continue;
        }
        match harness.dialog().await.select(&warning, &[&format!("Add {flag}"), "Start without it", "Cancel"]).await? {
            Some(0) => budget = budget.with(limit, amount)?,
            Some(1) => {}
            _ => return Err(not_started()),
        }
    }
    Ok(budget)
}

/// Refuses a cost limit if the session's model, or the judge's, has no price. Returns the prices, if they matter.
pub(crate) async fn check_prices(harness: &Harness, budget: Budget, judged: bool) -> Result<Option<Catalog>> {
    if budget.get(Limit::Cost).is_none() {
        return Ok(None);
    }
    let catalog = harness.host().catalog().await?;
    let judge = if judged { judge::choice(harness)?.model(&catalog)? } else { None };
    catalog.primary.iter().chain(&judge).try_for_each(|choice| budget.check_price(&catalog, &choice.model))?;
    Ok(Some(catalog))
}
