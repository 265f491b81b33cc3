//! Which skills there are just now: the first of each name, over all the scopes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use reins_core::resources::{self, Known};

use crate::disk::{self, Cache, File, SKILL_FILE};
use crate::notes::{Note, Notes};
use crate::places::{PiScans, Places, Scope};
use crate::skill::Skill;

/// Given any file, Pi reads all of its skills again, and takes time that grows with the square of their number.
const MOST_FOR_PI: usize = 50;

pub(crate) struct Entry {
    pub(crate) skill: Arc<Skill>,
    /// The path by which Pi knows it, if it does.
    in_pi: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Library {
    /// By name in lower case.
    pub(crate) skills: BTreeMap<String, Entry>,
    pub(crate) notes: Notes,
    /// Pi has these, but they are gone, faulty or shadowed.
    pub(crate) dropped: Vec<PathBuf>,
}

impl Library {
    /// `known` is `None` until Pi has said what it has.
    pub(crate) fn gather(places: &Places, cache: &Cache<Skill>, known: Option<&Known>) -> Self {
        let mut library = Self::default();
        let pis_paths = || known.into_iter().flat_map(|known| &known.skills).map(|(_, path)| path);
        let pis_files: Vec<_> = pis_paths().cloned().filter_map(File::at).collect();
        let in_pi: HashMap<_, _> = pis_files.iter().map(|file| (file.identity(), file.path.clone())).collect();
        let mut passed_over = Vec::new();
        let enabled = known.is_none_or(|known| known.skills_enabled);
        let scopes = if enabled { places.skill_scopes(&mut library.notes) } else { vec![Scope::PisOthers] };
        for (file, scans) in candidates(scopes, pis_files, &mut library.notes) {
            let in_pi = in_pi.get(&file.identity()).cloned();
            let sibling = file.path.with_extension("").join(SKILL_FILE);
            if !disk::is_directory_form(&file.path) && sibling.is_file() {
                library.notes.push(Note::shadowed(&file.path, &sibling, places));
                continue;
            }
            match cache.get(&file, Skill::parse) {
                Err(fault) => library.notes.push(Note::skipped(&file.path, &fault)),
                Ok(skill) if known.is_some() && in_pi.is_none() && pi_could_load(&skill, scans) => {
                    passed_over.push(skill)
                }
                Ok(skill) => match library.find(&skill.name) {
                    Some(winner) => library.notes.push(Note::shadowed(&file.path, &winner.path, places)),
                    None => drop(library.skills.insert(skill.name.to_lowercase(), Entry { skill, in_pi })),
                },
            }
        }
        for skill in passed_over {
            library.notes.push(match library.find(&skill.name) {
                Some(winner) => Note::shadowed(&skill.path, &winner.path, places),
                None => Note::new(&skill.path, "not loaded by Pi: it is turned off there, or is new and needs /reload")
                    .quiet(),
            });
        }
        let kept: HashSet<_> = library.skills.values().filter_map(|entry| entry.in_pi.as_ref()).collect();
        library.dropped = pis_paths().filter(|path| !kept.contains(path)).cloned().collect();
        library
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Skill> {
        self.skills.get(&name.to_lowercase()).map(|entry| &*entry.skill)
    }

    /// The files that Pi lacks and can load with no complaint, unless that would slow its start.
    pub(crate) fn files_for_pi(&self, known: &Known) -> Vec<PathBuf> {
        let lacking = self.skills.values().filter(|entry| entry.in_pi.is_none()).map(|entry| &entry.skill);
        let fitting =
            lacking.filter(|skill| skill.suits_pi && known.skills.iter().all(|(name, _)| *name != skill.name));
        fitting.take(MOST_FOR_PI.saturating_sub(known.skills.len())).map(|skill| skill.path.clone()).collect()
    }

    pub(crate) fn listing(&self) -> Vec<resources::Skill> {
        let listed = |Entry { skill, in_pi }: &Entry| resources::Skill {
            name: skill.name.clone(),
            description: skill.description.clone(),
            path: in_pi.as_ref().unwrap_or(&skill.path).clone(),
            hidden: skill.hidden,
        };
        self.skills.values().map(listed).collect()
    }
}

/// Each real file once, strongest first.
fn candidates(scopes: Vec<Scope>, mut pis_files: Vec<File>, notes: &mut Notes) -> Vec<(File, PiScans)> {
    let (mut files, mut others_at) = (Vec::new(), 0);
    for scope in scopes {
        match scope {
            Scope::PisOthers => others_at = files.len(),
            Scope::Folder(folder, scans) => {
                files.extend(disk::skills_in(&folder, notes).into_iter().map(|file| (file, scans)));
            }
        }
    }
    let in_scopes: HashSet<_> = files.iter().map(|(file, _)| file.identity()).collect();
    pis_files.retain(|file| !in_scopes.contains(&file.identity()));
    files.splice(others_at..others_at, pis_files.into_iter().map(|file| (file, PiScans::BothForms)));
    let mut seen = HashSet::new();
    files.retain(|(file, _)| seen.insert(file.identity()));
    files
}

/// If it could and did not, that was the user's choice.
fn pi_could_load(skill: &Skill, scans: PiScans) -> bool {
    let is_flat = !disk::is_directory_form(&skill.path) && skill.path.extension().is_some_and(|ending| ending == "md");
    skill.suits_pi
        && match scans {
            PiScans::Nothing => false,
            PiScans::Directories => skill.path.ends_with(SKILL_FILE),
            PiScans::BothForms => skill.path.ends_with(SKILL_FILE) || is_flat,
        }
}
