//! What a harness costs before it does anything.

use anyhow::{Context, Result};
use reins_scripted::{Limits, Reply, Server};

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

/// Each figure's heading, and its decimal places.
const FIGURES: [(&str, usize); 3] = [("ms to first request", 0), ("its bytes", 0), ("idle PSS, MiB", 1)];

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Floor, Case::Pi, Case::Subagents])?;
    let samples = rig.sample(async |case| measure(&rig, case).await).await?;
    let floor = samples.iter().find(|(case, _)| *case == Case::Floor);
    let headings = FIGURES.iter().flat_map(|(heading, _)| [*heading, "added"]);
    let table = Table::start(&["case"].into_iter().chain(headings).collect::<Vec<_>>());
    for (case, runs) in &samples {
        let cells = FIGURES.iter().enumerate().flat_map(|(at, (_, places))| {
            let figure = median(runs, |run| run[at]);
            let added = floor.map(|(_, floor)| figure - median(floor, |run| run[at]));
            [format!("{figure:.places$}"), added.map_or("-".into(), |added| format!("{added:+.places$}"))]
        });
        table.row([case.to_string()].into_iter().chain(cells));
    }
    Ok(())
}

/// The second start in a home, since the first sets it up.
async fn measure(rig: &Rig, case: Case) -> Result<[f64; FIGURES.len()]> {
    let server = Server::start(Limits::default(), |_| Reply::text("Hello.")).await?;
    let scratch = rig.scratch(case, &server)?;
    let greet = async || {
        let mut program = Program::start(case.command(&scratch, 0)?)?;
        program.prompt("Hello.").await.map(|()| program)
    };
    greet().await?.finish().await?;
    let earlier = server.log().len();
    let mut program = greet().await?;
    let first = server.log().into_iter().nth(earlier).context("it sent no request")?;
    let memory = program.resting_memory().await;
    program.finish().await?;
    Ok([(first.at - program.started).as_secs_f64() * 1000.0, first.request.bytes as f64, memory])
}
