//! From facts to items. Each fact is looked at once, since the cursor moves in the same transaction.

use reins_core::bus::{Fact, Seq};
use reins_core::store::Json;
use reins_core::{Result, SessionId, ToolCall};
use rusqlite::Connection;

use super::Subject;
use crate::Records;
use crate::records::fact_is_one_of;

const KINDS: [&str; 5] = ["ask_unanswered", "question_asked", "change_conflicted", "change_applied", "driver_changed"];
/// Other extensions' tool for asking at once.
const ASKING_TOOL: &str = "ask_user_question";

/// What a fact means for the item with its key: `None` is that it has come right.
fn meaning(fact: Fact) -> Option<(String, Option<Subject>)> {
    Some(match fact {
        Fact::AskUnanswered { agent, call, shown, .. } if call.tool == ASKING_TOOL => {
            let question = questions_in(&call).unwrap_or(shown);
            (question_key(&question), Some(Subject::Question { agent, question, assumption: None }))
        }
        Fact::AskUnanswered { agent, call: ToolCall { tool, input, .. }, shown, why, key, in_copy } => {
            (format!("call {key}"), Some(Subject::Refusal { agent, tool, input, shown, why, key, in_copy }))
        }
        Fact::QuestionAsked { agent, question, assumption } => {
            (question_key(&question), Some(Subject::Question { agent, question, assumption: Some(assumption) }))
        }
        Fact::ChangeConflicted { agent, label, branch, files } => {
            (format!("branch {branch}"), Some(Subject::Conflict { agent, label, branch, files }))
        }
        Fact::ChangeApplied { branch, .. } => (format!("branch {branch}"), None),
        Fact::DriverChanged(standing) => {
            (format!("{} {}", standing.driver, standing.id), standing.needs_user.then_some(Subject::Stop(standing)))
        }
        _ => return None,
    })
}

pub(crate) fn concerns_inbox(fact: Fact) -> bool {
    meaning(fact).is_some()
}

/// Letter case, spacing and the closing mark make no new question.
pub(crate) fn question_key(question: &str) -> String {
    let words: Vec<_> = question.trim_end_matches(['?', '.', '？', ' ', '\n']).split_whitespace().collect();
    format!("question {}", words.join(" ").to_lowercase())
}

fn questions_in(call: &ToolCall) -> Option<String> {
    let several = call.input["questions"].as_array().into_iter().flatten();
    let texts: Vec<_> = several.filter_map(|one| one["question"].as_str()).chain(call.text("question")).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

impl Records {
    pub(crate) fn file_new_items(&self) -> Result<()> {
        let range = |db: &Connection| {
            let sql = "SELECT seq, (SELECT coalesce(max(seq), 0) FROM facts) FROM inbox_cursor";
            db.prepare_cached(sql)?.query_row([], |row| <(Seq, Seq)>::try_from(row))
        };
        if self.store.with(range).is_ok_and(|(done, head)| done == head) {
            return Ok(());
        }
        let sql = format!("SELECT session, at_ms, fact FROM facts WHERE seq > ? AND {}", fact_is_one_of(&KINDS));
        self.store.transaction(|db| {
            let ((done, head), mut query) = (range(db)?, db.prepare_cached(&format!("{sql} ORDER BY seq"))?);
            for row in query.query_map([done], |row| row.try_into())? {
                let (session, at_ms, Json(fact)) = row?;
                meaning(fact).map_or(Ok(()), |(key, subject)| file(db, &session, &key, subject, at_ms))?;
            }
            db.prepare_cached("UPDATE inbox_cursor SET seq = ?")?.execute([head]).map(drop)
        })
    }
}

fn file(db: &Connection, session: &SessionId, key: &str, subject: Option<Subject>, at: i64) -> rusqlite::Result<()> {
    let Some(subject) = subject else {
        let lapse = "UPDATE inbox SET stage = 'lapsed' WHERE session = ? AND key = ? AND stage = 'open'";
        return db.prepare_cached(lapse)?.execute((session, key)).map(drop);
    };
    // An item that has been answered is left as it is, so that its answer is neither lost nor used again.
    let merge = "UPDATE inbox SET stage = 'open', subject = ?3, count = count + 1, last_ms = ?4
                 WHERE number = (SELECT max(number) FROM inbox WHERE session = ?1 AND key = ?2)
                 AND stage IN ('open', 'lapsed')";
    let row = (session, key, Json(subject), at);
    if db.prepare_cached(merge)?.execute((row.0, row.1, &row.2, row.3))? == 0 {
        db.prepare_cached("INSERT INTO inbox VALUES (NULL, ?1, ?2, ?3, 1, ?4, ?4, 'open', NULL, NULL)")?
            .execute(row)?;
    }
    Ok(())
}
