//! Times commands and tools through Pi, the crate and the command line, at sizes that grow tenfold.
//!
//! Those that wait for a person, a judge or a timer are left out.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pi_reins::{Invocation, Mode, Reins, ToolCall};
use reins_scripted::{Limits, Reply, Request, Server};
use serde_json::{Value, json};

use crate::case::Case;
use crate::program::Program;
use crate::rig::{Common, Rig, Scratch};
use crate::table::{Table, median};

const BEGIN: &str = "Call every tool.";
/// `{text}` is 40 characters for each unit of size, here and below.
const SLASH_COMMANDS: &str = "mode status; plan on; goal {text}; goal status; goal add {text}; goal cancel; \
    plan off; goals status; loop 1h {text}; loop status; loop stop; cron add @daily {text}; cron list; swarm on; \
    swarm-status; swarm-resume; cancel --force; tasks list; hooks; skills; tui; status; inbox list; brief; undo save; undo list";
const PROGRAM_COMMANDS: &str = "check {shell}; cron next @daily --count {items}; cron add @daily {text}; cron list; status; inbox; \
    brief; brief --html ../brief.html; undo save; undo list; undo diff; undo restore last; find ../history; schema; \
    completions bash; daemon status; doctor; swarm --type explore --template {{item}} --items ../items; \
    goal --check true {text}; install; uninstall";

#[derive(clap::Args)]
pub struct Arguments {
    /// Each unit is 100 files, 20 rules, 5 skills, 2 hooks, a member, 10 parts of a command and 100 past messages
    #[arg(long, value_delimiter = ',', default_value = "1,10,100")]
    sizes: Vec<usize>,
    #[command(flatten)]
    common: Common,
}

/// What was timed, and its milliseconds.
type Times = Vec<(String, f64)>;

pub async fn run(Arguments { sizes, common }: Arguments) -> Result<()> {
    let rig = Rig::new(common, &[Case::Pi, Case::Crate, Case::Cli])?;
    let mut by_size = Vec::new();
    for &size in &sizes {
        by_size.push(rig.sample(async |case| measure(&rig, case, size).await).await?);
    }
    let headings: Vec<_> = sizes.iter().map(|size| format!("ms at {size}")).collect();
    let table = Table::start(
        &[vec!["through", "what                "], headings.iter().map(String::as_str).collect()].concat(),
    );
    for (at, (case, runs)) in by_size[0].iter().enumerate() {
        for (step, (what, _)) in runs[0].iter().enumerate() {
            let times = by_size.iter().map(|cases| format!("{:.1}", median(&cases[at].1, |run| run[step].1)));
            table.row([case.to_string(), what.clone()].into_iter().chain(times));
        }
    }
    Ok(())
}

async fn measure(rig: &Rig, case: Case, size: usize) -> Result<Times> {
    let server = Server::start(Limits::default(), move |request| model(request, size)).await?;
    let scratch = rig.scratch(case, &server)?;
    furnish(&scratch, size)?;
    match case {
        Case::Pi => through_pi(&scratch, &server, size).await,
        Case::Crate => through_the_crate(&scratch, size).await,
        _ => through_the_program(&scratch, size).await,
    }
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn furnish(scratch: &Scratch<'_>, size: usize) -> Result<()> {
    (0..100 * size).try_for_each(|n| scratch.write(format!("src/{}/{n}.txt", n % 97), &format!("line {n}\n")))?;
    let skill =
        |n| (format!("skills/s{n}/SKILL.md"), format!("---\nname: s{n}\ndescription: Does chore {n}\n---\nDo it."));
    (0..5 * size).map(skill).try_for_each(|(path, text)| scratch.write(scratch.agent_dir.join(path), &text))?;
    let rules = lines(20 * size, |n| format!("'read(vault{n}/**)',"));
    let hooks =
        lines(2 * size, |n| format!("[[hooks]]\nevent = 'PreToolUse'\nmatcher = '^mcp__s{n}__'\ncommand = 'true'"));
    scratch.write(
        scratch.agent_dir.join("reins.toml"),
        &format!("[permission]\nmode = 'auto'\ndeny = [\n{rules}]\n{hooks}"),
    )?;
    let mut random = fastrand::Rng::with_seed(1);
    for session in 0..size {
        let said = std::iter::repeat_with(
            || json!({ "role": "user", "content": crate::finder::distinct_request(&mut random) }),
        );
        let said: Vec<_> = said.take(100).collect();
        scratch.write(format!("../history/{session}.jsonl"), &lines(100, |n| said[n].to_string()))?;
    }
    scratch.write("../items", &lines(size, |n| format!("item {n}")))?;
    let git = scratch.enter(Command::new("sh")).args(["-c", "git init -q && git add ."]).status()?;
    ensure!(git.success(), "git failed");
    Ok(())
}

fn fill(template: &str, size: usize) -> String {
    let shell = lines(10 * size, |n| format!("test -e src/0/{n}.txt;"));
    let text = "Tidy the imports of one more old module.".repeat(size);
    template.replace("{text}", &text).replace("{shell}", &shell).replace("{items}", &(10 * size).to_string())
}

/// The next call, given the results so far.
fn next_call(results: &[String], size: usize) -> Option<(&'static str, Value)> {
    let id_after =
        |mark: &str| results.iter().find_map(|result| result.split_once(mark)?.1.get(..8)).unwrap_or_default();
    let (task, job, text) = (format!("bg-{}", id_after("Started bg-")), id_after("Cron job "), fill("{text}", size));
    let swarm = json!({ "description": "d", "prompt_template": "{{item}}", "items": Vec::from_iter((0..size).map(|n| n.to_string())) });
    let calls = [
        ("agent", json!({ "description": "d", "prompt": text })),
        ("agent_swarm", swarm),
        ("run_background", json!({ "command": format!("seq {}", 10_000 * size) })),
        ("task_output", json!({ "task_id": task, "block": true })),
        ("task_list", json!({})),
        ("task_stop", json!({ "task_id": task })),
        ("cron_create", json!({ "cron": "0 3 1 1 *", "prompt": text, "recurring": false })),
        ("cron_list", json!({})),
        ("cron_delete", json!({ "id": job })),
        ("ask_later", json!({ "question": text, "assumption": "yes" })),
        ("create_goal", json!({ "objective": text })),
        ("get_goal", json!({})),
        ("set_goal_budget", json!({ "budget": 90, "unit": "turns" })),
        ("update_goal", json!({ "status": "complete", "reason": text })),
    ];
    calls.into_iter().nth(results.len())
}

fn model(request: &Request, size: usize) -> Reply {
    let claim = || ("update_goal", json!({ "status": "complete", "reason": "it is done" }));
    let call = match request.prompts()[0] == BEGIN {
        true => next_call(&request.tool_results(), size),
        false => (request.tools().contains(&"update_goal") && !request.ends_with_tool_result()).then(claim),
    };
    call.map_or_else(|| Reply::text("Done."), |(tool, input)| Reply::call(tool, input))
}

fn name_of(command: &str) -> String {
    command.split(' ').take(2).filter(|word| !word.contains(['{', '.'])).collect::<Vec<_>>().join(" ")
}

fn since(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1000.0
}

/// A tool's time is that from one request to the next, so it includes a turn of Pi's own.
async fn through_pi(scratch: &Scratch<'_>, server: &Server, size: usize) -> Result<Times> {
    let mut command = scratch.enter(Command::new(&scratch.rig.reins));
    command.args(["pi", "--mode", "rpc"]);
    let mut pi = Program::start(command)?;
    pi.ready().await?;
    pi.prompt(BEGIN).await?;
    let parents_log = || server.log().into_iter().filter(|it| it.request.prompts()[0] == BEGIN).collect::<Vec<_>>();
    // Creating a goal ends the run, and a continuation makes the remaining calls.
    let mut log = Vec::new();
    while log.len() < parents_log().len() {
        log = parents_log();
        pi.ready().await?;
        pi.ready().await?;
    }
    let results = log.last().context("no request")?.request.tool_results();
    ensure!(next_call(&results, size).is_none() && !results.concat().contains("help:"), "a call failed: {results:#?}");
    let gap = |(made, pair): (usize, &[_; 2])| {
        let [before, after]: &[reins_scripted::Exchange; 2] = pair;
        Some((next_call(&results[..made], size)?.0.into(), (after.at - before.at).as_secs_f64() * 1000.0))
    };
    let mut times: Times = log.array_windows().enumerate().filter_map(gap).collect();
    for command in SLASH_COMMANDS.split("; ") {
        let (typed, started) = (format!("/{}", fill(command, size)), Instant::now());
        pi.prompt(&typed).await?;
        times.push((format!("/{}", name_of(command)), since(started)));
    }
    pi.finish().await.map(|()| times)
}

async fn through_the_crate(scratch: &Scratch<'_>, size: usize) -> Result<Times> {
    let builder = Reins::builder().cwd(&scratch.project).agent_dir(&scratch.agent_dir).mode(Mode::Auto);
    let started = Instant::now();
    let reins = builder.notices(|_, _| {}).start().await?;
    let (mut times, mut results) = (vec![("start".into(), since(started))], Vec::new());
    while let Some((tool, input)) = next_call(&results, size) {
        let (key, started) = (results.len().to_string(), Instant::now());
        let call = ToolCall { id: key.clone(), tool: tool.into(), input };
        let output = reins.harness().run_tool(Invocation { key, call, interrupted: Default::default() }).await;
        times.push((tool.into(), since(started)));
        results.push(output.context(tool)?.text);
    }
    reins.harness().quiet().await;
    for command in SLASH_COMMANDS.split("; ") {
        let (typed, started) = (fill(command, size), Instant::now());
        let (name, arguments) = pi_reins::core::text::first_word(&typed);
        reins.harness().run_command(name, arguments).await.context(command)?;
        times.push((format!("/{}", name_of(command)), since(started)));
    }
    reins.stop().await;
    Ok(times)
}

async fn through_the_program(scratch: &Scratch<'_>, size: usize) -> Result<Times> {
    let mut times = Vec::new();
    for line in PROGRAM_COMMANDS.split("; ") {
        let mut command = scratch.enter(Command::new(&scratch.rig.reins));
        command.args(line.split(' ').map(|word| fill(word, size))).stdin(Stdio::null());
        let started = Instant::now();
        let output = tokio::process::Command::from(command).output().await?;
        times.push((name_of(line), since(started)));
        ensure!(
            output.status.success() || line == "daemon status",
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(times)
}
