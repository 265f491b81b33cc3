//! Agent types: the built-in ones, and finding the user's own.

use reins_core::resources::{AgentType, CODER_TOOLS, READING_TOOLS};
use reins_core::{Agent, Error, Harness, Result, Section, WorkerSpec};

use crate::Member;

pub(crate) const DEFAULT: &str = "coder";
const COMMON: &str = "You are a subagent. Nobody can answer questions, and other agents may be working in this folder. \
    Only your final message is passed on, so make it complete by itself, and say plainly what you did not do or could not verify.";

#[derive(Debug)]
pub(crate) struct Kind {
    name: &'static str,
    tools: &'static [&'static str],
    role: &'static str,
}

const KINDS: &[Kind] = &[
    Kind {
        name: DEFAULT,
        tools: CODER_TOOLS,
        role: "Change only what your task needs, and name the files you changed.",
    },
    Kind {
        name: "explore",
        tools: READING_TOOLS,
        role: "Search and read, then summarise what you found, with paths and lines.",
    },
    Kind {
        name: "plan",
        tools: READING_TOOLS,
        role: "Read the code, then give a design: the steps, the files and the risks.",
    },
    Kind {
        name: "reviewer",
        tools: &["read", "grep", "find", "ls", "bash"],
        role: "Your shell can only read. Review what you are given. List real faults first, each with its place and evidence.",
    },
];

/// A built-in type, or the user's own.
pub(crate) enum Type<'a> {
    BuiltIn(&'static Kind),
    Custom(&'a AgentType),
}

/// The user's type of that name, or `None` for a built-in one.
pub(crate) async fn find_custom(harness: &Harness, name: &str) -> Result<Option<AgentType>> {
    let types = harness.agent_types();
    let names = types.map(|types| types.names(harness)).unwrap_or_default();
    if let Some(types) = types.filter(|_| names.iter().any(|custom| custom.eq_ignore_ascii_case(name))) {
        return types.find(harness, name, &harness.host().lendable_tools().await?);
    }
    let explained = |unknown| types.and_then(|types| types.fault(harness, name)).unwrap_or(unknown);
    Type::built_in(name, &names).map(|_| None).map_err(explained)
}

pub(crate) fn is_read_only(harness: &Harness, name: &str) -> bool {
    let custom = harness.agent_types().and_then(|types| types.is_read_only(harness, name));
    custom.unwrap_or_else(|| Type::built_in(name, &[]).is_ok_and(|kind| kind.is_read_only()))
}

impl<'a> Type<'a> {
    pub(crate) fn of(member: &'a Member) -> Result<Self> {
        member.custom.as_ref().map_or_else(|| Self::built_in(&member.kind, &[]), |custom| Ok(Self::Custom(custom)))
    }

    fn built_in(name: &str, others: &[String]) -> Result<Self> {
        KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name.trim())).map(Self::BuiltIn).ok_or_else(|| {
            let names: Vec<_> = KINDS.iter().map(|kind| kind.name).chain(others.iter().map(String::as_str)).collect();
            Error::usage(format!("there is no agent type {name:?}")).help(format!("use one of {}", names.join(", ")))
        })
    }

    /// Whether its shell, if it has one, may only read.
    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self, Self::BuiltIn(kind) if !kind.tools.contains(&"write"))
    }

    /// It takes the permission chain to hold a shell to reading, so without one a read-only type has no shell.
    pub(crate) fn tools(&self, guarded: bool) -> Vec<String> {
        match self {
            Self::BuiltIn(kind) => {
                let kept = kind.tools.iter().filter(|&&tool| tool != "bash" || guarded || !self.is_read_only());
                kept.map(|&tool| tool.into()).collect()
            }
            Self::Custom(custom) => custom.tools.clone(),
        }
    }

    /// All of a worker's spec that its type decides.
    pub(crate) fn spec(&self, agent: &Agent, sections: &[Section]) -> WorkerSpec {
        let (role, system_prompt, skills) = match self {
            Self::BuiltIn(kind) => (kind.role, None, None),
            Self::Custom(custom) => ("", custom.system_prompt.clone(), custom.skills.clone()),
        };
        let sections = sections.iter().map(|Section { name, text }| format!("\n\n<{name}>\n{text}\n</{name}>"));
        let instructions = format!("{COMMON} {role}{}", sections.collect::<String>());
        WorkerSpec {
            tools: agent.tools.clone().unwrap_or_default(),
            instructions,
            system_prompt,
            skills,
            ..WorkerSpec::default()
        }
    }
}
