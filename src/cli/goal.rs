//! `reins goal`: a headless goal.

use std::process::ExitCode;
use std::sync::Arc;

use reins_core::text::{for_terminal, one_line};
use reins_core::{Error, Harness, Result, SessionEvent, ToolCall};
use reins_goal::{EXIT_LIMITED, Goals, Report, Terms};
use serde_json::{Value, json};

use super::allowance::BudgetFlags;
use super::headless::{Common, EXIT_INTERRUPTED, on_signal};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins goal --mode auto --check 'cargo test' --time 8h 'Make the tests pass'\n\n\
    Exit status: 0 complete, 2 bad usage, 3 blocked or out of budget or quota, 6 paused, 130 interrupted")]
pub struct Arguments {
    /// What has to be true at the end; 4000 characters at most
    #[arg(required_unless_present = "resume")]
    objective: Vec<String>,
    /// A shell command that must exit 0 before the goal is complete
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// What a read-only judge must find true before the goal is complete
    #[arg(long, value_name = "TEXT")]
    criterion: Option<String>,
    /// Carry on the goal of an earlier session; budget flags replace its limits
    #[arg(long, value_name = "SESSION", conflicts_with_all = ["objective", "check", "criterion"])]
    resume: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: BudgetFlags,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let terms = arguments.terms()?;
    let flags = [("--model", &arguments.common.model), ("--session", &arguments.resume)];
    let flags: Vec<_> = flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?])).flatten().collect();
    let started = arguments.common.start(&flags, None, Arc::new(|_, text: &str| eprintln!("{text}"))).await;
    let (pi, modules) = started.map_err(|error| match &arguments.resume {
        Some(session) if error.cause.to_lowercase().contains("session found") => no_goal_in(session),
        _ => error,
    })?;
    let ended = pursue(&arguments, terms, &modules.goals, &pi.harness).await;
    pi.stop().await;
    ended
}

async fn pursue(arguments: &Arguments, terms: Terms, goals: &Goals, harness: &Harness) -> Result<ExitCode> {
    let interrupted = on_signal()?;
    follow(goals, harness);
    match (&arguments.resume, goals.report(harness)) {
        (None, _) => goals.start(harness, terms).await?,
        (Some(_), Some(report)) if report.status == "complete" => {}
        (Some(_), Some(report)) => match goals.resume(harness, terms.budget).await {
            Err(error) if report.status == "budget_limited" => {
                eprintln!("error: {error}");
                return Ok(ExitCode::from(EXIT_LIMITED));
            }
            resumed => resumed?,
        },
        (Some(session), None) => return Err(no_goal_in(session)),
    }
    let resume = format!("reins goal --resume {}{}", harness.session(), arguments.common.to_repeat());
    eprintln!("If it stops early: {resume}");
    let ended = interrupted.run_until_cancelled(harness.quiet()).await;
    if ended.is_none() {
        // It may have stopped by itself already.
        let _ = goals.pause(harness, "interrupted");
    }
    let report = goals.report(harness).ok_or_else(|| Error::host("the goal was cancelled"))?;
    let is_complete = report.status == "complete";
    super::print(&if arguments.common.json { as_json(&report, harness) } else { plain(&report) })?;
    if !is_complete {
        eprintln!("To carry on: {resume}");
    }
    match ended {
        None => Ok(ExitCode::from(EXIT_INTERRUPTED)),
        Some(_) if !is_complete && harness.closing().is_cancelled() => Err(Error::host("Pi exited while the goal ran")),
        Some(code) => Ok(ExitCode::from(code.unwrap_or_default())),
    }
}

fn no_goal_in(session: &str) -> Error {
    Error::usage(format!("this folder has no session {session} with a goal"))
        .help("use the id that `reins goal` printed, in the folder where it ran")
}

/// A line on stderr for each turn.
fn follow(goals: &Goals, harness: &Harness) {
    let (reader, harness) = (goals.clone(), harness.clone());
    goals.follow(move |event| {
        let (SessionEvent::Responded { text, calls }, Some(report)) = (event, reader.report(&harness)) else { return };
        let doing: Vec<_> = calls.iter().map(describe).collect();
        let doing = if doing.is_empty() { text.clone() } else { doing.join("; ") };
        eprintln!("[{}] {}", report.spent, for_terminal(&one_line(&doing, 100)));
    });
}

/// The tool, and the first text that it was given.
fn describe(call: &ToolCall) -> String {
    let subject = call.input.as_object().and_then(|input| input.values().find_map(Value::as_str));
    format!("{} {}", call.tool, one_line(subject.unwrap_or_default(), 60))
}

fn as_json(report: &Report, harness: &Harness) -> String {
    let mut result = json!(report);
    result["session"] = json!(harness.session());
    result["answer"] = json!(report.last_reply);
    result.to_string()
}

fn plain(report: &Report) -> String {
    let Report { last_reply, status, reason, spent, .. } = report;
    for_terminal(format!("{last_reply}\n\n{status}: {reason}\nUsed: {spent}").trim_start())
}

impl Arguments {
    /// Faults are found here, before Pi is started.
    fn terms(&self) -> Result<Terms> {
        let budget = self.limits.budget()?;
        let objective = self.objective.join(" ").trim().into();
        let terms = Terms { objective, criterion: self.criterion.clone(), check: self.check.clone(), budget };
        if self.resume.is_none() {
            terms.validate()?;
        }
        Ok(terms)
    }
}
