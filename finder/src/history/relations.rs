//! What only other files can tell of a session: its name, and which of its messages are copies.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::Record;
use super::{Agent, Session};

/// Gives each session an id and a workspace, from its place if it states none.
pub(crate) fn name_sessions(sessions: &mut [Session]) {
    let mut indexes = FxHashMap::default();
    for session in sessions {
        let above = |levels| session.path.ancestors().nth(levels);
        let name = |path: Option<&Path>| Some(path?.file_stem()?.to_string_lossy().into_owned());
        // <home>/sessions/<workspace>/<id>/agents/main/wire.jsonl
        if let (Agent::Kimi, Some(id), Some(home)) = (session.agent, name(above(3)), above(6))
            && session.path.ends_with("agents/main/wire.jsonl")
        {
            let index = indexes.entry(home.to_owned()).or_insert_with(|| kimi_workspaces(home));
            (session.workspace, session.id) = (index.get(&id).cloned(), Some(id));
        }
        session.id = session.id.take().or_else(|| name(above(0)));
        session.workspace = session.workspace.take().or_else(|| Some(above(1)?.display().to_string()));
    }
}

fn kimi_workspaces(home: &Path) -> FxHashMap<String, String> {
    let index = std::fs::read(home.join("session_index.jsonl")).unwrap_or_default();
    let entry = |line| Record::parse(line).and_then(|entry| Some((entry.get("sessionId")?, entry.get("workDir")?)));
    String::from_utf8_lossy(&index).lines().filter_map(entry).collect()
}

/// Sorts the sessions, oldest first, and leaves each message only in the first that has it. Returns how many went.
pub(crate) fn drop_copies(sessions: &mut [Session]) -> usize {
    let total = |sessions: &[Session]| sessions.iter().map(|session| session.messages.len()).sum::<usize>();
    let before = total(sessions);
    // Where a fork keeps its parent's start, the parent is likely the one that was left first.
    sessions.sort_by_cached_key(|session| {
        let [first, last] = [session.messages.first(), session.messages.last()].map(|message| message?.time);
        (session.started.or(first), last, session.path.clone())
    });
    let by_id: FxHashMap<_, _> = sessions.iter().map(|session| (&session.id, session)).collect();
    let retold = |session: &Session| {
        let parent = by_id.get(&session.retells).filter(|parent| parent.id.is_some() && parent.id != session.id);
        let earlier = parent.into_iter().flat_map(|parent| &parent.messages);
        let pairs = earlier.take_while(|old| old.time <= session.started).zip(&session.messages);
        pairs.take_while(|(old, new)| old.text_hash == new.text_hash).count()
    };
    let retold: Vec<_> = sessions.iter().map(retold).collect();
    let mut seen = FxHashSet::default();
    for (session, retold) in sessions.iter_mut().zip(retold) {
        session.messages.drain(..retold);
        let identity =
            |message: &super::Message| Some(crate::hash((message.time?, message.id_hash, message.text_hash)));
        session.messages.retain(|message| identity(message).is_none_or(|identity| !seen.contains(&identity)));
        seen.extend(session.messages.iter().filter_map(identity));
    }
    before - total(sessions)
}
