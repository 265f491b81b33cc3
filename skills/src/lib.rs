//! Skills, instruction files and agent files, from Pi's folders and from Kimi Code's.
//!
//! Each question looks at the folders afresh, and parses only the files that have changed.

mod agent;
mod disk;
mod front;
mod instructions;
mod invoke;
mod library;
mod notes;
mod overview;
mod places;
mod roster;
mod skill;
mod tools;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::resources::{AgentType, AgentTypes, Known, Resources};
use reins_core::{Agent, CommandSpec, Error, Harness, Interception, Level, Module, Prompt, Result, Section};

use crate::agent::AgentFile;
use crate::disk::Cache;
use crate::library::Library;
use crate::notes::{Fault, Note, Notes};
use crate::places::Places;
use crate::roster::Roster;
use crate::skill::Skill;

#[derive(Clone, Default)]
pub struct Skills(Arc<Shared>);

#[derive(Default)]
struct Shared {
    skills: Cache<Skill>,
    agents: Cache<AgentFile>,
    /// What the host last said that it has.
    known: Mutex<Option<Known>>,
}

impl Skills {
    fn known(&self) -> MutexGuard<'_, Option<Known>> {
        self.0.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn library(&self, harness: &Harness) -> Library {
        Library::gather(&Places::of(harness), &self.0.skills, self.known().as_ref())
    }

    /// The skills, now that the host has said what it has. The user is told what is wrong with them.
    fn library_beside(&self, harness: &Harness, known: &Known) -> Library {
        *self.known() = Some(known.clone());
        let library = self.library(harness);
        notes::warn(harness, &library.notes);
        library
    }

    fn roster(&self, harness: &Harness) -> Roster {
        Roster::gather(&Places::of(harness), &self.0.agents)
    }

    /// As [`roster`](Self::roster), and tells the user what is wrong with it.
    fn checked_roster(&self, harness: &Harness) -> Roster {
        let roster = self.roster(harness);
        notes::warn(harness, &roster.notes);
        roster
    }

    /// The message that invokes a skill, or `None` if no file has that name.
    fn invoke(&self, harness: &Harness, name: &str, text: &str) -> Result<Option<String>> {
        let library = self.library(harness);
        let Some(skill) = library.find(name) else {
            // Left to Pi, a skill that it has and we refused would run after all.
            let known = self.known().clone().unwrap_or_default();
            let in_pi = known.skills.iter().find(|(own, _)| own == name).map(|(_, path)| path);
            let note = library.notes.iter().find(|note| Some(&note.path) == in_pi || note.is_about(name));
            return note.map_or(Ok(None), |note| Err(unusable(harness, "skill", name, note)));
        };
        let failed = |fault| unusable(harness, "skill", name, &Note::skipped(&skill.path, &fault));
        invoke::message(skill, text).map(Some).map_err(failed)
    }

    /// The skills that an agent file names, spelt as the skills spell themselves.
    fn chosen_skills(&self, harness: &Harness, agent: &AgentFile, faults: &mut Vec<Fault>) -> Option<Vec<String>> {
        let (names, line) = agent.skills.as_ref()?;
        let library = self.library(harness);
        let spell = |name: &String| match library.find(name) {
            Some(skill) => skill.name.clone(),
            None => {
                faults.push(Fault::new(*line, format!("there is no skill {name:?}")));
                name.clone()
            }
        };
        Some(names.iter().map(spell).collect())
    }
}

fn unusable(harness: &Harness, what: &str, name: &str, note: &Note) -> Error {
    Error::usage(format!("the {what} {name:?} cannot be used: {}", note.show(&Places::of(harness))))
}

fn no_skill(name: &str) -> Error {
    Error::usage(format!("there is no skill {name:?}")).help("/skills lists them, and the folders that were not loaded")
}

#[async_trait]
impl Module for Skills {
    fn name(&self) -> &'static str {
        "skills"
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<places::SkillsTable>(), TableSpec::of::<places::AgentsTable>()]
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        let (library, mut roster) = (self.library(harness), self.roster(harness));
        for agent in roster.agents.values() {
            let mut faults = Vec::new();
            self.chosen_skills(harness, agent, &mut faults);
            roster.notes.extend(faults.iter().map(|fault| Note::at(&agent.path, fault)));
        }
        notes::as_faults(harness, library.notes.iter().chain(&roster.notes))
    }

    fn project_files(&self, harness: &Harness) -> Vec<PathBuf> {
        Places::of(harness).in_project()
    }

    fn commands(&self) -> Vec<CommandSpec> {
        vec![CommandSpec::new("skills", "List skills and agent types, and what was skipped", &[])]
    }

    async fn run_command(&self, harness: &Harness, _name: &str, arguments: &str) -> Result<()> {
        if !arguments.is_empty() {
            return Err(Error::usage("/skills takes no arguments").help("to use a skill, type /skill:<name> [text]"));
        }
        let overview = overview::show(&Places::of(harness), &self.library(harness), &self.roster(harness));
        harness.frontend().notify(Level::Info, &overview);
        Ok(())
    }

    async fn intercept(&self, harness: &Harness, prompt: &Prompt) -> Result<Interception> {
        let Some((name, text)) = invoke::parse(&prompt.text) else { return Ok(Interception::Continue) };
        Ok(match self.invoke(harness, name, text) {
            Ok(Some(text)) => Interception::Transform { text },
            // Another extension may know the name.
            Ok(None) => {
                harness.frontend().notify(Level::Warning, &format!("reins: {}", no_skill(name)));
                Interception::Continue
            }
            Err(error) => {
                harness.frontend().notify(Level::Error, &error.to_string());
                Interception::Handled
            }
        })
    }

    fn section(&self, harness: &Harness, agent: &Agent) -> Option<Section> {
        agent.id.is_main().then(|| self.checked_roster(harness).section())?
    }

    fn resources(&self, harness: &Harness, known: &Known) -> Result<Resources> {
        let (library, mut notes) = (self.library_beside(harness, known), Notes::new());
        let gather = |loaded: &Vec<_>| instructions::gather(&Places::of(harness), harness.cwd(), loaded, &mut notes);
        let instruction_files = known.instruction_files.as_ref().map(gather).unwrap_or_default();
        notes::warn(harness, &notes);
        Ok(Resources { skills: library.listing(), dropped_skills: library.dropped, instruction_files })
    }

    fn skill_files(&self, harness: &Harness, known: &Known) -> Vec<PathBuf> {
        self.library_beside(harness, known).files_for_pi(known)
    }

    fn agent_types(&self) -> Option<&dyn AgentTypes> {
        Some(self)
    }
}

impl AgentTypes for Skills {
    fn names(&self, harness: &Harness) -> Vec<String> {
        self.checked_roster(harness).agents.into_keys().collect()
    }

    fn find(&self, harness: &Harness, name: &str, lendable: &[String]) -> Result<Option<AgentType>> {
        Ok(self.roster(harness).find(name).map(|agent| {
            let mut faults = agent.tools.unmatched(lendable);
            let skills = self.chosen_skills(harness, agent, &mut faults);
            notes::warn(harness, &faults.iter().map(|fault| Note::at(&agent.path, fault)).collect::<Notes>());
            agent.launch(harness, lendable, skills)
        }))
    }

    fn is_read_only(&self, harness: &Harness, name: &str) -> Option<bool> {
        self.roster(harness).find(name).map(|agent| agent.tools.are_read_only())
    }

    fn fault(&self, harness: &Harness, name: &str) -> Option<Error> {
        let notes = self.roster(harness).notes;
        notes.iter().find(|note| note.is_about(name)).map(|note| unusable(harness, "agent type", name, note))
    }

    fn expand_skill(&self, harness: &Harness, prompt: String) -> Result<String> {
        match invoke::parse(&prompt) {
            Some((name, text)) => self.invoke(harness, name, text)?.ok_or_else(|| no_skill(name)),
            None => Ok(prompt),
        }
    }
}
