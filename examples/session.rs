//! A `Session` that is not Pi. It gets the swarm's slots, timeouts and checks, and the same permission chain.
//!
//! `cargo run --example session`

use std::sync::Arc;

use pi_reins::{Ending, Error, Launch, Reins, Reply, Result, Seat, Session, ToolCall, Verdict};
use serde_json::json;

/// An agent with no model: its prompt is a file's name, and it counts the words there.
struct Counter(Arc<Seat>);

#[pi_reins::async_trait]
impl Session for Counter {
    async fn prompt(&self, name: &str) -> Result<Reply> {
        let Self(seat) = self;
        let call = ToolCall { id: "1".into(), tool: "read".into(), input: json!({ "path": name }) };
        if let Verdict::Deny { reason } = seat.check_call(&call).await {
            return Ok(Reply { ending: Ending::Failed { error: reason }, text: String::new() });
        }
        let path = seat.host().resolve(name);
        let text = tokio::fs::read_to_string(&path).await.map_err(Error::file("read", &path))?;
        Ok(Reply { ending: Ending::Finished, text: format!("{} words", text.split_whitespace().count()) })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(project.path().join("notes.txt"), "one two three")?;
    std::fs::write(project.path().join(".env"), "NOT=yours")?;

    let builder = Reins::builder().cwd(project.path()).agent_dir(state.path());
    let reins = builder.start_with(|seat, _spec| Counter(seat)).await?;

    for member in reins.swarm(Launch::each("{{item}}", ["notes.txt", ".env"])).await?.members {
        let said = member.state.stop().map_or(&member.answer, |stop| &stop.detail);
        println!("{} is {}: {said}", member.prompt, member.state.name());
    }
    reins.stop().await;
    Ok(())
}
