//! What the session's events, requests and wakes mean for the goal.

use jiff::Timestamp;
use reins_core::budget::Limit;
use reins_core::wake::Delivery;
use reins_core::{
    Agent, Error, Harness, Message, ModelId, Outcome, Purpose, Result, Seat, SessionEvent, StartReason, ToolCall,
};

use super::agenda::Agenda;
use super::agenda::save_tally;
use super::goal::{Actor, Goal, State, WaitCause, WrapUp};
use super::progress::fingerprint;
use super::{Effect, Live, Pursuit, WAKE, tools, wording};
use crate::NAME;
use crate::settings::GoalSettings;

/// The main agent's run under way.
#[derive(Default)]
pub(super) struct Run {
    /// The goal has been active during it.
    pub engaged: bool,
    /// The user started it, or has spoken in it.
    pub attended: bool,
    /// reins is ending it.
    pub cut_short: bool,
    /// The model has said in it that it is blocked.
    pub struck: bool,
    /// Why the gate refused its request.
    refusal: Option<String>,
    has_replied_since_stop: bool,
    pub turn: Option<Turn>,
}

/// A response whose calls have not all finished.
pub(super) struct Turn {
    open_calls: Vec<ToolCall>,
    has_news: bool,
    /// Another breaker counts it.
    pub excused: bool,
}

impl Live {
    fn load(&mut self, harness: &Harness) -> Result<()> {
        let (agenda, inherited) = Agenda::load(harness)?;
        self.saved_digest = if inherited { 0 } else { agenda.digest() };
        self.agenda = agenda;
        if self.agenda.goal.is_some() {
            harness.frontend().add_tools(&tools::DEFERRED);
        }
        Ok(())
    }

    /// The user has come to this goal from elsewhere, so it starts nothing until they say.
    fn await_word(&mut self) {
        let Some(goal) = self.agenda.goal.as_mut().filter(|goal| goal.is_unfinished()) else { return };
        goal.tally.dormant = goal.is_going();
        if goal.is_left_running() {
            goal.tally.meter.stop();
        }
        if let State::BudgetLimited(stage) = &mut goal.state {
            *stage = WrapUp::Over;
        }
        self.untold = true;
        self.effects.push(Effect::AnnounceState);
    }

    fn observe(&mut self, event: &SessionEvent, is_idle: bool, now: Timestamp) {
        let Some(goal) = &mut self.agenda.goal else { return };
        match (event, &mut goal.state) {
            (SessionEvent::Commanded, State::BudgetLimited(stage @ WrapUp::Given)) if is_idle => *stage = WrapUp::Over,
            (SessionEvent::Commanded, State::Paused | State::Blocked) if is_idle => goal.tally.meter.stop(),
            (SessionEvent::Prompted(prompt), state) => {
                if prompt.from_user {
                    if let State::BudgetLimited(stage) = state {
                        *stage = WrapUp::Over;
                    }
                    self.run.attended = true;
                    goal.tally.progress.worked();
                    if goal.is_unfinished() {
                        goal.note_correction(&prompt.text);
                    }
                }
                goal.rouse(now);
            }
            (SessionEvent::RunStarted { .. }, State::BudgetLimited(stage @ WrapUp::Owed)) => *stage = WrapUp::Replying,
            // A cron fire is not the user's word.
            (SessionEvent::RunStarted { automatic: true }, _) if goal.tally.dormant => {}
            (SessionEvent::RunStarted { .. }, _) => goal.rouse(now),
            (SessionEvent::Responded { text, calls }, _) => self.responded(text, calls, now),
            (SessionEvent::CallFinished { id, output, .. }, _) => {
                let Some(turn) = &mut self.run.turn else { return };
                for call in turn.open_calls.extract_if(.., |call| call.id == *id) {
                    turn.has_news |= !tools::is_ours(&call) && goal.tally.progress.is_news(fingerprint(&call, output));
                }
                self.end_turn(now);
            }
            _ => {}
        }
    }

    fn responded(&mut self, text: &str, calls: &[ToolCall], now: Timestamp) {
        let Some(goal) = &mut self.agenda.goal else { return };
        goal.tally.meter.count_turn();
        if !text.trim().is_empty() {
            text.clone_into(&mut self.last_reply);
        }
        let only_looks = !calls.is_empty() && calls.iter().all(|call| call.tool == tools::GET);
        match &mut goal.state {
            State::BudgetLimited(stage @ WrapUp::Replying) if only_looks => *stage = WrapUp::Informed,
            State::BudgetLimited(stage @ (WrapUp::Replying | WrapUp::Informed)) => *stage = WrapUp::Given,
            // It asked to wait along with other calls, and has gone on working.
            State::Waiting(_) if !calls.is_empty() => goal.enter(State::Active, Actor::Model, ""),
            _ => {}
        }
        self.run.has_replied_since_stop = !goal.is_active();
        self.run.turn = Some(Turn { open_calls: calls.to_vec(), has_news: false, excused: false });
        self.end_turn(now);
    }

    fn end_turn(&mut self, now: Timestamp) {
        let Some(turn) = self.run.turn.take_if(|turn| turn.open_calls.is_empty()) else { return };
        let Some(goal) = self.agenda.goal.as_mut().filter(|goal| goal.is_active()) else { return };
        if turn.has_news {
            goal.tally.progress.worked();
        } else if !turn.excused && !self.run.attended {
            goal.idled(now);
        }
    }

    fn settled(&mut self, outcome: &Outcome, auto_resume: bool, now: Timestamp) {
        let run = std::mem::take(&mut self.run);
        let finished = self.agenda.goal.as_ref().map(|goal| goal.id.clone());
        self.agenda.advance_if_complete();
        let Some(goal) = &mut self.agenda.goal else { return };
        let is_next = finished.as_ref() != Some(&goal.id);
        if is_next {
            self.effects.push(Effect::Announce(wording::next_in_queue(goal)));
        }
        if let State::BudgetLimited(stage @ (WrapUp::Replying | WrapUp::Informed)) = &mut goal.state {
            *stage = WrapUp::Given;
        }
        if !goal.is_active() {
            return;
        }
        match outcome {
            Outcome::Completed if !run.struck => goal.tally.progress.forget_strikes(),
            Outcome::Completed | Outcome::Preempted => {}
            Outcome::Aborted | Outcome::Refused if run.cut_short => {}
            Outcome::Refused if is_next || goal.wait().is_some() => {}
            Outcome::Aborted => goal.enter(State::Paused, Actor::User, "interrupted"),
            Outcome::Refused => {
                goal.enter(State::Paused, Actor::Runtime, run.refusal.unwrap_or("a request was refused".into()));
            }
            Outcome::Overflowed(message) => {
                let reason = format!("the conversation no longer fits, and compaction did not cure that: {message}");
                goal.enter(State::Blocked, Actor::Runtime, reason);
            }
            Outcome::Failed(failure) => goal.failed(failure, auto_resume, now),
        }
        goal.enforce_budget(*goal.used());
    }

    fn admit(&mut self, agent: &Agent, model: &ModelId, purpose: Purpose) -> Result<()> {
        let Some(goal) = &mut self.agenda.goal else { return Ok(()) };
        let is_main = agent.id.is_main();
        let is_turn = is_main && purpose == Purpose::Turn;
        let used = crate::as_it_binds(*goal.used(), agent);
        if !goal.tally.dormant && goal.enforce_budget(used) {
            self.run.cut_short = true;
        }
        let is_refused = match &goal.state {
            State::BudgetLimited(WrapUp::Over) => false,
            State::BudgetLimited(stage) => !(is_turn && matches!(stage, WrapUp::Replying | WrapUp::Informed)),
            State::Waiting(_) | State::UsageLimited { .. } if purpose == Purpose::Warming => true,
            // While it is dormant, the run is another's: a cron fire, say.
            State::Waiting(wait) => is_turn && wait.cause == WaitCause::Stalled && !goal.tally.dormant,
            State::Paused if goal.actor == Actor::System => self.run.engaged && !self.run.attended,
            _ => false,
        };
        if is_refused {
            return Err(Error::refused(wording::standing(goal)));
        }
        // A run that ends its goal gets a last word, but does not leave the budget behind.
        let is_bound = !self.run.attended
            && if self.run.engaged { self.run.has_replied_since_stop || !is_main } else { goal.is_left_running() };
        if let Some(limit) = goal.terms.budget.reached(&used).filter(|_| is_bound && !goal.is_winding_down()) {
            return Err(Error::refused(goal.spent(limit)));
        }
        let prices = self.prices.as_ref().filter(|_| goal.is_active());
        prices.map_or(Ok(()), |prices| goal.terms.budget.check_price(prices, model))
    }
}

impl Pursuit {
    pub fn open(&self, harness: &Harness) -> Result<()> {
        self.live().load(harness)
    }

    pub async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.open(harness)?;
        let main = harness.main_state();
        self.update(harness, |live, _| {
            live.run.attended = main.running && !main.automatic;
            if !main.running {
                live.agenda.advance_if_complete();
            }
            if reason == StartReason::Opened {
                live.await_word();
            }
            Ok(())
        })?;
        let is_costed = |goal: &Goal| goal.terms.budget.get(Limit::Cost).is_some();
        let agenda = self.live().agenda.clone();
        if agenda.goal.iter().chain(agenda.queue.iter().map(|queued| &queued.goal)).any(is_costed) {
            let prices = harness.host().catalog().await?;
            self.live().prices = Some(prices);
        }
        Ok(())
    }

    /// Stores the time that has run since the last event.
    pub fn close(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |_, _| Ok(()))?;
        // What the session spends before the goal is next taken up, as on a detached job's fires, is not the goal's.
        self.live().agenda.goal.as_mut().filter(|goal| goal.is_going()).map_or(Ok(()), |goal| {
            goal.tally.meter.stop();
            save_tally(harness, goal, &goal.tally)
        })
    }

    pub fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        self.update(harness, |live, now| {
            match event {
                SessionEvent::BranchChanged => {
                    live.load(harness)?;
                    live.rewound = true;
                    live.await_word();
                }
                SessionEvent::RunStarted { automatic } => live.run = Run { attended: !automatic, ..Run::default() },
                SessionEvent::Settled { outcome, .. } => {
                    let settings = harness.warn_once(harness.config().get::<GoalSettings>()).unwrap_or_default();
                    live.settled(outcome, settings.auto_resume, now);
                    // The wake that began this run may not have been struck off yet, and must not pass for the next.
                    harness.wakes().cancel(NAME, WAKE)?;
                }
                SessionEvent::Prompted(_) => live.tell_model(harness),
                _ => {}
            }
            live.observe(event, harness.main_state().is_idle(), now);
            Ok(())
        })
    }

    pub fn check_request(&self, seat: &Seat, model: &ModelId, purpose: Purpose) -> Result<()> {
        let is_main = seat.agent().id.is_main();
        self.update(seat.harness(), |live, _| {
            let admitted = live.admit(seat.agent(), model, purpose);
            if is_main && purpose == Purpose::Turn {
                live.run.refusal = admitted.as_ref().err().map(Error::to_string);
            }
            admitted
        })
    }

    pub fn hold_for_user(&self, harness: &Harness, reason: &str) -> Result<()> {
        self.update(harness, |live, _| {
            if let Some(goal) = live.agenda.goal.as_mut().filter(|goal| goal.is_going()) {
                goal.enter(State::Paused, Actor::Runtime, reason);
            }
            Ok(())
        })
    }

    pub fn rouse(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |live, now| {
            live.agenda.goal.iter_mut().for_each(|goal| goal.rouse(now));
            Ok(())
        })
    }

    pub fn hand_over(&self, harness: &Harness) -> Result<()> {
        self.update(harness, |live, _| {
            live.agenda.goal.iter_mut().for_each(|goal| goal.tally.dormant = false);
            Ok(())
        })
    }

    pub fn compose_wake(&self, harness: &Harness) -> Delivery {
        match self.current(harness).filter(|goal| wording::wake(goal).is_some()) {
            None => Delivery::Drop,
            Some(_) if harness.is_exploring() => Delivery::Hold,
            Some(goal) => Delivery::Turn(Message::visible(NAME, wording::continuation(&goal))),
        }
    }

    pub fn wake_delivered(&self, harness: &Harness) -> Result<()> {
        // It is about to be struck off, so it must not pass for the next: its run may be over already.
        harness.wakes().cancel(NAME, WAKE)?;
        self.update(harness, |live, _| {
            live.untold = false;
            live.agenda.goal.iter_mut().for_each(|goal| goal.tally.continuations += 1);
            Ok(())
        })
    }
}
