//! Goals and the goals file, on real Pi.

mod headless;

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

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
