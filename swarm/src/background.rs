//! Swarms that run as background tasks. The task module owns their stopping, their logs and their delivery.

use std::collections::HashSet;

use async_trait::async_trait;
use reins_core::background::{Conclusion, Journal, Launcher, Prepared};
use reins_core::text::{count, one_line};
use reins_core::{AgentId, Harness, Invocation, Result, ToolCall};
use tokio_util::sync::CancellationToken;

use crate::{Reason, State, Supervision, Swarm, Swarms, records, report, tools};

pub(crate) struct Followed {
    agents: HashSet<AgentId>,
    journal: Journal,
}

#[async_trait]
impl Launcher for Swarms {
    async fn prepare(&self, harness: &Harness, invocation: &Invocation) -> Result<Prepared> {
        let Swarm { number, description, output_path, .. } = tools::swarm_for(harness, invocation).await?;
        Ok(Prepared { swarm: number, description, output_path })
    }

    async fn run(
        &self,
        harness: &Harness,
        number: u32,
        stop: CancellationToken,
        journal: Journal,
    ) -> Result<(Conclusion, String)> {
        // This waits for every module's recovery, ours included.
        harness.own().await?;
        let swarm = records::numbered(harness, number)?;
        let supervision =
            Supervision { on_quota: tools::on_quota(harness)?, only_parked: true, ..Supervision::default() };
        let agents = swarm.members.iter().map(|member| member.agent.clone()).collect();
        self.live().in_background.insert(number, Followed { agents, journal });
        let obey_stop = async {
            stop.cancelled().await;
            self.live()
                .runs
                .get(&number)
                .inspect(|controls| controls.stop(Reason::TaskStopped, "its task was stopped"));
            std::future::pending().await
        };
        // The run comes first, so that it is listed by the time that it is told to stop.
        let ran = tokio::select! { biased;
            ran = Swarms::run(self, harness, swarm, supervision) => ran,
            never = obey_stop => never,
        };
        self.live().in_background.remove(&number);
        let swarm = ran?;
        swarm.mark_reported(harness);
        Ok((conclusion(&swarm), report::full(&swarm)))
    }

    fn report(&self, harness: &Harness, number: u32, bytes: usize) -> Result<String> {
        Ok(report::inline(harness, &records::numbered(harness, number)?, bytes))
    }
}

/// A swarm is completed only if every member is done and every change applied. An abort outranks a failure.
fn conclusion(swarm: &Swarm) -> Conclusion {
    let stops = swarm.members.iter().filter_map(|member| Some((member, member.state.stop()?)));
    match stops.min_by_key(|(member, _)| !matches!(member.state, State::Aborted(_))) {
        None if swarm.stranded() > 0 => Conclusion::Failed {
            reason: "not_applied".into(),
            error: format!("the working tree lacks the change of {}", count(swarm.stranded(), "member")),
        },
        None => Conclusion::Completed,
        Some((member, stop)) if matches!(member.state, State::Aborted(_)) => {
            Conclusion::Aborted { reason: stop.detail.clone() }
        }
        Some((member, stop)) => Conclusion::Failed {
            reason: match stop.reason {
                Reason::ProviderError | Reason::HostError => stop.detail.clone(),
                named => named.to_string(),
            },
            error: match swarm.members.len() {
                1 => stop.detail.clone(),
                _ => format!("{}; {}: {}", swarm.tally(), member.agent, stop.detail),
            },
        },
    }
}

impl Swarms {
    /// Adds to the output of the task that `agent` works for, if there is one.
    pub(crate) fn note(&self, agent: &AgentId, lines: impl FnOnce() -> String) {
        let journal = |followed: &Followed| followed.agents.contains(agent).then(|| followed.journal.clone());
        let journal = self.live().in_background.values().find_map(journal);
        journal.inspect(|journal| journal(&lines()));
    }

    pub(crate) fn note_call(&self, agent: &AgentId, call: &ToolCall) {
        self.note(agent, || {
            let subject = ["command", "pattern", "path"].into_iter().find_map(|name| call.text(name));
            one_line(&format!("{agent}: {} {}", call.tool, subject.unwrap_or_default()), 200) + "\n"
        });
    }

    /// The latest unfinished swarm, leaving aside those that a task is running.
    pub(crate) fn latest_resumable(&self, harness: &Harness) -> Result<Option<Swarm>> {
        records::latest_unfinished_but(harness, &self.background_numbers())
    }

    /// Tries the members of background swarms that wait for a quota again. Returns whether there were any.
    pub(crate) fn unpark_background(&self, harness: &Harness) -> Result<bool> {
        let mut any = false;
        for number in self.background_numbers() {
            if records::numbered(harness, number)?.waits_for_quota() {
                any |= self.live().runs.get(&number).inspect(|controls| controls.unpark.notify_one()).is_some();
            }
        }
        Ok(any)
    }

    fn background_numbers(&self) -> Vec<u32> {
        self.live().in_background.keys().copied().collect()
    }
}
