//! The tools that the model calls. Every request pays for these descriptions, so they are short.

use std::collections::BTreeMap;

use reins_core::background::{SideEffects, given};
use reins_core::services::Workers;
use reins_core::{AgentId, Error, Harness, Invocation, Result, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::settings::Settings;
use crate::{
    Isolation, Launch, OnQuota, Reason, Status, Supervision, Swarm, Swarms, Tier, Work, commands, records, report,
};

const AGENT: &str = "agent";
const SWARM: &str = "agent_swarm";
const STEER: &str = "agent_steer";
const MOST_MEMBERS: usize = 128;

#[derive(Deserialize, JsonSchema)]
struct AgentInput {
    /// Short label
    description: String,
    prompt: String,
    /// coder (default): edits and runs commands. Read-only: explore, plan, reviewer
    subagent_type: Option<String>,
    /// Id of an earlier agent to continue with this prompt
    resume: Option<String>,
    /// fork: start from a copy of this conversation
    context: Option<Context>,
    /// worktree: edit a git copy, merged back at the end
    isolation: Option<Isolation>,
    /// Shell command that must exit 0; failures go back to the agent
    check: Option<String>,
    /// Only if the user names one
    model: Option<String>,
    model_tier: Option<Tier>,
    /// File for the full report
    output_path: Option<String>,
    /// Return a task id at once
    #[serde(rename = "run_in_background")]
    _in_background: Option<bool>,
    #[serde(flatten)]
    #[schemars(skip)]
    others: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Context {
    Fresh,
    Fork,
}

#[derive(Deserialize, JsonSchema)]
struct SwarmInput {
    description: String,
    /// Must contain {{item}}
    prompt_template: Option<String>,
    /// 1-128, one agent each
    items: Option<Vec<String>>,
    subagent_type: Option<String>,
    /// Earlier agent id to its next prompt
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    resume_agent_ids: Option<Map<String, Value>>,
    /// Default 16, at most 128
    max_concurrency: Option<u64>,
    isolation: Option<Isolation>,
    /// May contain {{item}}
    check: Option<String>,
    model: Option<String>,
    model_tier: Option<Tier>,
    /// 0-based item index to model
    model_map: Option<BTreeMap<String, String>>,
    output_path: Option<String>,
    #[serde(rename = "run_in_background")]
    _in_background: Option<bool>,
    #[serde(flatten)]
    #[schemars(skip)]
    others: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct SteerInput {
    agent_id: String,
    message: String,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    vec![
        ToolSpec::new::<AgentInput>(
            AGENT,
            "Give one task to a subagent and get its final message. It sees only your prompt, so include all it needs.",
        ),
        ToolSpec::new::<SwarmInput>(
            SWARM,
            "Run a subagent for each item, in parallel, and get every answer. They share this folder, so give them \
             different files. Call it alone. Other parameters are as for agent.",
        ),
        ToolSpec::new::<SteerInput>(STEER, "Send a message to a running subagent.").deferred(),
    ]
}

pub(crate) async fn run(swarms: &Swarms, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
    if invocation.call.tool == STEER {
        return steer(swarms, invocation.input()?).await;
    }
    if invocation.call.input["run_in_background"] == true {
        let no_tasks = || Error::refused("this program has no background tasks").help("leave out run_in_background");
        return harness.tasks().ok_or_else(no_tasks)?.start_agents(harness, &invocation).await;
    }
    let swarm = swarm_for(harness, &invocation).await?;
    let progress = {
        let (harness, id) = (harness.clone(), swarm.id());
        move |tally| harness.frontend().show_progress(&invocation.key, &format!("{id}: {tally}"))
    };
    let supervision = Supervision {
        interrupted: invocation.interrupted,
        on_quota: on_quota(harness)?,
        only_parked: true,
        progress: Some(Box::new(progress)),
    };
    let swarm = swarms.run(harness, swarm, supervision).await?;
    swarm.mark_reported(harness);
    Ok(ToolOutput {
        text: report::inline(harness, &swarm, report::INLINE_BYTES),
        is_error: swarm.status() == Status::Failed,
        // Else the model would be free to launch it again.
        ends_run: was_cancelled(&swarm),
    })
}

pub(crate) fn was_cancelled(swarm: &Swarm) -> bool {
    swarm.members.iter().any(|member| member.state.stop().is_some_and(|stop| stop.reason == Reason::Cancelled))
}

pub(crate) fn on_quota(harness: &Harness) -> Result<OnQuota> {
    Ok(if Settings::of(harness)?.auto_resume { OnQuota::AwaitReset } else { OnQuota::Return })
}

/// The stored swarm of a call. A call that is made again after a restart gets the one it had.
pub(crate) async fn swarm_for(harness: &Harness, invocation: &Invocation) -> Result<Swarm> {
    let swarm = match records::launched_by(harness, &invocation.key)? {
        Some(interrupted) => harness.own().await.map(|()| interrupted)?,
        None => launch(harness, invocation).await?,
    };
    harness.frontend().add_tools(&[STEER]);
    Ok(swarm)
}

async fn launch(harness: &Harness, invocation: &Invocation) -> Result<Swarm> {
    if !commands::is_on(harness)? {
        return Err(Error::refused("the user has turned subagents off")
            .help("do the work yourself, or ask them to type /swarm on"));
    }
    let launch =
        if invocation.call.tool == AGENT { single(invocation.input()?) } else { several(invocation.input()?) }?;
    launch.validate_up_to(MOST_MEMBERS)?;
    let mut swarm = launch.plan(harness).await?;
    let mut checks: Vec<_> = swarm.members.iter().filter_map(|member| member.check.as_deref()).collect();
    checks.dedup();
    let checks = checks.join("\n");
    let command = (!checks.is_empty()).then_some(("check", checks.as_str()));
    SideEffects { output_path: swarm.output_path.as_deref(), command }.clear(harness, invocation).await?;
    records::insert(harness, &mut swarm, Some(&invocation.key))?;
    Ok(swarm)
}

fn single(input: AgentInput) -> Result<Launch> {
    refuse_others(&input.others)?;
    let (kind, fork) = (given(input.subagent_type), input.context == Some(Context::Fork));
    let (work, resumes) = match given(input.resume) {
        Some(_) if kind.is_some() || fork => {
            return Err(Error::usage("a resumed agent keeps its type and its conversation")
                .help("leave out subagent_type and context, or leave out resume"));
        }
        Some(agent) => (Work::None, vec![(AgentId(agent), input.prompt)]),
        None => (Work::Single { prompt: input.prompt, fork }, Vec::new()),
    };
    Ok(Launch {
        description: input.description,
        work,
        resumes,
        kind,
        model: given(input.model),
        tier: input.model_tier.unwrap_or_default(),
        isolation: input.isolation.unwrap_or_default(),
        check: given(input.check),
        output_path: given(input.output_path),
        ..Launch::default()
    })
}

fn several(input: SwarmInput) -> Result<Launch> {
    refuse_others(&input.others)?;
    let work = match (given(input.prompt_template), input.items.filter(|items| !items.is_empty())) {
        (Some(template), Some(items)) => Work::Items { template, items },
        (None, Some(_)) => {
            return Err(Error::usage("items need a prompt_template")
                .help("add one that holds {{item}}, such as \"Review {{item}}\""));
        }
        (_, None) => Work::None,
    };
    let resumes = input.resume_agent_ids.unwrap_or_default().into_iter();
    let model_map = input.model_map.unwrap_or_default().into_iter().map(|(index, model)| {
        let not_an_index =
            |_| Error::usage(format!("model_map has the key {index:?}")).help("its keys are item indexes, from \"0\"");
        Ok((index.trim().parse().map_err(not_an_index)?, model))
    });
    Ok(Launch {
        description: input.description,
        work,
        resumes: resumes.map(|(agent, prompt)| (AgentId(agent), prompt.as_str().unwrap_or_default().into())).collect(),
        kind: given(input.subagent_type),
        model: given(input.model),
        tier: input.model_tier.unwrap_or_default(),
        model_map: model_map.collect::<Result<_>>()?,
        max_concurrency: input.max_concurrency,
        isolation: input.isolation.unwrap_or_default(),
        check: given(input.check),
        schema: None,
        output_path: given(input.output_path),
    })
}

/// A parameter that is not understood must not be ignored: it may be a misspelt limit.
fn refuse_others(others: &Map<String, Value>) -> Result<()> {
    others.iter().find(|(_, value)| !value.is_null()).map_or(Ok(()), |(name, _)| {
        Err(Error::usage(format!("this tool has no parameter {name:?}, so nothing was started"))
            .help("use only the parameters that it declares"))
    })
}

async fn steer(swarms: &Swarms, SteerInput { agent_id, message }: SteerInput) -> Result<ToolOutput> {
    let agent = AgentId(agent_id);
    swarms.steer(&agent, &message).await?;
    Ok(format!("{agent} will get the message before its next request.").into())
}
