//! What every request of every agent in a session has cost.

use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::Row;

use crate::bus::{Bus, Fact, Seq};
use crate::{AgentId, ModelId, Result, Usage};

const SUMS: &str =
    "total(input), total(output), total(cache_read), total(cache_write), total(cost), total(estimated) > 0";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// Responses in the conversation: not summaries, and not failures.
    pub turns: u32,
    /// Of all requests, failed ones too.
    pub usage: Usage,
}

#[derive(Clone)]
pub struct Ledger {
    bus: Bus,
    /// The last fact that [`total`](Self::total) has read, and the sum up to it.
    summed: Arc<Mutex<(Seq, Usage)>>,
}

impl Ledger {
    pub fn new(bus: Bus) -> Self {
        Self { bus, summed: Arc::default() }
    }

    /// It [insists](crate::store::Store::insist), and the gate admits no request until it is through.
    pub fn record(&self, agent: &AgentId, model: &ModelId, usage: Usage, answered: bool) -> Result<()> {
        let (ledger, agent, model) = (self.clone(), agent.clone(), model.clone());
        self.bus.store.insist(move || ledger.insert(&agent, &model, usage, answered))
    }

    fn insert(&self, agent: &AgentId, model: &ModelId, usage: Usage, answered: bool) -> Result<()> {
        let fact = Fact::Spent { agent: agent.clone(), model: model.clone(), usage };
        let tokens = [usage.input, usage.output, usage.cache_read, usage.cache_write];
        let [input, output, cache_read, cache_write] = tokens.map(u64::cast_signed);
        self.bus.publish_with(&fact, |db, seq| {
            let mut insert = db.prepare_cached("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            let (session, ModelId { provider, id }, credited) = (&self.bus.session, model, agent.is_main());
            let row = (
                seq,
                session,
                agent,
                provider,
                id,
                answered,
                input,
                output,
                cache_read,
                cache_write,
                usage.cost,
                usage.estimated,
                credited,
            );
            insert.execute(row).map(drop)
        })
    }

    /// What `agent`, or with `None` the whole session, has spent since the fact at `after`.
    pub fn spent(&self, agent: Option<&AgentId>, after: Seq) -> Result<Spend> {
        let whose = if agent.is_some() { "agent = ?2" } else { "?2 IS NULL" };
        let sql = format!("SELECT {SUMS}, total(answered) FROM spend WHERE session = ?1 AND {whose} AND seq > ?3");
        self.bus.store.with(|db| {
            db.prepare_cached(&sql)?.query_row((&self.bus.session, agent, after), |row| {
                Ok(Spend { usage: sums(row)?, turns: row.get::<_, f64>(6)? as u32 })
            })
        })
    }

    /// What the whole session has spent. It reads only the requests since it was last called.
    pub fn total(&self) -> Result<Usage> {
        let sql = format!("SELECT {SUMS}, coalesce(max(seq), ?2) FROM spend WHERE session = ?1 AND seq > ?2");
        let mut summed = self.summed.lock().unwrap_or_else(PoisonError::into_inner);
        let (last, new) = self.bus.store.with(|db| {
            db.prepare_cached(&sql)?.query_row((&self.bus.session, summed.0), |row| Ok((row.get(6)?, sums(row)?)))
        })?;
        *summed = (last, summed.1 + new);
        Ok(summed.1)
    }

    /// Takes the workers' usage that the main session's totals lack. Each request is handed out once.
    pub(crate) fn take_uncredited(&self) -> Result<Vec<(AgentId, ModelId, Usage)>> {
        const WHICH: &str = "spend INDEXED BY spend_to_credit";
        const OWED: &str = "WHERE session = ? AND NOT credited";
        let select =
            format!("SELECT {SUMS}, agent, provider, model FROM {WHICH} {OWED} GROUP BY agent, provider, model");
        self.bus.store.transaction(|db| {
            let mut query = db.prepare_cached(&select)?;
            let owed = query.query_map([&self.bus.session], |row| {
                Ok((row.get(6)?, ModelId { provider: row.get(7)?, id: row.get(8)? }, sums(row)?))
            })?;
            let owed = owed.collect();
            db.prepare_cached(&format!("UPDATE {WHICH} SET credited = 1 {OWED}"))?.execute([&self.bus.session])?;
            owed
        })
    }
}

fn sums(row: &Row<'_>) -> rusqlite::Result<Usage> {
    let tokens = |column| row.get::<_, f64>(column).map(|sum| sum as u64);
    Ok(Usage {
        input: tokens(0)?,
        output: tokens(1)?,
        cache_read: tokens(2)?,
        cache_write: tokens(3)?,
        cost: row.get(4)?,
        estimated: row.get(5)?,
    })
}
