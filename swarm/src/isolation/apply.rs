//! Brings the changes of done members into the user's tree, in input order.

use reins_core::bus::Fact;
use reins_core::{Error, Harness, Result};
use reins_git::{Repo, Verdict};

use super::{Fate, Isolator, names};
use crate::{Member, Swarm, records};

impl Isolator {
    /// Ends a run: applies what is due, and clears away what has been applied.
    pub(crate) async fn conclude(&self, swarm: &mut Swarm) -> Result<()> {
        let (harness, mut open) = (&self.harness, Vec::new());
        for (at, member) in swarm.members.iter_mut().enumerate() {
            // An agent that has had a new prompt has taken its change along.
            if let Some(change) = &mut member.change
                && records::is_current(harness, swarm.number, &member.agent)?
            {
                change.worktree = self.workplace.folder(harness, &change.branch);
                open.push(at);
            }
        }
        if harness.closing().is_cancelled() {
            return Ok(());
        }
        let is_due = |at: &usize| swarm.members[*at].stranded_change().is_some_and(|it| it.fate == Fate::Waiting);
        let due: Vec<_> = open.iter().copied().filter(is_due).collect();
        if !due.is_empty() {
            let members = due.iter().map(|&at| swarm.members[at].clone()).collect();
            for (at, member) in due.iter().zip(self.apply(swarm, members).await?) {
                swarm.members[*at] = member;
            }
        }
        for &at in &open {
            // This takes in what a run that was killed had applied.
            if swarm.members[at].change.as_ref().is_some_and(|change| change.fate == Fate::Applied) {
                self.clear(&mut swarm.members[at]).await;
            }
        }
        records::save(harness, swarm.number, open.iter().map(|&at| &swarm.members[at]))
    }

    /// What cannot be applied now stays waiting, with the reason, and a resume tries again.
    async fn apply(&self, swarm: &Swarm, mut members: Vec<Member>) -> Result<Vec<Member>> {
        let (harness, number) = (self.harness.clone(), swarm.number);
        if harness.is_exploring() {
            hinder(&mut members, &Error::refused("no file may change while a plan is being made"));
            return Ok(members);
        }
        harness.warn_once(harness.snapshot(&format!("applying the changes of {}", swarm.id())).await);
        let apply = move |repo: &Repo| {
            if let Err(error) = apply_each(&harness, repo, number, &mut members) {
                hinder(&mut members, &error);
            }
            Ok(members)
        };
        self.repo.with(apply).await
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
