//! Goals: work that goes on all night and ends honestly.
//!
//! `/goal` pursues one objective turn after turn, and `/goals` works through an approved file on a schedule. They
//! share one judge. From Rust, give [`Terms`] to [`Goals::start`], await [`Harness::quiet`], and read [`Goals::report`].

mod folder;
mod judge;
mod meter;
mod pursuit;
mod settings;
mod user;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reins_core::services::{self, Departure, GoalStanding};
use reins_core::wake::{Delivery, Wake};
use reins_core::{
    Agent, CommandSpec, Error, Harness, Invocation, ModelId, Module, Purpose, Result, Seat, Section, SessionEvent,
    StartReason, ToolOutput, ToolSpec,
};
use tokio_util::sync::DropGuard;

pub use pursuit::{Actor, Report, Terms};

/// The exit status of a headless run whose goal is blocked, or has met its budget or a quota.
pub const EXIT_LIMITED: u8 = 3;
pub const EXIT_PAUSED: u8 = 6;

const NAME: &str = "goal";
/// How often a running clock is stored and shown.
const TICK: Duration = Duration::from_mins(1);

type Follower = Box<dyn Fn(&SessionEvent) + Send + Sync>;

/// The goal module. Clones share everything.
#[derive(Clone, Default)]
pub struct Goals {
    pursuit: pursuit::Pursuit,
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

    /// The user has answered a question from outside the session: a blocked goal goes on.
    pub fn unblock(&self, harness: &Harness) -> Result<()> {
        self.pursuit.unblock(harness)
    }

    /// Passes on each event of the main session, once the goal has taken account of it. Only the first call counts.
    pub fn follow(&self, follower: impl Fn(&SessionEvent) + Send + Sync + 'static) {
        self.follower.get_or_init(|| Box::new(follower));
    }

    async fn make_way_for_goal(&self, harness: &Harness, departure: Option<Departure>) -> Result<()> {
        if let Some(departure) = departure {
            user::see_off(harness, departure).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Module for Goals {
    fn name(&self) -> &'static str {
        NAME
    }

    fn more_tables(&self) -> &'static [&'static str] {
        &["goals"]
    }

    fn tools(&self) -> Vec<ToolSpec> {
        pursuit::tools::specs()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![pursuit::commands::spec()]
    }

    fn open(&self, harness: &Harness) -> Result<()> {
        self.pursuit.open(harness)
    }

    async fn recover(&self, harness: &Harness, reason: StartReason) -> Result<()> {
        self.pursuit.recover(harness, reason).await
    }

    async fn run_tool(&self, harness: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        let interrupted = invocation.interrupted.clone();
        let run = pursuit::tools::run(self, harness, invocation);
        let ran = harness.closing().run_until_cancelled(interrupted.run_until_cancelled(run)).await;
        ran.flatten().unwrap_or_else(|| Err(Error::refused("interrupted, so nothing was changed")))
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        pursuit::commands::run(self, harness, arguments).await
    }

    fn check_request(&self, seat: &Seat, model: &ModelId, purpose: Purpose) -> Result<()> {
        // A second opener of the session pursues nothing, so its requests are not the goal's.
        if seat.harness().require_ownership().is_err() {
            return Ok(());
        }
        self.pursuit.check_request(seat, model, purpose)
    }

    fn observe(&self, harness: &Harness, event: &SessionEvent) -> Result<()> {
        if harness.require_ownership().is_err() {
            return Ok(());
        }
        let observed = self.pursuit.observe(harness, event);
        self.follower.get().inspect(|follower| follower(event));
        observed
    }

    fn section(&self, _harness: &Harness, agent: &Agent) -> Option<Section> {
        self.pursuit.section(agent)
    }

    async fn restate(&self, harness: &Harness) -> Result<Option<String>> {
        Ok(self.pursuit.restatement(harness))
    }

    async fn compose_wake(&self, harness: &Harness, _wake: &Wake) -> Result<Delivery> {
        Ok(self.pursuit.compose_wake(harness))
    }

    fn wake_delivered(&self, harness: &Harness, _wake: &Wake) -> Result<()> {
        self.pursuit.wake_delivered(harness)
    }

    fn status(&self, harness: &Harness) -> Vec<String> {
        self.pursuit.status(harness)
    }

    fn exit_code(&self, _harness: &Harness) -> Option<u8> {
        self.pursuit.exit_code()
    }

    fn close(&self, harness: &Harness) -> Result<()> {
        self.pursuit.close(harness)
    }

    fn goals(&self) -> Option<&dyn services::Goals> {
        Some(self)
    }
}

impl services::Goals for Goals {
    fn standing(&self, harness: &Harness) -> Option<GoalStanding> {
        self.pursuit.standing(harness)
    }

    fn rouse(&self, harness: &Harness) -> Result<()> {
        self.pursuit.rouse(harness)
    }
}

fn fresh_id() -> String {
    format!("{:08x}", RandomState::new().hash_one(()) as u32)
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
