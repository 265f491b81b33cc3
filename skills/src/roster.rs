//! Which agent types the user has just now: the first file of each name.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use reins_core::{Section, text};

use crate::agent::AgentFile;
use crate::disk::{self, Cache};
use crate::notes::{Note, Notes};
use crate::places::Places;

const SECTION: &str = "agent_types";
const DESCRIPTION_WIDTH: usize = 1024;

#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) agents: BTreeMap<String, Arc<AgentFile>>,
    pub(crate) notes: Notes,
}

impl Roster {
    pub(crate) fn gather(places: &Places, cache: &Cache<AgentFile>) -> Self {
        let Self { mut agents, mut notes } = Self::default();
        let mut seen = HashSet::new();
        for folder in places.agent_folders(&mut notes) {
            for file in disk::markdown_in(&folder, None, &mut notes).iter().filter(|file| seen.insert(file.identity()))
            {
                match cache.get(file, AgentFile::parse) {
                    Err(fault) => notes.push(Note::skipped(&file.path, &fault)),
                    Ok(agent) => match agents.get(&agent.name) {
                        Some(winner) => notes.push(Note::shadowed(&file.path, &winner.path, places)),
                        None => {
                            notes.extend(agent.ignored.iter().map(|fault| Note::at(&file.path, fault)));
                            agents.insert(agent.name.clone(), agent);
                        }
                    },
                }
            }
        }
        Self { agents, notes }
    }

    pub(crate) fn find(&self, name: &str) -> Option<&AgentFile> {
        self.agents.get(&name.trim().to_lowercase()).map(|agent| &**agent)
    }

    /// What the delegating model chooses by.
    pub(crate) fn section(&self) -> Option<Section> {
        let line = |agent: &Arc<AgentFile>| {
            let description = text::one_line(&agent.description, DESCRIPTION_WIDTH);
            format!("\n- {}: {description} (tools: {})", agent.name, agent.tools.summary())
        };
        let lines = text::body(&self.agents.values().map(line).collect::<String>(), &[SECTION]);
        (!lines.is_empty()).then(|| Section {
            name: SECTION.into(),
            text: format!("More values for subagent_type. Each replaces any built-in type of its name.{lines}"),
        })
    }
}
