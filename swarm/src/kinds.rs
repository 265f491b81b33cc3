//! The built-in agent types.

use reins_core::{Error, Result, Section};

pub(crate) const DEFAULT: &str = "coder";
const READING: &[&str] = &["read", "grep", "find", "ls"];
const COMMON: &str = "You are a subagent. Nobody can answer questions, and other agents may be working in this folder. \
    Only your final message is passed on, so make it complete by itself, and say plainly what you did not do or could not verify.";

#[derive(Debug)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    tools: &'static [&'static str],
    role: &'static str,
}

const KINDS: &[Kind] = &[
    Kind {
        name: DEFAULT,
        tools: &["read", "grep", "find", "ls", "bash", "edit", "write"],
        role: "Change only what your task needs, and name the files you changed.",
    },
    Kind {
        name: "explore",
        tools: READING,
        role: "Search and read, then summarise what you found, with paths and lines.",
    },
    Kind {
        name: "plan",
        tools: READING,
        role: "Read the code, then give a design: the steps, the files and the risks.",
    },
    Kind {
        name: "reviewer",
        tools: &["read", "grep", "find", "ls", "bash"],
        role: "Your shell can only read. Review what you are given. List real faults first, each with its place and evidence.",
    },
];

impl Kind {
    pub(crate) fn named(name: &str) -> Result<&'static Self> {
        KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
            Error::usage(format!("there is no agent type {name:?}")).help(format!("use one of {}", names.join(", ")))
        })
    }

    pub(crate) fn is_read_only(&self) -> bool {
        !self.tools.contains(&"write")
    }

    /// It takes the permission chain to hold a shell to reading, so without one a read-only type has no shell.
    pub(crate) fn tools(&self, guarded: bool) -> Vec<String> {
        let kept = self.tools.iter().filter(|&&tool| tool != "bash" || guarded || !self.is_read_only());
        kept.map(|&tool| tool.into()).collect()
    }

    pub(crate) fn instructions(&self, sections: &[Section]) -> String {
        let sections = sections.iter().map(|Section { name, text }| format!("\n\n<{name}>\n{text}\n</{name}>"));
        format!("{COMMON} {}{}", self.role, sections.collect::<String>())
    }
}
