//! The programs that are compared, and how each is told to run a swarm with all its workers at once.

use std::fmt;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use reins_scripted::Reply;
use serde_json::json;

use crate::rig::Scratch;
use crate::workload::{PARENT_PROMPT, TEMPLATE, task};

pub const MOST_AT_ONCE: u64 = 128;
const SUBAGENTS: &str = "pi-subagents";
const KIMI: &str = "@moonshot-ai/kimi-code";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Case {
    /// reins in Pi, from the parent's tool call until it has the report
    Pi,
    /// `reins swarm`, from its start to its exit, so with Pi's start-up
    Cli,
    /// reins as a library, on a Pi that has started
    Crate,
    /// Pi with no harness; in a swarm, its own sessions
    Floor,
    /// pi-subagents at its fastest, with children in Pi's process; timed as `pi` is
    Subagents,
    /// Kimi Code, timed as `pi` is
    Kimi,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no case is hidden").get_name())
    }
}

fn items(workers: usize) -> Vec<String> {
    (0..workers).map(|item| item.to_string()).collect()
}

impl Case {
    /// The npm package of a peer.
    pub fn package(self) -> Option<&'static str> {
        match self {
            Self::Subagents => Some(SUBAGENTS),
            Self::Kimi => Some(KIMI),
            Self::Pi | Self::Cli | Self::Crate | Self::Floor => None,
        }
    }

    /// What the parent model answers to start the swarm, in the cases that have a parent.
    pub fn launch(self, workers: usize) -> Option<Reply> {
        let mut swarm = json!({ "description": "bench", "prompt_template": TEMPLATE, "items": items(workers) });
        Some(match self {
            Self::Pi => {
                swarm["max_concurrency"] = MOST_AT_ONCE.into();
                Reply::call("agent_swarm", swarm)
            }
            Self::Subagents => Reply::call("subagent", json!({ "workflow": "./workflow.js", "async": false })),
            // Its swarms take two items or more.
            Self::Kimi if workers == 1 => Reply::call("Agent", json!({ "description": "bench", "prompt": task(0) })),
            Self::Kimi => Reply::call("AgentSwarm", swarm),
            Self::Cli | Self::Crate | Self::Floor => return None,
        })
    }

    /// What to send over RPC to start the swarm. `None` for a program that runs it at once, and exits.
    pub fn prompt(self, workers: usize) -> Option<String> {
        match self {
            Self::Pi | Self::Subagents => Some(PARENT_PROMPT.into()),
            Self::Crate | Self::Floor => {
                Some(format!("/swarm {}", json!({ "template": TEMPLATE, "items": items(workers) })))
            }
            Self::Cli | Self::Kimi => None,
        }
    }

    /// Writes the files that the case needs, and returns its command. With no workers, the floor is a bare Pi.
    pub fn command(self, scratch: &Scratch<'_>, workers: usize) -> Result<Command> {
        let rig = scratch.rig;
        let mut command = scratch.enter(match self {
            Self::Pi | Self::Cli => Command::new(&rig.reins),
            Self::Crate => Command::new(std::env::current_exe()?),
            Self::Floor | Self::Subagents => rig.pi.bare(),
            Self::Kimi => Command::new(rig.peer(".bin/kimi")?),
        });
        match self {
            Self::Pi => command.args(["pi", "--mode", "rpc"]),
            Self::Cli => {
                scratch.write("items", &items(workers).join("\n"))?;
                command.args(["swarm", "--template", TEMPLATE, "--items", "items"]);
                command.args(["--max-concurrency", &MOST_AT_ONCE.to_string()])
            }
            Self::Crate => command.arg("host"),
            Self::Floor if workers == 0 => command.args(["--mode", "rpc"]),
            Self::Floor => {
                scratch.write("floor.ts", include_str!("floor.ts"))?;
                command.args(["--mode", "rpc", "--no-session", "--no-extensions", "--extension", "./floor.ts"])
            }
            Self::Subagents => {
                prepare_workflow(scratch, workers)?;
                command.args(["--mode", "rpc", "--extension"]).arg(rig.peer(SUBAGENTS)?)
            }
            Self::Kimi => command.args(["-p", PARENT_PROMPT]).env("KIMI_CODE_HOME", scratch.home.join("kimi")).envs([
                ("KIMI_CODE_SWARM", "1"),
                ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
                ("KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START", "0"),
                ("KIMI_DISABLE_TELEMETRY", "1"),
                ("KIMI_MODEL_PROVIDER_TYPE", "openai"),
                ("KIMI_MODEL_BASE_URL", &scratch.url),
                ("KIMI_MODEL_NAME", "model"),
                ("KIMI_MODEL_API_KEY", "none"),
                ("KIMI_MODEL_MAX_CONTEXT_SIZE", "1000000"),
            ]),
        };
        Ok(command)
    }
}

/// `delegate` is pi-subagents' lightest agent, and `async: false` keeps a child out of a process of its own.
fn prepare_workflow(scratch: &Scratch<'_>, workers: usize) -> Result<()> {
    let caps = json!({ "globalConcurrencyLimit": MOST_AT_ONCE, "maxSubagentSpawnsPerRun": MOST_AT_ONCE });
    scratch.write(scratch.agent_dir.join("extensions/subagent/config.json"), &caps.to_string())?;
    let child = |item| json!({ "key": format!("w{item}"), "agent": "delegate", "task": task(item), "async": false });
    let children = json!((0..workers).map(child).collect::<Vec<_>>());
    scratch.write("workflow.js", &format!("return (await runs.all({children})).map((run) => run.output);"))
}
