//! Turns a description of work into a stored swarm, or refuses it before anything starts.

use std::collections::{BTreeMap, BTreeSet};

use reins_core::background::output_file;
use reins_core::{AgentId, Error, Harness, ModelChoice, Result, Usage};
use serde_json::Value;

use crate::check::{self, AnswerSchema, PLACEHOLDER};
use crate::kinds;
use crate::routing::Router;
use crate::settings::{Settings, check_concurrency};
use crate::{Isolation, Member, State, Swarm, Tier, isolation, records};

pub const MAX_MEMBERS: usize = 10_000;
const MAX_PROMPT_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;

/// The new agents of a swarm.
#[derive(Clone, Debug, Default)]
pub enum Work {
    #[default]
    None,
    /// One agent. With `fork`, it starts from a copy of the main conversation.
    Single { prompt: String, fork: bool },
    /// An agent for each item, which replaces every `{{item}}` in the template.
    Items { template: String, items: Vec<String> },
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub description: String,
    pub work: Work,
    /// Earlier agents, each with a new prompt. They start first.
    pub resumes: Vec<(AgentId, String)>,
    /// The agent type; `coder` by default.
    pub kind: Option<String>,
    pub model: Option<String>,
    pub tier: Tier,
    /// Models for single items, by index.
    pub model_map: BTreeMap<usize, String>,
    pub max_concurrency: Option<u64>,
    /// A module that supplies a workplace isolates a swarm with items, whatever this says.
    pub isolation: Isolation,
    /// A shell command that must exit 0 before a member is done. It may hold `{{item}}`.
    pub check: Option<String>,
    /// A JSON Schema that each answer must fit.
    pub schema: Option<Value>,
    /// Gets the full report.
    pub output_path: Option<String>,
}

impl Launch {
    /// An agent for each of `items`, which replaces every `{{item}}` in `template`.
    pub fn each(template: &str, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let work = Work::Items { template: template.into(), items: items.into_iter().map(Into::into).collect() };
        Self { description: reins_core::text::one_line(template, 60), work, ..Self::default() }
    }

    /// Finds every fault that needs no host to find.
    pub fn validate(&self) -> Result<()> {
        self.validate_up_to(MAX_MEMBERS)
    }

    pub(crate) fn validate_up_to(&self, most: usize) -> Result<()> {
        let sizes: Vec<usize> = match &self.work {
            Work::None => Vec::new(),
            Work::Single { prompt, .. } => vec![filled("the prompt", prompt)?.len()],
            Work::Items { template, items } => {
                let uses = template.matches(PLACEHOLDER).count();
                if uses == 0 {
                    return Err(Error::usage(format!(
                        "the template has no {PLACEHOLDER}, so every member would get the same prompt"
                    ))
                    .help(format!(
                        "write {PLACEHOLDER}, exactly so, where each item belongs: \"Review {PLACEHOLDER}\""
                    )));
                }
                let size = |(index, item): (usize, &String)| {
                    Ok(template.len() + uses * filled(&format!("item {index}"), item)?.len())
                };
                items.iter().enumerate().map(size).collect::<Result<_>>()?
            }
        };
        let members = sizes.len() + self.resumes.len();
        if !(1..=most).contains(&members) {
            let remedy = if members == 0 {
                "give at least one item"
            } else {
                "split the items over several swarms, or give each member several"
            };
            return Err(
                Error::usage(format!("a swarm has 1 to {most} members, and this would have {members}")).help(remedy)
            );
        }
        if sizes.iter().any(|&size| size > MAX_PROMPT_BYTES) || sizes.iter().sum::<usize>() > MAX_TOTAL_BYTES {
            return Err(Error::usage("a prompt may be 4 MiB, and all of a swarm's prompts 256 MiB")
                .help("put the text in files, and name those in the prompt"));
        }
        if let Some(index) = self.model_map.keys().find(|&&index| index >= sizes.len()) {
            return Err(Error::usage(format!("model_map names item {index}, but there are {} items", sizes.len()))
                .help("items count from 0"));
        }
        for (agent, prompt) in &self.resumes {
            filled(&format!("the prompt for {agent}"), prompt)?;
        }
        self.max_concurrency.map(|most| check_concurrency("max_concurrency", most)).transpose()?;
        self.schema.as_ref().map(AnswerSchema::new).transpose().map(drop)
    }

    /// Checks everything, and stores the swarm with all its members pending.
    pub async fn prepare(&self, harness: &Harness) -> Result<Swarm> {
        self.validate()?;
        let mut swarm = self.plan(harness).await?;
        records::insert(harness, &mut swarm, None)?;
        Ok(swarm)
    }

    /// The swarm as it would be stored. New members have no agent id yet.
    pub(crate) async fn plan(&self, harness: &Harness) -> Result<Swarm> {
        harness.own().await?;
        let settings = Settings::of(harness)?;
        settings.timeout()?;
        let router = Router { catalog: &harness.host().catalog().await?, tiers: &settings.models };
        let named = self.model.as_ref().map(|name| router.by_name(name)).transpose()?;
        let kind = &self.kind.as_deref().unwrap_or(kinds::DEFAULT).trim().to_lowercase();
        let (custom, spend_after) = (kinds::find_custom(harness, kind).await?, harness.bus().head()?);
        // An agent file may name a model that this user lacks. That is said, and the work is routed as usual.
        let types_model =
            custom.as_ref().and_then(|custom| custom.model.as_ref()).filter(|_| named.is_none()).and_then(|name| {
                let unusable = |error: Error| {
                    Error::config(format!("the agent type {kind}: {}", error.cause))
                        .help("it runs on the usual model instead")
                };
                harness.warn_once(router.by_name(name).map_err(unusable))
            });
        let member = |item: Option<&String>, prompt: String, model: ModelChoice| {
            let prompt = harness.expand_skill(prompt)?;
            let prompt = match &self.schema {
                Some(schema) => {
                    format!("{prompt}\n\nYour final message must be only JSON that fits this JSON Schema:\n{schema}")
                }
                None => prompt,
            };
            Ok::<_, Error>(Member {
                agent: AgentId(String::new()),
                item: item.cloned(),
                kind: kind.clone(),
                custom: custom.clone(),
                model,
                prompt,
                check: self.check_for(item)?,
                fork: false,
                earlier_prompts: Some(0),
                spend_after,
                state: State::Pending,
                awaited_reset: false,
                answer: String::new(),
                hurried: false,
                started: None,
                ended: None,
                tool_calls: 0,
                duration_ms: 0,
                turns: 0,
                usage: Usage::default(),
                written: BTreeSet::new(),
                change: None,
            })
        };
        let route = |index: usize, prompt: &str| match (self.model_map.get(&index), &named) {
            (Some(name), _) => router.by_name(name),
            (None, Some(model)) => Ok(model.clone()),
            (None, None) => {
                let routed = types_model.clone().map_or_else(|| router.by_tier(self.tier, kind, prompt), Ok)?;
                Ok(ModelChoice {
                    thinking: custom.as_ref().and_then(|custom| custom.thinking).or(routed.thinking),
                    ..routed
                })
            }
        };
        let mut members = Vec::new();
        for (agent, prompt) in &self.resumes {
            let earlier = resumable(harness, agent)?;
            router.confirm(&earlier.model)?;
            // One that was stopped before its first response may never have been sent its task.
            let never_began = earlier.turns == 0 && earlier.state != State::Done;
            let prompt = if never_began { format!("{}\n\n{prompt}", earlier.prompt) } else { prompt.clone() };
            let next = member(earlier.item.as_ref(), prompt, earlier.model)?;
            members.push(Member {
                agent: earlier.agent,
                kind: earlier.kind,
                custom: earlier.custom,
                fork: earlier.fork && never_began,
                earlier_prompts: None,
                // What it wrote in a worktree that it carries on in must still be looked after.
                written: if earlier.change.is_some() { earlier.written } else { BTreeSet::new() },
                change: earlier.change,
                ..next
            });
        }
        match &self.work {
            Work::None => {}
            Work::Single { prompt, fork } => {
                let new = member(None, prompt.clone(), route(0, prompt)?)?;
                members.push(Member { fork: *fork, earlier_prompts: (!fork).then_some(0), ..new });
            }
            Work::Items { template, items } => {
                for (index, item) in items.iter().enumerate() {
                    let prompt = template.replace(PLACEHOLDER, item);
                    let model = route(index, &prompt)?;
                    members.push(member(Some(item), prompt, model)?);
                }
            }
        }
        let mut swarm = Swarm {
            number: 0,
            description: self.description.clone(),
            cwd: harness.cwd().into(),
            concurrency: settings.concurrency(self.max_concurrency)?,
            output_path: self.output_path.as_ref().map(|path| output_file(harness, path)).transpose()?,
            schema: self.schema.clone(),
            elsewhere: false,
            members,
        };
        isolation::plan(harness, &mut swarm, self).await.map(|()| swarm)
    }

    fn check_for(&self, item: Option<&String>) -> Result<Option<String>> {
        match (&self.check, item) {
            (Some(check), Some(item)) => Ok(Some(check::command_for(check, item))),
            (Some(check), None) if check.contains(PLACEHOLDER) => {
                Err(Error::usage(format!("the check holds {PLACEHOLDER}, but an agent in this call has no item"))
                    .help("write the command out in full"))
            }
            (check, _) => Ok(check.clone()),
        }
    }
}

fn filled<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    if text.trim().is_empty() {
        Err(Error::usage(format!("{what} is empty")).help("fill it in or leave it out"))
    } else {
        Ok(text)
    }
}

fn resumable(harness: &Harness, agent: &AgentId) -> Result<Member> {
    match records::latest_of(harness, agent)? {
        None => Err(Error::usage(format!("this session has no agent {:?}", agent.0))
            .help("use an id from an earlier report, such as agent-1")),
        Some((_, Member { state: State::Pending | State::Running, .. })) => {
            Err(Error::usage(format!("{agent} is still at work"))
                .help("wait for it, or send it a message with agent_steer"))
        }
        Some((_, member)) => Ok(member),
    }
}
