//! An item, and the answers that it takes. These are stored as JSON: a released variant or field is never renamed.

use jiff::Timestamp;
use reins_core::budget::Budget;
use reins_core::control::Standing;
use reins_core::text::one_line;
use reins_core::{AgentId, Error, Result, SessionId};
use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST_ANSWER: usize = 32 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Item {
    pub number: i64,
    pub session: SessionId,
    #[serde(flatten)]
    pub subject: Subject,
    /// How often it has happened.
    pub count: u32,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub stage: Stage,
    pub answer: Option<Answer>,
    /// Why the last answer could not be carried out.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    /// As in [`AskUnanswered`](reins_core::bus::Fact::AskUnanswered).
    Refusal {
        agent: AgentId,
        tool: String,
        input: Value,
        shown: String,
        why: String,
        key: String,
        in_copy: bool,
    },
    /// With no assumption, it was meant to be asked at once, and nobody was there.
    Question {
        agent: AgentId,
        question: String,
        assumption: Option<String>,
    },
    Conflict {
        agent: AgentId,
        label: String,
        branch: String,
        files: Vec<String>,
    },
    Stop(Standing),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Open,
    /// It came right with no answer, as a quota stop does.
    Lapsed,
    /// The session's owner has yet to act on it.
    Answered,
    /// The agent is woken to be told.
    Owed,
    /// The agent is told when it next runs anyway.
    Aside,
    Done,
}

impl ToSql for Stage {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned().to_sql(slot)
    }
}

impl FromSql for Stage {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map_err(FromSqlError::other)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Answer {
    /// That exact call, once.
    Approve,
    /// The assumption stands.
    Accept,
    /// Words for the agent.
    Reply {
        text: String,
    },
    /// `limits` replace those of their kinds.
    Resume {
        limits: Budget,
    },
    Cancel,
    Dismiss,
}

impl Answer {
    pub(crate) fn in_brief(&self) -> String {
        match self {
            Self::Approve => "approved once".into(),
            Self::Accept => "accepted".into(),
            Self::Reply { text } => format!("answered \"{}\"", one_line(text, 100)),
            Self::Resume { limits } if limits.is_empty() => "resumed".into(),
            Self::Resume { limits } => format!("resumed with {limits}"),
            Self::Cancel => "cancelled".into(),
            Self::Dismiss => "dismissed".into(),
        }
    }

    /// Whether the session has anything to do about it.
    pub(super) fn matters_to(&self, subject: &Subject) -> bool {
        *self != Self::Dismiss || matches!(subject, Subject::Refusal { .. })
    }
}

impl Subject {
    pub(crate) fn agent(&self) -> Option<&AgentId> {
        match self {
            Self::Refusal { agent, .. } | Self::Question { agent, .. } | Self::Conflict { agent, .. } => Some(agent),
            Self::Stop(_) => None,
        }
    }

    pub(super) fn is_out_of_budget(&self) -> bool {
        matches!(self, Self::Stop(stop) if stop.state == "budget_limited")
    }
}

impl Item {
    /// Whether it can take `answer`.
    pub fn check(&self, answer: &Answer) -> Result<()> {
        let number = self.number;
        if self.stage != Stage::Open {
            let how = self.answer.as_ref().map_or("it came right by itself".into(), Answer::in_brief);
            return Err(Error::refused(format!("item {number} is closed: {how}")));
        }
        let fault = |cause: &str| Err(Error::usage(format!("item {number} {cause}")).help(self.choices("")));
        match (&self.subject, answer) {
            (_, Answer::Reply { text }) if text.trim().is_empty() => fault("needs some words as its answer"),
            (_, Answer::Reply { text }) if text.len() > LONGEST_ANSWER => {
                Err(Error::usage(format!("the answer is over {} KiB", LONGEST_ANSWER / 1024))
                    .help("put it in a file, and name the file"))
            }
            (subject, Answer::Resume { limits }) if subject.is_out_of_budget() && limits.is_empty() => {
                fault("has spent its budget, so it needs a larger one")
            }
            (_, Answer::Reply { .. } | Answer::Dismiss)
            | (Subject::Refusal { .. }, Answer::Approve)
            | (Subject::Question { assumption: Some(_), .. }, Answer::Accept)
            | (Subject::Stop(_), Answer::Resume { .. } | Answer::Cancel) => Ok(()),
            _ => fault("does not take that answer"),
        }
    }
}
