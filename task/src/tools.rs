//! The tools that the model calls. Every request pays for the first one's description, so it is short.

use std::num::NonZeroU64;
use std::time::Duration;

use reins_core::background::given;
use reins_core::text::one_line;
use reins_core::{Error, Harness, Invocation, Result, ToolCall, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::log::Span;
use crate::start::Request;
use crate::{Tasks, delivery, records, view};

const RUN: &str = "run_background";
const LIST: &str = "task_list";
const OUTPUT: &str = "task_output";
const STOP: &str = "task_stop";
pub(crate) const DEFERRED: &[&str] = &[LIST, OUTPUT, STOP];
const DEFAULT_WAIT: u64 = 120;
const LONGEST_WAIT: u64 = 600;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunInput {
    prompt: Option<String>,
    command: Option<String>,
    /// Default explore
    subagent_type: Option<String>,
    model: Option<String>,
    /// File for the full output
    output_path: Option<String>,
    /// Models know it from `agent`, and send it here too.
    #[schemars(skip)]
    description: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListInput {
    active_only: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OutputInput {
    task_id: String,
    /// Wait for it to end
    block: Option<bool>,
    /// Seconds to wait, 1-600, default 120
    timeout: Option<u64>,
    /// First line, from 1
    offset: Option<NonZeroU64>,
    limit: Option<NonZeroU64>,
    /// Last n lines
    tail: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StopInput {
    task_id: String,
    reason: Option<String>,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    vec![
        ToolSpec::new::<RunInput>(
            RUN,
            "Start a subagent (prompt) or a long shell job (command) and return at once. You are told when it ends.",
        ),
        ToolSpec::new::<ListInput>(LIST, "List background tasks.").deferred(),
        ToolSpec::new::<OutputInput>(OUTPUT, "Get a background task's state and output; by default the last 32 KB.")
            .deferred(),
        ToolSpec::new::<StopInput>(STOP, "Stop a background task.").deferred(),
    ]
}

pub(crate) async fn run(tasks: &Tasks, harness: &Harness, invocation: &Invocation) -> Result<String> {
    match invocation.call.tool.as_str() {
        RUN => start(tasks, harness, invocation).await,
        LIST => view::list(harness, invocation.input::<ListInput>()?.active_only == Some(true)),
        OUTPUT => output(tasks, harness, invocation).await,
        _ => stop(tasks, harness, invocation).await,
    }
}

async fn start(tasks: &Tasks, harness: &Harness, invocation: &Invocation) -> Result<String> {
    let input: RunInput = invocation.input()?;
    let [prompt, command, kind, model, output_path, label] =
        [input.prompt, input.command, input.subagent_type, input.model, input.output_path, input.description]
            .map(given);
    match (prompt, command) {
        (Some(prompt), None) => {
            let input = json!({
                "description": label.unwrap_or_else(|| one_line(&prompt, 80)),
                "prompt": prompt,
                "subagent_type": kind.as_deref().unwrap_or("explore"),
                "model": model,
                "output_path": output_path,
            });
            let call = ToolCall { id: invocation.call.id.clone(), tool: "agent".into(), input };
            tasks.start(harness, &Invocation { call, ..invocation.clone() }, Request::Agents).await
        }
        (None, Some(_)) if kind.is_some() || model.is_some() => {
            Err(Error::usage("a command runs in a shell, with no subagent_type or model")
                .help("leave those out, or give a prompt in place of the command"))
        }
        (None, Some(command)) => tasks.start(harness, invocation, Request::Shell { command, label, output_path }).await,
        (Some(_), Some(_)) | (None, None) => {
            Err(Error::usage("run_background takes exactly one of prompt and command")
                .help("give prompt for a subagent, or command for a shell job"))
        }
    }
}

async fn output(tasks: &Tasks, harness: &Harness, invocation: &Invocation) -> Result<String> {
    let OutputInput { task_id, block, timeout, offset, limit, tail } = invocation.input()?;
    let (block, seconds) = (block == Some(true), timeout.unwrap_or(DEFAULT_WAIT));
    if block && !(1..=LONGEST_WAIT).contains(&seconds) {
        return Err(Error::usage(format!("timeout is {seconds}"))
            .help(format!("give 1 to {LONGEST_WAIT} seconds; for a longer wait, end your turn and you will be told")));
    }
    let id = records::named(harness, &task_id)?.id;
    if block {
        harness.own().await?;
        tokio::select! {
            () = tasks.ended(&id) => {}
            () = harness.clock().sleep(Duration::from_secs(seconds)) => {}
            () = invocation.interrupted.cancelled() => {}
        }
    }
    let or_all = |lines: Option<NonZeroU64>| lines.map_or(u64::MAX, NonZeroU64::get);
    let span = match (offset, limit) {
        (None, None) => Span::Last(or_all(tail)),
        _ => Span::From { offset: offset.map_or(1, NonZeroU64::get), limit: or_all(limit) },
    };
    let task = records::named(harness, &id)?;
    let mut contents = view::output(harness, &task, span, view::PAGE_BYTES);
    if task.end.is_none() {
        contents += &view::note("It is still running. You will be told when it ends.");
    } else if block && !invocation.interrupted.is_cancelled() {
        delivery::delivered_by_call(harness, &invocation.call.id, &id)?;
    }
    Ok(view::envelope(harness, &task, &contents))
}

async fn stop(tasks: &Tasks, harness: &Harness, invocation: &Invocation) -> Result<String> {
    let StopInput { task_id, reason } = invocation.input()?;
    harness.own().await?;
    let task = records::named(harness, &task_id)?;
    if task.end.is_some() {
        return Ok(view::envelope(harness, &task, &view::note("It had already ended.")));
    }
    tasks.stop(harness, &task.id, given(reason).as_deref().unwrap_or("stopped by the agent"));
    invocation.interrupted.run_until_cancelled(tasks.ended(&task.id)).await;
    let task = records::named(harness, &task.id)?;
    if task.end.is_none() {
        return Ok(view::envelope(harness, &task, &view::note("It has been told to stop.")));
    }
    delivery::delivered_by_call(harness, &invocation.call.id, &task.id)?;
    Ok(view::result(harness, &task, view::PAGE_BYTES))
}
