//! Tells from its name whether a file holds secrets.

use crate::catalog::LISTS;
use crate::wildcard::matches;

/// Whether the file at `path` holds secrets, going by whole components and ignoring case.
pub fn is_sensitive(path: &str) -> bool {
    names_secrets(path, false, false)
}

/// As [`is_sensitive`], but also for a pattern that plainly aims at secrets or a directory that is read whole.
pub fn names_secrets(path: &str, glob: bool, recursive: bool) -> bool {
    let path = path.to_ascii_lowercase();
    let mut components = Vec::new();
    for component in path.split(['/', '\\']) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    let Some((name, directories)) = components.split_last() else { return false };
    let parent = directories.last().copied().unwrap_or_default();
    if is_listed(&LISTS.exempt, parent, name) {
        return false;
    }
    is_listed(&LISTS.secret_files, parent, name)
        || directories.iter().any(|directory| LISTS.secret_directories.contains(directory))
        || (recursive && (LISTS.secret_directories.contains(name) || LISTS.key_directories.contains(name)))
        || (glob && aims_at_secrets(parent, name))
}

fn is_listed(list: &[&str], parent: &str, name: &str) -> bool {
    list.iter().any(|pattern| match pattern.split_once('/') {
        Some((directory, file)) => directory == parent && matches(file, name),
        None => matches(pattern, name),
    })
}

fn aims_at_secrets(parent: &str, pattern: &str) -> bool {
    let mut simplified = String::new();
    let mut rest = pattern;
    while let Some((before, class)) = rest.split_once('[')
        && let Some((_, after)) = class.split_once(']')
    {
        simplified.extend([before, "?"]);
        rest = after;
    }
    simplified.push_str(rest);
    // `*.json` could match a secret too, but says nothing about wanting one.
    let is_specific = !simplified.starts_with('*') && simplified.chars().filter(|c| !"*?".contains(*c)).count() >= 2;
    let is_aimed = is_specific || LISTS.key_directories.contains(&parent);
    is_listed(&LISTS.secret_files, parent, &simplified.replace('*', ""))
        || (is_aimed && LISTS.typical_secrets.iter().any(|name| matches(&simplified, name)))
}
