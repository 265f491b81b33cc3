//! Members on other machines, with a real `nats-server` and every machine on loopback.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reins_scripted::{Limits, Reply, Server};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::case::Case;
use crate::rig::{Common, Rig, Scratch};
use crate::table::{Table, median};

#[derive(clap::Args)]
pub struct Arguments {
    /// The size of the swarm that waits; each member makes two requests and writes a file
    #[arg(long, default_value = "16")]
    members: usize,
    /// How long the model takes over each of those requests
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    latency: Duration,
    /// How many `read` calls one member makes on an instant model
    #[arg(long, default_value = "200")]
    calls: usize,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { members, latency, calls, common }: Arguments) -> Result<()> {
    let rig = Rig::new(common, &[Case::Cli])?;
    let table = Table::start(&["one-slot workers", "seconds", "speed-up"]);
    let mut alone = None;
    for workers in [1, 4] {
        let runs = rig.sample(async |_| waiting(&rig, workers, members, latency).await).await?;
        let seconds = median(&runs[0].1, |&seconds| seconds);
        let speed_up = *alone.get_or_insert(seconds) / seconds;
        table.row([workers.to_string(), format!("{seconds:.2}"), format!("{speed_up:.2}")]);
    }
    println!();
    let table = Table::start(&["a turn with a tool call", "median ms", "p99 ms"]);
    for (name, workers) in [("local", 0), ("remote", 1)] {
        let mut gaps = rig.sample(async |_| turns(&rig, workers, calls).await).await?.remove(0).1.concat();
        gaps.sort_by(f64::total_cmp);
        let [middle, tail] = [50, 99].map(|percent| format!("{:.2}", gaps[gaps.len() * percent / 100]));
        table.row([name.into(), middle, tail]);
    }
    Ok(())
}

async fn waiting(rig: &Rig, workers: usize, members: usize, latency: Duration) -> Result<f64> {
    let script = move |request: &reins_scripted::Request| match request.latest_tool_result() {
        None => Reply::call("write", json!({ "path": request.latest(), "content": "made" })).after(latency),
        Some(_) => Reply::text("Done.").after(latency),
    };
    let server = Server::start(Limits::default(), script).await?;
    swarm(&rig.scratch(Case::Cli, &server)?, workers, members).await
}

/// The milliseconds from each request to the next, as the model server sees them.
async fn turns(rig: &Rig, workers: usize, calls: usize) -> Result<Vec<f64>> {
    let script = move |request: &reins_scripted::Request| match request.tool_results().len() {
        made if made < calls => Reply::call("read", json!({ "path": "items" })),
        _ => Reply::text("Done."),
    };
    let server = Server::start(Limits::default(), script).await?;
    swarm(&rig.scratch(Case::Cli, &server)?, workers, 1).await?;
    Ok(server.log().windows(2).map(|pair| (pair[1].at - pair[0].at).as_secs_f64() * 1000.0).collect())
}

/// The seconds that `reins swarm` takes, on workers that are already waiting. With none, it runs locally.
async fn swarm(scratch: &Scratch<'_>, workers: usize, members: usize) -> Result<f64> {
    let reins = |arguments: &[&str]| {
        let mut command = scratch.enter(Command::new(&scratch.rig.reins));
        command.args(arguments);
        command
    };
    scratch.write("items", &(0..members).map(|number| format!("file-{number}\n")).collect::<String>())?;
    ensure!(scratch.enter(Command::new("git")).args(["init", "-q"]).status()?.success(), "git init failed");
    let mut nats = Command::new("nats-server");
    nats.args(["--jetstream", "--addr", "127.0.0.1", "--port", "-1", "--store_dir"]).arg(scratch.home.join("nats"));
    let (_nats, address) = start(nats, "client connections on ").await.context("install nats-server")?;
    let folder = scratch.home.join("work").display().to_string();
    let mut running = Vec::new();
    for _ in 0..workers {
        running.push(start(reins(&["worker", "--slots", "1", "--dir", &folder, "--nats", &address]), "waiting").await?);
    }
    let mut swarm = reins(&["swarm", "--mode", "auto", "--template", "{{item}}", "--items", "items"]);
    swarm.args(["--nats", &address].iter().filter(|_| workers > 0));
    let started = Instant::now();
    let output = tokio::process::Command::from(swarm).output().await?;
    ensure!(output.status.success(), "the swarm failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed().as_secs_f64())
}

/// Waits until it prints `mark`, and returns the rest of that line. It is killed when dropped.
async fn start(command: Command, mark: &str) -> Result<(Child, String)> {
    let mut child = tokio::process::Command::from(command).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut lines = BufReader::new(child.stderr.take().context("no pipe")?).lines();
    loop {
        if let Some((_, rest)) = lines.next_line().await?.context("it exited as it started")?.split_once(mark) {
            let rest = rest.into();
            tokio::spawn(async move { tokio::io::copy(&mut lines.into_inner(), &mut tokio::io::sink()).await });
            return Ok((child, rest));
        }
    }
}
