//! Brings the changes of done members into the user's tree, in input order.

use reins_core::bus::Fact;
use reins_core::{Error, Harness, Result};
use reins_git::{Repo, Verdict};

use super::{Fate, Isolator, names};
use crate::{Member, State, Swarm, records};

impl Isolator {
    /// What cannot be applied now stays waiting, with the reason, and a resume tries again.
    pub(crate) async fn apply(&self, swarm: &mut Swarm) -> Result<()> {
        let harness = &self.harness;
        let mut due = Vec::new();
        for (at, member) in swarm.members.iter_mut().enumerate() {
            let Some(change) = member.change.as_mut().filter(|change| change.fate == Fate::Waiting) else { continue };
            change.worktree = self.workplace.folder(harness, &change.branch);
            // An agent that has had a new prompt has taken its change along.
            if member.state == State::Done && records::is_current(harness, swarm.number, &member.agent)? {
                due.push(at);
            }
        }
        if due.is_empty() || harness.closing().is_cancelled() {
            return Ok(());
        }
        let mut members: Vec<_> = due.iter().map(|&at| swarm.members[at].clone()).collect();
        if harness.is_exploring() {
            hinder(&mut members, &Error::refused("no file may change while a plan is being made"));
        } else {
            harness.warn_once(harness.snapshot(&format!("applying the changes of {}", swarm.id())).await);
            let (harness, number) = (harness.clone(), swarm.number);
            let apply = move |repo: &Repo| {
                if let Err(error) = apply_each(&harness, repo, number, &mut members) {
                    hinder(&mut members, &error);
                }
                Ok(members)
            };
            members = self.repo.with(apply).await?;
        }
        for (&at, mut member) in due.iter().zip(members) {
            if member.change.as_ref().is_some_and(|change| change.fate == Fate::Applied) {
                self.clear(&mut member).await;
            }
            swarm.members[at] = member;
        }
        records::save(harness, swarm.number, due.iter().map(|&at| &swarm.members[at]))
    }
}

fn hinder(members: &mut [Member], error: &Error) {
    let changes = members.iter_mut().filter_map(|member| member.change.as_mut());
    for change in changes.filter(|change| change.fate == Fate::Waiting) {
        change.hindrance = Some(error.cause.clone());
    }
}

/// A crash between a change and its record does no harm, since applying it again changes nothing.
fn apply_each(harness: &Harness, repo: &Repo, swarm: u32, members: &mut [Member]) -> Result<()> {
    let mut applier = repo.applier()?;
    for member in members {
        let (agent, label) = (member.agent.clone(), records::label(member));
        let Some(change) = &mut member.change else { continue };
        let branch = change.branch.clone();
        let fact = match applier.apply(&change.base, &change.tip) {
            Ok(Verdict::Applied) => {
                change.fate = Fate::Applied;
                Fact::ChangeApplied { agent, branch, files: change.files.clone() }
            }
            Ok(Verdict::Conflicted(files)) => {
                (change.fate, change.conflicts) = (Fate::Conflicted, names(files));
                Fact::ChangeConflicted { agent, label, branch, files: change.conflicts.clone() }
            }
            Err(error) => {
                change.hindrance = Some(error.cause);
                continue;
            }
        };
        change.hindrance = None;
        records::save_announcing(harness, swarm, member, &fact)?;
    }
    Ok(())
}
