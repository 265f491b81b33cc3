//! Swarms under a provider's limits, which it enforces with 429s and never states.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use reins_scripted::Limits;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};
use crate::trial::{self, Job};
use crate::workload::Workload;

const LATENCY: Duration = Duration::from_millis(500);
const WORKLOAD: Workload = Workload::Reads;

#[derive(clap::Args)]
pub struct Arguments {
    /// The size of the swarm; each worker makes three requests of half a second
    #[arg(long, default_value = "64", value_parser = trial::workers())]
    workers: usize,
    /// Requests at once, or with /s, requests a second
    #[arg(long, value_delimiter = ',', default_value = "4,8,16,10/s,20/s", value_parser = Limit::parse)]
    limits: Vec<Limit>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy)]
enum Limit {
    AtOnce(usize),
    PerSecond(usize),
}

impl Limit {
    fn parse(text: &str) -> Result<Self> {
        let number = text.trim_end_matches("/s").parse::<NonZeroUsize>()?.get();
        Ok(if text.ends_with("/s") { Self::PerSecond(number) } else { Self::AtOnce(number) })
    }

    /// The seconds that no client could beat, even one that knew the limit and had no overhead.
    fn ideal(self, workers: usize) -> f64 {
        let (each, latency) = (WORKLOAD.calls() + 1, LATENCY.as_secs_f64());
        let by_limit = match self {
            Self::AtOnce(most) => (workers * each).div_ceil(most) as f64 * latency,
            Self::PerSecond(most) => ((workers * each).div_ceil(most) - 1) as f64 + latency,
        };
        by_limit.max(each as f64 * latency)
    }
}

pub async fn run(Arguments { workers, limits, common }: Arguments) -> Result<()> {
    let rig = Rig::new(common, Case::value_variants())?;
    trial::warm_up(&rig).await?;
    let table = Table::start(&["hidden limit", "case", "seconds", "ideal", "ratio", "429s", "finished"]);
    for limit in limits {
        let (name, limits) = match limit {
            Limit::AtOnce(most) => (format!("{most} at once"), Limits { at_once: Some(most), per_second: None }),
            Limit::PerSecond(most) => (format!("{most} a second"), Limits { at_once: None, per_second: Some(most) }),
        };
        let job = Job { workers, workload: WORKLOAD, latency: LATENCY, limits };
        for (case, runs) in rig.sample(async |case| trial::measure(&rig, case, job).await).await? {
            let (seconds, ideal) = (median(&runs, |run| run.seconds), limit.ideal(workers));
            let all_finished = runs.iter().all(|run| run.finished == workers);
            table.row([
                name.clone(),
                case.to_string(),
                format!("{seconds:.2}"),
                format!("{ideal:.2}"),
                if all_finished { format!("{:.2}", seconds / ideal) } else { "-".into() },
                median(&runs, |run| run.refused as f64).to_string(),
                trial::finished(&runs, workers),
            ]);
        }
    }
    Ok(())
}
