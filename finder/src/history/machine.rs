//! Programs also speak in the user's role. This leaves what a person typed.

/// A part that starts with one of these is wholly a machine's.
const OPENINGS: [&str; 11] = [
    "[automatic message from reins]",
    "[Request interrupted by user",
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "The conversation history before this point was compacted",
    "Continue working toward the active",
    "Warning: The maximum number of unified exec processes",
];
/// So is one that holds one of these: a loop's wake, a cron job's fire or a goal's continuation.
const MARKS: [&str; 5] = ["<!-- pi-loop-", "<!-- pi-goal-", "<cron-fire", "<untrusted_objective>", "<goal_objective>"];
/// Other wrappers are known by the `-` or `_` in their name.
const WRAPPERS: [&str; 6] = ["skill", "file", "image", "system", "notification", "INSTRUCTIONS"];
/// Editors put the open files before this.
const REQUEST_HEADING: &str = "## My request for Codex:";
/// Each search for a closing tag that is not there reads all the rest.
const MOST_UNCLOSED: usize = 16;

pub(super) fn typed_text(parts: &[String]) -> String {
    let mut typed = String::new();
    for part in parts {
        let request = part.contains('#').then(|| part.split_once(REQUEST_HEADING)).flatten();
        let part = request.map_or(part.as_str(), |(_, request)| request);
        let is_marked = part.contains('<') && MARKS.iter().any(|mark| part.contains(mark));
        if !is_marked && !OPENINGS.iter().any(|opening| part.trim_start().starts_with(opening)) {
            unwrap_into(&mut typed, part);
            typed.push('\n');
        }
    }
    typed.trim().into()
}

fn unwrap_into(typed: &mut String, mut rest: &str) {
    let mut unclosed = 0;
    while let Some(at) = rest.find('<').filter(|_| unclosed < MOST_UNCLOSED) {
        typed.push_str(&rest[..at]);
        rest = &rest[at + 1..];
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next().unwrap_or_default();
        let is_wrapper = name.contains(['-', '_']) || WRAPPERS.contains(&name);
        match is_wrapper.then(|| rest.split_once(&format!("</{name}>"))).flatten() {
            Some((_, after)) => rest = after,
            None => {
                unclosed += usize::from(is_wrapper);
                typed.push('<');
            }
        }
    }
    typed.push_str(rest);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_person_typed_is_left() {
        for (parts, typed) in [
            (&["<system-reminder>\nBe brief.\n</system-reminder>", "run the tests"][..], "run the tests"),
            (&["deploy <ide_selection>let a = 1;</ide_selection>"], "deploy"),
            (&["<skill name=\"tidy\">\nSort imports.\n</skill>\n\nonly in src"], "only in src"),
            (&["# Context from my IDE setup:\n- a.rs\n## My request for Codex:\nexplain"], "explain"),
            (&["check the build\n\n<!-- pi-loop-poke:a1:3 -->"], ""),
            (&["[Request interrupted by user for tool use]"], ""),
            (&["is Vec<u8> < <b>this</b> or <my-tag>?"], "is Vec<u8> < <b>this</b> or <my-tag>?"),
        ] {
            assert_eq!(typed_text(&parts.iter().map(|&part| part.into()).collect::<Vec<_>>()), typed);
        }
    }
}
