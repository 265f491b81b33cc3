//! The session's tasks and agents, as the browser lists them.

use reins_core::glance::{MemberGlance, Phase, SwarmGlance, TaskGlance};
use reins_core::text::count;
use reins_core::view::{Line, Role};
use reins_core::{AgentId, Error, Harness, Result};
use reins_tui::browser::Entry;
use tokio::sync::watch;

use crate::transcript;

const MOST_SWARMS: u32 = 200;
const OUTPUT_BYTES: usize = 128 * 1024;

pub(crate) struct Roster<'a> {
    harness: &'a Harness,
    tasks: Vec<TaskGlance>,
    /// Newest first.
    swarms: Vec<SwarmGlance>,
    /// `None` until the store has been read.
    changes: Option<watch::Receiver<()>>,
}

impl<'a> Roster<'a> {
    pub(crate) fn new(harness: &'a Harness) -> Self {
        Self { harness, tasks: Vec::new(), swarms: Vec::new(), changes: None }
    }

    /// The swarms in the store are read again only after one has started or ended.
    pub(crate) fn refresh(&mut self) -> Result<Vec<Entry>> {
        self.tasks = self.harness.tasks().map_or(Ok(Vec::new()), |tasks| tasks.glances(self.harness))?;
        if let Some(workers) = self.harness.workers() {
            if self.changes.as_ref().is_none_or(|changes| changes.has_changed().unwrap_or(false)) {
                self.changes = Some(workers.changes());
                self.swarms = workers.swarms(self.harness, MOST_SWARMS)?;
            }
            for live in workers.live_swarms() {
                match self.swarms.iter_mut().find(|swarm| swarm.number == live.number) {
                    Some(stored) => *stored = live,
                    None => self.swarms.push(live),
                }
            }
        }
        let tasks = self.tasks.iter().filter(|task| self.lone_agent_of(task).is_none()).map(task_entry);
        let mut seen = std::collections::HashSet::new();
        // An agent that was resumed is listed once, as it is now.
        let members = self.members().filter(|(_, member)| seen.insert(&member.agent));
        Ok(tasks.chain(members.map(|(swarm, member)| self.member_entry(swarm, member))).collect())
    }

    pub(crate) fn output(&self, id: &str) -> Result<Vec<Line>> {
        match (self.member(id), self.harness.tasks()) {
            (Some(member), _) if member.transcript.exists() => transcript::tail(&member.transcript, OUTPUT_BYTES),
            (Some(member), _) => Ok(Line::all(&member.answer, Role::Text)),
            (None, Some(tasks)) => Ok(Line::all(&tasks.output(self.harness, id, OUTPUT_BYTES)?, Role::ToolOutput)),
            (None, None) => Ok(Vec::new()),
        }
    }

    pub(crate) fn stop(&self, id: &str) -> Result<()> {
        self.harness.require_ownership()?;
        let is_it = |task: &&TaskGlance| task.id == id || self.lone_agent_of(task).is_some_and(|agent| agent.0 == id);
        let task = self.tasks.iter().filter(|task| task.phase == Phase::Running).find(is_it);
        if let Some((tasks, task)) = self.harness.tasks().zip(task) {
            tasks.stop_for_user(self.harness, &task.id);
        } else if !self.harness.workers().is_some_and(|workers| workers.stop_member(self.harness, &AgentId(id.into())))
        {
            return Err(Error::refused(format!("{id} has ended already")));
        }
        Ok(())
    }

    fn members(&self) -> impl Iterator<Item = (&SwarmGlance, &MemberGlance)> {
        self.swarms.iter().flat_map(|swarm| swarm.members.iter().map(move |member| (swarm, member)))
    }

    fn member(&self, id: &str) -> Option<&MemberGlance> {
        self.members().map(|(_, member)| member).find(|member| member.agent.0 == id)
    }

    /// A task that is one agent is listed as that agent.
    fn lone_agent_of(&self, task: &TaskGlance) -> Option<&AgentId> {
        let swarm = self.swarms.iter().find(|swarm| Some(swarm.number) == task.swarm)?;
        if let [only] = &swarm.members[..] { Some(&only.agent) } else { None }
    }

    fn member_entry(&self, swarm: &SwarmGlance, member: &MemberGlance) -> Entry {
        let task = self.tasks.iter().find(|task| task.swarm == Some(swarm.number));
        let task = task.map(|task| format!(" ({})", task.id)).unwrap_or_default();
        let (calls, tokens) = (count(member.tool_calls as usize, "tool call"), member.usage.tokens());
        let used = if tokens == 0 { calls } else { format!("{calls}, {tokens} tokens, ${:.4}", member.usage.cost) };
        Entry {
            id: member.agent.0.clone(),
            label: member.label.clone(),
            phase: member.phase,
            started: member.started,
            ended: member.ended,
            is_live: swarm.is_running && matches!(member.phase, Phase::Pending | Phase::Running | Phase::Parked),
            is_agent: true,
            detail: member.detail.clone(),
            facts: vec![
                ("swarm", format!("{}{task}: {}", swarm.number, swarm.description)),
                ("agent", format!("{} on {}", member.kind, member.model)),
                ("used", used),
            ],
        }
    }
}

fn task_entry(task: &TaskGlance) -> Entry {
    Entry {
        id: task.id.clone(),
        label: task.label.clone(),
        phase: task.phase,
        started: Some(task.started),
        ended: task.ended,
        is_live: task.phase == Phase::Running,
        is_agent: false,
        detail: task.detail.clone(),
        facts: vec![("runs", task.swarm.map_or("a shell command".into(), |swarm| format!("swarm {swarm}")))],
    }
}
