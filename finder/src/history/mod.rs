//! Reads one file of history into the messages that a person typed.

mod format;
mod lines;
mod machine;
mod record;
mod relations;

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;

pub use self::format::Agent;
use self::lines::Line;
use self::record::Record;
pub(crate) use self::relations::{drop_copies, name_sessions};
use crate::wording::{Reader, Wording};
use crate::{Progress, hash};

/// A file whose format has not shown by then is not a history.
const LINES_TO_TELL: u64 = 100;
/// Lines up to this long are parsed even if they cannot matter, since it costs little and finds more damage.
const ALWAYS_PARSED: usize = 160;
/// Enough for a quote, even once its secrets are masked.
const KEPT_BYTES: usize = 800;

pub(crate) struct Message {
    /// Only the start of a long one. Not masked.
    pub(crate) text: Box<str>,
    pub(crate) time: Option<Timestamp>,
    pub(crate) wording: Wording,
    text_hash: u64,
    /// With the time and the text, this tells a copy from the same words said again.
    id_hash: u64,
}

#[derive(Default)]
pub(crate) struct Session {
    pub(crate) path: PathBuf,
    pub(crate) agent: Agent,
    pub(crate) id: Option<String>,
    pub(crate) workspace: Option<String>,
    pub(crate) messages: Vec<Message>,
    pub(crate) is_subagent: bool,
    pub(crate) lines: u64,
    pub(crate) unreadable_lines: u64,
    started: Option<Timestamp>,
    /// The id of a session whose messages this one starts with, under new times.
    retells: Option<String>,
}

impl Session {
    fn take_header(&mut self, header: &Record) {
        (self.id, self.workspace, self.started) = (header.get("id"), header.get("cwd"), header.time("timestamp"));
    }
}

pub(crate) enum Contents {
    Session(Session),
    Empty,
    Unrecognised,
}

/// What a thread keeps from one file to the next.
#[derive(Default)]
pub(crate) struct Tools {
    buffer: Vec<u8>,
    reader: Reader,
}

pub(crate) fn read(path: &Path, tools: &mut Tools, progress: &Progress) -> io::Result<Contents> {
    let file = Counted(File::open(path)?, progress);
    let source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let session = Session { path: path.into(), ..Session::default() };
    let mut reading = Reading { session, agent: None, second_hand: Some(Vec::new()), reader: &mut tools.reader };
    lines::each(source, &mut tools.buffer, |line| {
        reading.take(line);
        let is_foreign = reading.agent.is_none() && reading.session.lines >= LINES_TO_TELL;
        if is_foreign { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let Reading { mut session, agent, second_hand, .. } = reading;
    session.messages.extend(second_hand.into_iter().flatten());
    // The transcripts of reins's own subagents look like any session of Pi's.
    session.is_subagent |= path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("reins/sessions"));
    Ok(match agent {
        Some(agent) => Contents::Session(Session { agent, ..session }),
        None if session.lines == 0 => Contents::Empty,
        None => Contents::Unrecognised,
    })
}

struct Counted<'a>(File, &'a Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        self.1.advance(bytes as u64).map(|()| bytes)
    }
}

struct Reading<'a> {
    session: Session,
    agent: Option<Agent>,
    /// `None` once there is a message at first hand.
    second_hand: Option<Vec<Message>>,
    reader: &'a mut Reader,
}

impl Reading<'_> {
    fn take(&mut self, line: Line) {
        let read = match line {
            Line::Whole(bytes) | Line::Unended(bytes) if bytes.trim_ascii().is_empty() => return,
            Line::Whole(bytes) => self.read(bytes.trim_ascii(), bytes.len() <= ALWAYS_PARSED),
            Line::Unended(bytes) => self.read(bytes.trim_ascii(), true),
            Line::TooLong => None,
        };
        self.session.lines += 1;
        self.session.unreadable_lines += u64::from(read.is_none());
    }

    /// `None` if the line is damaged.
    fn read(&mut self, bytes: &[u8], must_parse: bool) -> Option<()> {
        let line =
            simdutf8::basic::from_utf8(bytes).ok().filter(|line| line.starts_with('{') && line.ends_with('}'))?;
        if self.agent.is_some_and(|agent| !agent.may_matter(bytes)) {
            return if must_parse {
                serde_json::from_str::<serde::de::IgnoredAny>(line).ok().map(drop)
            } else {
                Some(())
            };
        }
        let record = Record::parse(line)?;
        self.agent = self.agent.or_else(|| Agent::that_wrote(&record));
        let Some(said) = self.agent.and_then(|agent| agent.read(&record, &mut self.session)) else { return Some(()) };
        let messages = if said.second_hand {
            self.second_hand.as_mut()
        } else {
            self.second_hand = None;
            Some(&mut self.session.messages)
        };
        let text = machine::typed_text(&said.parts);
        if let Some(messages) = messages.filter(|_| !text.is_empty()) {
            let (wording, text_hash, id_hash) = (self.reader.read(&text), hash(&text), hash(said.id));
            messages.push(Message { text: start_of(&text), time: said.time, wording, text_hash, id_hash });
        }
        Some(())
    }
}

/// Never ends within a word, since half a key would no longer be masked as one.
fn start_of(text: &str) -> Box<str> {
    if text.len() <= KEPT_BYTES {
        return text.into();
    }
    let start = text[..text.floor_char_boundary(KEPT_BYTES)].trim_end_matches(|c: char| c.is_ascii_graphic());
    format!("{start}…").into()
}
