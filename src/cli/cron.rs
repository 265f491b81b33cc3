//! `reins cron`: detached jobs from the shell, and trying out an expression.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use jiff::Timestamp;
use reins_core::budget::Budget;
use reins_core::clock::Clock;
use reins_core::services::Mode;
use reins_core::store::create_private_folder;
use reins_core::text::{for_terminal, one_line, shell_word};
use reins_core::{Error, Result};
use reins_cron::daemon::{Client, Service};
use reins_cron::{Book, Detachment, Draft, Job, Launch, Schedule, Scope, listing};
use reins_permission::{Overrides, Permission};
use reins_pi::{Options, agent_dir};
use serde_json::json;

use super::daemon_pi::start_pi;
use super::print;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins cron add '15 8 * * mon-fri' 'List the overnight build failures' --mode auto")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a detached job, in a session of its own, for the daemon to fire
    #[command(after_help = "Example:\n  reins cron add @daily 'Update the dependencies' --mode auto --cost 2")]
    Add(Box<Add>),
    /// List the jobs of all sessions, and the latest fires with their answers
    #[command(after_help = "Example:\n  reins cron list --json")]
    List,
    /// Delete a job
    #[command(after_help = "Example:\n  reins cron delete 3fa91c07")]
    Delete { id: String },
    /// Print the next times of an expression, without jitter
    #[command(after_help = "Example:\n  reins cron next '30 2 * * *' --tz Europe/Berlin --count 3")]
    Next {
        #[command(flatten)]
        when: When,
        /// Start strictly after this RFC 3339 time [default: now]
        #[arg(long, value_name = "TIME")]
        from: Option<String>,
        /// How many times
        #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=100_000))]
        count: u32,
    },
}

#[derive(clap::Args)]
struct When {
    /// Minute, hour, day, month and weekday, quoted as one argument; or @hourly, @daily and the like
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// An IANA time zone [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

impl When {
    fn schedule(&self) -> Result<Schedule> {
        Schedule::new(&self.expression, self.tz.as_deref())
    }
}

#[derive(clap::Args)]
struct Add {
    #[command(flatten)]
    when: When,
    /// What the agent is told at each fire
    prompt: String,
    /// Fire once, and then delete the job
    #[arg(long)]
    once: bool,
    /// The folder to work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// manual, yolo or auto. With nobody to ask, manual refuses whatever no rule allows [default: permission.mode]
    #[arg(long)]
    mode: Option<Mode>,
    /// provider/id, an id or a fragment [default: Pi's]
    #[arg(long)]
    model: Option<String>,
    /// Approve a sensitive path or a destructive command in advance
    #[arg(long = "grant", value_name = "PATTERN")]
    grants: Vec<String>,
    /// Trust the project's own files at each fire
    #[arg(long)]
    approve: bool,
    /// US dollars that each fire may spend
    #[arg(long, value_name = "USD")]
    cost: Option<String>,
    /// Tokens that each fire may spend, such as 80k
    #[arg(long, value_name = "N")]
    tokens: Option<String>,
    /// Model responses that each fire may have
    #[arg(long, value_name = "N")]
    turns: Option<String>,
    /// Time after which a fire makes no more requests, such as 30m
    #[arg(long)]
    time: Option<String>,
}

pub async fn run(Arguments { command, json }: Arguments) -> Result<ExitCode> {
    let now = Clock::default().now();
    let (data, text) = match command {
        Command::Add(add) => {
            let job = add.run().await?;
            let file = job.detached.as_ref().map(|launch| launch.file.to_string_lossy()).unwrap_or_default();
            (job.to_json(now), format!("{}\nIts conversation: reins pi --session {}", job.receipt(), shell_word(&file)))
        }
        Command::List => {
            let book = Book::open(&agent_dir()?)?;
            let (jobs, fires) = (book.jobs(Scope::All, warn)?, book.fires(None, None)?);
            if jobs.iter().any(|job| job.detached.is_some()) {
                warn_of_daemon().await?;
            }
            let described: Vec<_> = jobs.iter().map(|job| job.to_json(now)).collect();
            (json!({ "jobs": described, "fires": fires }), listing(&jobs, &fires, now))
        }
        Command::Delete { id } => {
            let id = Book::open(&agent_dir()?)?.delete(Scope::All, &id)?;
            (json!({ "deleted": id }), format!("Deleted cron job {id}."))
        }
        Command::Next { when, from, count } => {
            let schedule = when.schedule()?;
            let from = from.map_or(Ok(now), |from| read_time(&from, &schedule))?;
            let times: Vec<_> = schedule.after(from).take(count as usize).map(|time| schedule.show(time)).collect();
            (json!({ "schedule": schedule.in_words(), "next": times }), times.join("\n"))
        }
    };
    print(&if json { data.to_string() } else { for_terminal(&text) }).map(|()| ExitCode::SUCCESS)
}

fn warn(what: impl std::fmt::Display) {
    eprintln!("warning: {}", for_terminal(&what.to_string()));
}

async fn warn_of_daemon() -> Result<()> {
    match Client::new(&agent_dir()?).status().await {
        Ok(status) => status.troubles.iter().map(super::daemon::describe).for_each(warn),
        Err(error) => warn(error),
    }
    Ok(())
}

/// A time with no offset is in the schedule's zone.
fn read_time(text: &str, schedule: &Schedule) -> Result<Timestamp> {
    let local = |_| schedule.zone().to_timestamp(text.trim().parse()?);
    text.trim().parse().or_else(local).map_err(|_: jiff::Error| {
        Error::usage(format!("--from takes a date and time, not {:?}", one_line(text, 40)))
            .help("for example, --from 2027-03-28T01:10:00+01:00")
    })
}

impl Add {
    async fn run(&self) -> Result<Job> {
        let mut draft = Draft::new(self.when.schedule()?, &self.prompt)?;
        (draft.recurring, draft.budget) = (!self.once, self.budget()?);
        let cwd = self.cwd.canonicalize().ok().filter(|cwd| cwd.is_dir()).ok_or_else(|| {
            Error::usage(format!("{} is not a folder", self.cwd.display())).help("give --cwd the project to work in")
        })?;
        let permission = Permission::with(Overrides { mode: self.mode, grants: self.grants.clone() })?;
        offer_to_install().await?;
        // Pi makes an empty file a session at once, so even the first fire is on disk before it is answered.
        let folder = agent_dir()?.join("reins/cron");
        create_private_folder(&folder)?;
        let file = tempfile::Builder::new().prefix("").suffix(".jsonl").tempfile_in(&folder);
        let mut file = file.map_err(Error::file("write in", &folder))?;
        let (model, grants, approve) = (self.model.clone(), self.grants.clone(), self.approve);
        let launch = Launch { file: file.path().into(), cwd, model, grants, approve, ..Launch::default() };
        let options = Options {
            modules: pi_reins::Modules { permission, plans: reins_plan::Plans::unattended(), ..Default::default() }
                .all(),
            notices: Some(Arc::new(|_, text: &str| eprintln!("{text}"))),
            ..Options::default()
        };
        let pi = start_pi(&launch, options).await?;
        let added = reins_cron::add(&pi.harness, None, draft, Detachment::Ordered(launch)).await;
        file.disable_cleanup(added.is_ok());
        pi.stop().await;
        added
    }

    fn budget(&self) -> Result<Budget> {
        Budget::from_typed([&self.tokens, &self.turns, &self.time, &self.cost].map(Option::as_deref))
    }
}

async fn offer_to_install() -> Result<()> {
    let client = Client::new(&agent_dir()?);
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) || client.status().await.is_ok() {
        return Ok(());
    }
    eprint!("The daemon, which fires these jobs, is not running. Install it as a service of this user? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).map_err(Error::file("read", Path::new("stdin")))?;
    if answer.trim_start().starts_with(['y', 'Y']) { Service::of_user()?.install(&client).await } else { Ok(()) }
}
