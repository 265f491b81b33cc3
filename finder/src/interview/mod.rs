//! `/loop-finder`: the user picks candidates, and the main agent interviews them until each is a workflow.

mod artifacts;
mod briefing;
mod launch;
mod picker;
mod tools;

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    CommandSpec, Error, Harness, Invocation, Message, Module, Result, SessionEvent, ToolOutput, ToolSpec,
};
use serde::{Deserialize, Serialize};

use crate::NAME;

/// A stored format. It follows the conversation's branch.
#[derive(Default, Serialize, Deserialize)]
struct Agenda {
    /// The evidence for each pick that is still to do, masked. The first is under way.
    picks: Vec<String>,
}

impl Agenda {
    fn load(harness: &Harness) -> Result<Self> {
        Ok(harness.branch().load(NAME)?.map(|revision| revision.value).unwrap_or_default())
    }

    fn save(&self, harness: &Harness) -> Result<()> {
        harness.branch().save(NAME, self)
    }
}

/// The loop finder module.
#[derive(Clone, Default)]
pub struct Finder {}

/// A conversation that has had the tools keeps them, or the provider's cache would be lost.
fn declare_tools(harness: &Harness) -> Result<()> {
    if harness.branch().load::<Agenda>(NAME)?.is_some() {
        harness.frontend().add_tools(&[tools::ASK, tools::SAVE]);
    }
    Ok(())
}

#[async_trait]
impl Module for Finder {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<crate::discover::Settings>()]
    }

    fn tools(&self) -> Vec<ToolSpec> {
        tools::specs()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        let description = "Find the work that you keep repeating, and turn it into a workflow";
        vec![CommandSpec::new("loop-finder", description, &crate::Agent::KNOWN.map(crate::Agent::name))]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        declare_tools(harness)
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if *event == SessionEvent::BranchChanged { declare_tools(harness) } else { Ok(()) }
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        let picks = picker::run(harness, arguments).await?;
        if picks.is_empty() {
            return Ok(());
        }
        harness.own().await?;
        Agenda { picks: picks.iter().map(briefing::evidence).collect() }.save(harness)?;
        declare_tools(harness)?;
        harness.wakes().request(NAME, Wake::soon("interview", "the loop finder's interview"))
    }

    async fn compose_wake(&self, harness: &Harness, _wake: &Wake) -> Result<Delivery> {
        let opening = Agenda::load(harness)?.picks.first().map(|pick| briefing::opening(harness, pick));
        Ok(opening.map_or(Delivery::Drop, |text| Delivery::Turn(Message::hidden(NAME, text))))
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        Ok(Agenda::load(harness)?.picks.first().map(|pick| briefing::restatement(pick)))
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        let agenda = Agenda::load(harness)?;
        if agenda.picks.is_empty() || !harness.frontend().has_ui() {
            return Err(Error::refused("no interview is under way").help("the user starts one with /loop-finder"));
        }
        let answer = async {
            match invocation.call.tool.as_str() {
                tools::ASK => tools::ask(harness, agenda, invocation.input()?).await,
                _ => tools::save(harness, agenda, invocation.input()?).await,
            }
        };
        invocation.interrupted.run_until_cancelled(answer).await.unwrap_or_else(|| Ok(tools::dismissed()))
    }
}
