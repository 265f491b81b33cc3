//! `/cron`.

use reins_core::budget::{Budget, Flag, Flags};
use reins_core::text::{first_word, one_line};
use reins_core::{CommandSpec, Error, Harness, Result};

use crate::daemon::Client;
use crate::firing::align_wakes;
use crate::{Detachment, Draft, Fire, Job, Launch, NAME, Schedule, Scope, add, book, delete, jobs, listing};

const USAGE: &str = "/cron [list], /cron add [--once] [--detached] [--tz ZONE] <expression> <prompt>, \
    or /cron pause|resume|delete|history <id>; for example, /cron add 15 8 * * mon-fri List the build failures";
const FLAGS: [Flag; 3] = [
    Flag { name: "once", example: "" },
    Flag { name: "detached", example: "" },
    Flag { name: "tz", example: "Europe/Berlin" },
];

pub(crate) fn spec() -> CommandSpec {
    let words = ["add", "list", "pause", "resume", "delete", "history"];
    CommandSpec::new(NAME, "Add, list, pause and delete scheduled prompts", &words)
}

/// Returns what to tell the user.
pub(crate) async fn run(harness: &Harness, arguments: &str) -> Result<String> {
    let (word, rest) = first_word(arguments);
    let session = Some(harness.session());
    match (word.to_lowercase().as_str(), rest) {
        ("" | "list" | "history", "") => {
            Ok(listing(&jobs(harness)?, &book(harness).fires(session, None)?, harness.clock().now()))
        }
        ("add", _) => {
            let (draft, detachment) = read_job(rest)?;
            Ok(add(harness, None, draft, detachment).await?.receipt())
        }
        ("pause" | "resume" | "delete", "") => {
            Err(Error::usage(format!("/cron {word} needs a job's id")).help("/cron lists them"))
        }
        ("pause", id) => change(harness, id, |job| Job { paused: true, ..job }).await,
        ("resume", id) => change(harness, id, |job| job.resumed(harness.clock().now())).await,
        ("delete", id) => delete(harness, id).await,
        ("history", id) => history(harness, id),
        _ => Err(Error::usage(format!("/cron does not understand {:?}", one_line(arguments, 40))).help(USAGE)),
    }
}

async fn change(harness: &Harness, id: &str, change: impl FnOnce(Job) -> Job) -> Result<String> {
    harness.own().await?;
    let job = change(book(harness).find(Scope::Session(harness.session()), id)?);
    book(harness).update(&job)?;
    align_wakes(harness)?;
    if job.detached.is_some() {
        Client::new(harness.agent_dir()).nudge().await;
    }
    Ok(job.summary(harness.clock().now()))
}

fn history(harness: &Harness, id: &str) -> Result<String> {
    let fires = book(harness).fires(Some(harness.session()), Some(&id.to_lowercase()))?;
    if fires.is_empty() {
        let job = book(harness).find(Scope::Session(harness.session()), id)?;
        return Ok(format!("Cron job {} has not fired yet.", job.id));
    }
    Ok(fires.iter().map(Fire::report).collect::<Vec<_>>().join("\n"))
}

fn read_job(arguments: &str) -> Result<(Draft, Detachment)> {
    let known = [&FLAGS[..], &Budget::FLAGS].concat();
    let flags = Flags::split(arguments, &known)?;
    flags.refuse_strays(&known)?;
    let (expression, prompt) = split_expression(flags.rest);
    let draft = Draft {
        recurring: flags.get("once").is_none(),
        budget: Budget::from_flags(&flags)?,
        ..Draft::new(Schedule::new(expression, flags.get("tz"))?, prompt)?
    };
    Ok((draft, flags.get("detached").map_or(Detachment::No, |_| Detachment::Ordered(Launch::default()))))
}

/// The expression is quoted, a nickname, or five words. A sixth field is taken with them, to be refused.
fn split_expression(text: &str) -> (&str, &str) {
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    if let Some(parts) = quotes.iter().find_map(|(open, close)| text.strip_prefix(*open)?.split_once(*close)) {
        return parts;
    }
    let mut rest = (0..if text.starts_with('@') { 1 } else { 5 }).fold(text, |rest, _| first_word(rest).1);
    if let ("*" | "?", after) = first_word(rest) {
        rest = after;
    }
    (&text[..text.len() - rest.len()], rest)
}
