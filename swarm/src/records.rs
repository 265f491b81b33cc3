//! Swarms in the store.

use reins_core::bus::Fact;
use reins_core::store::Json;
use reins_core::text::one_line;
use reins_core::{AgentId, Error, ErrorKind, Harness, Result, SessionId};
use rusqlite::{Connection, OptionalExtension, ToSql};

use crate::{Fate, Member, State, Swarm, isolation};

pub(crate) const MIGRATIONS: &[&str] = &["
    CREATE TABLE swarms (
        session  TEXT NOT NULL,
        number   INTEGER NOT NULL,
        -- The key of the tool call that launched it, if one did.
        call     TEXT,
        -- Whether its report has been handed over since it last ran.
        reported INTEGER NOT NULL,
        swarm    TEXT NOT NULL,
        PRIMARY KEY (session, number)
    );
    CREATE TABLE members (
        session  TEXT NOT NULL,
        agent    TEXT NOT NULL,
        swarm    INTEGER NOT NULL,
        position INTEGER NOT NULL,
        state    TEXT NOT NULL,
        member   TEXT NOT NULL,
        PRIMARY KEY (session, agent, swarm)
    );
    CREATE INDEX members_by_swarm ON members (session, swarm, position);
"];

/// A member is left behind once its agent has been given a new prompt in a later swarm.
const IS_CURRENT: &str = "NOT EXISTS (SELECT 1 FROM members later WHERE later.session = m.session AND later.agent = m.agent AND later.swarm > m.swarm)";

/// Stores a new swarm, giving it its number and each member without an agent id a new one.
pub(crate) fn insert(harness: &Harness, swarm: &mut Swarm, call: Option<&str>) -> Result<()> {
    let session = harness.session();
    harness.store().transaction(|db| {
        let count = |sql| db.query_row(sql, [session], |row| row.get::<_, u32>(0));
        swarm.number = 1 + count("SELECT count(*) FROM swarms WHERE session = ?")?;
        let mut agents = count("SELECT count(DISTINCT agent) FROM members WHERE session = ?")?;
        db.execute("INSERT INTO swarms VALUES (?, ?, ?, 0, ?)", (session, swarm.number, call, Json(&*swarm)))?;
        let mut insert = db.prepare_cached("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?)")?;
        for (position, member) in (0_u32..).zip(&mut swarm.members) {
            if member.agent.0.is_empty() {
                agents += 1;
                member.agent = AgentId(format!("agent-{agents}"));
            }
            let branch = isolation::branch_for(harness, member);
            if let Some(change) = member.change.as_mut().filter(|change| change.branch.is_empty()) {
                change.branch = branch;
            }
            insert.execute((session, &member.agent, swarm.number, position, member.state.name(), Json(&*member)))?;
        }
        Ok(())
    })
}

fn update(db: &Connection, session: &SessionId, swarm: u32, member: &Member) -> rusqlite::Result<()> {
    let mut update =
        db.prepare_cached("UPDATE members SET state = ?, member = ? WHERE session = ? AND agent = ? AND swarm = ?")?;
    update.execute((member.state.name(), Json(member), session, &member.agent, swarm)).map(drop)
}

pub(crate) fn save<'a>(harness: &Harness, swarm: u32, members: impl IntoIterator<Item = &'a Member>) -> Result<()> {
    let (owner, members): (_, Vec<_>) = (harness.clone(), members.into_iter().cloned().collect());
    harness.store().insist(move || {
        owner.store().transaction(|db| members.iter().try_for_each(|member| update(db, owner.session(), swarm, member)))
    })
}

/// Stores an order to stop a swarm, or only one of its members, before the user is told that it was taken.
/// Otherwise a restart before they have stopped would carry on with them.
pub(crate) fn abort_unfinished(harness: &Harness, swarm: u32, only: Option<&AgentId>, state: State) -> Result<()> {
    let sql = "UPDATE members SET state = ?4, member = json_set(member, '$.state', json(?5))
        WHERE session = ?1 AND swarm = ?2 AND agent = coalesce(?3, agent) AND state IN ('pending', 'running', 'parked')";
    harness.store().insist_on(sql, (harness.session().clone(), swarm, only.cloned(), state.name(), Json(state)))
}

/// Saves a member that has just started or ended, and says so on the bus.
pub(crate) fn announce(harness: &Harness, swarm: u32, member: &Member) -> Result<()> {
    let agent = member.agent.clone();
    let fact = match &member.state {
        State::Running => Fact::WorkerStarted { agent, kind: member.kind.clone(), label: label(member) },
        ended => Fact::WorkerEnded {
            agent,
            state: ended.name().into(),
            reason: ended.stop().map(|stop| stop.reason.to_string()),
            answer: member.answer.chars().take(2000).collect(),
        },
    };
    save_announcing(harness, swarm, member, &fact)
}

pub(crate) fn save_announcing(harness: &Harness, swarm: u32, member: &Member, fact: &Fact) -> Result<()> {
    let (owner, member, fact) = (harness.clone(), member.clone(), fact.clone());
    harness.store().insist(move || owner.bus().publish_with(&fact, |db, _| update(db, owner.session(), swarm, &member)))
}

pub(crate) fn label(member: &Member) -> String {
    one_line(member.item.as_ref().unwrap_or(&member.prompt), 60)
}

pub(crate) fn set_reported(harness: &Harness, swarm: u32, reported: bool) -> Result<()> {
    let sql = "UPDATE swarms SET reported = ? WHERE session = ? AND number = ?";
    harness.store().insist_on(sql, (reported, harness.session().clone(), swarm))
}

/// The session's swarms that meet `condition`, newest first. In it, `s` is the swarm and `?2` is `value`.
fn select(harness: &Harness, condition: &str, value: &dyn ToSql, limit: u32) -> Result<Vec<Swarm>> {
    let sql = format!("SELECT swarm FROM swarms s WHERE session = ?1 AND ({condition}) ORDER BY number DESC LIMIT ?3");
    harness.store().with(|db| {
        let mut members =
            db.prepare_cached("SELECT member FROM members WHERE session = ? AND swarm = ? ORDER BY position")?;
        let mut swarms = db.prepare_cached(&sql)?;
        let found = swarms.query_map((harness.session(), value, limit), |row| {
            let Json(swarm): Json<Swarm> = row.get(0)?;
            let members =
                members.query_map((harness.session(), swarm.number), |row| row.get(0).map(|Json(member)| member))?;
            Ok(Swarm { members: members.collect::<Result<_, _>>()?, ..swarm })
        })?;
        found.collect()
    })
}

pub(crate) fn launched_by(harness: &Harness, call: &str) -> Result<Option<Swarm>> {
    Ok(select(harness, "call = ?2", &call, 1)?.pop())
}

pub(crate) fn numbered(harness: &Harness, number: u32) -> Result<Swarm> {
    let gone = || Error::new(ErrorKind::Storage, format!("the store has no swarm-{number}")).help("start it again");
    select(harness, "number = ?2", &number, 1)?.pop().ok_or_else(gone)
}

pub(crate) fn recent(harness: &Harness, limit: u32) -> Result<Vec<Swarm>> {
    select(harness, "?2", &true, limit)
}

pub(crate) fn unreported(harness: &Harness) -> Result<Vec<Swarm>> {
    select(harness, "reported = ?2", &false, u32::MAX)
}

/// The newest swarm that has a member left to finish or a change to apply, or whose report was never handed over.
pub fn latest_unfinished(harness: &Harness) -> Result<Option<Swarm>> {
    latest_unfinished_but(harness, &[])
}

pub(crate) fn latest_unfinished_but(harness: &Harness, numbers: &[u32]) -> Result<Option<Swarm>> {
    let (done, waiting) = (State::Done.name(), Fate::Waiting);
    let is_left = format!("m.state != '{done}' OR m.member ->> '$.change.fate' = '{waiting}'");
    let members =
        format!("SELECT 1 FROM members m WHERE m.session = ?1 AND m.swarm = s.number AND ({is_left}) AND {IS_CURRENT}");
    let condition = format!("number NOT IN (SELECT value FROM json_each(?2)) AND (NOT reported OR EXISTS ({members}))");
    Ok(select(harness, &condition, &Json(numbers), 1)?.pop())
}

/// Whether `agent` has had no new prompt since the one in this swarm.
pub(crate) fn is_current(harness: &Harness, swarm: u32, agent: &AgentId) -> Result<bool> {
    Ok(latest_of(harness, agent)?.is_some_and(|(latest, _)| latest == swarm))
}

/// An agent's latest assignment, and the number of its swarm.
pub(crate) fn latest_of(harness: &Harness, agent: &AgentId) -> Result<Option<(u32, Member)>> {
    let sql = "SELECT swarm, member FROM members WHERE session = ? AND agent = ? ORDER BY swarm DESC LIMIT 1";
    harness.store().with(|db| {
        let found = db.prepare_cached(sql)?.query_row((harness.session(), agent), |row| row.try_into());
        Ok(found.optional()?.map(|(swarm, Json(member))| (swarm, member)))
    })
}
