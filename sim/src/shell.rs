//! The user's settings, and the commands that they and the model name. No process is started.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reins_core::ShellOutcome;
use reins_hooks::{Ran, Shell, Status};

use crate::world::{World, locked};
use crate::{Invariant, dice};

/// A rule refuses this command.
pub(crate) const DENIED: &str = "make release";
/// A hook refuses this one.
pub(crate) const FROZEN: &str = "make frozen";
/// The user is asked about this one.
pub(crate) const ASKED: &str = "make publish";
/// The user's own check, which needs no approval.
pub(crate) const USERS_CHECK: &str = "make check";

pub(crate) fn config() -> String {
    let events = ["Stop", "UserPromptSubmit", "PreCompact", "SubagentStart", "SessionStart", "SessionEnd"];
    let events = events.into_iter().filter(|_| dice::one_in(2)).chain(["PreToolUse"]);
    let hooks: String = events.map(|event| format!("[[hooks]]\nevent = '{event}'\ncommand = '{event}'\n")).collect();
    format!("{hooks}[permission]\nmode = 'yolo'\ndeny = ['bash({DENIED})']\nask = ['bash({ASKED} *)']\n")
}

/// A command that reins runs by itself: a check, or what a goal waits for.
pub(crate) async fn run(world: &World, command: &str) -> ShellOutcome {
    world.count("check run");
    let is_cleared = command == USERS_CHECK || locked(&world.judged).contains(command);
    world.require(is_cleared, Invariant::NothingSkipsTheGate, format_args!("reins ran `{command}` unjudged"));
    dice::pause(0.01..60.0).await;
    ShellOutcome { exit_code: Some(i32::from(!dice::one_in(3))), output: String::new() }
}

/// Each hook's command is the name of its event.
pub(crate) struct Hooks(pub Arc<World>);

#[async_trait]
impl Shell for Hooks {
    async fn run(&self, event: &str, input: &[u8], timeout: Duration) -> Ran {
        let (world, ran) = (&self.0, |status| Ran { status, stdout: String::new(), stderr: "not yet".into() });
        let is_frozen = event == "PreToolUse" && String::from_utf8_lossy(input).contains(FROZEN);
        if !is_frozen && dice::one_in(30) {
            tokio::time::sleep(timeout).await;
            world.step("hook timeout", event);
            return ran(Status::TimedOut(timeout));
        }
        dice::pause(0.002..5.0).await;
        if is_frozen || (event == "Stop" && !world.calm.is_cancelled() && dice::one_in(6)) {
            world.step("hook block", event);
            return ran(Status::Exited(2));
        }
        ran(Status::Exited(0))
    }
}
