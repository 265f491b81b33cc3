//! `/goal`.

use reins_core::budget::{Budget, Flag, Flags, Limit};
use reins_core::text::first_word;
use reins_core::{CommandSpec, Error, Harness, Level, Result};

use super::Terms;
use crate::{Goals, NAME};

const BARE: [&str; 7] = ["status", "pause", "resume", "cancel", "clear", "queue", "skip"];
const WITH_ARGUMENTS: [&str; 7] = ["replace", "edit", "budget", "add", "next", "prioritize", "drop"];
pub(super) const UNITS: [&str; 7] = ["turns", "tokens", "ms", "s", "minutes", "hours", "usd"];
const CHECK: Flag = Flag { name: "check", example: "'make test'" };
const CRITERION: Flag = Flag { name: "criterion", example: "'the report lists every endpoint'" };
const HIGH: Flag = Flag { name: "high", example: "" };

pub(crate) fn spec() -> CommandSpec {
    let flags = flags(&[]).into_iter().map(|flag| format!("--{}", flag.name));
    let more: Vec<_> = UNITS.iter().map(|unit| format!("budget * {unit}")).chain(flags).collect();
    let completions: Vec<_> = BARE.into_iter().chain(WITH_ARGUMENTS).chain(more.iter().map(String::as_str)).collect();
    CommandSpec::new(NAME, "Work on an objective, turn after turn, until it is met", &completions)
}

fn flags(more: &[Flag]) -> Vec<Flag> {
    [&Budget::FLAGS[..], &[CHECK, CRITERION], more].concat()
}

pub(crate) async fn run(goals: &Goals, harness: &Harness, arguments: &str) -> Result<()> {
    let pursuit = &goals.pursuit;
    let (word, rest) = first_word(arguments);
    // "Add a test" is an objective, but "Pause" is not.
    let word = if rest.is_empty() { word.to_lowercase() } else { word.into() };
    if !matches!(word.as_str(), "" | "status" | "queue") {
        harness.own().await?;
    }
    let status = || Some(pursuit.status(harness).join("\n")).filter(|status| !status.is_empty());
    let said = match (word.as_str(), rest) {
        ("" | "status", "") => status().unwrap_or("There is no goal. /goal <objective> starts one.".into()),
        ("queue", "") => pursuit.queue(),
        ("pause", "") => return pursuit.pause(harness, "by /goal pause"),
        ("resume", _) if rest.is_empty() || rest.starts_with("--") => {
            return goals.resume(harness, Budget::for_resume(rest)?).await;
        }
        ("cancel" | "clear", "") => pursuit.cancel(harness)?,
        ("skip", "") => goals.skip(harness).await?,
        (word, _) if BARE.contains(&word) => {
            return Err(Error::usage(format!("/goal {word} takes nothing after it"))
                .help(format!("for an objective that starts with that word, type /goal -- {word} …")));
        }
        ("replace", _) => return goals.begin(harness, terms(rest, &[])?.0, true).await,
        ("edit", _) => {
            let (wording, _) = terms(rest, &[])?;
            if wording != (Terms { objective: wording.objective.clone(), ..Terms::default() }) {
                return Err(Error::usage("/goal edit changes only the wording")
                    .help("/goal budget <n> <unit> changes a limit, and /goal replace takes every flag"));
            }
            pursuit.edit(harness, &wording.objective)?;
            status().unwrap_or_default()
        }
        ("budget", _) => {
            let (number, unit) = first_word(rest);
            pursuit.set_limits(harness, limit(number, unit)?).await?;
            status().unwrap_or_default()
        }
        ("add" | "next", _) => {
            let (terms, high) = terms(rest, &[HIGH])?;
            let is_vacant = {
                let agenda = &pursuit.live().agenda;
                agenda.goal.as_ref().is_none_or(|goal| !goal.is_unfinished() && agenda.queue.is_empty())
            };
            if is_vacant {
                return goals.start(harness, terms).await;
            }
            pursuit.enqueue(harness, terms, high).await?
        }
        ("prioritize", _) => {
            pursuit.update(harness, |live, _| live.agenda.prioritize(rest)).map(|()| pursuit.queue())?
        }
        ("drop", _) => pursuit.update(harness, |live, _| live.agenda.take(rest)).map(|_| pursuit.queue())?,
        (word, rest) => {
            refuse_misspelling(word, rest)?;
            return goals.start(harness, terms(arguments, &[])?.0).await;
        }
    };
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}

/// A slip of the finger must not start hours of work.
fn refuse_misspelling(word: &str, rest: &str) -> Result<()> {
    let is_near = |name: &&&str| word.len() < 20 && strsim::damerau_levenshtein(word, name) <= 1;
    let meant = match first_word(rest) {
        ("", _) => BARE.iter().find(is_near),
        (number, unit) if limit(number, unit).is_ok() => ["budget"].iter().find(is_near),
        _ => None,
    };
    meant.map_or(Ok(()), |meant| {
        Err(Error::usage(format!("/goal has no subcommand {word:?}"))
            .help(format!("type /goal {meant}, or put -- first if that is the objective")))
    })
}

/// Also says whether `--high` was given.
fn terms(arguments: &str, more: &[Flag]) -> Result<(Terms, bool)> {
    let known = flags(more);
    let flags = Flags::split(arguments, &known)?;
    flags.refuse_strays(&known)?;
    let terms = Terms {
        objective: flags.rest.into(),
        criterion: flags.get(CRITERION.name).map(Into::into),
        check: flags.get(CHECK.name).map(Into::into),
        budget: Budget::from_flags(&flags)?,
    };
    Ok((terms, flags.get(HIGH.name).is_some()))
}

/// A budget with one limit, from `<n> <unit>`.
pub(super) fn limit(number: &str, unit: &str) -> Result<Budget> {
    let fault = || {
        Error::usage(format!("{:?} is not a budget", format!("{number} {unit}").trim()))
            .help(format!("give a number above zero, then one of {}: for example, 40 turns", UNITS.join(", ")))
    };
    let (limit, typed) = match unit.to_lowercase().as_str() {
        "turns" | "turn" => (Limit::Turns, number.into()),
        "tokens" | "token" => (Limit::Tokens, number.into()),
        "usd" => (Limit::Cost, number.into()),
        unit @ ("ms" | "s" | "seconds" | "minute" | "minutes" | "hour" | "hours") => {
            (Limit::Time, format!("{}{unit}", number.parse::<f64>().map_err(|_| fault())?))
        }
        _ => return Err(fault()),
    };
    Budget::default().with(limit, limit.parse(&typed).map_err(|_| fault())?)
}
