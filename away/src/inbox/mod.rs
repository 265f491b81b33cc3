//! What waits for the user: refused calls, questions, conflicts and stops.
//!
//! Items are filed from facts, by whichever process looks first. An answer is only recorded here. The session's owner
//! carries it out, at once or when the session is next opened.

mod conflict;
pub(crate) mod delivery;
mod filing;
mod item;
pub(crate) mod menu;
mod view;

use reins_core::store::Json;
use reins_core::{Error, Harness, Result, SessionId};
use rusqlite::{Params, Row};

pub(crate) use self::filing::{concerns_inbox, question_key};
pub use self::item::{Answer, Item, Stage, Subject};
pub use self::view::listing;
use crate::control::Order;
use crate::records::time;
use crate::{Away, Records};

impl Records {
    /// Of one session or of all, oldest first.
    pub fn open_items(&self, session: Option<&SessionId>) -> Result<Vec<Item>> {
        self.file_new_items()?;
        self.items("stage = 'open' AND (?1 IS NULL OR session = ?1)", [session])
    }

    pub fn item(&self, number: i64) -> Result<Item> {
        self.file_new_items()?;
        self.items("number = ?", [number])?.pop().ok_or_else(|| {
            Error::usage(format!("the inbox has no item {number}")).help("/inbox and `reins inbox` list them")
        })
    }

    /// Records the answer and, if the session is open, has it carried out. Returns what became of it.
    pub async fn answer(&self, number: i64, answer: &Answer) -> Result<String> {
        let session = self.record_answer(number, answer)?;
        let status = self.order(&session, Order::CarryOutAnswers).await;
        self.fate_of(number, answer, status.is_ok_and(|status| status.state.is_held()))
    }

    fn record_answer(&self, number: i64, answer: &Answer) -> Result<SessionId> {
        let item = self.item(number)?;
        item.check(answer)?;
        let stage = if answer.matters_to(&item.subject) { Stage::Answered } else { Stage::Done };
        let sql = "UPDATE inbox SET stage = ?, answer = ?, trouble = NULL WHERE number = ? AND stage = 'open'";
        match self.store.with(|db| db.execute(sql, (stage, Json(answer), number)))? {
            0 => Err(Error::refused(format!("item {number} has just been closed from elsewhere"))),
            _ => Ok(item.session),
        }
    }

    fn fate_of(&self, number: i64, answer: &Answer, is_held: bool) -> Result<String> {
        let Item { session, stage, trouble, .. } = self.item(number)?;
        let said = format!("Item {number}: {}.", answer.in_brief());
        Ok(match stage {
            Stage::Open => {
                return Err(Error::refused(format!("item {number} stays open: {}", trouble.unwrap_or_default())));
            }
            Stage::Answered if self.is_live(&session) => format!("{said} Its session has not taken it up yet."),
            Stage::Answered => match self.session(&session)?.how_to_open() {
                Some(command) => format!("{said} Its session is closed, and acts on it when opened:\n  {command}"),
                None => format!("{said} Its session is closed, and acts on it if it is resumed."),
            },
            Stage::Owed if is_held => format!("{said} The agent is told after `reins resume`."),
            Stage::Owed => format!("{said} The agent is told as soon as it is idle."),
            Stage::Aside | Stage::Done | Stage::Lapsed => said,
        })
    }

    pub(crate) fn items(&self, condition: &str, values: impl Params) -> Result<Vec<Item>> {
        let sql = format!(
            "SELECT number, session, subject, count, first_ms, last_ms, stage, answer, trouble FROM inbox
             WHERE {condition} ORDER BY number"
        );
        self.store.with(|db| db.prepare_cached(&sql)?.query_map(values, read)?.collect())
    }

    pub(crate) fn count_open(&self, session: Option<&SessionId>) -> Result<usize> {
        let sql = "SELECT count(*) FROM inbox WHERE stage = 'open' AND (?1 IS NULL OR session = ?1)";
        Ok(self.store.with(|db| db.prepare_cached(sql)?.query_row([session], |row| row.get::<_, u32>(0)))? as usize)
    }

    fn set_stage(&self, number: i64, stage: Stage) -> Result<()> {
        self.store.insist_on("UPDATE inbox SET stage = ? WHERE number = ?", (stage, number))
    }
}

impl Away {
    /// As [`Records::answer`], from inside a session.
    pub(crate) async fn answer(&self, harness: &Harness, number: i64, answer: &Answer) -> Result<String> {
        let records = Records::of(harness);
        if harness.require_ownership().is_err() || records.item(number)?.session != *harness.session() {
            return records.answer(number, answer).await;
        }
        records.record_answer(number, answer)?;
        self.carry_out_answers(harness).await?;
        records.fate_of(number, answer, harness.hold().is_some())
    }
}

fn read(row: &Row<'_>) -> rusqlite::Result<Item> {
    let (number, session, Json(subject), count, first, last, stage, answer, trouble) = row.try_into()?;
    let answer = Option::map(answer, |Json(answer)| answer);
    Ok(Item { number, session, subject, count, first_at: time(first), last_at: time(last), stage, answer, trouble })
}
