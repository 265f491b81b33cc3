//! What every reins module builds on. It knows no module, and nothing of Pi's wire format.
//!
//! A [`Harness`] joins a set of [`Module`]s to one main [`Session`] and to the [`Host`] that runs its workers.
//! Each agent acts through a [`Seat`], which is the one gate for its tool calls and model requests.

#[cfg(not(unix))]
compile_error!("reins needs process groups, signals and Unix sockets. On Windows, build it inside WSL 2.");

pub mod background;
pub mod branch;
pub mod budget;
pub mod bus;
pub mod channel;
pub mod clock;
pub mod config;
pub mod control;
mod conversation;
mod dialog;
mod error;
mod event;
pub mod files;
mod gate;
pub mod glance;
mod harness;
pub mod ledger;
mod limiter;
pub mod link;
mod lock;
mod model;
mod module;
pub mod process;
pub mod resources;
pub mod secrets;
pub mod services;
mod session;
pub mod site;
pub mod store;
pub mod terminal;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
mod tool;
pub mod tool_names;
mod trust;
pub mod view;
pub mod wake;
pub mod workplace;

pub use dialog::{Dialog, Question};
pub use error::{Error, ErrorKind, Result};
pub use event::{Compaction, MainState, Message, Outcome, Prompt, Queued, Section, SessionEvent};
pub use gate::{
    Activity, Admitted, Agent, Door, Failure, FailureKind, Purpose, Refusal, Request, Seat, Tickets, Waiting,
};
pub use harness::{Exit, Harness, Setup, StartReason, Work};
pub use lock::is_owned;
pub use model::{Catalog, ModelChoice, ModelId, ModelInfo, Thinking, Usage};
pub use module::{CommandSpec, Interception, Module, Stage, tables_of};
pub use session::{
    AgentId, Ending, Extension, Frontend, History, Host, Level, Reply, Session, SessionId, ShellOutcome, Worker,
    WorkerSpec,
};
pub use tool::{Invocation, ToolCall, ToolOutput, ToolSpec, Verdict};
pub use trust::Trust;
