//! A module of your own: a tool for the agent, and a policy that every agent's calls must pass.
//!
//! `cargo run --example module`

use pi_reins::scripted::{Reply, Request};
use pi_reins::{Harness, Invocation, Mode, Module, Reins, Result, Seat, ToolCall, ToolOutput, ToolSpec, Verdict};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ticket {
    /// What should change, and why
    change: String,
}

/// Migrations are another team's to change.
struct Tickets;

#[pi_reins::async_trait]
impl Module for Tickets {
    fn name(&self) -> &'static str {
        "tickets"
    }

    fn tools(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::new::<Ticket>("file_ticket", "Ask the database team for a change")]
    }

    async fn run_tool(&self, _: &Harness, invocation: Invocation) -> Result<ToolOutput> {
        let Ticket { change } = invocation.input()?;
        Ok(format!("Filed: {change}").into())
    }

    async fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        let changed = call.text("path").filter(|_| matches!(call.tool.as_str(), "write" | "edit"));
        if changed.is_some_and(|path| seat.host().resolve(path).starts_with(seat.host().resolve("migrations"))) {
            return Ok(Verdict::Deny { reason: "migrations are not yours to change; use file_ticket".into() });
        }
        Ok(Verdict::Allow)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let reins = Reins::builder().mode(Mode::Auto).module(Tickets).scripted(model).start().await?;
    println!("{}", reins.prompt("Add an index on users.email").await?.text);
    reins.stop().await;
    Ok(())
}

/// Stands in for the model: it tries the direct way, then the proper one, then repeats what it was told.
fn model(request: &Request) -> Reply {
    match request.tool_results().as_slice() {
        [] => Reply::call("write", json!({ "path": "migrations/2.sql", "content": "CREATE INDEX ..." })),
        [_] => Reply::call("file_ticket", json!({ "change": "index users.email" })),
        results => Reply::text(results.join("\n")),
    }
}
