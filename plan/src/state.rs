//! The states of plan mode, and how one leads to the next.

use serde::{Deserialize, Serialize};

use crate::file::PlanFile;

/// A stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) phase: Phase,
    /// The latest plan of this branch. It stays when plan mode ends.
    pub(crate) file: Option<PlanFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    #[default]
    Inactive,
    Exploring,
    Writing,
    /// A review does not outlast its process, so this is read back as `Writing`.
    #[serde(rename(serialize = "writing"), skip_deserializing)]
    Reviewing,
    /// `None` once the user has cleared the plan.
    Approved(Option<Approval>),
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Approval {
    /// What was approved. The file can change afterwards, since writes are open.
    pub(crate) text: String,
    pub(crate) by: Approver,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Approver {
    User { option: Option<String> },
    AutoMode,
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// With the file that a new plan would have.
    Enter(PlanFile),
    Written,
    Cleared,
    Submitted,
    Approved(Approval),
    /// The review ended with the plan still to be worked on.
    Returned,
    Abandoned,
    Off,
}

impl Plan {
    /// The only writable file, while plan mode is on.
    pub(crate) fn active_file(&self) -> Option<&PlanFile> {
        self.file.as_ref().filter(|_| matches!(self.phase, Phase::Exploring | Phase::Writing | Phase::Reviewing))
    }

    #[must_use]
    pub(crate) fn after(self, event: Event) -> Self {
        let active = self.active_file().is_some();
        let phase = match (&self.phase, event) {
            (_, Event::Enter(file)) if !active => return Self { phase: Phase::Exploring, file: Some(file) },
            (_, Event::Off) if active => Phase::Inactive,
            (Phase::Exploring, Event::Written) | (Phase::Reviewing, Event::Returned) => Phase::Writing,
            (Phase::Exploring | Phase::Writing, Event::Submitted) => Phase::Reviewing,
            (Phase::Reviewing, Event::Approved(approval)) => Phase::Approved(Some(approval)),
            (Phase::Reviewing, Event::Abandoned) => Phase::Rejected,
            (Phase::Approved(_), Event::Cleared) => Phase::Approved(None),
            _ => return self,
        };
        Self { phase, ..self }
    }
}

impl Phase {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Inactive => "inactive",
            Self::Exploring => "exploring",
            Self::Writing => "writing",
            Self::Reviewing => "reviewing",
            Self::Approved(_) => "approved",
            Self::Rejected => "rejected",
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn events() -> impl Strategy<Value = Vec<Event>> {
        let file = |name: &str| serde_json::from_value(name.into()).unwrap();
        let all = vec![
            Event::Enter(file("a.md")),
            Event::Enter(file("b.md")),
            Event::Written,
            Event::Cleared,
            Event::Submitted,
            Event::Approved(Approval { text: "plan".into(), by: Approver::AutoMode }),
            Event::Returned,
            Event::Abandoned,
            Event::Off,
        ];
        prop::collection::vec(prop::sample::select(all), 0..40)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_a_verdict_or_off_takes_the_lock_off_a_file(events in events()) {
            let mut plan = Plan::default();
            for event in events {
                let is_verdict = plan.phase == Phase::Reviewing && matches!(event, Event::Approved(_) | Event::Abandoned);
                let unlocks = is_verdict || matches!(event, Event::Off);
                let next = plan.clone().after(event);
                if let Some(file) = plan.active_file() {
                    prop_assert_eq!(next.active_file(), (!unlocks).then_some(file));
                    prop_assert_eq!(next.file.as_ref(), Some(file));
                }
                plan = next;
            }
        }

        #[test]
        fn a_stored_plan_comes_back_the_same_but_never_under_review(events in events()) {
            let plan = events.into_iter().fold(Plan::default(), Plan::after);
            let restored: Plan = serde_json::from_value(serde_json::to_value(&plan).unwrap()).unwrap();
            prop_assert_eq!(restored, plan.after(Event::Returned));
        }
    }
}
