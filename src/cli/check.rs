//! `reins check`: what the permission chain would say of a shell command. Nothing is run.

use std::io::BufRead;
use std::process::ExitCode;

use reins_core::services::Mode;
use reins_core::text::{self, for_terminal};
use reins_core::{Error, Result, ToolCall, Trust};
use reins_permission::{Finding, Inspector, Overrides};
use serde_json::{Value, json};

use super::print;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  reins check 'git push --force'\n  echo '{\"command\": \"ls\"}' | reins check --json"
)]
pub struct Arguments {
    /// The command, quoted as one argument. With --json and none, lines of {"command": ...} are read from stdin
    #[arg(required_unless_present = "json")]
    command: Option<String>,
    /// Judge as in this mode: manual, yolo or auto [default: permission.mode]
    #[arg(long)]
    mode: Option<Mode>,
    /// Judge as with this grant
    #[arg(long = "grant", value_name = "PATTERN")]
    grants: Vec<String>,
    /// Judge as in a trusted project
    #[arg(long)]
    approve: bool,
    /// Print a line of JSON for each command
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (agent_dir, cwd) =
        (reins_pi::agent_dir()?, std::env::current_dir().map_err(Error::file("find", ".".as_ref()))?);
    let trusted = arguments.approve || reins_pi::saved_trust(&agent_dir, &cwd)? == Trust::Trusted;
    let overrides = Overrides { mode: arguments.mode, grants: arguments.grants };
    let inspector = Inspector::new(&agent_dir, trusted, &overrides, move |path| reins_pi::resolve(path, &cwd))?;
    inspector.faults().iter().for_each(|fault| eprintln!("warning: {}", for_terminal(&fault.to_string())));
    let inspect = |command: &str| {
        inspector.inspect(&ToolCall { id: String::new(), tool: "bash".into(), input: json!({ "command": command }) })
    };
    match arguments.command {
        Some(command) if arguments.json => print(&json!(inspect(&command)).to_string())?,
        Some(command) => print(&plain(&inspect(&command)))?,
        None => return answer_lines(inspect),
    }
    Ok(ExitCode::SUCCESS)
}

fn plain(Finding { class, verdict, level, mode, why, remedy }: &Finding) -> String {
    let class = class.map(|class| class.as_str()).unwrap_or_default();
    let remedy = remedy.as_ref().map(|remedy| format!("\nhelp:    {remedy}")).unwrap_or_default();
    for_terminal(&format!("class:   {class}\nverdict: {verdict} in {mode} mode ({level})\nwhy:     {why}{remedy}"))
}

/// A bad line still gets an answer, so that answers stay in step with questions.
fn answer_lines(inspect: impl Fn(&str) -> Finding) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for (number, line) in (1..).zip(std::io::stdin().lock().split(b'\n')) {
        let line =
            text::decode(&line.map_err(Error::file("read", "stdin".as_ref()))?, "it").map_err(|error| error.cause);
        if line.as_ref().is_ok_and(|line| line.trim().is_empty()) {
            continue;
        }
        let question = line.and_then(|line| serde_json::from_str::<Value>(&line).map_err(|error| error.to_string()));
        let finding =
            question.and_then(|question| question["command"].as_str().map(&inspect).ok_or("it has no command".into()));
        let answer = finding.map(|finding| json!(finding)).unwrap_or_else(|fault| {
            code = ExitCode::from(2);
            json!({ "class": "opaque", "verdict": "ask", "error": format!("line {number} is not {{\"command\": \"…\"}}: {fault}") })
        });
        print(&answer.to_string())?;
    }
    Ok(code)
}
