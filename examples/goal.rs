//! A goal with a budget, watched on the bus. The model never gets there, so the budget stops it.
//!
//! `cargo run --example goal`

use pi_reins::scripted::{Reply, Request};
use pi_reins::{Budget, Fact, Limit, Mode, Reins, Result, Terms};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<()> {
    // Without `scripted`, this runs on your own model, in the current folder.
    let reins = Reins::builder().mode(Mode::Auto).scripted(model).start().await?;

    let mut facts = reins.facts();
    tokio::spawn(async move {
        while let Ok(event) = facts.next().await {
            match event.fact {
                Fact::Spent { agent, usage, .. } => println!("{agent} spent ${:.4}", usage.cost),
                Fact::CallDenied { tool, subject, .. } => println!("denied: {tool} {subject}"),
                _ => {}
            }
        }
    });

    let terms = Terms {
        objective: "Find the answer, and put it in answer.txt".into(),
        check: Some("grep -x 42 answer.txt".into()),
        budget: Budget::default().with(Limit::Turns, 4.0)?.with(Limit::Cost, 0.50)?,
        ..Terms::default()
    };
    let report = reins.goal(terms).await?;
    println!("{}: {}\nUsed: {}", report.status, report.reason, report.spent);
    reins.stop().await;
    Ok(())
}

/// Stands in for the model: it looks where it should not, then guesses.
fn model(request: &Request) -> Reply {
    match request.tool_results().len() {
        0 => Reply::call("read", json!({ "path": ".env" })),
        guess @ 1..4 => Reply::call("write", json!({ "path": "answer.txt", "content": guess.to_string() })),
        _ => Reply::text("I have not found it."),
    }
}
