//! Goals and the goals file, on real Pi.

mod continuation;
mod file;
mod headless;
mod spend;
mod waiting;

use std::sync::atomic::{AtomicUsize, Ordering};

use std::time::Duration;

use reins_goal::{Goals, Report};

use crate::support::*;

const HOUR: Duration = Duration::from_hours(1);

/// A Pi whose engine is in this process, so that the test can move its clock.
async fn embed(world: &World) -> (Rpc, Goals) {
    let modules = pi_reins::Modules::default();
    (world.embed(reins_pi::Options { modules: modules.all(), ..Default::default() }).await, modules.goals)
}

/// Waits until Pi is idle and nothing is due now. Returns how far off the next wake is, if there is one.
async fn at_rest(pi: &Rpc) -> Option<Duration> {
    let (harness, mut rest) = (pi.harness(), None);
    until("the session to rest", || {
        let next = harness.wakes().pending().into_iter().find(|pending| !pending.held);
        let next = next.map(|pending| pending.wake.due.unwrap_or_default());
        rest = next.map(|due| due.duration_since(harness.clock().now()).try_into().unwrap_or_default());
        harness.main_state().is_idle() && rest != Some(Duration::ZERO)
    })
    .await;
    rest
}

async fn ended(pi: &Rpc, goals: &Goals) -> Report {
    within("the goal to end", pi.harness().quiet()).await;
    goals.report(pi.harness()).unwrap()
}

fn is_summary(request: &Request) -> bool {
    request.tools().is_empty()
}

fn is_judge(request: &Request) -> bool {
    request.system().contains("VERDICT")
}

fn is_main(request: &Request) -> bool {
    request.tools().contains(&"create_goal")
}

fn wait_for_hours(hours: u64) -> Reply {
    Reply::call("goal_wait", json!({ "reason": "the build", "resume_after_ms": hours * 3_600_000 }))
}

/// Gives these replies in order, and then the last one for ever.
fn in_order(replies: impl Into<Vec<Reply>>) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let (replies, next) = (replies.into(), AtomicUsize::new(0));
    move |_| replies[next.fetch_add(1, Ordering::Relaxed).min(replies.len() - 1)].clone()
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn claim() -> Reply {
    Reply::call("update_goal", json!({ "status": "complete", "verified": true, "reason": "see result.txt" }))
}

/// A call that is new each time, so that it counts as progress.
fn work(request: &Request) -> Reply {
    Reply::call("write", json!({ "path": format!("step-{}.txt", request.messages().len()), "content": "done" }))
}

/// Input and output tokens, as the model server reported them.
fn tokens_served(world: &World) -> u64 {
    world.server.log().iter().map(|exchange| exchange.usage.0 + exchange.usage.1).sum()
}
