//! What a host tells and asks the harness about the main session. Each goes to the modules that it concerns.

use std::path::PathBuf;

use crate::branch::Pointers;
use crate::resources::Known;
use crate::{
    Agent, CommandSpec, Compaction, Error, Harness, Interception, Invocation, Message, Prompt, Result, Section,
    SessionEvent, ToolOutput, ToolSpec,
};

impl Harness {
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.modules().iter().flat_map(|module| module.tools()).collect()
    }

    pub fn commands(&self) -> Vec<CommandSpec> {
        self.modules().iter().flat_map(|module| module.commands()).collect()
    }

    pub async fn run_tool(&self, invocation: Invocation) -> Result<ToolOutput> {
        let name = &invocation.call.tool;
        let module = self.modules().iter().find(|module| module.tools().iter().any(|tool| tool.name == *name));
        module.ok_or_else(|| Error::usage(format!("no module has the tool {name}")))?.run_tool(self, invocation).await
    }

    pub async fn run_command(&self, name: &str, arguments: &str) -> Result<()> {
        let module = self.modules().iter().find(|module| module.commands().iter().any(|command| command.name == name));
        let module = module.ok_or_else(|| Error::usage(format!("no module has the command /{name}")))?;
        self.warn_once(self.settle_trust().await);
        self.observe(&SessionEvent::Commanded);
        let ran = module.run_command(self, name, arguments.trim()).await;
        self.wakes().reconsider();
        ran
    }

    /// The arguments of the command `name` that begin with what is `typed`.
    pub fn complete(&self, name: &str, typed: &str) -> Vec<String> {
        let patterns = self.modules().iter().find_map(|module| {
            let command = module.commands().into_iter().find(|command| command.name == name)?;
            Some([command.completions, self.warn_once(module.completions(self, name)).unwrap_or_default()].concat())
        });
        let words: Vec<_> = typed.rsplit_once(' ').iter().flat_map(|(whole, _)| whole.split(' ')).collect();
        let fill = |pattern: &String| {
            let filled = |(at, word)| if word == "*" { words.get(at).copied() } else { Some(word) };
            Some(pattern.split(' ').enumerate().map(filled).collect::<Option<Vec<_>>>()?.join(" "))
        };
        let offers: Vec<_> = patterns.iter().flatten().filter_map(fill).collect();
        // An open menu would take the Enter that is meant to send a finished word.
        let is_finished = offers.iter().any(|offer| offer == typed);
        offers.into_iter().filter(|offer| !is_finished && offer.starts_with(typed)).collect()
    }

    /// A message is on its way to the main agent. A module that fails leaves it as it was.
    pub async fn receive(&self, mut prompt: Prompt) -> Interception {
        if prompt.from_user {
            self.warn_once(self.settle_trust().await);
        }
        let mut outcome = Interception::Continue;
        for module in self.modules() {
            match self.warn_once(module.intercept(self, &prompt).await) {
                Some(Interception::Handled) => return Interception::Handled,
                Some(Interception::Transform { text }) => {
                    prompt.text.clone_from(&text);
                    outcome = Interception::Transform { text };
                }
                Some(Interception::Continue) | None => {}
            }
        }
        self.observe(&SessionEvent::Prompted(prompt));
        outcome
    }

    pub fn observe(&self, event: &SessionEvent) {
        let desk = self.wakes().desk;
        // Nobody is told until the modules have had the event: what they ask for in answer belongs to the same turn.
        desk.send_if_modified(|desk| {
            desk.main = desk.main.after(event);
            false
        });
        if matches!(event, SessionEvent::RunStarted { automatic: false }) && self.require_ownership().is_err() {
            self.note_unseen_run();
        }
        for module in self.modules() {
            self.warn_once(module.observe(self, event));
        }
        self.wakes().reconsider();
    }

    pub fn branch_changed(&self, pointers: Pointers) {
        *self.branch().1.pointers() = pointers;
        self.observe(&SessionEvent::BranchChanged);
        tokio::spawn(self.closing().clone().run_until_cancelled_owned(self.clone().follow_stragglers()));
    }

    /// A pointer that was on its way as the user moved has landed on the new branch, which would hold it after a restart.
    async fn follow_stragglers(self) {
        let ours = self.branch().1.pointers().clone();
        let theirs = self.frontend().pointers().await.ok().flatten().filter(|theirs| *theirs != ours);
        let is_settled = *self.branch().1.pointers() == ours && self.store().fault().is_none();
        theirs.into_iter().filter(|_| is_settled).for_each(|theirs| self.branch_changed(theirs));
    }

    pub fn sections(&self, agent: &Agent) -> Vec<Section> {
        self.modules().iter().filter_map(|module| module.section(self, agent)).collect()
    }

    /// What follows the message that starts this run.
    pub fn run_context(&self) -> Option<Message> {
        let parts: Vec<_> = self.modules().iter().filter_map(|module| module.run_context(self)).collect();
        (!parts.is_empty()).then(|| Message::hidden("context", parts.join("\n\n")))
    }

    pub fn skill_files(&self, known: &Known) -> Vec<PathBuf> {
        self.modules().iter().flat_map(|module| module.skill_files(self, known)).collect()
    }

    pub async fn before_compaction(&self, compaction: &Compaction) {
        self.observe(&SessionEvent::CompactionStarted);
        for module in self.modules() {
            module.before_compaction(self, compaction).await;
        }
    }

    pub fn after_compaction(&self, compaction: &Compaction) {
        self.modules().iter().for_each(|module| module.after_compaction(self, compaction));
    }

    /// The one message that follows a compaction.
    pub async fn restatement(&self) -> Option<Message> {
        let mut parts = Vec::new();
        for module in self.modules() {
            parts.extend(self.warn_once(module.restate(self).await).flatten());
        }
        (!parts.is_empty()).then(|| Message::hidden("restatement", parts.join("\n\n")))
    }

    /// What the modules have going, a line each.
    pub fn status(&self) -> Vec<String> {
        self.modules().iter().flat_map(|module| module.status(self)).collect()
    }

    /// Whether the user may switch away from this session. While work runs or is scheduled, they are asked.
    pub async fn may_leave(&self) -> Result<bool> {
        let mut running = self.running_work();
        running.extend(self.wakes().desk.borrow().awaited().map(|pending| pending.wake.label.clone()));
        if running.is_empty() || !self.frontend().has_ui() {
            return Ok(true);
        }
        let title = format!("Still going: {}", running.join("; "));
        Ok(self.dialog().await.select(&title, &["Stay", "Stop it and leave"]).await? == Some(1))
    }
}
