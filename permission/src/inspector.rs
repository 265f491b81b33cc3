//! The chain outside any session: what it would say of a call.

use std::path::{Path, PathBuf};

use reins_core::services::Mode;
use reins_core::{Agent, Error, Result, ToolCall};
use reins_shell::Class;
use serde::Serialize;

use crate::case::Case;
use crate::disk::Disk;
use crate::levels::{self, Ruling};
use crate::place::Place;
use crate::sources::{Given, Rulebook, Sources};
use crate::subject::Subject;
use crate::{Overrides, ask};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Of a shell command.
    pub class: Option<Class>,
    /// `allow`, `ask` or `deny`.
    pub verdict: &'static str,
    pub level: &'static str,
    pub mode: Mode,
    pub why: String,
    /// What would let it through unasked.
    pub remedy: Option<String>,
}

/// Runs nothing, and writes nothing.
pub struct Inspector {
    place: Place,
    rulebook: Rulebook,
    resolve: Box<dyn Fn(&str) -> PathBuf + Sync>,
}

impl Inspector {
    /// `resolve` gives the real file that a tool would open for a path, as [`Host::resolve`](reins_core::Host::resolve) does.
    pub fn new(
        agent_dir: &Path,
        trusted: bool,
        overrides: &Overrides,
        resolve: impl Fn(&str) -> PathBuf + Sync + 'static,
    ) -> Result<Self> {
        let place = Place::new(agent_dir, None, &resolve);
        let rulebook = Sources::new(&place).rulebook([Given::parse(overrides)?.0], trusted);
        Ok(Self { place, rulebook, resolve: Box::new(resolve) })
    }

    /// What is wrong with the rule files.
    pub fn faults(&self) -> &[Error] {
        &self.rulebook.faults
    }

    /// As the main agent's first call in a new session.
    pub fn inspect(&self, call: &ToolCall) -> Finding {
        let subject = Subject::of(call, true, &self.place, &Disk::Own(&*self.resolve));
        let (level, ruling) = levels::judge(&Case {
            subject: &subject,
            agent: &Agent::main(),
            place: &self.place,
            rulebook: &self.rulebook,
            restrictions: &[],
            approved: false,
            has_company: false,
            unattended: false,
            launches_only_readers: false,
            grants_used: Default::default(),
            granted: Default::default(),
        });
        let (verdict, why, remedy) = match ruling {
            Ruling::Allow => {
                ("allow", subject.shell.as_ref().map(|(_, analysis)| analysis.reason.clone()).unwrap_or_default(), None)
            }
            Ruling::Deny(why) => ("deny", why, None),
            Ruling::Ask(ask) => ("ask", ask.why, Some(ask::describe(&ask.remedy))),
        };
        Finding { class: subject.class(), verdict, level, mode: self.rulebook.mode, why, remedy }
    }
}
