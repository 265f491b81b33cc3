//! Finds a `/loop` in the middle of a message.

use std::collections::HashMap;
use std::ops::Range;

const COMMAND: &str = "/loop";

/// The prose before the first `/loop` that counts, and its arguments.
pub(crate) fn split(message: &str) -> Option<(&str, &str)> {
    let code = code_spans(message);
    message.match_indices(COMMAND).find_map(|(at, _)| {
        let (before, after) = (&message[..at], &message[at + COMMAND.len()..]);
        let stands_alone =
            before.chars().next_back().is_none_or(char::is_whitespace) && after.starts_with(char::is_whitespace);
        let in_code = code.get(code.partition_point(|span| span.end <= at)).is_some_and(|span| span.contains(&at));
        let parts = (stands_alone && !in_code).then(|| (before.trim(), after.trim()));
        parts.filter(|(_, arguments)| !arguments.is_empty())
    })
}

/// Each runs from some backticks to the next run of exactly as many.
fn code_spans(text: &str) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.match_indices('`') {
        match runs.last_mut().filter(|run| run.end == at) {
            Some(run) => run.end += 1,
            None => runs.push(at..at + 1),
        }
    }
    let mut next_end = HashMap::new();
    let closed: Vec<_> =
        runs.iter().rev().filter_map(|run| Some(run.start..next_end.insert(run.len(), run.end)?)).collect();
    let mut spans: Vec<Range<usize>> = Vec::new();
    for span in closed.into_iter().rev() {
        if spans.last().is_none_or(|last| last.end <= span.start) {
            spans.push(span);
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_loop_that_stands_alone_takes_the_rest_of_the_message() {
        for (message, parts) in [
            ("tidy first /loop 20m look\nagain /loop 5m", ("tidy first", "20m look\nagain /loop 5m")),
            ("see src/loop and /loops\n/loop\t5m go", ("see src/loop and /loops", "5m go")),
            ("`a /loop 1m b` then /loop 5m go", ("`a /loop 1m b` then", "5m go")),
            ("a stray ` then /loop 5m go", ("a stray ` then", "5m go")),
            ("`a` /loop 5m run `b`", ("`a`", "5m run `b`")),
            ("/loop\n5m go", ("", "5m go")),
        ] {
            assert_eq!(split(message), Some(parts));
        }
    }

    #[test]
    fn code_paths_and_a_bare_mention_are_left_alone() {
        for message in ["try /loop", "try /loop \n", "a/loop 5m", "``a ` /loop 5m ` b``", "```\n`` /loop 5m go\n```"] {
            assert_eq!(split(message), None, "{message}");
        }
    }
}
