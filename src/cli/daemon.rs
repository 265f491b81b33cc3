//! `reins daemon`: running it, and telling it things.

use std::process::ExitCode;
use std::sync::Arc;

use reins_core::Result;
use reins_core::clock::Clock;
use reins_core::text::for_terminal;
use reins_cron::Book;
use reins_cron::daemon::{Client, Handovers, Request, Service, Status, Trouble, log_file, serve};
use serde_json::json;

use super::daemon_pi::HeadlessPi;
use super::headless::on_signal;
use super::print;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins daemon install", args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Leave the terminal's session, so as to outlive it
    #[arg(long, hide = true)]
    background: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a systemd or launchd user unit, and start it
    #[command(after_help = "Example:\n  reins daemon install")]
    Install,
    /// Undo `reins daemon install`; jobs stay
    #[command(after_help = "Example:\n  reins daemon uninstall")]
    Uninstall,
    /// Say whether it runs, and what it is doing; exits 1 if it does not run
    #[command(after_help = "Example:\n  reins daemon status --json")]
    Status {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop it; its work is taken up when it next starts
    #[command(after_help = "Example:\n  reins daemon stop")]
    Stop,
    /// Carry on the work that a session left unfinished when you quit it
    #[command(after_help = "Example:\n  reins daemon detach 0199c1f2-7d3a-7b10-a6c4-5e0d2f8b9a31")]
    Detach {
        /// The id that was printed on quitting
        session: String,
    },
}

pub async fn run(Arguments { command, background }: Arguments) -> Result<ExitCode> {
    let agent_dir = reins_pi::agent_dir()?;
    let client = Client::new(&agent_dir);
    match command {
        None => {
            if background && let Err(error) = rustix::process::setsid() {
                tracing::warn!("the daemon may end with its terminal: {error}");
            }
            serve(&agent_dir, Arc::new(HeadlessPi), Clock::default(), on_signal()?).await?;
        }
        Some(Command::Install) => {
            let service = Service::of_user()?;
            service.install(&client).await?;
            print(&format!("Installed {}. The daemon runs now, and from each login.", service.path.display()))?;
            print(&format!(
                "It uses the keys that /login stored in Pi, and logs to {}.",
                log_file(&agent_dir).display()
            ))?;
        }
        Some(Command::Uninstall) => {
            let removed = Service::of_user()?.uninstall().await?;
            print(if removed { "Removed the daemon's unit." } else { "The daemon was not installed." })?;
        }
        Some(Command::Status { json: true }) => {
            let status = client.status().await.ok();
            let mut report = status.as_ref().map_or(json!({}), |status| json!(status));
            report["running"] = status.is_some().into();
            print(&report.to_string())?;
            return Ok(ExitCode::from(u8::from(status.is_none())));
        }
        Some(Command::Status { json: false }) => print(&plain(&client.status().await?))?,
        Some(Command::Stop) if client.status().await.is_err() => print("The daemon is not running.")?,
        Some(Command::Stop) => client.ask(&Request::Stop).await.and_then(|_| print("The daemon has stopped."))?,
        Some(Command::Detach { session }) => {
            Handovers::beside(&Book::open(&agent_dir)?)?.accept(&session, Clock::default().now())?;
            client.start().await?;
            print("The daemon has the session now. Open it again to take it back.")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn plain(Status { pid, sessions, next, troubles }: &Status) -> String {
    let mut lines = vec![format!("The daemon is running, as process {pid}.")];
    lines.extend(sessions.iter().map(|session| format!("Working in session {session}")));
    lines.push(next.map_or("No detached job is scheduled.".into(), |next| format!("Next fire: {next:.0}")));
    lines.extend(troubles.iter().map(describe));
    for_terminal(&lines.join("\n"))
}

pub fn describe(Trouble { session, cause, retry_at }: &Trouble) -> String {
    format!("session {session} is tried again at {retry_at:.0}: {cause}")
}
