//! What hooks add to a tool call, measured in an engine that serves a real Pi.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pi_reins::core::{Agent, Seat, ToolCall, Verdict};
use pi_reins::hooks::Hooks;
use pi_reins::pi::{Headless, Options, bridge};
use reins_scripted::{Limits, Reply, Server};
use serde_json::json;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};

const COMMAND: &str = "cat > /dev/null; echo checked";
const CALLS_A_RUN: usize = 200;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

/// On one thread, as the engine runs.
pub async fn run(arguments: Arguments) -> Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    tokio::task::spawn_blocking(move || runtime()?.block_on(measure(arguments))).await?
}

async fn measure(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Crate])?;
    let server = Server::start(Limits::default(), |_| Reply::text("Hello.")).await?;
    let scratch = rig.scratch(Case::Crate, &server)?;
    let kimi_home = scratch.home.join(".kimi-code");
    // All four files are in force, and one rule in the last of them matches `bash`.
    let rule =
        |matcher: &str| format!("[[hooks]]\nevent = 'PreToolUse'\nmatcher = '{matcher}'\ncommand = '{COMMAND}'\n");
    for file in [".pi/reins.toml".into(), ".kimi-code/config.toml".into(), scratch.agent_dir.join("reins.toml")] {
        scratch.write(file, &rule("Edit|Write"))?;
    }
    scratch.write(kimi_home.join("config.toml"), &rule("Bash"))?;
    let command = rig.pi.with_bridge(&bridge::unpack(&scratch.agent_dir, None)?, &["--approve".into()]);
    let options =
        Options { modules: vec![std::sync::Arc::new(Hooks::with_kimi_home(kimi_home))], ..Options::default() };
    let pi = Headless::start(scratch.enter(command), options).await?;
    pi.harness.quiet().await;

    let seat = Seat::new(&pi.harness, Agent::main());
    let call = |tool: &str| ToolCall { id: "call".into(), tool: tool.into(), input: json!({ "command": "ls" }) };
    let through_gate = async |call: ToolCall, expected: Verdict| {
        let began = Instant::now();
        ensure!(seat.check_call(&call).await == expected, "the wrong hooks ran for {}", call.tool);
        Ok(microseconds(began))
    };
    let (mut direct, mut hooked, mut unmatched) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rig.runs * CALLS_A_RUN {
        direct.push(run_directly(scratch.project.as_path(), &json!(call("bash")).to_string())?);
        hooked.push(through_gate(call("bash"), Verdict::Review).await?);
    }
    for _ in 0..rig.runs * CALLS_A_RUN {
        unmatched.push(through_gate(call("read"), Verdict::Allow).await?);
    }
    pi.stop().await;

    let [direct, hooked, unmatched] = [direct, hooked, unmatched].map(|times| median(&times, |time| *time));
    let table = Table::start(&["what is timed, at the median", "µs", "limit"]);
    for (what, time, limit) in [
        ("the command by itself", direct, "-"),
        ("the command as a hook", hooked, "-"),
        ("added by the hook", hooked - direct, "1000"),
        ("an event that no rule matches", unmatched, "50"),
    ] {
        table.row([what.into(), format!("{time:.0}"), limit.into()]);
    }
    Ok(())
}

fn run_directly(folder: &std::path::Path, input: &str) -> Result<f64> {
    let began = Instant::now();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", COMMAND]).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = shell.spawn()?;
    child.stdin.take().context("stdin is piped")?.write_all(input.as_bytes())?;
    ensure!(child.wait_with_output()?.status.success(), "the command failed");
    Ok(microseconds(began))
}

fn microseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e6
}
