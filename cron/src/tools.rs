//! `cron_create`, `cron_list` and `cron_delete`.

use reins_core::{Error, Harness, Invocation, Result, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::daemon::{Client, Request};
use crate::{Detachment, Draft, Schedule, add, delete, jobs, listing};

const CREATE: &str = "cron_create";
const LIST: &str = "cron_list";
const DELETE: &str = "cron_delete";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CreateInput {
    /// 5 fields, local time
    cron: String,
    prompt: String,
    /// Default true; false fires once
    recurring: Option<bool>,
    /// Also with Pi closed; asks the user
    detached: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(extend("properties" = {}))]
struct ListInput {}

#[derive(Deserialize, JsonSchema)]
struct DeleteInput {
    id: String,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    vec![
        ToolSpec::new::<CreateInput>(CREATE, "Schedule a prompt to be sent to you later."),
        ToolSpec::new::<ListInput>(LIST, "List this session's cron jobs, soonest first.").deferred(),
        ToolSpec::new::<DeleteInput>(DELETE, "Delete a cron job, and any fire of it that is waiting.").deferred(),
    ]
}

pub(crate) fn declare_rest(harness: &Harness) {
    harness.frontend().add_tools(&[LIST, DELETE]);
}

pub(crate) async fn run(harness: &Harness, invocation: &Invocation) -> Result<String> {
    match invocation.call.tool.as_str() {
        CREATE => {
            let created = invocation.interrupted.run_until_cancelled(create(harness, invocation)).await;
            created.unwrap_or_else(|| Err(Error::refused("interrupted")))
        }
        LIST => Ok(listing(&jobs(harness)?, &[], harness.clock().now())),
        _ => delete(harness, &invocation.input::<DeleteInput>()?.id).await,
    }
}

async fn create(harness: &Harness, invocation: &Invocation) -> Result<String> {
    let CreateInput { cron, prompt, recurring, detached } = invocation.input()?;
    let draft = Draft { recurring: recurring.unwrap_or(true), ..Draft::new(Schedule::new(&cron, None)?, &prompt)? };
    let detachment = if detached == Some(true) { Detachment::Proposed } else { Detachment::No };
    let job = add(harness, Some(&invocation.key), draft, detachment).await?;
    let is_stranded = job.detached.is_some() && Client::new(harness.agent_dir()).ask(&Request::Status).await.is_err();
    let caveat = "\nThe daemon is not running, so for now it fires only while this session is open.";
    Ok(job.receipt() + if is_stranded { caveat } else { "" })
}
