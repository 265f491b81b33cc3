//! The `crate` case: a program that runs swarms through the library. It takes the same orders as the floor.

use anyhow::Result;
use pi_reins::Modules;
use pi_reins::pi::{Headless, Options, Pi, agent_dir, bridge, data_dir};
use pi_reins::swarm::{Launch, Supervision, Work};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::case::MOST_AT_ONCE;

pub async fn run() -> Result<()> {
    let modules = Modules::default();
    let command = Pi::find(&data_dir()?)?.with_bridge(&bridge::unpack(&agent_dir()?, None)?, &["--no-session".into()]);
    let pi = Headless::start(command, Options { modules: modules.all(), ..Options::default() }).await?;
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let command: Value = serde_json::from_str(&line)?;
        if let Some(order) = command["message"].as_str().and_then(|message| message.strip_prefix("/swarm ")) {
            let mut order: Value = serde_json::from_str(order)?;
            let template = serde_json::from_value(order["template"].take())?;
            let work = Work::Items { template, items: serde_json::from_value(order["items"].take())? };
            let launch = Launch { work, max_concurrency: Some(MOST_AT_ONCE), ..Launch::default() };
            modules.swarms.run(&pi.harness, launch.prepare(&pi.harness).await?, Supervision::default()).await?;
        }
        println!("{}", json!({ "type": "response", "success": true, "data": { "disposition": "handled" } }));
    }
    pi.stop().await;
    Ok(())
}
