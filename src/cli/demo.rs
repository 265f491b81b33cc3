//! `reins demo`: the main job on real Pi, in a scratch repository. Only the model is scripted.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use reins_away::Records;
use reins_away::brief::Scope;
use reins_core::text::for_terminal;
use reins_core::{Error, ErrorKind, Result};
use reins_pi::{Pi, bridge, data_dir};
use reins_scripted::{Limits, Reply, Request, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::{own_program, print};

const GOAL: &str = "/goal --check 'sh test.sh' --turns 20 --cost 1 Make every test pass";
const RUNNER: &str = r#"for test in tests/*.sh; do
  said=$(sh "$test") || { echo "FAIL $test: $said"; failed=1; }
done
exit ${failed:-0}
"#;
const QUICK: Duration = Duration::from_millis(200);
const WATCHABLE: Duration = Duration::from_millis(1500);
const PROVIDER_LIMIT: usize = 4;

/// A shell function with a bug in it, and the test that shows the bug.
struct Script {
    name: &'static str,
    broken: &'static str,
    fixed: &'static str,
    arguments: &'static str,
    expected: &'static str,
}

const SCRIPTS: [Script; 6] = [
    Script { name: "add", broken: "echo $(($1 - $2))", fixed: "echo $(($1 + $2))", arguments: "2 3", expected: "5" },
    Script { name: "square", broken: "echo $(($1 * 2))", fixed: "echo $(($1 * $1))", arguments: "7", expected: "49" },
    Script {
        name: "larger",
        broken: "echo $(($1 < $2 ? $1 : $2))",
        fixed: "echo $(($1 > $2 ? $1 : $2))",
        arguments: "4 9",
        expected: "9",
    },
    Script {
        name: "shout",
        broken: "echo $1 | tr A-Z a-z",
        fixed: "echo $1 | tr a-z A-Z",
        arguments: "hey",
        expected: "HEY",
    },
    Script { name: "stem", broken: "echo ${1#*.}", fixed: "echo ${1%.*}", arguments: "notes.txt", expected: "notes" },
    Script { name: "length", broken: "echo $#", fixed: "echo ${#1}", arguments: "swarm", expected: "5" },
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins demo --tui")]
pub struct Arguments {
    /// Watch it in Pi's terminal interface, at a slower pace; ctrl+d leaves
    #[arg(long)]
    tui: bool,
}

pub async fn run(Arguments { tui }: Arguments) -> Result<ExitCode> {
    let data_dir = data_dir()?;
    // The demo touches nothing of the user's, so it need not wait for them to upgrade their Pi.
    let pi = Pi::find(&data_dir).or_else(|error| {
        if error.kind == ErrorKind::Host && std::env::var_os("REINS_PI").is_none() {
            Pi::own_copy(&data_dir)
        } else {
            Err(error)
        }
    })?;
    let scratch = tempfile::tempdir().map_err(failed)?;
    let (repository, agent_dir) = (scratch.path().join("repository"), scratch.path().join("agent"));
    let (limits, pace) =
        (Limits { at_once: Some(PROVIDER_LIMIT), per_second: None }, if tui { WATCHABLE } else { QUICK });
    let server = Server::start(limits, move |request| model(request, pace)).await.map_err(failed)?;
    server.configure_pi(&agent_dir).map_err(failed)?;
    create(&repository).await.map_err(failed)?;
    print(&format!(
        "This is real Pi, with real tools, in a scratch repository. The model is a built-in script, not an AI;\n\
         it serves {PROVIDER_LIMIT} requests at once and does not say so. Its prices are made up.\n"
    ))?;
    print(&format!("Before: {} of {} tests pass.\n\nYou: {GOAL}\n", passing(&repository).await, SCRIPTS.len()))?;

    let mode: &[_] = if tui { &[] } else { &["--mode", "json"] };
    let arguments: Vec<_> = [mode, &["--no-session", GOAL]].concat().into_iter().map(Into::into).collect();
    let mut pi = Command::from(pi.with_bridge(&bridge::unpack(&agent_dir, Some(&own_program()?))?, &arguments));
    pi.current_dir(&repository).env("PI_CODING_AGENT_DIR", &agent_dir).env("PI_OFFLINE", "1").env("REINS_MODE", "auto");
    let is_complete = if tui { pi.status().await.map_err(failed)?.success() } else { watch(pi).await? };

    let (passed, log) = (passing(&repository).await, server.log());
    let refused = log.iter().filter(|exchange| exchange.reply.is_none()).count();
    print(&format!("\n$ git diff --stat\n{}", shell("git diff --stat", &repository).await.map_err(failed)?.1))?;
    print(&format!(
        "After: {passed} of {} tests pass. The rate limit refused {refused} of {} requests, and reins retried each.",
        SCRIPTS.len(),
        log.len()
    ))?;
    let brief = Records::open(&agent_dir)?.brief(&Scope::default())?;
    print(&format!("\n$ reins brief\n{}", brief.text("reins inbox")))?;
    Ok(if is_complete && passed == SCRIPTS.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Tells what Pi does until it exits, and whether that was with success.
async fn watch(mut pi: Command) -> Result<bool> {
    pi.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut pi = pi.spawn().map_err(failed)?;
    let mut events = BufReader::new(pi.stdout.take().expect("stdout is piped")).lines();
    let mut notices = BufReader::new(pi.stderr.take().expect("stderr is piped")).lines();
    loop {
        tokio::select! { biased;
            Ok(Some(event)) = events.next_line() => narrate(&serde_json::from_str(&event).unwrap_or_default())?,
            Ok(Some(notice)) = notices.next_line() => print(&format!("reins | {}", for_terminal(&notice)))?,
            else => return Ok(pi.wait().await.map_err(failed)?.success()),
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::host(format!("the demo could not go on: {error}")).help("it needs git, sh and a writable temporary folder")
}

async fn create(repository: &Path) -> io::Result<()> {
    for folder in ["lib", "tests"] {
        fs::create_dir_all(repository.join(folder))?;
    }
    for Script { name, broken, arguments, expected, .. } in SCRIPTS {
        fs::write(repository.join(format!("lib/{name}.sh")), format!("{name}() {{\n  {broken}\n}}\n"))?;
        let test = format!(
            ". lib/{name}.sh\ngot=$({name} {arguments})\necho \"expected {expected}, got $got\"\n[ \"$got\" = {expected} ]\n"
        );
        fs::write(repository.join(format!("tests/{name}.sh")), test)?;
    }
    fs::write(repository.join("test.sh"), RUNNER)?;
    match shell("git init -q && git add .", repository).await? {
        (true, _) => Ok(()),
        (false, complaint) => Err(io::Error::other(complaint)),
    }
}

async fn shell(script: &str, folder: &Path) -> io::Result<(bool, String)> {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder);
    reins_core::process::run(command).await.map(|outcome| (outcome.exit_code == Some(0), outcome.output))
}

async fn passing(repository: &Path) -> usize {
    let tests =
        SCRIPTS.map(|Script { name, .. }| async move { shell(&format!("sh tests/{name}.sh"), repository).await });
    futures::future::join_all(tests).await.iter().filter(|test| matches!(test, Ok((true, _)))).count()
}

/// Plays the main agent and every worker.
fn model(request: &Request, pace: Duration) -> Reply {
    let prompt = &request.prompts()[0];
    match SCRIPTS.iter().find(|script| prompt.contains(&script.path())) {
        Some(script) => worker(request, script).after(pace),
        None => main_agent(request),
    }
}

/// It overlooks the last script, and says that it is done.
fn main_agent(request: &Request) -> Reply {
    let [noticed @ .., overlooked] = &SCRIPTS;
    let claim = |reason| Reply::call("update_goal", json!({ "status": "complete", "reason": reason }));
    match request.tool_results().len() {
        0 => Reply::call("bash", json!({ "command": "sh test.sh | head -5" })),
        1 => Reply::call(
            "agent_swarm",
            json!({
                "description": "fix the scripts",
                "prompt_template": "Fix lib/{{item}}.sh so that tests/{{item}}.sh passes.",
                "items": noticed.iter().map(|script| script.name).collect::<Vec<_>>(),
                "check": "sh tests/{{item}}.sh",
            }),
        ),
        2 if request.ends_with_tool_result() => Reply::text("All the tests pass now."),
        2 => claim("the swarm fixed everything"),
        3 => overlooked.fix(),
        4 => claim("I had missed lib/length.sh, and have fixed it"),
        _ => Reply::text("All six scripts are fixed. The check found one that I had missed."),
    }
}

fn worker(request: &Request, script: &Script) -> Reply {
    match request.tool_results().len() {
        0 => Reply::call("read", json!({ "path": script.path() })),
        1 => script.fix(),
        _ => Reply::text(format!("It did `{}`. It now does `{}`.", script.broken, script.fixed)),
    }
}

impl Script {
    fn path(&self) -> String {
        format!("lib/{}.sh", self.name)
    }

    fn fix(&self) -> Reply {
        Reply::call(
            "edit",
            json!({ "path": self.path(), "edits": [{ "oldText": self.broken, "newText": self.fixed }] }),
        )
    }
}

fn narrate(event: &Value) -> Result<()> {
    let text = |part: &str| event[part]["content"][0]["text"].as_str().or(event[part]["content"].as_str());
    let indented = |text: &str| format!("    {}", text.trim().replace('\n', "\n    "));
    let line = match (event["type"].as_str(), event["message"]["role"].as_str()) {
        (Some("tool_execution_start"), _) => {
            Some(format!("\nThe model calls {}: {}", event["toolName"].as_str().unwrap_or_default(), event["args"]))
        }
        (Some("tool_execution_update"), _) if event["toolName"] == "agent_swarm" => text("partialResult").map(indented),
        (Some("tool_execution_end"), _) => text("result").map(indented),
        (Some("message_end"), Some("assistant")) => text("message").map(|said| format!("\nThe model: {said}")),
        (Some("message_end"), Some("custom")) => text("message").map(|said| format!("\n{said}")),
        _ => None,
    };
    line.map_or(Ok(()), |line| print(&for_terminal(&line)))
}
