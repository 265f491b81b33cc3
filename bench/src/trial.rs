//! One program with its own scripted model, running swarms that are measured from outside.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reins_scripted::{Limits, Server};

use crate::case::Case;
use crate::program::Program;
use crate::rig::Rig;
use crate::workload::{Model, Workload};

#[derive(Clone, Copy)]
pub struct Job {
    pub workers: usize,
    pub workload: Workload,
    /// Of each of a worker's requests.
    pub latency: Duration,
    pub limits: Limits,
}

impl Job {
    /// On a model that answers at once, and has no limits.
    pub fn instant(workers: usize, workload: Workload) -> Self {
        Self { workers, workload, latency: Duration::ZERO, limits: Limits::default() }
    }
}

pub struct Outcome {
    pub seconds: f64,
    /// In MiB, of the whole process tree.
    pub peak_memory: f64,
    /// Workers that got a good result from every tool call, and then their answer.
    pub finished: usize,
    /// Requests answered with a 429.
    pub refused: usize,
}

pub struct Trial {
    pub program: Program,
    prompt: Option<String>,
    model: Arc<Model>,
    server: Server,
}

impl Trial {
    pub async fn start(rig: &Rig, case: Case, job: Job) -> Result<Self> {
        let model = Arc::new(Model::new(job.workload, job.latency, case.launch(job.workers)));
        let script = model.clone();
        let server = Server::start(job.limits, move |request| script.reply(request)).await?;
        server.forget_bodies();
        let scratch = rig.scratch(case, &server)?;
        job.workload.write_files(&scratch)?;
        let (mut program, prompt) = (Program::start(case.command(&scratch, job.workers)?)?, case.prompt(job.workers));
        if prompt.is_some() {
            program.ready().await?;
        }
        Ok(Self { program, prompt, model, server })
    }

    pub async fn swarm(&mut self) -> Result<Outcome> {
        let (peak, earlier) = (self.program.watch_memory(), self.server.log().len());
        let began = if self.prompt.is_some() { Instant::now() } else { self.program.started };
        match &self.prompt {
            Some(prompt) => self.program.prompt(prompt).await?,
            None => self.program.finish().await?,
        }
        let (ended, (seen, finished)) = (Instant::now(), self.model.take());
        ensure!(finished > 0, "no worker finished: {:.1000} {}", seen.report, self.program.complaints());
        Ok(Outcome {
            seconds: (seen.returned.unwrap_or(ended) - seen.launched.unwrap_or(began)).as_secs_f64(),
            peak_memory: peak.mebibytes(),
            finished,
            refused: self.server.log()[earlier..].iter().filter(|exchange| exchange.reply.is_none()).count(),
        })
    }
}

/// One swarm in a program of its own.
pub async fn measure(rig: &Rig, case: Case, job: Job) -> Result<Outcome> {
    let mut trial = Trial::start(rig, case, job).await?;
    let outcome = trial.swarm().await?;
    trial.program.finish().await?;
    Ok(outcome)
}

/// Fills each case's caches of compiled code.
pub async fn warm_up(rig: &Rig) -> Result<()> {
    for &case in &rig.cases {
        measure(rig, case, Job::instant(1, Workload::Reads))
            .await
            .with_context(|| format!("the case {case} failed"))?;
    }
    Ok(())
}

/// How many workers finished in the worst run. A time means little unless all did.
pub fn finished<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>, workers: usize) -> String {
    format!("{}/{workers}", outcomes.into_iter().map(|outcome| outcome.finished).min().unwrap_or_default())
}

/// Reads a number of workers that one call of `agent_swarm` can take.
pub fn workers() -> clap::builder::RangedU64ValueParser<usize> {
    (1..=crate::case::MOST_AT_ONCE).into()
}
