//! `reins inbox`.

use jiff::Timestamp;
use reins_away::Records;
use reins_away::inbox::{Answer, listing};
use reins_core::Result;
use reins_core::budget::Budget;
use serde_json::json;

const COMMAND: &str = "reins inbox";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins inbox\n  reins inbox answer 2 'Use Postgres'")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open items of all sessions; the default
    #[command(after_help = "Example:\n  reins inbox list --json")]
    List,
    /// Show the whole of an item
    #[command(after_help = "Example:\n  reins inbox show 1")]
    Show { number: i64 },
    /// Let a refused call through, once, within a day
    #[command(after_help = "Example:\n  reins inbox approve 1")]
    Approve { number: i64 },
    /// Answer a question, or tell the agent something about any item
    #[command(after_help = "Example:\n  reins inbox answer 2 'Use Postgres'")]
    Answer {
        number: i64,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Accept what the agent assumed
    #[command(after_help = "Example:\n  reins inbox accept 2 5")]
    Accept {
        #[arg(required = true)]
        numbers: Vec<i64>,
    },
    /// Show the change on a conflict's branch, and how to merge it
    #[command(after_help = "Example:\n  reins inbox open 3")]
    Open { number: i64 },
    /// Carry on a stopped goal or loop; budget flags replace its limits
    #[command(after_help = "Example:\n  reins inbox resume 4 --cost 20")]
    Resume {
        number: i64,
        #[command(flatten)]
        limits: Limits,
    },
    /// End a stopped goal or loop for good
    #[command(after_help = "Example:\n  reins inbox cancel 4")]
    Cancel { number: i64 },
    /// Close items and do nothing about them; a conflict's branch is kept
    #[command(after_help = "Example:\n  reins inbox dismiss 1 3")]
    Dismiss {
        #[arg(required = true)]
        numbers: Vec<i64>,
    },
}

#[derive(clap::Args)]
struct Limits {
    /// Tokens in all, such as 200k
    #[arg(long, value_name = "N")]
    tokens: Option<String>,
    /// Responses of the main agent in all
    #[arg(long, value_name = "N")]
    turns: Option<String>,
    /// Working time in all, such as 12h
    #[arg(long, value_name = "DURATION")]
    time: Option<String>,
    /// US dollars in all
    #[arg(long, value_name = "USD")]
    cost: Option<String>,
}

pub async fn run(records: &Records, Arguments { command, json }: Arguments) -> Result<String> {
    let (numbers, answer) = match command.unwrap_or(Command::List) {
        Command::List => {
            let items = records.open_items(None)?;
            return if json { Ok(json!({ "items": items }).to_string()) } else { listing(records, &items, COMMAND) };
        }
        Command::Show { number } => {
            let item = records.item(number)?;
            return Ok(if json { json!(item).to_string() } else { item.in_full(COMMAND, Timestamp::now()) });
        }
        Command::Open { number } => {
            let change = records.conflicting_change(&records.item(number)?).await?;
            return Ok(if json { json!({ "change": change }).to_string() } else { change });
        }
        Command::Approve { number } => (vec![number], Answer::Approve),
        Command::Answer { number, text } => (vec![number], Answer::Reply { text: text.join(" ") }),
        Command::Accept { numbers } => (numbers, Answer::Accept),
        Command::Resume { number, limits: Limits { tokens, turns, time, cost } } => (
            vec![number],
            Answer::Resume { limits: Budget::from_typed([&tokens, &turns, &time, &cost].map(Option::as_deref))? },
        ),
        Command::Cancel { number } => (vec![number], Answer::Cancel),
        Command::Dismiss { numbers } => (numbers, Answer::Dismiss),
    };
    super::require_user("answer the inbox")?;
    // One wrong number leaves all as they were.
    numbers.iter().try_for_each(|&number| records.item(number)?.check(&answer))?;
    let (mut said, mut items) = (Vec::new(), Vec::new());
    for number in numbers {
        said.push(records.answer(number, &answer).await?);
        items.push(records.item(number)?);
    }
    Ok(if json { json!({ "items": items }).to_string() } else { reins_core::text::for_terminal(&said.join("\n")) })
}
