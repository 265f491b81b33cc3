//! What other modules may see of swarms, and do to them.

use async_trait::async_trait;
use reins_core::glance::{MemberGlance, Phase, SwarmGlance};
use reins_core::services::Workers;
use reins_core::{Agent, AgentId, Error, Harness, Result};
use tokio::sync::watch;

use crate::attempt::transcript;
use crate::{Reason, State, Swarm, Swarms, kinds, records, resumption};

/// Leaves out the answers, which are most of a swarm's size.
pub(crate) fn glance(harness: &Harness, swarm: &Swarm) -> SwarmGlance {
    let members = swarm.members.iter().map(|member| MemberGlance {
        agent: member.agent.clone(),
        kind: member.kind.clone(),
        label: records::label(member),
        model: member.model.model.to_string(),
        phase: match member.state {
            State::Pending => Phase::Pending,
            State::Running => Phase::Running,
            State::Done => Phase::Done,
            State::Parked(_) => Phase::Parked,
            State::Failed(_) => Phase::Failed,
            State::Aborted(_) => Phase::Aborted,
        },
        detail: member.state.stop().map(|stop| stop.detail.clone()),
        started: member.started,
        ended: member.ended.filter(|_| member.state != State::Running),
        tool_calls: member.tool_calls,
        usage: member.usage,
        answer: String::new(),
        transcript: transcript(harness, member),
    });
    let (number, description) = (swarm.number, swarm.description.clone());
    SwarmGlance { number, description, members: members.collect(), ..SwarmGlance::default() }
}

impl Swarms {
    fn as_of_now(&self, mut swarm: SwarmGlance) -> SwarmGlance {
        let live = self.live();
        swarm.is_running = live.runs.contains_key(&swarm.number);
        swarm.in_background = live.in_background.contains_key(&swarm.number);
        for member in swarm.members.iter_mut().filter(|member| member.phase == Phase::Running) {
            member.tool_calls += live.workers.get(&member.agent).map_or(0, |(seat, _)| seat.activity().tool_calls);
        }
        swarm
    }
}

#[async_trait]
impl Workers for Swarms {
    fn running(&self) -> Vec<Agent> {
        let mut running: Vec<_> = self.live().workers.values().map(|(seat, _)| seat.agent().clone()).collect();
        running.sort_by(|a, b| (a.id.0.len(), &a.id).cmp(&(b.id.0.len(), &b.id)));
        running
    }

    fn is_read_only(&self, harness: &Harness, kind: &str) -> bool {
        kinds::is_read_only(harness, kind)
    }

    fn kind_of(&self, harness: &Harness, agent: &AgentId) -> Option<String> {
        Some(records::latest_of(harness, agent).ok()??.1.kind)
    }

    fn abort_all(&self, why: &str) {
        self.live().runs.values().for_each(|controls| controls.stop(Reason::Refused, why));
    }

    fn resume_parked(&self, harness: &Harness) -> Result<bool> {
        let in_background = self.unpark_background(harness)?;
        let parked = self.latest_resumable(harness)?.filter(Swarm::waits_for_quota);
        parked.map_or(Ok(in_background), |swarm| resumption::resume(self, harness, swarm, true).map(|_| true))
    }

    fn live_swarms(&self) -> Vec<SwarmGlance> {
        let swarms: Vec<_> = self.live().runs.values().map(|controls| controls.glance.borrow().clone()).collect();
        swarms.into_iter().map(|swarm| self.as_of_now(swarm)).collect()
    }

    fn swarms(&self, harness: &Harness, limit: u32) -> Result<Vec<SwarmGlance>> {
        let with_answers = |swarm: Swarm| {
            let mut seen = glance(harness, &swarm);
            seen.members.iter_mut().zip(swarm.members).for_each(|(seen, member)| seen.answer = member.answer);
            self.as_of_now(seen)
        };
        Ok(records::recent(harness, limit)?.into_iter().map(with_answers).collect())
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.live().changes.subscribe()
    }

    fn stop_member(&self, harness: &Harness, agent: &AgentId) -> bool {
        let is_unfinished = |member: &MemberGlance| {
            member.agent == *agent && matches!(member.phase, Phase::Pending | Phase::Running | Phase::Parked)
        };
        let live = self.live();
        let run = live.runs.iter().find(|(_, controls)| controls.glance.borrow().members.iter().any(is_unfinished));
        let Some((&number, controls)) = run else { return false };
        controls.dismissed.send_modify(|all| all.extend([agent.clone()]));
        harness.warn_once(records::abort_unfinished(harness, number, Some(agent), State::dismissed()));
        true
    }

    async fn steer(&self, agent: &AgentId, message: &str) -> Result<()> {
        let not_running = |why: String| {
            let running: Vec<_> = self.running().into_iter().map(|agent| agent.id.0).collect();
            let running = if running.is_empty() { "none".into() } else { running.join(", ") };
            Error::usage(format!("{agent} did not get the message: {why}"))
                .help(format!("running now: {running}; to continue a finished agent, use resume"))
        };
        let worker = self.live().workers.get(agent).map(|(_, worker)| worker.clone());
        let worker = worker.ok_or_else(|| not_running("it is not running".into()))?;
        worker.steer(message).await.map_err(|error| not_running(error.cause))
    }
}
