//! Times `reins find` on generated histories, beside jq and rg.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::accuracy::TUNING;
use super::corpus::{Corpus, distinct_request};
use super::history::Writer;
use crate::table::{Table, median};

/// With these, a turn takes about 40 kB.
const TOOL_CALLS: usize = 10;
const TURNS: usize = 25;
const JQ: &str = r#"if .type == "message" then .message | select(.role == "user") | .content[].text
    elif .type == "user" then .message.content | strings
    elif .type == "event_msg" then .payload.item.content[].text
    elif .type == "turn.prompt" then .input[].text else empty end"#;

struct Run {
    seconds: f64,
    mebibytes: f64,
    stdout: Vec<u8>,
}

fn measure(home: &Path, words: &[OsString], runs: usize) -> Result<Run> {
    let (peak, mut taken) = (home.join("peak"), Vec::new());
    for _ in 0..runs {
        let mut command = Command::new("time");
        command.args(["-f", "%M", "-o"]).arg(&peak).args(words).current_dir(home).env("PI_CODING_AGENT_DIR", home);
        let began = Instant::now();
        let output =
            command.stderr(Stdio::piped()).output().context("cannot run GNU time; install the package `time`")?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{:?} failed: {}", words[0], String::from_utf8_lossy(&output.stderr));
        let mebibytes = std::fs::read_to_string(&peak)?.trim().parse::<f64>()? / 1024.0;
        taken.push(Run { seconds, mebibytes, stdout: output.stdout });
    }
    let (seconds, mebibytes) = (median(&taken, |run| run.seconds), median(&taken, |run| run.mebibytes));
    Ok(Run { seconds, mebibytes, ..taken.pop().context("--runs must be at least 1")? })
}

/// Fails unless it read `messages` or more, and every line.
fn find(reins: &Path, home: &Path, messages: usize, runs: usize) -> Result<Run> {
    let run = measure(home, &[reins.into(), "find".into(), "--json".into(), "history".into()], runs)?;
    let report: Value = serde_json::from_slice(&run.stdout)?;
    let is_whole = report["messages"].as_u64() >= Some(messages as u64) && report["unreadable_lines"] == 0;
    ensure!(is_whole, "it read {} messages, and not {} lines", report["messages"], report["unreadable_lines"]);
    Ok(run)
}

fn write_distinct(writer: &mut Writer, is_enough: impl Fn(usize, u64) -> bool) -> Result<usize> {
    let (mut random, mut messages) = (fastrand::Rng::with_seed(2), 0);
    while !is_enough(messages, writer.bytes) {
        let texts: Vec<_> = (0..TURNS).map(|_| distinct_request(&mut random)).collect();
        messages += writer.session(texts.iter().map(String::as_str))?.len();
    }
    Ok(messages)
}

pub fn beside_peers(reins: &Path, megabytes: u64, runs: usize) -> Result<()> {
    let home = tempfile::tempdir()?;
    let (home, folder) = (home.path(), home.path().join("history"));
    let mut writer = Writer::new(&folder, TOOL_CALLS);
    for turns in Corpus::parse(TUNING[0]).plant(0).0 {
        writer.session(turns.iter().map(|turn| &*turn.text))?;
    }
    let messages = write_distinct(&mut writer, |_, bytes| bytes >= megabytes * 1_000_000)?;
    let mut jq = vec!["jq".into(), "-c".into(), JQ.into()];
    for agent in folder.read_dir()? {
        jq.extend(agent?.path().read_dir()?.flatten().map(|file| file.path().into_os_string()));
    }
    let rg = measure(home, &["rg", "-c", r#""role":"user""#, "history"].map(Into::into), runs)?;
    let (ours, jq) = (find(reins, home, messages, runs)?, measure(home, &jq, 1)?);
    let extracted = jq.stdout.iter().filter(|&&byte| byte == b'\n').count();
    ensure!(extracted >= messages, "jq extracted only {extracted} messages");
    println!("\n{} MB, with {extracted} messages in the user's role:\n", writer.bytes / 1_000_000);
    let table = Table::start(&["program   ", "seconds", "of reins's", "peak MiB"]);
    for (name, run) in [("reins find", &ours), ("rg -c", &rg), ("jq", &jq)] {
        let ratio = run.seconds / ours.seconds;
        table.row([
            name.into(),
            format!("{:.2}", run.seconds),
            format!("{ratio:.2}x"),
            format!("{:.0}", run.mebibytes),
        ]);
    }
    Ok(())
}

/// With no tool calls, so that reading does not hide the cost of comparing.
pub fn scaling(reins: &Path, sizes: &[usize], runs: usize) -> Result<()> {
    println!();
    let table = Table::start(&["distinct messages", "seconds", "µs each", "peak MiB"]);
    for &size in sizes {
        let home = tempfile::tempdir()?;
        let messages =
            write_distinct(&mut Writer::new(&home.path().join("history"), 0), |messages, _| messages >= size)?;
        let Run { seconds, mebibytes, .. } = find(reins, home.path(), messages, runs)?;
        let each = seconds * 1e6 / messages as f64;
        table.row([messages.to_string(), format!("{seconds:.3}"), format!("{each:.1}"), format!("{mebibytes:.0}")]);
    }
    Ok(())
}
