//! What the daemon costs while nothing is due.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reins_scripted::{Limits, Reply, Server};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};

#[derive(clap::Args)]
pub struct Arguments {
    /// How long to watch it. It looks at the store once a minute
    #[arg(long, default_value = "65")]
    seconds: u64,
    #[command(flatten)]
    common: Common,
}

const FIGURES: [&str; 4] = ["PSS, MiB", "RSS, MiB", "child processes", "CPU, ms"];

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Cli])?;
    let samples = rig.sample(async |_| measure(&rig, Duration::from_secs(arguments.seconds)).await).await?;
    let table = Table::start(&["idle for"].into_iter().chain(FIGURES).collect::<Vec<_>>());
    for (_, runs) in &samples {
        let cells = (0..FIGURES.len()).map(|at| format!("{:.1}", median(runs, |run| run[at])));
        table.row([format!("{} s", arguments.seconds)].into_iter().chain(cells));
    }
    Ok(())
}

/// With a job to wait for, and after it has once started a Pi, which adding the job makes it do.
async fn measure(rig: &Rig, watch: Duration) -> Result<[f64; FIGURES.len()]> {
    let server = Server::start(Limits::default(), |_| Reply::text("Hello.")).await?;
    let scratch = rig.scratch(Case::Cli, &server)?;
    let reins = |arguments: &[&str]| {
        let mut command = scratch.enter(Command::new(&rig.reins));
        command.args(arguments);
        command
    };
    let daemon = Program::start(reins(&["daemon"]))?;
    daemon.resting_memory().await;
    let added = reins(&["cron", "add", "0 0 29 2 *", "Hello."]).output()?;
    ensure!(added.status.success(), "no job was added: {}", String::from_utf8_lossy(&added.stderr));
    let status: serde_json::Value = serde_json::from_slice(&reins(&["daemon", "status", "--json"]).output()?.stdout)?;
    let pid = Pid::from(status["pid"].as_u64().with_context(|| daemon.complaints())? as usize);
    let look = || {
        let mut system = System::new()?;
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let children = system.processes().values().filter(|process| process.parent() == Some(pid)).count();
        let process = system.process(pid).context("the daemon has exited")?;
        anyhow::Ok((process.memory() as f64 / f64::from(1 << 20), children as f64, process.accumulated_cpu_time()))
    };
    let (.., cpu_before) = look()?;
    tokio::time::sleep(watch).await;
    let (resident, children, cpu) = look()?;
    Ok([daemon.resting_memory().await, resident, children, (cpu - cpu_before) as f64])
}
