//! The task tools on a large log and a long history, timed in the engine with real Pi attached.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pi_reins::Modules;
use pi_reins::core::{Harness, Invocation, ToolCall};
use pi_reins::pi::{Headless, Options, Pi, bridge, data_dir};
use reins_scripted::{Limits, Reply, Server};
use serde_json::{Value, json};

use crate::table::{Table, median};

const LINE: &str = "test module::case ... ok, and then some more words";
/// Makes the one real task into a history.
const COPY_TASK: &str = "
    WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < ?)
    INSERT INTO tasks SELECT session, printf('bg-%08x', n), n, ended_ms - n, delivered_ms,
        json_set(task, '$.id', printf('bg-%08x', n)) FROM tasks, copies";

#[derive(clap::Args)]
pub struct Arguments {
    /// The size of the log, which a real job writes
    #[arg(long, default_value = "1024", value_parser = clap::value_parser!(u64).range(1..))]
    log_mb: u64,
    /// How many past tasks the session has
    #[arg(long, default_value = "10000", value_parser = clap::value_parser!(u32).range(100..))]
    tasks: u32,
    #[arg(long, default_value = "21", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

pub async fn run(Arguments { log_mb, tasks, runs }: Arguments) -> Result<()> {
    let (home, server) = (tempfile::tempdir()?, Server::start(Limits::default(), |_| Reply::text("Noted.")).await?);
    let agent_dir = home.path().join("agent");
    server.configure_pi(&agent_dir)?;
    let settings = format!("[task]\nmax_output_mb = {}\n[permission]\nmode = \"yolo\"\n", 2 * log_mb);
    std::fs::write(agent_dir.join("reins.toml"), settings)?;
    let mut command = Pi::find(&data_dir()?)?.with_bridge(&bridge::unpack(&agent_dir, None)?, &[]);
    command.current_dir(&home).env("HOME", home.path()).env("PI_CODING_AGENT_DIR", &agent_dir).env("PI_OFFLINE", "1");
    let pi = Headless::start(command, Options { modules: Modules::default().all(), ..Options::default() }).await?;

    let lines = (log_mb << 20).div_ceil(LINE.len() as u64 + 1);
    let started =
        call(&pi.harness, "run_background", json!({ "command": format!("yes '{LINE}' | head -n {lines}") })).await?;
    let id = started.split([' ', '.']).find(|word| word.starts_with("bg-")).context("no task was started")?;
    call(&pi.harness, "task_output", json!({ "task_id": id, "block": true, "timeout": 600 })).await?;
    pi.harness.store().with(|db| db.execute(COPY_TASK, [tasks]))?;

    let table = Table::start(&["call                              ", "median ms", "worst ms"]);
    let middle = json!({ "task_id": id, "offset": lines / 2 });
    for (name, tool, input, expected) in [
        (format!("end of a {log_mb} MiB log"), "task_output", json!({ "task_id": id }), format!("-{lines}\" total")),
        (format!("middle of a {log_mb} MiB log"), "task_output", middle, format!("lines=\"{}-", lines / 2)),
        (format!("list with {tasks} past tasks"), "task_list", json!({}), format!("{} older tasks", tasks - 50)),
    ] {
        let mut times = Vec::new();
        for _ in 0..runs {
            let began = Instant::now();
            let answer = call(&pi.harness, tool, input.clone()).await?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            ensure!(answer.contains(&expected), "{expected} is missing from: {answer:.300}");
        }
        let worst = times.iter().copied().fold(0.0, f64::max);
        table.row([name, format!("{:.2}", median(&times, |time| *time)), format!("{worst:.2}")]);
    }
    pi.stop().await;
    Ok(())
}

async fn call(harness: &Harness, tool: &str, input: Value) -> Result<String> {
    let call = ToolCall { id: tool.into(), tool: tool.into(), input };
    Ok(harness.run_tool(Invocation { key: tool.into(), call, interrupted: Default::default() }).await?.text)
}
