//! What the user types in Pi.

use reins_core::budget::{Flag, Flags};
use reins_core::text::{first_word, one_line};
use reins_core::{CommandSpec, Error, Harness, Level, Result};

use crate::brief::{self, Scope};
use crate::control::Order;
use crate::inbox::{Answer, listing, menu};
use crate::{Away, Records};

const INBOX: &str = "/inbox";
const INBOX_WORDS: [&str; 10] =
    ["list", "all", "show", "approve", "answer", "accept", "open", "resume", "cancel", "dismiss"];
const SINCE: Flag = Flag { name: "since", example: "12h" };
const HTML: Flag = Flag { name: "html", example: "brief.html" };

pub(crate) fn specs() -> Vec<CommandSpec> {
    vec![
        CommandSpec::new("status", "What runs, what waits and what comes next", &["pause", "resume", "stop"]),
        CommandSpec::new("inbox", "Answer refused calls, questions, conflicts and stops", &INBOX_WORDS),
        CommandSpec::new("brief", "What got done, what it cost and what needs you", &["--since", "--html"]),
    ]
}

pub(crate) fn item_completions(harness: &Harness) -> Result<Vec<String>> {
    let items = Records::of(harness).open_items(Some(harness.session()))?;
    let words = INBOX_WORDS.iter().filter(|word| !["list", "all"].contains(word));
    Ok(words.flat_map(|word| items.iter().map(move |item| format!("{word} {}", item.number))).collect())
}

pub(crate) async fn run(away: &Away, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
    let said = match name {
        "status" => status(away, harness, arguments).await?,
        "brief" => brief(harness, arguments)?,
        _ if arguments.is_empty() && harness.frontend().has_ui() => return menu::run(away, harness).await,
        _ => inbox(away, harness, arguments).await?,
    };
    harness.frontend().notify(Level::Lasting, &said);
    Ok(())
}

async fn status(away: &Away, harness: &Harness, arguments: &str) -> Result<String> {
    let order = match arguments.to_lowercase().as_str() {
        "" => Order::Status,
        "pause" => Order::Pause,
        "resume" => Order::Resume,
        "stop" => Order::Stop,
        other => {
            return Err(Error::usage(format!("/status does not take {:?}", one_line(other, 40)))
                .help("type it by itself, or with pause, resume or stop"));
        }
    };
    let records = Records::of(harness);
    let status = if harness.require_ownership().is_err() && records.is_live(harness.session()) {
        records.order(harness.session(), order).await?
    } else {
        harness.own().await?;
        away.obey(harness, order).await.and_then(|()| away.status_of(harness))?
    };
    Ok(status.text(harness.clock().now()))
}

fn brief(harness: &Harness, arguments: &str) -> Result<String> {
    let flags = Flags::split(arguments, &[SINCE, HTML])?;
    if !flags.rest.is_empty() {
        return Err(Error::usage("/brief takes only flags").help(format!("for example, /brief {SINCE} {HTML}")));
    }
    let since = flags.get(SINCE.name).map(|typed| brief::since(typed, harness.clock().now())).transpose()?;
    let brief = Records::of(harness).brief(&Scope { session: Some(harness.session().clone()), since })?;
    let Some(path) = flags.get(HTML.name).map(|typed| harness.host().resolve(typed)) else {
        return Ok(brief.text(INBOX));
    };
    brief.write_page(&path).map(|()| format!("The brief is in {}", path.display()))
}

async fn inbox(away: &Away, harness: &Harness, arguments: &str) -> Result<String> {
    let records = Records::of(harness);
    let (word, rest) = first_word(arguments);
    let (word, (typed, more)) = (word.to_lowercase(), first_word(rest));
    let number = |typed: &str| {
        typed
            .trim_matches(['#', '.', ':'])
            .parse::<i64>()
            .map_err(|_| Error::usage(format!("/inbox {word} needs an item's number")).help("/inbox list shows them"))
    };
    let answer = match (word.as_str(), typed, more) {
        ("" | "list", "", _) => {
            let items = records.open_items(Some(harness.session()))?;
            return if items.is_empty() { menu::emptiness(&records) } else { listing(&records, &items, INBOX) };
        }
        ("all", "", _) => return listing(&records, &records.open_items(None)?, INBOX),
        ("show", _, "") => return Ok(records.item(number(typed)?)?.in_full(INBOX, harness.clock().now())),
        ("open", _, "") => return records.conflicting_change(&records.item(number(typed)?)?).await,
        ("approve", _, "") => Answer::Approve,
        ("accept", _, "") => Answer::Accept,
        ("cancel", _, "") => Answer::Cancel,
        ("dismiss", _, "") => Answer::Dismiss,
        ("answer", _, text) => Answer::Reply { text: text.into() },
        ("resume", _, flags) => menu::resume_with(flags)?,
        _ => {
            return Err(Error::usage(format!("/inbox cannot read {:?}", one_line(arguments, 40))).help(
                "use list, all, answer <n> <text>, resume <n> [--cost 10], or one of show, approve, accept, open, \
                 cancel and dismiss with a number",
            ));
        }
    };
    away.answer(harness, number(typed)?, &answer).await
}
