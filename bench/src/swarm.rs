//! Swarms on an instant model, where all the time is overhead.

use anyhow::Result;
use clap::ValueEnum;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};
use crate::trial::{self, Job};
use crate::workload::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    /// Sizes of swarm
    #[arg(long, value_delimiter = ',', default_value = "1,16,64,128", value_parser = trial::workers())]
    workers: Vec<usize>,
    /// What each worker does
    #[arg(long, value_delimiter = ',', default_value = "reads,shell,long")]
    workloads: Vec<Workload>,
    #[command(flatten)]
    common: Common,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, Case::value_variants())?;
    trial::warm_up(&rig).await?;
    let table =
        Table::start(&["workload", "workers", "case", "seconds", "fastest-slowest", "peak PSS, MiB", "finished"]);
    for &workload in &arguments.workloads {
        for &workers in &arguments.workers {
            let job = Job::instant(workers, workload);
            for (case, mut runs) in rig.sample(async |case| trial::measure(&rig, case, job).await).await? {
                runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
                table.row([
                    format!("{workload:?}").to_lowercase(),
                    workers.to_string(),
                    case.to_string(),
                    format!("{:.3}", median(&runs, |run| run.seconds)),
                    format!("{:.3}-{:.3}", runs[0].seconds, runs[runs.len() - 1].seconds),
                    format!("{:.0}", median(&runs, |run| run.peak_memory)),
                    trial::finished(&runs, workers),
                ]);
            }
        }
    }
    Ok(())
}
