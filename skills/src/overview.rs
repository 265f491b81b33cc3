//! What `/skills` shows.

use reins_core::text;

use crate::library::{Entry, Library};
use crate::places::Places;
use crate::roster::Roster;

const BUILT_IN: [&str; 4] = ["coder", "explore", "plan", "reviewer"];

pub(crate) fn show(places: &Places, library: &Library, roster: &Roster) -> String {
    let skills = library.skills.values().map(|Entry { skill, .. }| {
        let manual = if skill.hidden { " (hidden from the model)" } else { "" };
        format!("{}  {}{manual}", skill.name, places.shorten(&skill.path))
    });
    let agents = roster.agents.values().map(|agent| {
        let replaces = if BUILT_IN.contains(&agent.name.as_str()) { "replaces the built-in; " } else { "" };
        format!("{}  {} ({replaces}tools: {})", agent.name, places.shorten(&agent.path), agent.tools.summary())
    });
    let built_in = BUILT_IN.iter().filter(|name| roster.find(name).is_none()).map(|name| format!("{name}  built in"));
    let notes = library.notes.iter().chain(&roster.notes);
    let parts = [
        part("Skills", skills).or_else(|| Some("No skills. Add one as .agents/skills/<name>/SKILL.md".into())),
        part("Agent types", agents.chain(built_in)),
        part("Skipped, shadowed or ignored", notes.map(|note| note.show(places))),
    ];
    text::for_terminal(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

fn part(heading: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| format!("{heading} ({})\n  {}", lines.len(), lines.join("\n  ")))
}
