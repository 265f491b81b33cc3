//! What finished workers leave behind: memory after several swarms in a row in one Pi.

use std::num::NonZeroUsize;

use anyhow::Result;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};
use crate::trial::{self, Job, Trial};
use crate::workload::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    /// The size of each swarm
    #[arg(long, default_value = "128", value_parser = trial::workers())]
    workers: usize,
    /// How many swarms run in a row
    #[arg(long, default_value = "5")]
    swarms: NonZeroUsize,
    /// What each worker does
    #[arg(long, default_value = "reads")]
    workload: Workload,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { workers, swarms, workload, common }: Arguments) -> Result<()> {
    let rig = Rig::new(common, &[Case::Pi, Case::Crate, Case::Floor, Case::Subagents])?;
    trial::warm_up(&rig).await?;
    let samples = rig.sample(async |case| {
        let mut trial = Trial::start(&rig, case, Job::instant(workers, workload)).await?;
        let (before, mut rounds) = (trial.program.resting_memory().await, Vec::new());
        for _ in 0..swarms.get() {
            rounds.push((trial.swarm().await?, trial.program.resting_memory().await));
        }
        trial.program.finish().await?;
        Ok((before, rounds))
    });
    let samples = samples.await?;
    let table = Table::start(&["case", "swarm", "seconds", "PSS at start, MiB", "peak", "a second after", "finished"]);
    for (case, runs) in samples {
        for round in 0..swarms.get() {
            table.row([
                case.to_string(),
                (round + 1).to_string(),
                format!("{:.3}", median(&runs, |(_, rounds)| rounds[round].0.seconds)),
                format!("{:.0}", median(&runs, |(before, _)| *before)),
                format!("{:.0}", median(&runs, |(_, rounds)| rounds[round].0.peak_memory)),
                format!("{:.0}", median(&runs, |(_, rounds)| rounds[round].1)),
                trial::finished(runs.iter().map(|(_, rounds)| &rounds[round].0), workers),
            ]);
        }
    }
    Ok(())
}
