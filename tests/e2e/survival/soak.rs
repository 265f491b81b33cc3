//! One Pi that works through goal after goal, measured at rest between them.

use std::fs;

use tokio::time::Instant;

use super::workload::ROUND;
use super::*;

const FEWEST_GOALS: usize = 4;
const REST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
struct Footprint {
    /// Resident, less the program's own code, which the system loads as it is reached.
    kib: usize,
    descriptors: usize,
    threads: usize,
}

impl Footprint {
    fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let kib = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
        let [descriptors, threads] =
            ["fd", "task"].map(|it| fs::read_dir(format!("/proc/{pid}/{it}")).unwrap().count());
        Self { kib, descriptors, threads }
    }

    /// What stays when garbage, idle connections and idle threads have come and gone.
    fn floor(samples: &[Self]) -> Self {
        let least = |of: fn(&Self) -> usize| samples.iter().map(of).min().unwrap();
        Self { kib: least(|it| it.kib), descriptors: least(|it| it.descriptors), threads: least(|it| it.threads) }
    }
}

/// Compares the second quarter of the samples with the last.
fn assert_flat(name: &str, samples: &[Footprint], allowed: Footprint) {
    let quarter = samples.len() / 4;
    let floors: Vec<_> = samples.rchunks_exact(quarter).take(4).rev().map(Footprint::floor).collect();
    println!("{name}, by quarter of {} goals: {floors:?}", samples.len());
    let (early, late) = (floors[1], floors[3]);
    assert!(late.kib <= early.kib + allowed.kib, "{name} grows");
    assert!(late.descriptors <= early.descriptors + allowed.descriptors, "{name} leaks descriptors");
    assert!(late.threads <= early.threads + allowed.threads, "{name} leaks threads");
}

#[tokio::test]
async fn memory_stays_flat_and_no_process_or_descriptor_leaks() {
    let end = Instant::now() + Duration::from_mins(setting("REINS_SOAK_MINUTES", 0));
    let work = Workload::new(ROUND).await;
    // A small window, so that Pi compacts as it would in a long night.
    let models = work.agent_dir.join("models.json");
    work.write(&models, work.read(&models).replace("1000000", "60000"));
    let mut pi = work.rpc().await;
    pi.say("/cron add * * * * * look at the clock").await;
    let (engine, mut engines, mut pis) = (pi.engine_pid(), Vec::new(), Vec::new());
    while engines.len() < FEWEST_GOALS || Instant::now() < end {
        let records = work.start(&mut pi, engines.len()).await;
        finish(&mut pi, &records).await;
        tokio::time::sleep_until(end.min(Instant::now() + REST)).await;
        until("all but Pi and its engine to end", || processes_of(&work).len() == 2).await;
        until("Pi and its engine to reap their children", || children_of(pi.pid()) + children_of(engine) == 1).await;
        engines.push(Footprint::of(engine));
        pis.push(Footprint::of(pi.pid()));
    }
    let records = Records::new(&work, &pi.state().await);
    pi.exit().await;
    println!(
        "{} requests; the session's file has {} KiB",
        work.server.log().len(),
        work.read(&records.file).len() >> 10
    );
    records.assert_nothing_lost_or_doubled();
    assert_flat("the engine", &engines, Footprint { kib: 1024, descriptors: 0, threads: 2 });
    // Pi keeps the whole session in memory, and its heap is collected late.
    assert_flat("Pi", &pis, Footprint { kib: 64 * 1024, descriptors: 4, threads: 4 });
    until("every process to end", || processes_of(&work).is_empty()).await;
}

/// Zombies too.
fn children_of(pid: u32) -> usize {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    system.processes().values().filter(|process| process.parent().is_some_and(|it| it.as_u32() == pid)).count()
}
