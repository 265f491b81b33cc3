//! `reins demo`: the main job on real Pi, in a scratch repository. Only the model is scripted.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use reins_core::text::for_terminal;
use reins_core::{Error, Result};
use reins_pi::{Pi, bridge, data_dir};
use reins_scripted::{Limits, Reply, Request, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::{own_program, print};

const TASK: &str = "The tests fail. Fix every script in lib/ with a swarm.";
const LATENCY: Duration = Duration::from_millis(200);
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

pub async fn run() -> Result<ExitCode> {
    let pi = Pi::find(&data_dir()?)?;
    let scratch = tempfile::tempdir().map_err(failed)?;
    let (repository, agent_dir) = (scratch.path().join("repository"), scratch.path().join("agent"));
    let server =
        Server::start(Limits { at_once: Some(PROVIDER_LIMIT), per_second: None }, model).await.map_err(failed)?;
    server.configure_pi(&agent_dir).map_err(failed)?;
    create(&repository).await.map_err(failed)?;
    print(&format!(
        "This is real Pi, with real tools, in a scratch repository. The model is a built-in script, not an AI;\n\
         it serves {PROVIDER_LIMIT} requests at once and does not say so. Its prices are made up.\n"
    ))?;
    print(&format!("Before: {} of {} tests pass.\n\nYou: {TASK}", passing(&repository).await, SCRIPTS.len()))?;

    let arguments = ["--mode", "json", "--no-session", TASK].map(Into::into);
    let mut pi = Command::from(pi.with_bridge(&bridge::unpack(&agent_dir, Some(&own_program()?))?, &arguments));
    pi.current_dir(&repository).env("PI_CODING_AGENT_DIR", &agent_dir).env("PI_OFFLINE", "1");
    let mut pi = pi.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(failed)?;
    let mut events = BufReader::new(pi.stdout.take().expect("stdout is piped")).lines();
    while let Some(line) = events.next_line().await.map_err(failed)? {
        narrate(&serde_json::from_str(&line).unwrap_or_default())?;
    }
    pi.wait().await.map_err(failed)?;

    let (passed, log) = (passing(&repository).await, server.log());
    let refused = log.iter().filter(|exchange| exchange.reply.is_none()).count();
    print(&format!("\n$ git diff --stat\n{}", shell("git diff --stat", &repository).await.map_err(failed)?.1))?;
    print(&format!(
        "After: {passed} of {} tests pass. Of {} requests, {refused} met the rate limit and were sent again.",
        SCRIPTS.len(),
        log.len()
    ))?;
    Ok(if passed == SCRIPTS.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

/// Plays the parent and every worker.
fn model(request: &Request) -> Reply {
    let (prompts, results) = (request.prompts(), request.tool_results());
    let Some(script) = SCRIPTS.iter().find(|script| prompts[0].contains(&format!("lib/{}.sh", script.name))) else {
        return match results.first() {
            Some(report) => Reply::text(format!(
                "{} scripts are fixed, each confirmed by its test.",
                report.matches("state=\"done\"").count()
            )),
            None => Reply::call(
                "agent_swarm",
                json!({
                    "description": "fix the scripts",
                    "prompt_template": "Fix lib/{{item}}.sh so that tests/{{item}}.sh passes.",
                    "items": SCRIPTS.map(|script| script.name),
                    "check": "sh tests/{{item}}.sh",
                }),
            ),
        };
    };
    let path = format!("lib/{}.sh", script.name);
    let reply = match results.len() {
        0 => Reply::call("read", json!({ "path": path })),
        // One worker claims success too early, and its check sends it back.
        1 if script.name == "stem" && prompts.len() == 1 => Reply::text("It looks right to me."),
        1 => Reply::call(
            "edit",
            json!({ "path": path, "edits": [{ "oldText": script.broken, "newText": script.fixed }] }),
        ),
        _ if prompts.len() > 1 => {
            Reply::text(format!("I was wrong, as the check showed. {path} now does `{}`.", script.fixed))
        }
        _ => Reply::text(format!("{path} did `{}`. It now does `{}`.", script.broken, script.fixed)),
    };
    reply.after(LATENCY)
}

fn narrate(event: &Value) -> Result<()> {
    let text = |part: &str| event[part]["content"][0]["text"].as_str().map(for_terminal);
    let line = match event["type"].as_str() {
        Some("tool_execution_start") => Some(format!("\nThe model calls agent_swarm: {}\n", event["args"])),
        Some("tool_execution_update") => text("partialResult").map(|progress| format!("  {progress}")),
        Some("tool_execution_end") => text("result").map(|report| format!("\nThe parent gets:\n{report}")),
        Some("message_end") if event["message"]["role"] == "assistant" => {
            text("message").map(|said| format!("\nThe model: {said}"))
        }
        _ => None,
    };
    line.map_or(Ok(()), |line| print(&line))
}
