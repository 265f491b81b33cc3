//! Goals: work that goes on all night and ends honestly.
//!
//! `/goal` pursues one objective turn after turn, and `/goals` works through an approved file on a schedule. They
//! share one judge. From Rust, give [`Terms`] to [`Goals::start`], await [`Harness::quiet`], and read [`Goals::report`].

mod file;
mod folder;
mod judge;
mod meter;
mod pursuit;
mod settings;
mod user;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reins_core::budget::Used;
use reins_core::config::TableSpec;
use reins_core::control::Direction;
use reins_core::services::{self, Departure, GoalStanding};
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    Agent, CommandSpec, Error, Harness, Invocation, ModelId, Module, Purpose, Result, Seat, Section, SessionEvent,
    StartReason, ToolCall, ToolOutput, ToolSpec, Verdict,
};
use tokio_util::sync::DropGuard;

pub use pursuit::{Actor, Report, Terms};

/// The exit status of a headless run whose goal is blocked, or has met its budget or a quota.
pub const EXIT_LIMITED: u8 = 3;
pub const EXIT_PAUSED: u8 = 6;

const NAME: &str = "goal";
/// How often a running clock is stored and shown.
const TICK: Duration = Duration::from_mins(1);

const LONGEST_DELAY: Duration = Duration::from_hours(365 * 24);

type Follower = Box<dyn Fn(&SessionEvent) + Send + Sync>;

/// The goal module. Clones share everything.
#[derive(Clone, Default)]
pub struct Goals {
    pursuit: pursuit::Pursuit,
    file: file::GoalsFile,
    follower: Arc<OnceLock<Follower>>,
}

impl Goals {
    pub fn report(&self, harness: &Harness) -> Option<Report> {
        self.pursuit.report(harness)
    }

    /// Pauses the goal as its user would, and ends the run that is working on it.
    pub fn pause(&self, harness: &Harness, reason: &str) -> Result<()> {
        self.pursuit.pause(harness, reason)
    }

    /// Passes on each event of the main session, once the goal has taken account of it. Only the first call counts.
    pub fn follow(&self, follower: impl Fn(&SessionEvent) + Send + Sync + 'static) {
        self.follower.get_or_init(|| Box::new(follower));
    }

    /// The two workflows never run together. Nothing is paused until the user has seen the card and gone on.
    async fn make_way_for_goal(&self, harness: &Harness, departure: Option<Departure>) -> Result<()> {
        let in_the_way = self.file.is_going().then_some(("the goals file", "/goals pause"));
        user::clear_the_way(harness, in_the_way, departure).await?;
        in_the_way.map_or(Ok(()), |_| self.file.pause(harness, "a goal was started"))
    }

    async fn make_way_for_file(&self, harness: &Harness, departure: Option<Departure>) -> Result<()> {
        let in_the_way = self.pursuit.is_going().then_some(("the goal", "/goal pause"));
        user::clear_the_way(harness, in_the_way, departure).await?;
        in_the_way.map_or(Ok(()), |_| self.pursuit.pause(harness, "a goals file was started"))
    }
}

#[async_trait]
impl Module for Goals {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<settings::GoalSettings>(), TableSpec::of::<settings::FileSettings>()]
    }

    fn tools(&self) -> Vec<ToolSpec> {
        [pursuit::tools::specs(), file::tools::specs()].concat()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![pursuit::commands::spec(), file::commands::spec()]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        self.pursuit.open(harness).and(self.file.open(harness))
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.pursuit.recover(harness, reason).await.and(self.file.recover(harness, reason).await)
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        let interrupted = invocation.interrupted.clone();
        let run = async {
            if file::tools::NAMES.contains(&invocation.call.tool.as_str()) {
                file::tools::run(self, harness, invocation).await
            } else {
                pursuit::tools::run(self, harness, invocation).await
            }
        };
        let ran = harness.closing().run_until_cancelled(interrupted.run_until_cancelled(run)).await;
        ran.flatten().unwrap_or_else(|| Err(Error::refused("interrupted, so nothing was changed")))
    }

    async fn run_command(&self, harness: &Harness, name: &str, arguments: &str) -> Result<()> {
        match name {
            file::TOPIC => file::commands::run(self, harness, arguments).await,
            _ => pursuit::commands::run(self, harness, arguments).await,
        }
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        self.file.check_call(seat, call)
    }

    fn review_result(&self, seat: &Seat, call: &ToolCall, text: String) -> String {
        self.file.review_result(seat, call, text)
    }

    fn call_ended(&self, seat: &Seat, call_id: &str, _succeeded: bool, _output: &str) {
        self.file.call_ended(seat.agent(), call_id);
    }

    fn check_request(&self, seat: &Seat, model: &ModelId, purpose: Purpose) -> Result<()> {
        // A second opener of the session pursues nothing, so its requests are not the goal's.
        if seat.harness().require_ownership().is_err() {
            return Ok(());
        }
        self.pursuit.check_request(seat, model, purpose)?;
        self.file.check_request(seat, model)
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if harness.require_ownership().is_err() {
            return Ok(());
        }
        let observed = self.pursuit.observe(harness, event).and(self.file.observe(harness, event));
        self.follower.get().inspect(|follower| follower(event));
        observed
    }

    fn section(&self, _harness: &Harness, agent: &Agent) -> Option<Section> {
        self.pursuit.section(agent)
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        let parts = [self.pursuit.restatement(harness), harness.warn_once(self.file.restatement(harness)).flatten()];
        Ok(parts.into_iter().flatten().reduce(|goal, file| format!("{goal}\n\n{file}")))
    }

    async fn compose_wake(&self, harness: &Harness, wake: &Wake) -> Result<Delivery> {
        if wake.key == file::TOPIC {
            return self.file.compose_wake(harness);
        }
        if self.pursuit.take_owed_snapshot() {
            harness.warn_once(harness.snapshot("the goal").await);
        }
        Ok(self.pursuit.compose_wake(harness))
    }

    fn wake_delivered(&self, harness: &Harness, wake: &Wake) -> Result<()> {
        if wake.key == file::TOPIC { self.file.wake_delivered(harness) } else { self.pursuit.wake_delivered(harness) }
    }

    async fn direct(&self, harness: &Harness, direction: &Direction) -> Result<bool> {
        Ok(self.direct_goal(harness, direction).await? | self.direct_file(harness, direction).await?)
    }

    fn status(&self, harness: &Harness) -> Vec<String> {
        [self.pursuit.status(harness), self.file.status(harness)].concat()
    }

    fn exit_code(&self, _harness: &Harness) -> Option<u8> {
        self.file.exit_code().or(self.pursuit.exit_code())
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        self.pursuit.close(harness).and(self.file.close(harness))
    }

    fn goals(&self) -> Option<&dyn services::Goals> {
        Some(self)
    }
}

impl services::Goals for Goals {
    fn standing(&self, harness: &Harness) -> Option<GoalStanding> {
        self.pursuit.standing(harness)
    }

    fn pause(&self, harness: &Harness, reason: &str) -> Result<()> {
        self.pursuit.hold_for_user(harness, reason)
    }

    fn rouse(&self, harness: &Harness) -> Result<()> {
        self.pursuit.rouse(harness)
    }

    fn hand_over(&self, harness: &Harness) -> Result<()> {
        self.pursuit.hand_over(harness).and(self.file.hand_over(harness))
    }
}

#[derive(schemars::JsonSchema)]
struct NoInput {}

/// A result that ends the run.
fn last_word(text: String) -> ToolOutput {
    ToolOutput { ends_run: true, ..text.into() }
}

/// The usage that `agent` is held to. The last turn's calls, and so its subagents and the judge, run to their end.
fn as_it_binds(used: Used, agent: &Agent) -> Used {
    Used { turns: if agent.id.is_main() { used.turns } else { 0 }, ..used }
}

/// Makes `wanted` our one pending wake under `key`.
fn align_wake(harness: &Harness, key: &str, wanted: Option<Wake>) -> Result<()> {
    let wakes = harness.wakes();
    match wanted {
        Some(wake) if wakes.pending().iter().any(|other| other.module == NAME && other.wake == wake) => Ok(()),
        Some(wake) => wakes.request(NAME, wake),
        None => wakes.cancel(NAME, key),
    }
}

fn fresh_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}

/// In the user's time zone.
fn time_of_day(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S on %b %-d").to_string()
}

/// Runs `task` until the guard is dropped or the session closes. It keeps no headless run alive.
fn background(harness: &Harness, task: impl Future<Output = ()> + Send + 'static) -> DropGuard {
    let stop = harness.closing().child_token();
    tokio::spawn(stop.clone().run_until_cancelled_owned(task));
    stop.drop_guard()
}
