//! The loop on real Pi.

mod compaction;
mod goals;
mod spending;
mod waking;

use std::time::Duration;

use pi_reins::Modules;
use reins_pi::Options;

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);
const MARKER: &str = "<!-- pi-loop-poke:";

fn options() -> Options {
    Options { modules: Modules::default().all(), ..Options::default() }
}

/// Pi with a conversation and a loop, and the engine in this process.
async fn looping(world: &World, arguments: &str) -> Rpc {
    let mut pi = world.embed(options()).await;
    pi.prompt("hello").await;
    pi.say(&format!("/loop {arguments}")).await;
    pi
}

fn skip(pi: &Rpc, minutes: u32) {
    pi.harness().clock().skip(MINUTE * minutes);
}

/// Moves the clock, and waits for the run that this starts to end.
async fn wake_after(pi: &mut Rpc, minutes: u32) {
    skip(pi, minutes);
    settle(pi).await;
}

/// Waits until both Pi and the engine have seen a run end.
async fn settle(pi: &mut Rpc) {
    pi.settled().await;
    until("the engine to be idle", || pi.harness().main_state().is_idle()).await;
}

async fn status(pi: &mut Rpc) -> String {
    pi.say("/loop status").await;
    pi.notice("Last tick").await
}

fn is_wake(request: &Request) -> bool {
    request.latest().contains("Loop iteration")
}

fn wakes(world: &World) -> Vec<String> {
    world.requests().iter().filter(|request| is_wake(request)).map(|request| request.latest()).collect()
}

fn is_summary(request: &Request) -> bool {
    request.tools().is_empty()
}

async fn compactable(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(script).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 }, "retry": { "enabled": false } }));
    world
}

fn restatements(request: &Request) -> usize {
    request.prompts().concat().matches("<loop_prompt>\ncheck the build\n").count()
}

fn agreeable(_: &Request) -> Reply {
    Reply::text("done")
}

/// Pi's own `/tree` exists only in the terminal. This adds `/mark <name>` and `/go <name>`.
pub fn allow_navigation(world: &World) {
    const EXTENSION: &str = r#"export default (pi) => {
        const marks = {};
        pi.registerCommand("mark", { handler: async (name, ctx) => void (marks[name] = ctx.sessionManager.getLeafId()) });
        pi.registerCommand("go", { handler: (name, ctx) => ctx.navigateTree(marks[name]) });
    };"#;
    world.write(world.agent_dir.join("extensions/navigation.js"), EXTENSION);
}
