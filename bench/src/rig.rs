//! What every benchmark needs: the programs under test, and a scratch home for each.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use pi_reins::pi::{Pi, data_dir};
use reins_scripted::Server;
use tempfile::TempDir;

use crate::case::Case;

const PI: &str = "@earendil-works/pi-coding-agent";

#[derive(clap::Args)]
pub struct Common {
    /// What to measure [default: all that apply; the peers only with --peers]
    #[arg(long, value_delimiter = ',')]
    cases: Vec<Case>,
    /// The prefix into which npm installed Pi and the peers; every case then uses that Pi
    #[arg(long, value_name = "DIR")]
    peers: Option<PathBuf>,
    /// Runs behind each median
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
}

pub struct Rig {
    pub cases: Vec<Case>,
    pub runs: usize,
    pub pi: Pi,
    pub reins: PathBuf,
    peers: Option<PathBuf>,
    data_dir: PathBuf,
    scratch: TempDir,
}

impl Rig {
    /// `possible` are the cases that the benchmark can measure.
    pub fn new(common: Common, possible: &[Case]) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "the benchmarks read memory from /proc, so they need Linux");
        let mut cases = common.cases;
        if cases.is_empty() {
            cases.extend(possible.iter().filter(|case| common.peers.is_some() || case.package().is_none()));
        }
        let beside = std::env::current_exe()?.with_file_name("reins");
        let reins = std::env::var_os("REINS").map_or(beside, PathBuf::from);
        let reins = reins.canonicalize().with_context(|| {
            format!("cannot find {}: run `cargo build --release --workspace`, or set REINS", reins.display())
        })?;
        let data_dir = std::path::absolute(data_dir()?)?;
        let mut rig = Self {
            cases,
            runs: common.runs.get(),
            pi: Pi::find(&data_dir)?,
            reins,
            peers: common.peers,
            data_dir,
            scratch: tempfile::Builder::new().prefix("reins-bench").tempdir()?,
        };
        for case in &rig.cases {
            ensure!(possible.contains(case), "this benchmark has no case {case}: leave it out of --cases");
            case.package().map(|package| rig.peer(package)).transpose()?;
        }
        // On any other Pi, pi-subagents loads the one beside it as well, which adds 0.3 s and 90 MiB to its figures.
        if rig.peers.is_some() {
            rig.peer(PI)?;
            rig.pi.program = rig.peer(".bin/pi")?;
        }
        println!("{}\n{}\nRuns for each median: {}\n", rig.reins.display(), rig.pi.program.display(), rig.runs);
        Ok(rig)
    }

    /// The folder of an npm package under `--peers`.
    pub fn peer(&self, package: &str) -> Result<PathBuf> {
        let folder = self.peers.as_ref().and_then(|peers| peers.join("node_modules").join(package).canonicalize().ok());
        folder.with_context(|| {
            format!("{package} is missing: run `npm install --prefix DIR {package}`, and give --peers DIR")
        })
    }

    /// An empty home and project whose model is `server`. Caches of compiled code stay from run to run.
    pub fn scratch(&self, case: Case, server: &Server) -> Result<Scratch<'_>> {
        let root = self.scratch.path().join(case.to_string());
        let home = root.join("home");
        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        let (agent_dir, project, caches) = (home.join(".pi/agent"), home.join("project"), root.join("caches"));
        [&project, &caches].into_iter().try_for_each(fs::create_dir_all)?;
        server.configure_pi(&agent_dir)?;
        Ok(Scratch { rig: self, url: server.url().into(), home, agent_dir, project, caches })
    }

    /// Measures each case `runs` times. The cases take turns, so that a slow spell of the machine hits them alike.
    pub async fn sample<T>(&self, measure: impl AsyncFn(Case) -> Result<T>) -> Result<Vec<(Case, Vec<T>)>> {
        let mut samples: Vec<_> = self.cases.iter().map(|&case| (case, Vec::new())).collect();
        for _ in 0..self.runs {
            for (case, taken) in &mut samples {
                taken.push(measure(*case).await.with_context(|| format!("the case {case} failed"))?);
            }
        }
        Ok(samples)
    }
}

pub struct Scratch<'a> {
    pub rig: &'a Rig,
    /// The model server's.
    pub url: String,
    pub home: PathBuf,
    pub agent_dir: PathBuf,
    pub project: PathBuf,
    caches: PathBuf,
}

impl Scratch<'_> {
    /// A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = self.project.join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(fs::write(path, text)?)
    }

    /// Makes `command` run in the project, with none of the user's environment but `PATH`.
    pub fn enter(&self, mut command: Command) -> Command {
        command.current_dir(&self.project).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &self.home).env("PI_CODING_AGENT_DIR", &self.agent_dir);
        command.env("TMPDIR", &self.caches);
        command.env("REINS_PI", &self.rig.pi.program).env("REINS_DATA_DIR", &self.rig.data_dir);
        command.env("PI_OFFLINE", "1").env("DO_NOT_TRACK", "1");
        command
    }
}
