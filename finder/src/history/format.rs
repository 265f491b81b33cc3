//! What each agent writes: how to know its files, and where the user's words are in them.

use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Serialize;

use super::Session;
use super::record::Record;

const HEAD_BYTES: usize = 256;

/// The program whose format a history is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Pi,
    Claude,
    Codex,
    Kimi,
    /// Lines with a `role` and a `content`.
    #[default]
    Other,
}

/// A record in the user's role. Its text may yet prove to be a machine's.
pub(super) struct Said<'a> {
    pub(super) parts: Vec<String>,
    pub(super) id: &'a str,
    pub(super) time: Option<Timestamp>,
    /// Codex's note of what the model was sent, which counts only in a file with no note of what was typed.
    pub(super) second_hand: bool,
}

impl Agent {
    pub(crate) const KNOWN: [Self; 4] = [Self::Pi, Self::Claude, Self::Codex, Self::Kimi];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Kimi => "kimi",
            Self::Other => "other",
        }
    }

    pub(crate) fn named(word: &str) -> Option<Self> {
        Self::KNOWN.into_iter().find(|agent| agent.name().eq_ignore_ascii_case(word))
    }

    /// Messages tell too, since a header may be torn.
    pub(super) fn that_wrote(record: &Record) -> Option<Self> {
        Some(match record.word("type") {
            "session" if record.has("id") || record.has("cwd") => Self::Pi,
            "message" if record.inner("message").has("role") => Self::Pi,
            // pi-subagents' copy of a child's conversation.
            _ if record.has("recordType") && record.has("runId") => Self::Pi,
            "session_meta" | "event_msg" | "response_item" if record.has("payload") => Self::Codex,
            "metadata" if record.has("protocol_version") => Self::Kimi,
            "turn.prompt" | "turn.steer" => Self::Kimi,
            "user" | "assistant" if record.has("message") => Self::Claude,
            "summary" if record.has("leafUuid") => Self::Claude,
            "file-history-snapshot" => Self::Claude,
            _ if record.has("role") && record.has("content") => Self::Other,
            kind if !kind.is_empty() && record.has("sessionId") => Self::Claude,
            _ => return None,
        })
    }

    /// Rules out most of a history without parsing it. Within a JSON string a quote is escaped, so text cannot
    /// pass for one of these marks.
    pub(super) fn may_matter(self, line: &[u8]) -> bool {
        macro_rules! has {
            ($text:expr, $mark:literal) => {{
                static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new($mark));
                MARK.find_iter($text).any(|at| !$text[..at].ends_with(b"\\"))
            }};
        }
        // Most lines say early what they are, which spares reading the rest.
        let head = &line[..line.len().min(HEAD_BYTES)];
        match self {
            Self::Pi if has!(head, r#""role":"toolResult""#) => false,
            Self::Codex if has!(head, r#""function_call_output""#) => false,
            Self::Kimi if has!(head, r#""type":"context."#) => false,
            _ if has!(head, r#""role":"assistant""#) => false,
            Self::Pi => has!(line, r#""user""#) || has!(head, r#""subagent-"#),
            Self::Claude if has!(line, r#""user""#) => !has!(line, r#""tool_result""#) || has!(line, r#""text":"#),
            Self::Claude => has!(line, r#""queued_command""#),
            Self::Codex => has!(line, r#""user"#) || has!(line, r#""UserMessage""#),
            Self::Kimi => has!(line, r#""turn."#),
            Self::Other => has!(line, r#""user""#) || has!(line, r#""User""#) || has!(line, r#""USER""#),
        }
    }

    /// Notes in `session` what the record tells of it.
    pub(super) fn read<'a>(self, record: &Record<'a>, session: &mut Session) -> Option<Said<'a>> {
        let (parts, second_hand) = match self {
            Self::Pi => (pi(record, session)?, false),
            Self::Claude => (claude(record, session)?, false),
            Self::Codex => codex(record, session)?,
            Self::Kimi => (kimi(record, session)?, false),
            Self::Other => (record.word("role").eq_ignore_ascii_case("user").then(|| record.texts("content"))?, false),
        };
        let id = ["uuid", "id", "promptId"].into_iter().find_map(|key| record.get(key)).unwrap_or_default();
        let time = ["timestamp", "time", "created_at"].into_iter().find_map(|key| record.time(key));
        Some(Said { parts, id, time, second_hand })
    }
}

fn pi(record: &Record, session: &mut Session) -> Option<Vec<String>> {
    match record.word("type") {
        "message" => {
            let message = record.inner("message");
            return (message.word("role") == "user").then(|| message.texts("content"));
        }
        "session" => session.take_header(record),
        // pi-subagents names a child `subagent-<type>-<uuid>-<number>`.
        "session_info" => {
            let name = record.word("name");
            session.is_subagent |= name.starts_with("subagent-") && name.matches('-').count() >= 6;
        }
        _ => session.is_subagent |= record.has("recordType") && record.has("runId"),
    }
    None
}

fn claude(record: &Record, session: &mut Session) -> Option<Vec<String>> {
    if session.workspace.is_none() {
        (session.id, session.workspace) = (record.get("sessionId"), record.get("cwd"));
    }
    if record.has("isSidechain") {
        // Older versions kept a subagent's records in its parent's file, with no id.
        session.is_subagent |= record.has("agentId") && session.messages.is_empty();
        return None;
    }
    let is_typed = |record: &Record| {
        !["isMeta", "isCompactSummary"].into_iter().any(|flag| record.has(flag))
            && record.word("promptSource") != "system"
            && matches!(record.inner("origin").word("kind"), "" | "human" | "user")
    };
    match record.word("type") {
        "user" if is_typed(record) => Some(record.inner("message").texts("content")),
        // What the user typed while the agent was working.
        "attachment" => {
            let queued = record.inner("attachment");
            (queued.word("type") == "queued_command" && queued.word("commandMode") == "prompt" && is_typed(&queued))
                .then(|| queued.texts("prompt"))
        }
        _ => None,
    }
}

fn codex(record: &Record, session: &mut Session) -> Option<(Vec<String>, bool)> {
    let payload = record.inner("payload");
    match (record.word("type"), payload.word("type")) {
        ("event_msg", "user_message") => Some((payload.texts("message"), false)),
        ("event_msg", "item_completed") => {
            let item = payload.inner("item");
            (item.word("type") == "UserMessage").then(|| (item.texts("content"), false))
        }
        ("response_item", _) if payload.word("role") == "user" => Some((payload.texts("content"), true)),
        // A fork's second header is its parent's.
        ("session_meta", _) if session.id.is_none() => {
            session.take_header(&payload);
            session.is_subagent = payload.inner("source").has("subagent");
            session.retells = payload.get("forked_from_id").filter(|_| !payload.has("history_base"));
            None
        }
        _ => None,
    }
}

fn kimi(record: &Record, session: &mut Session) -> Option<Vec<String>> {
    match record.word("type") {
        "turn.prompt" | "turn.steer" => {
            session.is_subagent |= !matches!(record.word("agentId"), "" | "main");
            (record.inner("origin").word("kind") == "user").then(|| record.texts("input"))
        }
        _ => None,
    }
}
