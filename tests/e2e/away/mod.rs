//! Status, control, the inbox and the brief, on real Pi and from another terminal.

mod control;
mod night;
mod questions;

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

/// Its hook adds each notification to `told.jsonl`, beside the project.
const AUTO: &str = "[permission]\nmode = 'auto'\n[[hooks]]\nevent = 'Notification'\ncommand = 'cat >> ../told.jsonl'\n";

fn is_worker(request: &Request) -> bool {
    request.system().contains("You are a subagent")
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn ask_later(question: &str, assumption: &str) -> Reply {
    Reply::call("ask_later", json!({ "question": question, "assumption": assumption }))
}

fn claim() -> Reply {
    Reply::call("update_goal", json!({ "status": "complete" }))
}

/// Gives these replies in order, and then the last one for ever.
fn in_order(replies: impl Into<Vec<Reply>>) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let (replies, next) = (replies.into(), AtomicUsize::new(0));
    move |_| replies[next.fetch_add(1, Ordering::Relaxed).min(replies.len() - 1)].clone()
}

/// What `reins` prints for these words.
async fn reins(world: &World, line: &str) -> String {
    world.run(&line.split(' ').collect::<Vec<_>>()).await.exits(0).stdout
}

async fn reins_json(world: &World, line: &str) -> Value {
    serde_json::from_str(&reins(world, &format!("{line} --json")).await).unwrap()
}

async fn status_with(world: &World, part: &str) -> String {
    within(&format!("a status with {part:?}"), async {
        loop {
            match reins(world, "status").await {
                status if status.contains(part) => return status,
                _ => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            }
        }
    })
    .await
}

/// The type of each notification so far.
fn told(world: &World) -> Vec<String> {
    let lines = if world.exists("../told.jsonl") { world.read("../told.jsonl") } else { String::new() };
    let payloads = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    payloads.map(|payload| payload["notification_type"].as_str().unwrap().into()).collect()
}

/// How often the latest request holds `part` in a message that is not the model's own.
fn times_heard(world: &World, part: &str) -> usize {
    world.requests().last().unwrap().prompts().concat().matches(part).count()
}
