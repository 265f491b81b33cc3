//! `reins brief`.

use std::path::PathBuf;

use jiff::Timestamp;
use reins_away::brief::{Scope, since};
use reins_away::{Records, SessionInfo};
use reins_core::Result;
use serde_json::json;

const USUAL_PERIOD: &str = "24h";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  reins brief --since 12h --html night.html")]
pub struct Arguments {
    /// How far back to look, such as 12h or 3d [default: 24h, or all of a --session]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    since: Option<String>,
    /// Only this session, by the start or end of its id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Also write it as one self-contained page, with a timeline and a plot of the spend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the result as JSON, with no list cut short
    #[arg(long)]
    json: bool,
}

pub fn run(records: &Records, Arguments { since: period, session, html, json }: Arguments) -> Result<String> {
    let period = period.as_deref().or(session.is_none().then_some(USUAL_PERIOD));
    let since = period.map(|typed| since(typed, Timestamp::now())).transpose()?;
    let session = session.map(|typed| SessionInfo::pick(&typed, records.sessions()?, "session")).transpose()?;
    let brief = records.brief(&Scope { session: session.map(|info| info.session), since })?;
    if let Some(path) = html {
        brief.write_page(&path)?;
        eprintln!("The page is in {}", path.display());
    }
    Ok(if json { json!(brief).to_string() } else { brief.text("reins inbox") })
}
