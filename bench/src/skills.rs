//! What many skills cost: at start-up, and each time a worker starts.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reins_scripted::{Limits, Reply, Server};

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};
use crate::workload::PARENT_PROMPT;

const WORKERS: usize = 16;
const OURS: &str = ".kimi-code/skills";
const PIS: &str = ".pi/agent/skills";
const FIGURES: [&str; 3] = ["ms to ready", "ms to first request", "ms for 16 workers"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
    #[arg(long, default_value = "1000")]
    skills: usize,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Pi, Case::Floor])?;
    let table =
        Table::start(&[&["case", "skills in the folder"][..], &FIGURES.map(|it| [it, "added"]).concat()].concat());
    for &case in &rig.cases {
        let folders = [None, Some(PIS), Some(OURS)];
        let folders = &folders[..if case == Case::Pi { 3 } else { 2 }];
        measure(&rig, case, None, 0).await?;
        let mut samples = vec![Vec::new(); folders.len()];
        for _ in 0..rig.runs {
            for (&folder, taken) in folders.iter().zip(&mut samples) {
                taken.push(measure(&rig, case, folder, arguments.skills).await?);
            }
        }
        for (folder, runs) in folders.iter().zip(&samples) {
            let cells = (0..runs[0].len()).flat_map(|at| {
                let [figure, without] = [runs, &samples[0]].map(|runs| median(runs, |run| run[at]));
                [format!("{figure:.0}"), format!("{:+.0}", figure - without)]
            });
            table.row([case.to_string(), folder.unwrap_or("none").into()].into_iter().chain(cells));
        }
    }
    Ok(())
}

/// The second start in a home, since the first sets it up. Fails unless every request lists every skill.
async fn measure(rig: &Rig, case: Case, folder: Option<&str>, skills: usize) -> Result<Vec<f64>> {
    let server = Server::start(Limits::default(), move |request| {
        let launch = case.launch(WORKERS).filter(|_| request.latest() == PARENT_PROMPT);
        launch.unwrap_or_else(|| Reply::text("Done."))
    })
    .await?;
    let scratch = rig.scratch(case, &server)?;
    let mut first = Program::start(case.command(&scratch, 0)?)?;
    first.ready().await?;
    first.finish().await?;
    let files: Vec<_> = folder
        .iter()
        .flat_map(|folder| (0..skills).map(|number| scratch.home.join(format!("{}/skill-{number}/SKILL.md", *folder))))
        .collect();
    let text = format!("---\ndescription: {}\n---\n{}", "Does one job well. ".repeat(8), "A step.\n".repeat(250));
    files.iter().try_for_each(|file| scratch.write(file, &text))?;

    let mut program = Program::start(case.command(&scratch, 0)?)?;
    program.ready().await?;
    let mut times = vec![program.started.elapsed()];
    program.prompt("Hello.").await?;
    times.push(server.log().first().context("it sent no request")?.at - program.started);
    if case == Case::Pi {
        let began = Instant::now();
        program.prompt(PARENT_PROMPT).await?;
        times.push(began.elapsed());
        ensure!(server.log().len() == WORKERS + 3, "the swarm did not run: {}", program.complaints());
    }
    program.finish().await?;
    for exchange in server.log() {
        let listed = exchange.request.system().matches("<skill>").count();
        ensure!(listed == files.len(), "a request listed {listed} skills of {}", files.len());
    }
    Ok(times.iter().map(|time| time.as_secs_f64() * 1000.0).collect())
}
