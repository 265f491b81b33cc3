//! How long `reins status` and `reins brief` take, as whole commands, over a session with a long night behind it.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pi_reins::away::Records;
use pi_reins::core::bus::{Bus, Fact};
use pi_reins::core::clock::Clock;
use pi_reins::core::control::{Driver, Standing};
use pi_reins::core::ledger::Ledger;
use pi_reins::core::store::Store;
use pi_reins::core::{AgentId, ModelId, Usage};
use reins_scripted::{Limits, Reply, Server};
use serde_json::Value;

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};

/// A worker's start and end, its requests, and its changes.
const EVENTS_PER_WORKER: u32 = 25;
const WORKERS_PER_RUN: u32 = 8;
const NIGHT: Duration = Duration::from_hours(8);
const CALLS_PER_RUN: usize = 7;

#[derive(clap::Args)]
pub struct Arguments {
    /// About how many events the session has had
    #[arg(long, default_value = "100000")]
    events: u32,
    #[command(flatten)]
    common: Common,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Cli])?;
    let server = Server::start(Limits::default(), |_| Reply::text("Hello.")).await?;
    let scratch = rig.scratch(Case::Cli, &server)?;
    let reins = |line: &str| {
        let mut command = scratch.enter(Command::new(&rig.reins));
        command.args(line.split(' '));
        command
    };
    let mut pi = Program::start(reins("pi --mode rpc"))?;
    pi.ready().await?;
    let table = Table::start(&["command, with one live session", "events", "median, ms", "slowest, ms"]);
    let measure = |line: &str, events: i64| {
        let mut times = Vec::new();
        for _ in 0..rig.runs * CALLS_PER_RUN {
            let started = Instant::now();
            let output = reins(line).output()?;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            ensure!(output.status.success(), "reins {line}: {}", String::from_utf8_lossy(&output.stderr));
        }
        let [middle, slowest] = [median(&times, |time| *time), times.iter().copied().fold(0.0, f64::max)];
        table.row([format!("reins {line}"), events.to_string(), format!("{middle:.1}"), format!("{slowest:.1}")]);
        Ok(())
    };
    measure("status", 0)?;

    let records = Records::open(&scratch.agent_dir)?;
    let (clock, session) = (Clock::default(), records.live_sessions()?.remove(0).session);
    clock.set(clock.now() - NIGHT);
    let bus = Bus::new(Store::open(&scratch.agent_dir.join("reins"))?, session, clock.clone());
    let requests = record_night(&bus, &clock, arguments.events / EVENTS_PER_WORKER)?;
    // Has the engine read what was written behind its back, as it would have all night.
    pi.prompt("/status").await?;
    let brief: Value = serde_json::from_slice(&reins("brief --json").output()?.stdout)?;
    let status: Value = serde_json::from_slice(&reins("status --json").output()?.stdout)?;
    ensure!(brief["spend"]["requests"] == requests, "the brief has miscounted: {}", brief["spend"]);
    ensure!(status["sessions"][0]["spent"]["input"] == brief["spend"]["input"], "the status differs: {status}");
    ["status", "brief", "brief --html brief.html"].into_iter().try_for_each(|line| measure(line, bus.head()?))?;
    pi.finish().await
}

/// Returns how many requests were made.
fn record_night(bus: &Bus, clock: &Clock, workers: u32) -> Result<u32> {
    let (ledger, model) = (Ledger::new(bus.clone()), ModelId { provider: "scripted".into(), id: "model".into() });
    let usage = Usage { input: 12_345, output: 678, cache_read: 40_000, cost: 0.015_057, ..Usage::default() };
    let goal = |state: &str| {
        let (id, title, state, reason) = ("goal".into(), "Port every module".into(), state.into(), String::new());
        Fact::DriverChanged(Standing {
            driver: Driver::Goal,
            id,
            title,
            state,
            reason,
            needs_user: false,
            is_news: false,
        })
    };
    let mut requests = 0;
    bus.publish(&goal("active"))?;
    for number in 0..workers {
        let agent = AgentId(format!("agent-{number}"));
        if number % WORKERS_PER_RUN == 0 {
            bus.publish(&Fact::RunEnded { answer: "On to the next modules.".into(), error: None })?;
            bus.publish(&Fact::RunStarted { automatic: true })?;
        }
        bus.publish(&Fact::WorkerStarted {
            agent: agent.clone(),
            kind: "coder".into(),
            label: format!("module {number}"),
        })?;
        for step in 2..EVENTS_PER_WORKER {
            clock.skip(NIGHT / (workers * EVENTS_PER_WORKER));
            if step % 5 == 0 {
                bus.publish(&Fact::FilesChanged { agent: agent.clone(), files: vec![format!("src/m{number}.rs")] })?;
            } else {
                ledger.record(&agent, &model, usage, true)?;
                requests += 1;
            }
        }
        let answer = "I ported the module, and its tests pass. ".repeat(12);
        bus.publish(&Fact::WorkerEnded { agent, state: "done".into(), reason: None, answer })?;
    }
    bus.publish(&goal("complete"))?;
    bus.publish(&Fact::RunEnded { answer: "All are ported.".into(), error: None })?;
    Ok(requests)
}
