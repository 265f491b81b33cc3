//! What is known about programs, read from the files in `data/` on first use. README.md describes their format.

mod condition;
mod entry;
mod lists;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

pub use condition::Facts;
pub use entry::{Entry, Language, Role, Setting, Trait};
pub use lists::LISTS;

use crate::wildcard;

const FILES: [&str; 8] = [
    include_str!("../../data/shell.txt"),
    include_str!("../../data/files.txt"),
    include_str!("../../data/text.txt"),
    include_str!("../../data/system.txt"),
    include_str!("../../data/git.txt"),
    include_str!("../../data/build.txt"),
    include_str!("../../data/cloud.txt"),
    include_str!("../../data/databases.txt"),
];

/// Splits a data file into the text inside each `[header]` and the text after it.
fn sections(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    file.split("\n[").skip(1).filter_map(|section| section.split_once(']'))
}

fn lines(body: &'static str) -> impl Iterator<Item = &'static str> {
    body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

struct Section {
    body: &'static str,
    entry: OnceLock<Entry>,
}

/// One way to reach a section from a program's name.
struct Route {
    /// A pattern for each level of subcommand.
    subcommands: &'static str,
    section: usize,
}

#[derive(Default)]
struct Catalog {
    sections: Vec<Section>,
    routes: HashMap<&'static str, Vec<Route>>,
}

/// Only headers are read up front; a body is parsed when a command first needs it.
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = Catalog::default();
    for (header, body) in FILES.into_iter().flat_map(sections) {
        for command in header.split(',').map(str::trim) {
            let (programs, subcommands) = command.split_once(' ').unwrap_or((command, ""));
            for program in programs.split('|') {
                catalog.routes.entry(program).or_default().push(Route { subcommands, section: catalog.sections.len() });
            }
        }
        catalog.sections.push(Section { body, entry: OnceLock::new() });
    }
    catalog
});

/// A program, or one of its subcommands.
pub struct Command {
    /// The routes that match so far, each with the patterns it has left.
    routes: Vec<Route>,
}

impl Command {
    /// Finds a program by its file name, which may carry a version (`python3.12`, `prettier@3`).
    pub fn program(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let name = name.split('@').next().unwrap_or_default().trim_end_matches(".exe");
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let family = name.split_once('.').map(|(stem, _)| format!("{stem}.*")).unwrap_or_default();
        let routes = [name, unversioned, &family].into_iter().find_map(|name| CATALOG.routes.get(name))?;
        Some(Self { routes: routes.iter().map(|route| Route { ..*route }).collect() })
    }

    pub fn has_subcommands(&self) -> bool {
        self.routes.iter().any(|route| !route.subcommands.is_empty())
    }

    pub fn subcommand(&self, word: &str) -> Option<Self> {
        let follow = |route: &Route| {
            let (patterns, subcommands) = route.subcommands.split_once(' ').unwrap_or((route.subcommands, ""));
            let is_match = !patterns.is_empty() && patterns.split('|').any(|pattern| wildcard::matches(pattern, word));
            is_match.then_some(Route { subcommands, section: route.section })
        };
        let routes: Vec<_> = self.routes.iter().filter_map(follow).collect();
        (!routes.is_empty()).then_some(Self { routes })
    }

    /// Every entry for exactly this command, in the order they are written.
    pub fn entries(&self) -> Vec<&'static Entry> {
        let sections = self.routes.iter().filter(|route| route.subcommands.is_empty());
        sections
            .map(|route| &CATALOG.sections[route.section])
            .map(|section| section.entry.get_or_init(|| Entry::parse(section.body).unwrap_or_else(|_| Entry::broken())))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_in_the_data_is_well_formed() {
        let broken: Vec<_> = CATALOG.sections.iter().filter_map(|section| Entry::parse(section.body).err()).collect();
        assert_eq!(broken, Vec::<&str>::new());
    }

    #[test]
    fn a_misspelt_line_is_reported() {
        assert_eq!(Entry::parse("read_only\nwhen -f => destructiv").err(), Some("when -f => destructiv"));
    }
}
