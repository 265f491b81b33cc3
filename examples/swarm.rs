//! A swarm from Rust: one agent for each item, and a check that each must pass.
//!
//! `cargo run --example swarm`

use pi_reins::scripted::{Reply, Request};
use pi_reins::{Launch, Mode, Reins, Result};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<()> {
    // Without `scripted`, this runs on your own model, in the current folder.
    let reins = Reins::builder().mode(Mode::Auto).scripted(model).start().await?;

    let launch = Launch::each("Write a haiku into {{item}}.txt", ["rain", "snow", "wind"]);
    let swarm = reins.swarm(Launch { check: Some("test -s {{item}}.txt".into()), ..launch }).await?;

    for member in &swarm.members {
        println!("{} is {}: {}", member.agent, member.state.name(), member.answer);
    }
    println!("{}, for {} tokens", swarm.tally(), swarm.usage().tokens());
    reins.stop().await;
    Ok(())
}

/// Stands in for the model: it writes the file that its prompt names.
fn model(request: &Request) -> Reply {
    let prompt = &request.prompts()[0];
    let file = prompt.split_whitespace().find(|word| word.ends_with(".txt")).unwrap_or_default();
    match request.tool_results().len() {
        0 => Reply::call("write", json!({ "path": file, "content": "five, seven, five" })),
        _ => Reply::text(format!("I wrote {file}.")),
    }
}
