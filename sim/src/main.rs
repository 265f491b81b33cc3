//! Runs nights, and reports those that break an invariant.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use reins_sim::{Diary, Night};

/// Simulates nights of reins on a virtual clock. Exits 1 if any breaks an invariant.
#[derive(Parser)]
#[command(after_help = "Examples:\n  reins-sim --nights 10000\n  reins-sim --seed 42 --trace")]
struct Arguments {
    /// The first night's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many nights, each with the next seed
    #[arg(long, default_value_t = 1)]
    nights: u64,
    /// Print all that happens
    #[arg(long)]
    trace: bool,
    /// Run each night twice, and fail if the two differ
    #[arg(long)]
    twice: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let Arguments { seed, nights, trace, twice, json } = Arguments::parse();
    let (began, mut total, mut failed) = (Instant::now(), Diary::default(), Vec::new());
    for seed in seed..seed.saturating_add(nights) {
        let night = Night { traced: trace || twice, ..Night::new(seed) };
        let diary = night.run();
        diary.trace.iter().filter(|_| trace).for_each(|line| println!("{line}"));
        let differs = || (twice && night.run() != diary).then(|| format!("seed {seed} does not replay the same"));
        if let Some(failure) = diary.breach.as_ref().map(ToString::to_string).or_else(differs) {
            eprintln!("{failure}");
            failed.push(seed);
        }
        total.tally(&diary);
    }
    let seconds = began.elapsed().as_secs_f64();
    if json {
        println!(
            "{}",
            serde_json::json!({ "nights": nights, "failed": failed, "seconds": seconds, "events": total.counts })
        );
    } else {
        total.counts.iter().filter(|_| !trace).for_each(|(kind, count)| println!("{count:>10}  {kind}"));
        println!("{} of {nights} failed, in {seconds:.1} s", failed.len());
    }
    ExitCode::from(u8::from(!failed.is_empty()))
}
