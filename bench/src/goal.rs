//! A goal that goes on for thousands of turns: the gap between its runs, and the engine's memory.

use std::num::NonZeroUsize;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pi_reins::pi::bridge;
use reins_scripted::{Limits, Reply, Server};
use serde_json::json;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::{Table, median};

const STAGES: usize = 5;
const PATIENCE: Duration = Duration::from_secs(3600);

/// Times each gap inside Pi, from its settling until it is handed our order to continue. It is loaded before the
/// bridge, so the gap holds all that the bridge does, and both ways through the pipe.
const PROBE: &str = r#"import { appendFileSync } from "node:fs";
import { AgentSession } from "@earendil-works/pi-coding-agent";
export default (pi) => {
  let settled;
  pi.on("agent_settled", () => void (settled = performance.now()));
  const send = AgentSession.prototype.sendCustomMessage;
  AgentSession.prototype.sendCustomMessage = function (message, options) {
    if (settled && options?.triggerTurn) {
      appendFileSync("gaps", `${performance.now() - settled}\n`);
      settled = undefined;
    }
    return send.call(this, message, options);
  };
};"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many times the goal is continued. Each run has two model turns: a tool call, and a reply
    #[arg(long, default_value = "5000")]
    continuations: NonZeroUsize,
    #[command(flatten)]
    common: Common,
}

/// A fifth of a run.
struct Stage {
    /// In milliseconds, shortest first.
    gaps: Vec<f64>,
    /// In MiB, at its end.
    engine_memory: f64,
}

pub async fn run(Arguments { continuations, common }: Arguments) -> Result<()> {
    let rig = Rig::new(common, &[Case::Pi])?;
    let each = continuations.get().div_ceil(STAGES);
    let (_, runs) = rig.sample(async |_| measure(&rig, each).await).await?.remove(0);
    let table = Table::start(&["continuations", "settled to order, median ms", "99th percentile", "engine RSS, MiB"]);
    for stage in 0..STAGES {
        let gap = |percent: usize| median(&runs, |run| run[stage].gaps[run[stage].gaps.len() * percent / 100]);
        table.row([
            format!("{}-{}", stage * each + 1, (stage + 1) * each),
            format!("{:.2}", gap(50)),
            format!("{:.2}", gap(99)),
            format!("{:.1}", median(&runs, |run| run[stage].engine_memory)),
        ]);
    }
    Ok(())
}

async fn measure(rig: &Rig, each: usize) -> Result<Vec<Stage>> {
    let (runs, (stage_ended, mut stages_ended)) = (AtomicUsize::new(0), mpsc::unbounded_channel());
    let server = Server::start(Limits::default(), move |request| {
        if request.tools().is_empty() || request.ends_with_tool_result() {
            return Reply::text("That step is done.");
        }
        let continuations = runs.fetch_add(1, Ordering::Relaxed);
        if continuations > 0 && continuations.is_multiple_of(each) {
            let _ = stage_ended.send(());
        }
        // A call that is new each time, or the goal would back off.
        Reply::call("read", json!({ "path": "probe.js", "limit": continuations + 1 }))
    });
    let server = server.await?;
    server.forget_bodies();
    let scratch = rig.scratch(Case::Pi, &server)?;
    scratch.write("probe.js", PROBE)?;
    // Pi compacts at 100,000 tokens, as it would with a real model.
    let settings = scratch.agent_dir.join("settings.json");
    let mut changed: serde_json::Value = serde_json::from_slice(&std::fs::read(&settings)?)?;
    changed["compaction"] = json!({ "reserveTokens": 900_000 });
    scratch.write(settings, &changed.to_string())?;

    let mut pi = Command::from(scratch.enter(rig.pi.bare()));
    pi.args(["--mode", "rpc", "--extension", "./probe.js", "--extension"]);
    pi.arg(bridge::unpack(&scratch.agent_dir, Some(&rig.reins))?).env("REINS_MODE", "auto");
    let mut pi = pi.stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    let mut input = pi.stdin.take().expect("stdin is piped");
    input.write_all(format!("{}\n", json!({ "type": "prompt", "message": "/goal keep going" })).as_bytes()).await?;
    let (pid, mut memory) = (pi.id().context("Pi has exited")?, Vec::new());
    for _ in 0..STAGES {
        tokio::select! {
            ended = tokio::time::timeout(PATIENCE, stages_ended.recv()) => ended.context("the goal stopped")?,
            status = pi.wait() => anyhow::bail!("Pi exited early: {}", status?),
        };
        memory.push(engine_memory(pid)?);
    }
    drop(input);
    pi.wait().await?;

    let gaps = std::fs::read_to_string(scratch.project.join("gaps"))?;
    let gaps: Vec<f64> = gaps.lines().map(str::parse).collect::<Result<_, _>>()?;
    // The model also counts a restatement in mid-run, after a compaction, as a continuation.
    ensure!(gaps.len() * 100 >= each * STAGES * 98, "only {} continuations were timed", gaps.len());
    let stages = gaps.chunks(gaps.len() / STAGES).zip(memory).map(|(gaps, engine_memory)| {
        let mut gaps = gaps.to_vec();
        gaps.sort_by(f64::total_cmp);
        Stage { gaps, engine_memory }
    });
    Ok(stages.collect())
}

fn engine_memory(pi: u32) -> Result<f64> {
    let mut system = System::new().expect("Linux is supported");
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let mut children = system.processes().values().filter(|process| process.parent() == Some(Pid::from_u32(pi)));
    let engine = children.find(|child| child.cmd().iter().any(|word| word == "engine")).context("Pi has no engine")?;
    Ok(engine.memory() as f64 / f64::from(1 << 20))
}
