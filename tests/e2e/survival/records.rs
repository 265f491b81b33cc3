//! What a session has left on disk: Pi's file, and its rows in the store.

use std::collections::HashSet;
use std::path::PathBuf;

use rusqlite::{Connection, OpenFlags};

use super::*;

pub struct Records {
    pub file: PathBuf,
    pub store: PathBuf,
    session: String,
}

impl Records {
    /// `state` is from [`Rpc::state`].
    pub fn new(world: &World, state: &Value) -> Self {
        let [file, session] = ["sessionFile", "sessionId"].map(|key| state[key].as_str().unwrap());
        Self { file: file.into(), store: world.agent_dir.join("reins/store.db"), session: session.into() }
    }

    pub async fn reopen(&self, world: &World) -> Rpc {
        world.reopen(self.file.to_str().unwrap()).await
    }

    /// `rows` is a table and a condition, in which `?` is the session.
    pub fn count(&self, rows: &str) -> u64 {
        self.column::<u32>(&format!("SELECT count(*) FROM {rows}"))[0].into()
    }

    pub fn tokens(&self) -> u64 {
        self.column::<f64>("SELECT total(input + output) FROM spend WHERE session = ?")[0] as u64
    }

    /// The main agent's responses that the ledger lacks.
    pub fn uncounted_turns(&self) -> u64 {
        let is_whole = |entry: &&Value| matches!(entry["message"]["stopReason"].as_str(), Some("stop" | "toolUse"));
        let counted = self.count("spend WHERE session = ? AND agent = 'main' AND answered");
        (self.entries().iter().filter(is_whole).count() as u64).saturating_sub(counted)
    }

    /// Each wake and each task's result reached the conversation once, and each swarm that returned was whole.
    #[track_caller]
    pub fn assert_nothing_lost_or_doubled(&self) {
        let entries = self.entries();
        let mut wakes = HashSet::new();
        for id in entries.iter().filter_map(|entry| entry["details"]["wakes"].as_array()).flatten() {
            assert!(wakes.insert(id), "the wake {id} came twice");
        }
        let results: Vec<_> = entries.iter().filter(|entry| entry["customType"] == "reins-task").collect();
        let tasks = self.column::<String>("SELECT id FROM tasks WHERE session = ?");
        assert!(!tasks.is_empty() && !wakes.is_empty(), "the goal did no work");
        for task in tasks {
            let told = results.iter().filter(|entry| entry["content"].as_str().unwrap().contains(&task)).count();
            assert_eq!(told, 1, "times that {task} was told");
        }
        for entry in entries.iter().filter(|entry| entry["message"]["toolName"] == "agent_swarm") {
            let report = entry["message"]["content"][0]["text"].as_str().unwrap();
            assert!(!report.contains("<swarm") || report.matches("answer to ").count() == 2, "{report}");
        }
        assert_eq!(self.column::<String>("SELECT * FROM pragma_integrity_check WHERE ? NOT NULL"), ["ok"]);
    }

    /// Pi skips a line that it could not finish, and so does this.
    fn entries(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.file).unwrap();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str) -> Vec<T> {
        let db = Connection::open_with_flags(&self.store, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let mut query = db.prepare(sql).unwrap();
        query.query_map([&self.session], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}
