//! The accuracy, speed and memory of `reins find`.

mod accuracy;
mod corpus;
mod history;
mod speed;

use anyhow::Result;

pub use self::corpus::distinct_request;
use crate::table::Table;

const SEEDS: u64 = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Accuracy on the corpora that changes are tuned on, with each mistake
    Tuning,
    /// Accuracy on the corpus that is only reported
    HeldOut,
    /// Beside jq and rg, which must be on PATH, as must GNU time
    Speed,
    /// Time against the number of distinct messages
    Scaling,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_delimiter = ',', default_value = "held-out,speed,scaling")]
    parts: Vec<Part>,
    /// The size of the history, which is written to the temporary folder
    #[arg(long, default_value = "2000")]
    megabytes: u64,
    #[arg(long, value_delimiter = ',', default_value = "3000,30000,300000")]
    messages: Vec<usize>,
    /// jq runs only once
    #[arg(long, default_value = "5")]
    runs: usize,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let reins = std::env::current_exe()?.with_file_name("reins");
    for part in arguments.parts {
        match part {
            Part::Tuning => accuracy::TUNING.into_iter().try_for_each(print_mistakes)?,
            Part::HeldOut => drop(print_score(accuracy::HELD_OUT)?),
            Part::Speed => speed::beside_peers(&reins, arguments.megabytes, arguments.runs)?,
            Part::Scaling => speed::scaling(&reins, &arguments.messages, arguments.runs)?,
        }
    }
    Ok(())
}

fn print_mistakes(corpus: &str) -> Result<()> {
    let mut score = print_score(corpus)?;
    for (mistake, names) in [("missed", &mut score.missed), ("not real", &mut score.false_in_top)] {
        names.sort();
        names.chunk_by(PartialEq::eq).for_each(|same| println!("{mistake} x{}: {}", same.len(), same[0]));
    }
    Ok(())
}

fn print_score(corpus: &str) -> Result<accuracy::Score> {
    let score = accuracy::score(corpus, SEEDS)?;
    let share = |part: usize, whole: usize| format!("{part}/{whole}, {:.1}%", 100.0 * part as f64 / whole as f64);
    let shares = [
        share(score.found(), score.habits),
        share(score.listed, score.habits),
        share(score.real(), score.top),
        share(score.real_candidates, score.candidates),
    ];
    Table::start(&[
        "histories",
        "messages",
        "habits found   ",
        "listed at all  ",
        "top twenty real",
        "whole list real",
    ])
    .row([SEEDS.to_string(), score.messages.to_string()].into_iter().chain(shares));
    Ok(score)
}
