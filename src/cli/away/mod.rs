//! `reins status`, `pause`, `resume`, `stop`, `inbox` and `brief`. None of them starts Pi.

mod brief;
mod inbox;

use std::process::ExitCode;

use jiff::Timestamp;
use reins_away::Records;
use reins_away::control::Order;
use reins_core::text::count;
use reins_core::{Error, Result};
use reins_pi::agent_dir;
use serde_json::json;

use super::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what every live session runs, waits for and has spent
    #[command(after_help = "Example:\n  reins status --json")]
    Status(Target),
    /// Make a live session's agents wait before their next request; nothing is lost
    #[command(after_help = "Example:\n  reins pause 3fa91c07")]
    Pause(Target),
    /// Carry on after `reins pause` or `reins stop`, or take up a live session's stopped goal
    #[command(after_help = "Example:\n  reins resume 3fa91c07")]
    Resume(Target),
    /// End a live session's turn, workers and tasks, and pause its goal and loop
    #[command(after_help = "Example:\n  reins stop 3fa91c07")]
    Stop(Target),
    /// List and answer refused calls, questions, conflicts and stops
    Inbox(inbox::Arguments),
    /// Show what got done, what it cost, what was assumed and what needs you
    Brief(brief::Arguments),
}

#[derive(clap::Args)]
pub struct Target {
    /// The start or end of a session's id; needed only if several are live
    session: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let records = Records::open(&agent_dir()?)?;
    let said = match command {
        Command::Status(target) => status(&records, target).await?,
        Command::Pause(target) => steer(&records, target, Order::Pause).await?,
        Command::Stop(target) => steer(&records, target, Order::Stop).await?,
        Command::Resume(target) => {
            require_user("resume a session")?;
            steer(&records, target, Order::Resume).await?
        }
        Command::Inbox(arguments) => inbox::run(&records, arguments).await?,
        Command::Brief(arguments) => brief::run(&records, arguments)?,
    };
    print(&said).map(|()| ExitCode::SUCCESS)
}

async fn status(records: &Records, Target { session, json }: Target) -> Result<String> {
    let sessions = match session {
        Some(typed) => vec![records.live_session(Some(&typed), "".as_ref())?],
        None => records.live_sessions()?,
    };
    let (statuses, open) = (records.statuses(sessions).await, records.open_count()?);
    if json {
        return Ok(json!({ "sessions": statuses, "inbox": open }).to_string());
    }
    let mut parts: Vec<_> = statuses.iter().map(|status| status.text(Timestamp::now())).collect();
    parts.extend(statuses.is_empty().then(|| "No session is live. `reins brief` shows what they did.".into()));
    parts.extend((open > 0).then(|| format!("`reins inbox` has {} open.", count(open, "item"))));
    Ok(parts.join("\n\n"))
}

async fn steer(records: &Records, Target { session, json }: Target, order: Order) -> Result<String> {
    let live = records.live_session(session.as_deref(), &std::env::current_dir().unwrap_or_default())?;
    let status = records.order(&live.session, order).await?;
    Ok(if json { json!(status).to_string() } else { status.text(Timestamp::now()) })
}

/// The gate reads an agent's command, but not the scripts that it runs. Pi marks all that its shell tool starts.
fn require_user(to: &str) -> Result<()> {
    if ["PI_SESSION_ID", "PI_SESSION_FILE"].iter().all(|mark| std::env::var_os(mark).is_none()) {
        return Ok(());
    }
    Err(Error::refused(format!("only the user may {to}, and this was started from inside Pi"))
        .help("the user can do it with /inbox or /status, or in a terminal of their own"))
}
