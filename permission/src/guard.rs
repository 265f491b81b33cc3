//! The chain as it runs in a session: gathers what bears on a call, and acts on the ruling.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reins_core::bus::Fact;
use reins_core::clock::Uptime;
use reins_core::services::Mode;
use reins_core::{AgentId, Error, Harness, Result, Seat, SessionEvent, StartReason, ToolCall, Trust, Verdict};
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::disk::Disk;
use crate::levels::{self, LAUNCHERS, Ruling};
use crate::place::Place;
use crate::sources::{Decision, Given, RuleSet, Rulebook, Sources};
use crate::subject::Subject;
use crate::{ask, records, redaction};

const CHOICES_KEY: &str = "permission.choices";

/// What the user has chosen in this session. It is stored, and tree navigation leaves it alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Choices {
    pub(crate) mode: Option<Mode>,
    pub(crate) allow: Vec<String>,
    pub(crate) grants: Vec<String>,
    /// They have said how calls are approved while they are away.
    pub(crate) settled: bool,
}

impl Choices {
    fn compile(&self) -> Result<Arc<RuleSet>> {
        let allow = self.allow.iter().map(|text| Decision::Allow.parse(text));
        let rules = allow.chain(self.grants.iter().map(|text| Decision::Grant.parse(text))).collect::<Result<_, _>>();
        Ok(Arc::new(RuleSet {
            origin: "this session".into(),
            rules: rules.map_err(Error::usage)?,
            mode: self.mode,
            ask_timeout: None,
        }))
    }
}

pub(crate) struct Guard {
    pub(crate) place: Place,
    sources: Sources,
    given: Given,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) choices: Choices,
    chosen: Arc<RuleSet>,
    pub(crate) approvals: HashSet<String>,
    /// The calls of the main agent's latest response, if it had several.
    crowd: HashSet<String>,
    shown_mode: Option<Mode>,
    pub(crate) last_heard: Uptime,
    /// An ask has run out, and nothing has been heard from the user since.
    pub(crate) away: bool,
    /// How often each call was refused for want of an answer, by what it was and what would allow it.
    pub(crate) unanswered: BTreeMap<String, u32>,
    pub(crate) writing: crate::changes::Writing,
}

/// A ruling, with the name of its level and the grants that it rests on.
pub(crate) struct Judgement {
    pub(crate) level: &'static str,
    pub(crate) ruling: Ruling,
    grants: Vec<String>,
}

impl Guard {
    pub(crate) fn open(harness: &Harness, given: Given) -> Result<Self> {
        let place = Place::new(harness.agent_dir(), Some(&harness.session_dir()), &|path| harness.host().resolve(path));
        let choices: Choices = harness.store().get(harness.session(), CHOICES_KEY)?.unwrap_or_default();
        let state = Mutex::new(State { chosen: choices.compile()?, choices, ..State::default() });
        Ok(Self { sources: Sources::new(&place), place, given, state })
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Approvals outlast a reload, but end when the session is closed.
    pub(crate) fn recover_approvals(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        match reason {
            StartReason::Opened => records::forget_approvals(harness),
            StartReason::Restarted => records::approvals(harness).map(|stored| self.state().approvals.extend(stored)),
        }
    }

    pub(crate) fn choose(&self, harness: &Harness, change: impl FnOnce(&mut Choices)) -> Result<()> {
        let mut choices = self.state().choices.clone();
        change(&mut choices);
        let chosen = choices.compile()?;
        harness.store().set(harness.session(), CHOICES_KEY, &choices)?;
        let mut state = self.state();
        (state.choices, state.chosen) = (choices, chosen);
        Ok(())
    }

    /// The rules as the files have them now. Faults are reported, and the footer is kept true.
    pub(crate) fn rulebook(&self, harness: &Harness) -> Rulebook {
        let words = [self.given.0.clone(), self.state().chosen.clone()];
        let rulebook = self.sources.rulebook(words, harness.config().trust() == Trust::Trusted);
        for fault in &rulebook.faults {
            harness.warn_once::<()>(Err(fault.clone()));
        }
        if self.state().shown_mode.replace(rulebook.mode) != Some(rulebook.mode) {
            harness.frontend().set_status("mode", Some(&rulebook.mode.to_string()));
        }
        rulebook
    }

    pub(crate) fn observe(&self, harness: &Harness, event: &SessionEvent) {
        match event {
            SessionEvent::Responded { calls, .. } => {
                self.state().crowd = calls.iter().filter(|_| calls.len() > 1).map(|call| call.id.clone()).collect();
            }
            SessionEvent::Commanded => self.heard_from_user(harness),
            SessionEvent::Prompted(prompt) if prompt.from_user => self.heard_from_user(harness),
            SessionEvent::RunStarted { .. } => drop(self.rulebook(harness)),
            _ => {}
        }
    }

    pub(crate) fn heard_from_user(&self, harness: &Harness) {
        let was_away = {
            let mut state = self.state();
            state.last_heard = harness.clock().uptime();
            std::mem::take(&mut state.away)
        };
        if was_away {
            ask::summarise(self, harness);
        }
    }

    pub(crate) async fn check(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        let harness = seat.harness();
        let subject = self.subject(seat, call).await?;
        let Judgement { level, ruling, grants } = match self.judge(seat, &subject) {
            asked @ Judgement { ruling: Ruling::Ask(_), .. }
                if records::use_pass(harness, &records::pass_key(seat, call))? =>
            {
                asked.overruled(Ruling::Allow)
            }
            Judgement { ruling: Ruling::Ask(_), .. } => ask::put_to_user(self, seat, call).await?,
            judgement => judgement,
        };
        match ruling {
            Ruling::Allow => {
                for grant in grants {
                    harness.bus().publish(&Fact::GrantUsed {
                        agent: seat.agent().id.clone(),
                        tool: call.tool.clone(),
                        grant,
                    })?;
                }
                self.call_allowed(seat, &subject).await;
                Ok(if redaction::is_needed(&subject) { Verdict::Review } else { Verdict::Allow })
            }
            Ruling::Deny(why) | Ruling::Ask(levels::Ask { why, .. }) => {
                Ok(Verdict::Deny { reason: format!("Not run ({level}): {why}") })
            }
        }
    }

    pub(crate) async fn subject<'a>(&self, seat: &Seat, call: &'a ToolCall) -> Result<Subject<'a>> {
        seat.host().forget();
        loop {
            let subject = Subject::of(call, seat.reviews_results(), &self.place, &Disk::Of(seat.host()));
            if !seat.host().catch_up().await? {
                return Ok(subject);
            }
        }
    }

    pub(crate) fn judge(&self, seat: &Seat, subject: &Subject) -> Judgement {
        let (harness, call) = (seat.harness(), subject.call);
        let (approved, has_company) = {
            let state = self.state();
            let approved =
                !state.approvals.is_empty() && state.approvals.contains(&records::fingerprint(harness, call));
            (approved, seat.agent().id.is_main() && state.crowd.contains(&call.id))
        };
        let case = Case {
            subject,
            agent: seat.agent(),
            place: &self.place,
            rulebook: &self.rulebook(harness),
            restrictions: &harness.restrictions(),
            approved,
            has_company,
            unattended: call.tool == "ask_user_question" && harness.is_unattended(),
            launches_only_readers: LAUNCHERS.contains(&call.tool.as_str()) && launches_only_readers(harness, call),
            grants_used: Default::default(),
            granted: Default::default(),
        };
        let (level, ruling) = levels::judge(&case);
        let mut grants = case.grants_used.take();
        grants.sort();
        grants.dedup();
        Judgement { level, ruling, grants }
    }

    pub(crate) fn redact(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        let subject = Subject::of(call, seat.reviews_results(), &self.place, &Disk::Of(seat.host()));
        if redaction::is_needed(&subject) {
            redaction::redact(seat, &subject, &self.place, &self.rulebook(seat.harness()), text)
        } else {
            text
        }
    }
}

impl Judgement {
    #[must_use]
    pub(crate) fn overruled(self, ruling: Ruling) -> Self {
        Self { ruling, ..self }
    }
}

fn launches_only_readers(harness: &Harness, call: &ToolCall) -> bool {
    let Some(workers) = harness.workers() else { return false };
    let given = |name| call.text(name).filter(|text| !text.trim().is_empty());
    let resumed = call.input["resume_agent_ids"]
        .as_object()
        .into_iter()
        .flat_map(|agents| agents.keys().map(String::as_str))
        .chain(given("resume"));
    let mut kinds: Vec<_> = resumed.map(|agent| workers.kind_of(harness, &AgentId(agent.into()))).collect();
    if kinds.is_empty() || call.input["items"].as_array().is_some_and(|items| !items.is_empty()) {
        let default = if call.tool == "run_background" { "explore" } else { "coder" };
        kinds.push(Some(given("subagent_type").unwrap_or(default).into()));
    }
    given("output_path").or(given("command")).is_none()
        && kinds.iter().all(|kind| kind.as_ref().is_some_and(|kind| workers.is_read_only(harness, kind)))
}
