//! What the gate adds to a tool call, round trip included, timed from inside Pi.

use anyhow::{Context, Result};
use pi_reins::pi::bridge;
use reins_scripted::{Limits, Reply, Server};
use serde_json::json;

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig};
use crate::table::Table;

/// Loaded before reins: makes the calls, and notes when each reaches the gate.
const BEFORE: &str = r#"export default (pi) => {
  pi.on("tool_call", () => void (globalThis.reachedGate = performance.now()));
  pi.registerTool({ name: "drive", label: "drive", description: "", parameters: { type: "object" },
    async execute(_id, { calls, count }, _signal, _update, ctx) {
      globalThis.gateTimes = [];
      for (let n = 0; n < count; n++) await ctx.executeTool(...calls[n % calls.length]);
      (await import("node:fs")).writeFileSync("times.json", JSON.stringify(globalThis.gateTimes));
      return { content: [] };
    } });
};"#;
/// Loaded after reins: stops the clock, and keeps the call from running.
const AFTER: &str = r#"export default (pi) => pi.on("tool_call", ({ parentToolCallId }) => {
  if (!parentToolCallId) return;
  globalThis.gateTimes.push(performance.now() - globalThis.reachedGate);
  return { block: true };
});"#;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
    /// How many rules are loaded. None matches, so every call meets them all
    #[arg(long, value_delimiter = ',', default_value = "0,200,2000")]
    rules: Vec<usize>,
    #[arg(long, default_value = "5000")]
    calls: usize,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let rig = Rig::new(arguments.common, &[Case::Pi])?;
    let table = Table::start(&["rules", "median, ms", "99th percentile", "slowest"]);
    for rules in arguments.rules {
        let samples = rig.sample(async |_| measure(&rig, rules, arguments.calls).await).await?;
        let mut times: Vec<f64> = samples.into_iter().flat_map(|(_, runs)| runs).flatten().collect();
        times.sort_by(f64::total_cmp);
        let figures = [50, 99, 100].map(|percent| format!("{:.3}", times[(times.len() - 1) * percent / 100]));
        table.row([rules.to_string()].into_iter().chain(figures));
    }
    Ok(())
}

async fn measure(rig: &Rig, rules: usize, count: usize) -> Result<Vec<f64>> {
    let calls = json!([
        ["read", { "path": "src/parser/lexer.rs" }],
        ["bash", { "command": "git status --short && git diff --stat | tail -5" }],
        ["write", { "path": "src/new.rs", "content": "fn main() {}\n".repeat(300) }],
        ["bash", { "command": "cd web && RUST_LOG=debug timeout 120 npm test -- --grep 'parser' > /tmp/out.log 2>&1" }],
        ["bash", { "command": "for f in src/*.rs; do sed -n '1,20p' \"$f\" | grep -c TODO; done" }],
    ]);
    let script = move |request: &reins_scripted::Request| match request.ends_with_tool_result() {
        true => Reply::text("Done."),
        false => Reply::call("drive", json!({ "calls": calls, "count": count })),
    };
    let server = Server::start(Limits::default(), script).await?;
    let scratch = rig.scratch(Case::Pi, &server)?;
    let list = |kind: usize| {
        let rule = |n: usize| {
            [
                format!("bash(tool{n} *)"),
                format!("bash(* --flag{n}*)"),
                format!("read(**/vault{n}/**)"),
                format!("write(*.ext{n})"),
            ][n % 4]
                .clone()
        };
        json!((kind..rules).step_by(3).map(rule).collect::<Vec<_>>())
    };
    let config = format!("[permission]\nmode = 'yolo'\ndeny = {}\nask = {}\nallow = {}\n", list(0), list(1), list(2));
    scratch.write(scratch.agent_dir.join("reins.toml"), &config)?;
    for (name, text) in [("before.js", BEFORE), ("after.js", AFTER), ("src/main.rs", ""), ("src/lib.rs", "")] {
        scratch.write(name, text)?;
    }
    let mut pi = rig.pi.bare();
    pi.args(["--mode", "rpc", "-e", "before.js", "-e"])
        .arg(bridge::unpack(&scratch.agent_dir, Some(&rig.reins))?)
        .args(["-e", "after.js"]);
    let mut program = Program::start(scratch.enter(pi))?;
    program.prompt("Go.").await?;
    program.finish().await?;
    let times: Vec<f64> =
        serde_json::from_slice(&std::fs::read(scratch.project.join("times.json")).context("no call was made")?)?;
    anyhow::ensure!(times.len() == count, "the gate refused {} of the calls", count - times.len());
    Ok(times)
}
