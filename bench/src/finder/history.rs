//! Writes conversations as the four agents do, with assistant turns and tool results between the user's.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

const FIRST_SECOND: i64 = 1_790_000_000;
/// Stands in for what tools read: code, with its quotes and line ends to escape.
const OUTPUT: &str = concat!(include_str!("history.rs"), include_str!("corpus.rs"), include_str!("../program.rs"));

pub struct Writer<'a> {
    folder: &'a Path,
    output: String,
    tool_calls: usize,
    random: fastrand::Rng,
    sessions: usize,
    turns: i64,
    pub bytes: u64,
}

impl<'a> Writer<'a> {
    /// Each turn has `tool_calls` calls, of about 4 kB each.
    pub fn new(folder: &'a Path, tool_calls: usize) -> Self {
        let output = serde_json::Value::from(OUTPUT).to_string();
        Self { folder, output, tool_calls, random: fastrand::Rng::with_seed(1), sessions: 0, turns: 0, bytes: 0 }
    }

    /// Returns the time of each turn, which no other has.
    pub fn session<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> Result<Vec<Timestamp>> {
        self.sessions += 1;
        let (agent, id) = (self.sessions % 4, format!("session-{}", self.sessions));
        let folder = self.folder.join(["pi", "claude", "codex", "kimi"][agent]);
        fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{id}.jsonl"));
        let mut file = BufWriter::with_capacity(1 << 20, File::create(&path)?);
        let place = format!(r#""cwd":"/home/user/project-{}""#, self.sessions % 7);
        match agent {
            0 => writeln!(file, r#"{{"type":"session","version":3,"id":"{id}",{place}}}"#)?,
            1 => writeln!(file, r#"{{"type":"mode","mode":"normal","sessionId":"{id}"}}"#)?,
            2 => writeln!(file, r#"{{"type":"session_meta","payload":{{"id":"{id}",{place},"source":"cli"}}}}"#)?,
            _ => writeln!(file, r#"{{"type":"metadata","protocol_version":"1.5"}}"#)?,
        }
        let mut times = Vec::new();
        for text in texts {
            self.turns += 1;
            let time = Timestamp::from_second(FIRST_SECOND + self.turns * 60)?;
            let stamp = match agent {
                1 => format!(
                    r#""uuid":"{:032x}","timestamp":"{time}","isSidechain":false,"userType":"external",{place},"sessionId":"{id}""#,
                    self.turns
                ),
                3 => format!(r#""agentId":"main","time":{}"#, time.as_millisecond()),
                _ => format!(r#""id":"{:08x}","timestamp":"{time}""#, self.turns),
            };
            for record in user(agent, &serde_json::Value::from(text).to_string()) {
                writeln!(file, "{{{record},{stamp}}}")?;
            }
            for _ in 0..self.tool_calls {
                let (said, result) =
                    (excerpt(&self.output, 600, &mut self.random), excerpt(&self.output, 6000, &mut self.random));
                for record in tool_call(agent, said, result) {
                    writeln!(file, "{{{record},{stamp}}}")?;
                }
            }
            times.push(time);
        }
        file.flush()?;
        self.bytes += path.metadata()?.len();
        Ok(times)
    }
}

/// Cut at spaces, so never within an escape.
fn excerpt<'a>(escaped: &'a str, longest: usize, random: &mut fastrand::Rng) -> &'a str {
    let space_after =
        |at: usize| at + escaped.as_bytes()[at..].iter().position(|&byte| byte == b' ').expect("code has spaces");
    let start = space_after(random.usize(1..escaped.len() - longest - 1000));
    &escaped[start..space_after(start + random.usize(..longest))]
}

fn user(agent: usize, text: &str) -> Vec<String> {
    let parts = format!(r#"[{{"type":"text","text":{text}}}]"#);
    match agent {
        0 => vec![format!(r#""type":"message","message":{{"role":"user","content":{parts}}}"#)],
        1 => vec![format!(r#""type":"user","message":{{"role":"user","content":{text}}}"#)],
        2 => vec![
            format!(
                r#""type":"response_item","payload":{{"type":"message","role":"user","content":[{{"type":"input_text","text":{text}}}]}}"#
            ),
            format!(
                r#""type":"event_msg","payload":{{"type":"item_completed","item":{{"type":"UserMessage","content":{parts}}}}}"#
            ),
        ],
        _ => vec![
            format!(r#""type":"turn.prompt","input":{parts},"origin":{{"kind":"user"}}"#),
            format!(r#""type":"context.append_message","message":{{"role":"user","content":{parts}}}"#),
        ],
    }
}

fn tool_call(agent: usize, said: &str, result: &str) -> [String; 2] {
    let usage = r#""model":"model","usage":{"input":1200,"output":80,"cacheRead":90000,"cacheWrite":0}"#;
    let assistant = format!(
        r#"{{"role":"assistant","content":[{{"type":"text","text":"{said}"}},{{"type":"toolCall","id":"c1","name":"read","arguments":{{"path":"src/lib.rs"}}}}],{usage}}}"#
    );
    match agent {
        0 => [
            format!(r#""type":"message","message":{assistant}"#),
            format!(
                r#""type":"message","message":{{"role":"toolResult","toolCallId":"c1","content":[{{"type":"text","text":"{result}"}}]}}"#
            ),
        ],
        1 => [
            format!(r#""type":"assistant","message":{assistant}"#),
            format!(
                r#""type":"user","message":{{"role":"user","content":[{{"tool_use_id":"c1","type":"tool_result","content":"{result}"}}]}}"#
            ),
        ],
        2 => [
            format!(r#""type":"response_item","payload":{assistant}"#),
            format!(
                r#""type":"response_item","payload":{{"type":"function_call_output","call_id":"c1","output":"{result}"}}"#
            ),
        ],
        _ => [
            format!(r#""type":"context.append_message","message":{assistant}"#),
            format!(
                r#""type":"context.append_loop_event","event":{{"type":"tool.result","result":{{"output":"{result}"}}}}"#
            ),
        ],
    }
}
