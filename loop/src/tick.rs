//! What a tick does. The first row that matches wins.

use std::fmt;

use jiff::Timestamp;
use reins_core::MainState;
use reins_core::services::GoalStanding;
use serde::{Deserialize, Serialize};

use crate::state::{Loop, Pause, Status, Stop};

/// What a loop must know of the session.
#[derive(Clone, Debug)]
pub(crate) struct Situation {
    pub(crate) now: Timestamp,
    /// Plan mode, ours or the peer's, or goals drafting.
    pub(crate) planning: bool,
    pub(crate) main: MainState,
    pub(crate) goal: Option<GoalStanding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    NotActive,
    SkipForPlan,
    /// There is no prompt to send, and the next goal has yet to start.
    SkipBetweenGoals,
    HoldForCompaction,
    HoldForAgent,
    Pause(Pause),
    Stop(Stop),
    Wake(Poke),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Poke {
    GoalWaiting,
    GoalStalled,
    #[default]
    Prompt,
}

impl Loop {
    pub(crate) fn decide(&self, situation: &Situation) -> Decision {
        let goal = self.goal(situation);
        match (self.ending(situation), goal) {
            (Some(expired @ Stop::Expired), _) if self.is_live() => Decision::Stop(expired),
            _ if !self.is_active() => Decision::NotActive,
            _ if situation.planning => Decision::SkipForPlan,
            _ if situation.main.compacting => Decision::HoldForCompaction,
            _ if situation.main.running => Decision::HoldForAgent,
            (Some(stop), _) => Decision::Stop(stop),
            (_, Some(goal)) if is_stopped(goal) => {
                Decision::Pause(Pause::Goal { id: goal.id.clone(), state: goal.state.clone() })
            }
            _ if self.is_capped() => Decision::Stop(Stop::Cap),
            (_, Some(goal)) if is_active(goal) && goal.waiting => Decision::Wake(Poke::GoalWaiting),
            (_, Some(goal)) if is_active(goal) => Decision::Wake(Poke::GoalStalled),
            _ if self.prompt.is_none() => Decision::SkipBetweenGoals,
            _ => Decision::Wake(Poke::Prompt),
        }
    }

    /// Why it should end without waiting for a tick, be it active or paused.
    pub(crate) fn ending(&self, situation: &Situation) -> Option<Stop> {
        match self.goal(situation) {
            _ if situation.now >= self.expires => Some(Stop::Expired),
            Some(goal) if is_complete(goal) && !goal.has_next => Some(Stop::GoalComplete),
            None if self.prompt.is_none() => Some(Stop::GoalGone),
            _ => None,
        }
    }

    /// The goal that paused it has resumed.
    pub(crate) fn is_released(&self, situation: &Situation) -> bool {
        let Status::Paused(Pause::Goal { id, .. }) = &self.status else { return false };
        self.goal(situation).is_some_and(|goal| goal.id == *id && is_active(goal))
    }

    pub(crate) fn goal<'a>(&self, situation: &'a Situation) -> Option<&'a GoalStanding> {
        situation.goal.as_ref().filter(|goal| !is_complete(goal) || self.earlier_goal.as_ref() != Some(&goal.id))
    }
}

pub(crate) fn is_active(goal: &GoalStanding) -> bool {
    goal.state == "active"
}

pub(crate) fn is_complete(goal: &GoalStanding) -> bool {
    goal.state == "complete"
}

/// A state that we do not know counts too.
pub(crate) fn is_stopped(goal: &GoalStanding) -> bool {
    !is_active(goal) && !is_complete(goal)
}

/// "skip (plan-mode-active)".
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (action, reason) = match self {
            Self::NotActive => ("none", "loop-not-active"),
            Self::SkipForPlan => ("skip", "plan-mode-active"),
            Self::SkipBetweenGoals => ("skip", "goal-queued"),
            Self::HoldForCompaction => ("hold", "compaction-in-flight"),
            Self::HoldForAgent => ("hold", "agent-busy"),
            Self::Pause(Pause::Goal { state, .. }) => return write!(f, "pause (goal-safety: {state})"),
            Self::Pause(_) => ("pause", "user"),
            Self::Stop(Stop::Expired) => ("expire", "loop-expired"),
            Self::Stop(Stop::GoalComplete) => ("stop", "goal-complete"),
            Self::Stop(Stop::GoalGone) => ("stop", "goal-cancelled"),
            Self::Stop(Stop::Cap) => ("stop", "max-iterations"),
            Self::Stop(Stop::Budget(_)) => ("stop", "budget-reached"),
            Self::Stop(Stop::User) => ("stop", "user"),
            Self::Wake(Poke::GoalWaiting) => ("wake", "goal-waiting"),
            Self::Wake(Poke::GoalStalled) => ("wake", "goal-stalled"),
            Self::Wake(Poke::Prompt) => ("wake", "recurring-prompt"),
        };
        write!(f, "{action} ({reason})")
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::settings::Settings;
    use crate::state::{Event, later};
    use crate::syntax::Command;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn started(arguments: &str) -> Loop {
        let Ok(Command::Start(request)) = arguments.parse() else { panic!("{arguments} starts no loop") };
        Loop::start(request, &Settings::default(), None, START)
    }

    fn goal(state: &str, waiting: bool) -> Option<GoalStanding> {
        let entry = serde_json::json!({ "goal": { "id": "g", "text": "win", "status": state } });
        crate::peers::goal_in(&entry).map(|goal| GoalStanding { waiting, ..goal })
    }

    #[test]
    fn each_row_gives_way_to_the_next_as_its_condition_is_lifted() {
        let mut it = Loop { count: 25, status: Status::Stopped(Stop::User), ..started("5m go") };
        let main = MainState { running: true, compacting: true, automatic: false };
        let mut situation = Situation { now: it.expires, planning: true, main, goal: goal("complete", true) };
        type Lift = fn(&mut Loop, &mut Situation);
        let rows: [(Lift, &str); 12] = [
            (|_, _| (), "none (loop-not-active)"),
            (|it, _| it.status = Status::Active { next: START }, "expire (loop-expired)"),
            (|_, at| at.now = START, "skip (plan-mode-active)"),
            (|_, at| at.planning = false, "hold (compaction-in-flight)"),
            (|_, at| at.main.compacting = false, "hold (agent-busy)"),
            (|_, at| at.main.running = false, "stop (goal-complete)"),
            (|_, at| at.goal = goal("blocked", true), "pause (goal-safety: blocked)"),
            (|_, at| at.goal = goal("dreaming", true), "pause (goal-safety: dreaming)"),
            (|_, at| at.goal = goal("active", true), "stop (max-iterations)"),
            (|it, _| it.count = 24, "wake (goal-waiting)"),
            (|_, at| at.goal = goal("active", false), "wake (goal-stalled)"),
            (|_, at| at.goal = None, "wake (recurring-prompt)"),
        ];
        for (lift, decision) in rows {
            lift(&mut it, &mut situation);
            assert_eq!(it.decide(&situation).to_string(), decision);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn wakes_are_an_interval_apart_and_never_pass_the_cap_or_the_expiry(
            steps in prop::collection::vec((0..900u64, 0..12u8), 0..200),
        ) {
            let (mut it, mut now, mut wakes) = (started("--max 12 --for 6h 5m go"), START, vec![START]);
            for (seconds, happening) in steps {
                now = later(now, Duration::from_secs(seconds));
                let situation = Situation { now, planning: happening == 0, main: MainState::default(), goal: None };
                let event = match (happening, it.decide(&situation)) {
                    (1, _) => Event::Pause(Pause::User),
                    (2 | 3, _) => Event::Resume,
                    // After a crash, a delivery may be reported again.
                    (4, _) => Event::Delivered { iteration: it.count, poke: Poke::Prompt },
                    _ if it.next().is_none_or(|next| next > now) => continue,
                    (_, Decision::Wake(poke)) => {
                        wakes.push(now);
                        Event::Delivered { iteration: it.count + 1, poke }
                    }
                    (_, decision) => Event::Decided(decision),
                };
                it = it.after(event, now);
                prop_assert_eq!(&serde_json::from_value::<Loop>(serde_json::to_value(&it).unwrap()).unwrap(), &it);
            }
            prop_assert!(it.count as usize == wakes.len() - 1 && it.count <= 12);
            prop_assert!(wakes.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_secs() >= 300 && pair[1] < it.expires));
        }
    }
}
