//! Prints what the first call costs, and then what a call on each of the samples costs.

use std::hint::black_box;
use std::time::{Duration, Instant};

fn time(command: &str) -> Duration {
    let start = Instant::now();
    black_box(reins_shell::analyse(black_box(command)));
    start.elapsed()
}

fn main() -> serde_json::Result<()> {
    println!("first call: {:?}", time("git status --short | head"));
    let mut times = Vec::new();
    for line in include_str!("../tests/cases/samples.jsonl").repeat(50).lines() {
        let sample: serde_json::Value = serde_json::from_str(line)?;
        times.push(time(sample["command"].as_str().unwrap_or_default()));
    }
    times.sort();
    println!("samples: median {:?}, 99th percentile {:?}", times[times.len() / 2], times[times.len() * 99 / 100]);
    let document = "one line of a long document\n".repeat(35_000);
    println!("here-document of {} bytes: {:?}", document.len(), time(&format!("cat > a <<EOF\n{document}EOF")));
    Ok(())
}
