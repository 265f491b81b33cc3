//! The tool lists of an agent file.

use glob::Pattern;
use reins_core::resources::{CODER_TOOLS, READING_TOOLS};
use reins_core::tool_names;

use crate::front::Document;
use crate::notes::Fault;

/// The last is pi-subagents' own.
const NESTING: [&str; 4] = ["agent", "agent_swarm", "run_background", "subagent"];
const DEFAULT_SET: &str = "*";

struct Selector {
    written: String,
    pattern: Pattern,
    line: usize,
}

impl Selector {
    fn list(document: &Document, key: &str) -> Result<Option<Vec<Self>>, Fault> {
        let line = document.fault(key, "").line;
        let parse = |written: String| match Pattern::new(&glob_for(&written)) {
            Ok(pattern) if !written.contains(['(', ')']) => Ok(Self { written, pattern, line }),
            _ => {
                Err(Fault::new(line, format!("{written:?} cannot be honoured: `{key}` takes only the names of tools")))
            }
        };
        document.words(key)?.map(|words| words.into_iter().map(parse).collect()).transpose()
    }

    fn covers(&self, tool: &str) -> bool {
        tool_names::is(&self.written, tool) || self.pattern.matches(&folded(tool))
    }

    fn grants(&self, tool: &str) -> bool {
        self.covers(tool) && (self.written != DEFAULT_SET || CODER_TOOLS.contains(&tool))
    }
}

/// Pi writes the hyphens in an MCP server's name as underscores.
fn folded(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

/// `mcp:server`, `mcp:server/tool` and a bare `mcp__server` are other programs' ways to name MCP tools.
fn glob_for(written: &str) -> String {
    let name = folded(written).replace("mcp:", "mcp__").replace('/', "__");
    let is_server = name.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__") && !rest.contains('*'));
    if is_server { name + "__*" } else { name }
}

pub(crate) struct ToolLists {
    /// `None` is the default set.
    allowed: Option<Vec<Selector>>,
    denied: Vec<Selector>,
}

impl ToolLists {
    pub(crate) fn parse(document: &Document) -> Result<Self, Fault> {
        let denied = [Selector::list(document, "disallowedTools")?, Selector::list(document, "excludeTools")?];
        Ok(Self {
            allowed: Selector::list(document, "tools")?,
            denied: denied.into_iter().flatten().flatten().collect(),
        })
    }

    /// The tools that the agent gets, of its own and of those that the main session can lend.
    pub(crate) fn select(&self, lendable: &[String]) -> Vec<String> {
        let allows = |tool: &&str| match &self.allowed {
            Some(allowed) => allowed.iter().any(|selector| selector.grants(tool)),
            None => CODER_TOOLS.contains(tool),
        };
        let allowed = available(lendable).filter(allows);
        allowed.filter(|tool| !self.denied.iter().any(|selector| selector.covers(tool))).map(Into::into).collect()
    }

    /// Its own tools, then what it asks to be lent, as written.
    pub(crate) fn summary(&self) -> String {
        let names: Vec<_> = self.select(&[]).into_iter().chain(self.loans().map(|loan| loan.written.clone())).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }

    /// Nothing is known of what a lent tool does.
    pub(crate) fn are_read_only(&self) -> bool {
        self.loans().next().is_none() && self.select(&[]).iter().all(|tool| READING_TOOLS.contains(&tool.as_str()))
    }

    /// The names that have no effect.
    pub(crate) fn unmatched(&self, lendable: &[String]) -> Vec<Fault> {
        let is_idle = |selector: &&Selector| !available(lendable).any(|tool| selector.covers(tool));
        let missing = self.allowed.iter().flatten().filter(is_idle).map(|selector| {
            let why = if is_nesting(selector) {
                "no subagent may start others"
            } else {
                "it is not built in, and the main agent has no such tool to lend"
            };
            Fault::new(selector.line, format!("the agent runs without {:?}: {why}", selector.written))
        });
        let misspelt = self.denied.iter().filter(is_idle).filter(|selector| !tool_names::is_known(&selector.written));
        let misspelt = misspelt.map(|Selector { written, line, .. }| {
            Fault::new(*line, format!("there is no tool {written:?} to take away; check its spelling"))
        });
        missing.chain(misspelt).collect()
    }

    fn loans(&self) -> impl Iterator<Item = &Selector> {
        let is_own = |selector: &Selector| CODER_TOOLS.iter().any(|tool| tool_names::is(&selector.written, tool));
        let allowed = self.allowed.iter().flatten();
        allowed.filter(move |selector| selector.written != DEFAULT_SET && !is_own(selector) && !is_nesting(selector))
    }
}

fn is_nesting(selector: &Selector) -> bool {
    NESTING.iter().any(|tool| tool_names::is(&selector.written, tool))
}

fn available(lendable: &[String]) -> impl Iterator<Item = &str> {
    CODER_TOOLS.iter().copied().chain(lendable.iter().map(String::as_str)).filter(|tool| !NESTING.contains(tool))
}
