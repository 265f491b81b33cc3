//! The report that the parent gets: every member's outcome and final message, in input order.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use reins_core::text::{attribute, body, count, one_line};
use reins_core::{AgentId, Error, Harness};

use crate::{Change, Member, Reason, State, Swarm};

pub(crate) const INLINE_BYTES: usize = 50_000;
const SHORTEST_ITEM: usize = 24;
const SHARED_FILES_SHOWN: usize = 20;
const TAGS: &[&str] =
    &["swarm", "member", "error", "answer", "partial_answer", "totals", "shared_file", "note", "change"];

pub(crate) fn time_of_day(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

impl Swarm {
    /// Where the uncut report is kept.
    pub fn report_path(&self, harness: &Harness) -> PathBuf {
        harness.transcripts().join(format!("{}.txt", self.id()))
    }

    /// The files that more than one member wrote.
    pub fn shared_files(&self) -> BTreeMap<&Path, Vec<&AgentId>> {
        let mut writers = BTreeMap::<_, Vec<_>>::new();
        for member in &self.members {
            member.written.iter().for_each(|path| writers.entry(path.as_path()).or_default().push(&member.agent));
        }
        writers.retain(|_, agents| agents.len() > 1);
        writers
    }
}

/// Writes the uncut report beside the transcripts, and to `output_path`.
pub(crate) fn save(harness: &Harness, swarm: &Swarm) {
    let full = full(swarm);
    let write = |path: &Path| {
        let written = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, &full));
        written.map_err(Error::file("write the report to", path))
    };
    harness.warn_once(write(&swarm.report_path(harness)));
    if let Some(path) = &swarm.output_path {
        let written = write(path);
        let fault = written.as_ref().err().map(|error| &error.cause);
        harness.warn_once(harness.store().set(harness.session(), &fault_key(swarm), &fault).and(written));
    }
}

fn fault_key(swarm: &Swarm) -> String {
    format!("swarm.unsaved.{}", swarm.number)
}

/// The report in at most `bytes`, after a note if `output_path` lacks it.
pub(crate) fn inline(harness: &Harness, swarm: &Swarm, bytes: usize) -> String {
    let fault = harness.warn_once(harness.store().get::<Option<String>>(harness.session(), &fault_key(swarm)));
    let note =
        fault.flatten().flatten().map(|fault| format!("<note>{}</note>\n", body(&fault, TAGS))).unwrap_or_default();
    format!("{note}{}", fitted(harness, swarm, bytes.saturating_sub(note.len())))
}

pub(crate) fn full(swarm: &Swarm) -> String {
    let members: String = swarm.members.iter().map(full_entry).collect();
    format!("{}{members}{}", opening(swarm), closing(swarm, usize::MAX))
}

pub(crate) fn full_entry(member: &Member) -> String {
    entry(member, Texts::of(member), usize::MAX)
}

/// The report in at most `bytes`, if its members' attributes fit.
/// Short messages stay whole, and the long ones share the rest evenly.
fn fitted(harness: &Harness, swarm: &Swarm, bytes: usize) -> String {
    let (whole, full_path) = (full(swarm), swarm.report_path(harness));
    if whole.len() <= bytes {
        return whole;
    }
    let note =
        format!("<note>Some text is cut. The full report is {}</note>\n", body(&full_path.to_string_lossy(), TAGS));
    let file = full_path.file_name().unwrap_or_default().to_string_lossy();
    let mut line = opening(swarm).lines().count() + 1;
    let members: Vec<_> = (swarm.members.iter())
        .map(|member| {
            let mark = format!(" [cut: see {file} line {line}]");
            line += full_entry(member).lines().count();
            (member, Texts::of(member), mark)
        })
        .collect();
    let render = |share: usize| {
        let entries: String = members
            .iter()
            .map(|(member, texts, mark)| entry(member, texts.cut(share, mark), share.max(SHORTEST_ITEM)))
            .collect();
        format!("{}{note}{entries}{}", opening(swarm), closing(swarm, SHARED_FILES_SHOWN))
    };
    let shares: Vec<_> = (0..bytes).collect();
    render(shares.partition_point(|&share| render(share).len() <= bytes).saturating_sub(1))
}

/// The texts of a member that can be long, already escaped.
#[derive(Clone)]
struct Texts {
    error: String,
    answer: String,
    change: String,
}

impl Texts {
    fn of(member: &Member) -> Self {
        Self {
            error: body(member.state.stop().map_or("", |stop| &stop.detail), TAGS),
            answer: body(&member.answer, TAGS),
            change: body(&member.change.as_ref().map(Change::summary).unwrap_or_default(), TAGS),
        }
    }

    /// The mark goes on the last text that is cut.
    fn cut(&self, share: usize, mark: &str) -> Self {
        let change = start_of(&self.change, share);
        if self.error.len() + self.answer.len() <= share + mark.len() {
            return Self { change, ..self.clone() };
        }
        let error_room = self.error.len().min(share - self.answer.len().min(share / 2));
        let (error, answer) = (start_of(&self.error, error_room), start_of(&self.answer, share - error_room));
        if answer.is_empty() && !self.error.is_empty() {
            Self { error: error + mark, answer, change }
        } else {
            Self { error, answer: answer + mark, change }
        }
    }
}

fn start_of(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

fn opening(swarm: &Swarm) -> String {
    let description = attribute(&one_line(&swarm.description, 200));
    format!("<swarm id=\"{}\" description=\"{description}\" status=\"{}\">\n", swarm.id(), swarm.status())
}

fn entry(member: &Member, Texts { error, answer, change }: Texts, item_bytes: usize) -> String {
    let Member { agent, state, turns, usage, .. } = member;
    let stop = state.stop();
    let attributes = [
        ("id", Some(agent.to_string())),
        ("item", member.item.as_ref().map(|item| start_of(&one_line(item, usize::MAX), item_bytes))),
        ("state", Some(state.name().into())),
        ("reason", stop.map(|stop| stop.reason.to_string())),
        ("resets", stop.and_then(|stop| stop.resets_at).map(time_of_day)),
        ("hurried", member.hurried.then(|| "told to wrap up".into())),
        ("change", member.change.as_ref().map(|change| change.fate.to_string())),
        ("branch", member.change.as_ref().filter(|change| change.is_unapplied()).map(|change| change.branch.clone())),
        ("model", Some(member.model.model.to_string())),
        ("duration", Some(format!("{:.1}s", member.duration_ms as f64 / 1000.0))),
        ("turns", Some(turns.to_string())),
        ("tokens", Some(usage.tokens().to_string())),
        ("cost", Some(format!("${:.4}", usage.cost))),
    ];
    let mut entry = String::from("<member");
    for (name, value) in attributes {
        entry.extend(value.map(|value| format!(" {name}=\"{}\"", attribute(&value))));
    }
    entry += ">\n";
    let _ = match (state, answer.is_empty()) {
        (State::Done, _) => writeln!(entry, "{answer}"),
        (_, true) => writeln!(entry, "<error>{error}</error>"),
        (_, false) => writeln!(entry, "<error>{error}</error>\n<partial_answer>\n{answer}\n</partial_answer>"),
    };
    if member.change.is_some() {
        let _ = writeln!(entry, "<change>{change}</change>");
    }
    entry + "</member>\n"
}

fn closing(swarm: &Swarm, shared_shown: usize) -> String {
    let (tally, usage) = (swarm.tally(), swarm.usage());
    let turns: u32 = swarm.members.iter().map(|member| member.turns).sum();
    let mut closing =
        format!("<totals>{tally}; {turns} turns, {} tokens, ${:.4}</totals>\n", usage.tokens(), usage.cost);
    let shared = swarm.shared_files();
    for (path, agents) in shared.iter().take(shared_shown) {
        let path = attribute(&path.strip_prefix(&swarm.cwd).unwrap_or(path).to_string_lossy());
        let agents = one_line(
            &agents.iter().map(|agent| agent.0.as_str()).collect::<Vec<_>>().join(", "),
            shared_shown.saturating_mul(5),
        );
        let _ =
            writeln!(closing, "<shared_file path=\"{path}\">written by more than one member: {agents}</shared_file>");
    }
    if shared.len() > shared_shown {
        let _ =
            writeln!(closing, "<note>The full report lists {} more shared files.</note>", shared.len() - shared_shown);
    }
    if swarm.stranded() > 0 {
        let _ = writeln!(
            closing,
            "<note>The working tree lacks the change of {}. Merge it from the branch, or resume the member to have it redone.</note>",
            count(swarm.stranded(), "done member")
        );
    }
    let by_user = |member: &Member| {
        member.state.stop().is_some_and(|stop| matches!(stop.reason, Reason::Cancelled | Reason::Interrupted))
    };
    if swarm.members.iter().any(by_user) {
        closing += "<note>The user stopped this swarm. Do not start it again unless they ask; they can with /swarm-resume.</note>\n";
    } else if tally.done < tally.total() {
        closing += "<note>Members that are not done keep their conversations: continue them with resume_agent_ids, or the user can with /swarm-resume.</note>\n";
    }
    closing + "</swarm>"
}
