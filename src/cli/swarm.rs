//! `reins swarm`: a headless swarm.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use pi_reins::Modules;
use reins_core::{Error, Harness, Level, Result, SessionId, text};
use reins_swarm::{Isolation, Launch, OnQuota, Status, Supervision, Swarm};

use super::allowance::{Allowance, BudgetFlags};
use super::headless::{Common, EXIT_INTERRUPTED, on_signal};
use super::swarm_output::{self, Progress};

const MAX_INPUT_BYTES: u64 = 64 << 20;
const EXIT_SPENT: u8 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git ls-files '*.rs' | reins swarm --items - --type explore --template 'Summarise {{item}}'\n\n\
    Exit status: 0 all done, 1 some not done or not applied, 2 bad usage, 3 budget or quota spent, 130 interrupted"
)]
pub struct Arguments {
    /// The prompt, with {{item}} where each item goes
    #[arg(long, required_unless_present = "resume")]
    template: Option<String>,
    /// One item a line; - is stdin
    #[arg(long, value_name = "FILE", required_unless_present = "resume")]
    items: Option<PathBuf>,
    /// How many run at once, 1-128 [default: 16]
    #[arg(long, value_name = "N")]
    max_concurrency: Option<u64>,
    /// coder, explore, plan or reviewer [default: coder]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// worktree gives each member a git worktree, and applies the changes at the end [default: none]
    #[arg(long, value_name = "KIND", value_parser = ["none", "worktree"])]
    isolation: Option<String>,
    /// A shell command that must exit 0 before a member is done; may hold {{item}}
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// A JSON Schema that each answer must fit
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Carry on the members of an earlier run that are not done
    #[arg(long, value_name = "ID", conflicts_with_all = ["template", "items", "kind", "model", "check", "schema", "isolation"])]
    resume: Option<String>,
    /// Wait out a spent quota instead of exiting
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: BudgetFlags,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let launch = arguments.launch()?;
    arguments.limits.budget()?;
    let progress = Progress::default();
    let speaker = progress.clone();
    // Plain notices name slash commands, which mean nothing here.
    let notices = Arc::new(move |level, text: &str| {
        if level != Level::Info {
            speaker.say(text);
        }
    });
    let (modules, allowance) = (arguments.common.modules()?, Arc::new(Allowance::default()));
    let (mut all, session) = (modules.all(), arguments.resume.clone().map(SessionId));
    all.push(allowance.clone());
    let pi = arguments.common.start_with(all, &["--no-session"], session, notices).await?;
    let ended = supervise(&arguments, launch, &modules, &allowance, &pi.harness, &progress).await;
    pi.stop().await;
    ended
}

async fn supervise(
    arguments: &Arguments,
    launch: Option<Launch>,
    modules: &Modules,
    allowance: &Allowance,
    harness: &Harness,
    progress: &Progress,
) -> Result<ExitCode> {
    let interrupted = on_signal()?;
    let swarm = match launch {
        Some(launch) => launch.prepare(harness).await?,
        None => arguments.unfinished(harness).await?,
    };
    let resume = format!("reins swarm --resume {}{}", harness.session(), arguments.common.to_repeat());
    progress.say(&format!(
        "{}, {} at once. If it stops early: {resume}",
        text::count(swarm.members.len(), "member"),
        swarm.concurrency
    ));
    let painter = progress.clone();
    let supervision = Supervision {
        interrupted: interrupted.clone(),
        on_quota: if arguments.wait { OnQuota::Wait } else { OnQuota::Return },
        only_parked: false,
        progress: Some(Box::new(move |tally| painter.show(tally))),
    };
    allowance.begin(harness, arguments.limits.budget()?).await?;
    let swarm = tokio::select! { biased;
        ran = modules.swarms.run(harness, swarm, supervision) => ran?,
        never = allowance.keep_time(harness) => never,
    };
    progress.finish();
    super::print(&if arguments.common.json {
        swarm_output::json(&swarm, harness)
    } else {
        swarm_output::plain(&swarm)
    })?;
    swarm.mark_reported(harness);
    eprintln!("{}", swarm_output::summary(&swarm));
    let (why, code) = match swarm.status() {
        Status::Completed => return Ok(ExitCode::SUCCESS),
        _ if !swarm.is_resumable() => return Ok(ExitCode::FAILURE),
        _ if interrupted.is_cancelled() => ("Interrupted.", EXIT_INTERRUPTED),
        _ if harness.closing().is_cancelled() => ("Pi exited while the swarm ran.", 1),
        _ if allowance.spent().is_some() => {
            ("The budget is spent; a resumed run takes budget flags of its own.", EXIT_SPENT)
        }
        _ if swarm.members.iter().any(|member| member.state.waits_for_quota()) => {
            ("The quota is spent; --wait waits for it.", EXIT_SPENT)
        }
        _ if swarm.tally().done == swarm.members.len() => ("Not all changes are applied.", 1),
        _ => ("Not all are done.", 1),
    };
    eprintln!("{why} To carry on: {resume}");
    Ok(ExitCode::from(code))
}

impl Arguments {
    /// `None` when resuming. Faults are found here, before Pi is started.
    fn launch(&self) -> Result<Option<Launch>> {
        let (Some(template), Some(items)) = (&self.template, &self.items) else { return Ok(None) };
        let items = read(items)?;
        let items = items.split(['\n', '\r']).map(str::trim).filter(|item| !item.is_empty());
        let schema = self.schema.as_deref().map(|path| {
            serde_json::from_str(&read(path)?).map_err(|error| {
                Error::usage(format!("{} is not JSON: {error}", path.display())).help("give --schema a JSON Schema")
            })
        });
        let launch = Launch {
            kind: self.kind.clone(),
            model: self.common.model.clone(),
            max_concurrency: self.max_concurrency,
            isolation: if self.isolation.as_deref() == Some("worktree") {
                Isolation::Worktree
            } else {
                Isolation::None
            },
            check: self.check.clone(),
            schema: schema.transpose()?,
            ..Launch::each(template, items)
        };
        launch.validate().map(|()| Some(launch))
    }

    async fn unfinished(&self, harness: &Harness) -> Result<Swarm> {
        harness.own().await?;
        let swarm = reins_swarm::latest_unfinished(harness)?.ok_or_else(|| {
            Error::usage(format!("{} has no unfinished swarm", harness.session()))
                .help("use the id that an unfinished `reins swarm` printed")
        })?;
        if swarm.cwd != harness.cwd() {
            return Err(Error::usage("that swarm belongs to another folder")
                .help(format!("run this in {}", swarm.cwd.display())));
        }
        swarm.with_concurrency(harness, self.max_concurrency)
    }
}

fn read(path: &Path) -> Result<String> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "stdin".into() } else { path.display().to_string() };
    let unreadable = |error| Error::usage(format!("cannot read {name}: {error}")).help("check the path; - reads stdin");
    let source: Box<dyn Read> =
        if is_stdin { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path).map_err(unreadable)?) };
    let mut bytes = Vec::new();
    if source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_INPUT_BYTES {
        return Err(Error::usage(format!("{name} is over 64 MiB")).help("list paths to the data, not the data"));
    }
    text::decode(&bytes, &name)
}
