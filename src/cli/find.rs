//! `reins find`: the work that the user keeps repeating. No model is asked, and nothing is written.

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use reins_core::config::Config;
use reins_core::{Error, Result};
use reins_finder::{PAGE, Progress, Report, Search};

use super::print;

const REDRAW_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  reins find\n  reins find claude\n  reins find ~/exported-chats --json")]
pub struct Arguments {
    /// One of pi, claude, codex and kimi, then files or folders to read [default: every agent's usual places]
    #[arg(value_name = "AGENT|PATH")]
    words: Vec<String>,
    /// List every candidate, not only the first 20
    #[arg(long)]
    all: bool,
    /// Print the whole report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (agent_dir, cwd) =
        (reins_pi::agent_dir()?, std::env::current_dir().map_err(Error::file("find", ".".as_ref()))?);
    let config = Config::new(&agent_dir, &cwd, reins_pi::saved_trust(&agent_dir, &cwd)?);
    let report = scan(&Search::new(&arguments.words, &agent_dir, &config, |path| reins_pi::resolve(path, &cwd))?)?;
    if arguments.json {
        print(&serde_json::to_string(&report).expect("a report is plain data"))?;
    }
    if report.sessions == 0 {
        return Err(Error::refused(report.summary())
            .help("say where yours is kept: `reins find PATH`, or `paths` under [finder] in reins.toml"));
    }
    if !arguments.json {
        print(&plain(&report, if arguments.all { usize::MAX } else { PAGE }))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn scan(search: &Search) -> Result<Report> {
    let style = ProgressStyle::with_template("reading history {bar:30} {bytes}/{total_bytes}");
    let (bar, progress) =
        (ProgressBar::no_length().with_style(style.expect("the template is fixed")), Progress::default());
    let (done, outcome) = mpsc::channel();
    std::thread::scope(|threads| {
        let progress = &progress;
        threads.spawn(move || drop(done.send(reins_finder::scan(search, progress))));
        loop {
            match outcome.recv_timeout(REDRAW_EVERY) {
                Err(RecvTimeoutError::Timeout) => {
                    let (read, total) = progress.bytes();
                    bar.set_length(total);
                    bar.set_position(read);
                }
                ended => {
                    bar.finish_and_clear();
                    return ended.map_err(|_| Error::host("the scan failed"))?;
                }
            }
        }
    })
}

fn plain(report: &Report, most: usize) -> String {
    let advice = match report.candidates.len() {
        0 => return report.summary(),
        found if found > most => format!("These are the first {most}; --all lists the rest. "),
        _ => String::new(),
    };
    format!(
        "{}\n\n{}\n\n{advice}In Pi, /loop-finder turns one into a workflow.",
        report.summary(),
        report.listing(0..most)
    )
}
