//! Keeps running members that share a tree from changing the same file.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use reins_core::{AgentId, Verdict};

#[derive(Default)]
pub(crate) struct Claims(HashMap<AgentId, Files>);

#[derive(Default)]
struct Files {
    written: BTreeSet<PathBuf>,
    /// By tool call. These are claimed too, or two calls could pass the gate together.
    being_written: HashMap<String, PathBuf>,
}

impl Claims {
    pub(crate) fn enter(&mut self, agent: AgentId, written: BTreeSet<PathBuf>) {
        self.0.insert(agent, Files { written, ..Files::default() });
    }

    /// Returns the files that it wrote.
    pub(crate) fn leave(&mut self, agent: &AgentId) -> BTreeSet<PathBuf> {
        self.0.remove(agent).unwrap_or_default().written
    }

    /// Only members are held to this.
    pub(crate) fn claim(&mut self, agent: &AgentId, call_id: &str, path: PathBuf) -> Verdict {
        let has =
            |files: &Files| files.written.contains(&path) || files.being_written.values().any(|other| *other == path);
        let rival = self.0.iter().find(|(other, files)| *other != agent && has(files)).map(|(other, _)| other.clone());
        match (self.0.get_mut(agent), rival) {
            (Some(_), Some(rival)) => Verdict::Deny {
                reason: format!(
                    "{} was not changed: {rival} has changed it and is still running.\n help: leave that file alone, and say in your final message what it needs",
                    path.display()
                ),
            },
            (Some(files), None) => {
                files.being_written.insert(call_id.into(), path);
                Verdict::Allow
            }
            (None, _) => Verdict::Allow,
        }
    }

    pub(crate) fn settle(&mut self, agent: &AgentId, call_id: &str, succeeded: bool) {
        if let Some(files) = self.0.get_mut(agent) {
            files.written.extend(files.being_written.remove(call_id).filter(|_| succeeded));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_claimed_from_the_call_until_it_fails_or_its_member_ends() {
        let [a, b] = ["a", "b"].map(|id| AgentId(id.into()));
        let mut claims = Claims::default();
        claims.enter(a.clone(), BTreeSet::new());
        claims.enter(b.clone(), BTreeSet::new());
        let allowed = |claims: &mut Claims, agent| claims.claim(agent, "call", "file".into()) == Verdict::Allow;
        assert!(allowed(&mut claims, &a) && !allowed(&mut claims, &b));
        claims.settle(&a, "call", false);
        assert!(allowed(&mut claims, &b));
        claims.settle(&b, "call", true);
        assert!(!allowed(&mut claims, &a));
        assert_eq!(claims.leave(&b), BTreeSet::from(["file".into()]));
        assert!(allowed(&mut claims, &a));
    }
}
