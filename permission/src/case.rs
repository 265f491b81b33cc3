//! One call as the levels see it.

use std::cell::{OnceCell, RefCell};

use reins_core::Agent;
use reins_core::services::{Restriction, Scope};
use reins_shell::Access;

use crate::coverage::{Coverage, is_read_only};
use crate::place::Place;
use crate::rule::{Rule, escape};
use crate::sources::{Decision, Rulebook};
use crate::subject::{File, Subject};

/// A call, and everything that bears on it.
pub(crate) struct Case<'a> {
    pub(crate) subject: &'a Subject<'a>,
    pub(crate) agent: &'a Agent,
    pub(crate) place: &'a Place,
    pub(crate) rulebook: &'a Rulebook,
    pub(crate) restrictions: &'a [Restriction],
    /// The user approved this very call for the session.
    pub(crate) approved: bool,
    /// Its model response holds other calls too.
    pub(crate) has_company: bool,
    pub(crate) unattended: bool,
    pub(crate) launches_only_readers: bool,
    /// Filled in with the grants that the ruling rests on.
    pub(crate) grants_used: RefCell<Vec<String>>,
    pub(crate) granted: Granted,
}

/// What the grants make of the command. Each of its files asks, so it is worked out once.
#[derive(Default)]
pub(crate) struct Granted {
    whole: OnceCell<bool>,
    parts: OnceCell<Coverage>,
}

impl Case<'_> {
    pub(crate) fn is(&self, tool: &str) -> bool {
        self.subject.tool() == tool
    }

    fn explorations(&self) -> impl Iterator<Item = (&std::path::Path, &[String])> {
        self.restrictions.iter().filter_map(|restriction| match &restriction.scope {
            Scope::Exploring { writable, commands, .. } => Some((writable.as_path(), commands.as_slice())),
            Scope::Only(_) => None,
        })
    }

    pub(crate) fn edits_the_plan(&self) -> bool {
        self.subject.edited().is_some_and(|file| self.explorations().any(|(writable, _)| file.real == writable))
    }

    pub(crate) fn only_reads(&self) -> bool {
        is_read_only(self.subject, self.explorations().next().map_or(&[], |(_, commands)| commands))
    }

    pub(crate) fn caught_by(&self, decision: Decision) -> Option<(&Rule, &str)> {
        self.rulebook.rules(decision).find(|(rule, _)| rule.catches(self.subject, self.place))
    }

    pub(crate) fn shown(&self, file: &File) -> String {
        self.place.shorten(&file.real).display().to_string()
    }

    pub(crate) fn pattern_for(&self, command: &str) -> String {
        format!("{}({})", self.subject.tool(), escape(command))
    }

    fn use_grant(&self, applies: impl Fn(&Rule) -> bool) -> bool {
        let grant = self.rulebook.rules(Decision::Grant).find(|(rule, _)| applies(rule));
        grant.map(|(rule, _)| self.grants_used.borrow_mut().push(rule.text.clone())).is_some()
    }

    /// After a `cd`, the words of a grant would name other files.
    pub(crate) fn changes_folder(&self) -> bool {
        self.subject
            .parts()
            .iter()
            .any(|part| part.words.first().is_some_and(|program| matches!(program.as_str(), "cd" | "pushd" | "ssh")))
    }

    pub(crate) fn granted_parts(&self) -> &Coverage {
        self.granted.parts.get_or_init(|| match self.changes_folder() {
            true => Coverage::default(),
            false => {
                Coverage::of(self.subject, |text| self.use_grant(|rule| rule.allows_text(self.subject.tool(), text)))
            }
        })
    }

    /// The grant must spell the command out: a `*` would let anything follow it.
    pub(crate) fn granted_whole(&self, command: &str) -> bool {
        *self.granted.whole.get_or_init(|| {
            let spelt = [self.pattern_for(command.trim()), format!("{}({})", self.subject.tool(), command.trim())];
            self.use_grant(|rule| spelt.iter().any(|spelling| rule.text.trim().eq_ignore_ascii_case(spelling)))
        })
    }

    pub(crate) fn is_granted(&self, file: &File) -> bool {
        let tool = match (&self.subject.shell, file.access) {
            (None, _) => self.subject.tool(),
            (Some(_), Access::Write) => "write",
            (Some(_), _) => "read",
        };
        self.use_grant(|rule| rule.allows_file(tool, file, self.place))
            || self
                .subject
                .shell
                .as_ref()
                .is_some_and(|(command, _)| self.granted_whole(command) || self.granted_parts().has_file(file))
    }
}
