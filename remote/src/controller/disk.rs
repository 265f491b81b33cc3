//! What the controller knows of a worker's disk. The gate asks without waiting, so it is given a guess first.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use reins_core::files::normalise;

use crate::wire::{Layout, Question};

pub(super) struct Disk {
    pub(super) layout: Layout,
    /// An old answer is the best guess at the next one.
    answers: HashMap<Question, Vec<PathBuf>>,
    fresh: HashSet<Question>,
    guessed: HashSet<Question>,
}

impl Disk {
    pub(super) fn new(layout: Layout) -> Self {
        Self { layout, answers: HashMap::new(), fresh: HashSet::new(), guessed: HashSet::new() }
    }

    pub(super) fn ask(&mut self, question: Question) -> Vec<PathBuf> {
        let answer = self.best_answer(&question);
        if !self.fresh.contains(&question) {
            self.guessed.insert(question);
        }
        answer
    }

    pub(super) fn take_guessed(&mut self) -> Vec<Question> {
        self.guessed.drain().collect()
    }

    /// Returns whether any guess was wrong.
    pub(super) fn learn(&mut self, truths: impl Iterator<Item = (Question, Vec<PathBuf>)>) -> bool {
        let mut was_wrong = false;
        for (question, answer) in truths {
            was_wrong |= answer != self.best_answer(&question);
            self.fresh.insert(question.clone());
            self.answers.insert(question, answer);
        }
        was_wrong
    }

    pub(super) fn doubt(&mut self) {
        self.fresh.clear();
    }

    fn best_answer(&self, question: &Question) -> Vec<PathBuf> {
        self.answers.get(question).cloned().unwrap_or_else(|| match question {
            Question::Resolve(path) => vec![normalise(&self.layout.cwd.join(path))],
            Question::Look(_) => Vec::new(),
        })
    }
}

/// The user's own folders, which a worker's stand for.
pub(super) struct Originals {
    pub(super) root: PathBuf,
    pub(super) agent_dir: PathBuf,
    pub(super) home: PathBuf,
}

impl Originals {
    pub(super) fn counterpart(&self, layout: &Layout, path: &Path) -> PathBuf {
        if layout.secrets.iter().any(|secret| secret == path) {
            return self.agent_dir.join("auth.json");
        }
        let pairs = [(&layout.root, &self.root), (&layout.agent_dir, &self.agent_dir), (&layout.home, &self.home)];
        let moved = |(theirs, ours): (&PathBuf, &PathBuf)| {
            Some(ours.components().chain(path.strip_prefix(theirs).ok()?.components()).collect())
        };
        pairs.into_iter().find_map(moved).unwrap_or_else(|| path.into())
    }
}
