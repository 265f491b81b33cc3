//! Announces facts in one order and drops none: each is stored first, and readers follow the store.

use std::collections::VecDeque;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::clock::Clock;
use crate::control::{Hold, Standing};
use crate::store::{Json, Store};
use crate::{AgentId, ModelId, Result, SessionId, ToolCall, Usage};

/// A fact's place in the order. Zero comes before them all.
pub type Seq = i64;

/// Stored as JSON: a released variant or field is never renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fact", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fact {
    WorkerStarted {
        agent: AgentId,
        kind: String,
        label: String,
    },
    /// `answer` is the start of its last message.
    WorkerEnded {
        agent: AgentId,
        state: String,
        reason: Option<String>,
        answer: String,
    },
    Spent {
        agent: AgentId,
        model: ModelId,
        usage: Usage,
    },
    /// `subject` is the start of its command or path.
    CallDenied {
        agent: AgentId,
        tool: String,
        subject: String,
        reason: String,
    },
    GrantUsed {
        agent: AgentId,
        tool: String,
        grant: String,
    },
    /// A call has been put to the user. `level` names the policy that asks.
    AskOpened {
        agent: AgentId,
        call: ToolCall,
        level: String,
        why: String,
    },
    /// `decision` is `approved`, `rejected`, `cancelled` (nobody answered) or `error`.
    AskClosed {
        agent: AgentId,
        call_id: String,
        decision: String,
        for_session: bool,
        feedback: Option<String>,
    },
    /// Nobody answered, so the call is about to be denied. `shown` is all that the user would have seen of it, and
    /// [`Permissions::approve_once`](crate::services::Permissions::approve_once) takes `key`.
    AskUnanswered {
        agent: AgentId,
        call: ToolCall,
        shown: String,
        why: String,
        key: String,
        /// The agent works in a copy of the user's tree, and the approval is for it alone.
        in_copy: bool,
    },
    /// A call that names these as its output has succeeded. Those in the session's folder are relative to it.
    FilesChanged {
        agent: AgentId,
        files: Vec<String>,
    },
    /// A process has taken the session up again, so whatever the last one was doing ended with its last fact.
    Reopened,
    /// The agent has gone on, on the strength of `assumption`.
    QuestionAsked {
        agent: AgentId,
        question: String,
        assumption: String,
    },
    /// Of the main agent. `automatic` when nobody typed what started it.
    RunStarted {
        automatic: bool,
    },
    /// `answer` is the start of the last thing that it said.
    RunEnded {
        answer: String,
        error: Option<String>,
    },
    HoldChanged {
        hold: Option<Hold>,
    },
    DriverChanged(Standing),
    /// The whole tree is idle, and the user has been told why. `kinds`, such as `goal.completed`, are gravest first.
    Notified {
        kinds: Vec<String>,
        title: String,
        body: String,
    },
    TaskStarted {
        task: String,
        description: String,
    },
    TaskEnded {
        task: String,
        description: String,
        state: String,
        reason: Option<String>,
    },
    /// An isolated member's change is now in the user's tree. `files` are relative to the repository's root.
    ChangeApplied {
        agent: AgentId,
        branch: String,
        files: Vec<String>,
    },
    /// An isolated member's change clashes with the user's tree in `files`, and is kept whole on `branch`.
    ChangeConflicted {
        agent: AgentId,
        label: String,
        branch: String,
        files: Vec<String>,
    },
    /// `reins undo` takes `id`. `before` says what was about to happen.
    SnapshotTaken {
        id: String,
        before: String,
    },
    /// Announced by a newer release.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Clone)]
pub struct Bus {
    pub(crate) store: Store,
    pub(crate) session: SessionId,
    clock: Clock,
    published: watch::Sender<()>,
}

impl Bus {
    pub fn new(store: Store, session: SessionId, clock: Clock) -> Self {
        Self { store, session, clock, published: watch::Sender::new(()) }
    }

    /// It [insists](Store::insist).
    pub fn publish(&self, fact: &Fact) -> Result<()> {
        let (bus, fact) = (self.clone(), fact.clone());
        self.store.insist(move || bus.publish_with(&fact, |_, _| Ok(())))
    }

    /// Stores `fact` in one transaction with the change that it announces.
    pub fn publish_with(
        &self,
        fact: &Fact,
        change: impl FnOnce(&Connection, Seq) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.store.transaction(|db| {
            let mut insert = db.prepare_cached("INSERT INTO facts (session, at_ms, fact) VALUES (?, ?, ?)")?;
            change(db, insert.insert((&self.session, self.clock.now().as_millisecond(), Json(fact)))?)
        })?;
        self.published.send_replace(());
        Ok(())
    }

    /// The place of the session's latest fact.
    pub fn head(&self) -> Result<Seq> {
        let sql = "SELECT coalesce(max(seq), 0) FROM facts WHERE session = ?";
        self.store.with(|db| db.prepare_cached(sql)?.query_row([&self.session], |row| row.get(0)))
    }

    /// Changes whenever this process publishes a fact.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.published.subscribe()
    }

    /// Reads the session's facts that come after `seq`, past and future.
    pub fn read_after(&self, seq: Seq) -> Reader {
        Reader { bus: self.clone(), published: self.published.subscribe(), after: seq, fetched: VecDeque::new() }
    }
}

pub struct Reader {
    bus: Bus,
    published: watch::Receiver<()>,
    after: Seq,
    fetched: VecDeque<Event>,
}

impl Reader {
    /// Waits for the next fact. Safe to cancel.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.try_next()? {
                return Ok(event);
            }
            self.published.changed().await.expect("the reader holds the sender");
        }
    }

    /// The next fact, if it has been published.
    pub fn try_next(&mut self) -> Result<Option<Event>> {
        if self.fetched.is_empty() {
            let sql = "SELECT seq, at_ms, fact FROM facts WHERE session = ? AND seq > ? ORDER BY seq LIMIT 256";
            self.fetched = self.bus.store.with(|db| {
                let mut query = db.prepare_cached(sql)?;
                let events = query.query_map((&self.bus.session, self.after), |row| {
                    let (seq, at_ms, Json(fact)) = row.try_into()?;
                    Ok(Event { seq, at: Timestamp::from_millisecond(at_ms).unwrap_or_default(), fact })
                })?;
                events.collect()
            })?;
        }
        Ok(self.fetched.pop_front().inspect(|event| self.after = event.seq))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(n: usize) -> Fact {
        Fact::WorkerEnded {
            agent: AgentId(format!("agent-{n}")),
            state: "done".into(),
            reason: None,
            answer: String::new(),
        }
    }

    #[tokio::test]
    async fn a_slow_reader_gets_every_fact_of_its_session_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let [ours, theirs] = ["a", "b"].map(|id| Bus::new(store.clone(), SessionId(id.into()), Clock::default()));
        let mut reader = ours.read_after(0);
        for n in 0..600 {
            ours.publish(&ended(n)).unwrap();
            theirs.publish(&ended(0)).unwrap();
        }
        for n in 0..600 {
            assert_eq!(reader.next().await.unwrap().fact, ended(n));
        }
        let (live, ()) = tokio::join!(reader.next(), async { ours.publish(&ended(600)).unwrap() });
        assert_eq!(live.unwrap().fact, ended(600));
    }
}
