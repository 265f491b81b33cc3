//! Finds the sed commands that reach beyond standard output: `r`, `w` and `e`.

use super::{Reading, split_char, split_escaped, split_line, split_regex, split_token};
use crate::Access;
use crate::findings::Verdict;

/// Skips `$name`, `${...}` or `$(...)` that the shell would have replaced, most likely with a line number.
fn after_dollar(text: &str) -> &str {
    match split_char(text) {
        ("{", rest) => split_escaped(rest, "}").1,
        ("(", rest) => split_escaped(rest, ")").1,
        // `$w` and `$e` are the last line and a command.
        _ => Some(split_token(text))
            .filter(|(name, _)| name.len() > 1 && !name.starts_with(['w', 'W']))
            .map_or(text, |t| t.1),
    }
}

pub fn read(mut script: &str) -> Reading {
    let mut reading = Reading::new(Verdict::READS);
    while !script.is_empty() {
        let (command, rest) = split_char(script);
        script = match command {
            "$" => after_dollar(rest),
            "/" => split_regex(rest, "/").1,
            "\\" => {
                let (delimiter, rest) = split_char(rest);
                split_regex(rest, delimiter).1
            }
            "s" | "y" => {
                let (delimiter, rest) = split_char(rest);
                let (replacement, rest) = split_escaped(split_regex(rest, delimiter).1, delimiter);
                let after_flags = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImMe".contains(c));
                if rest[..rest.len() - after_flags.len()].contains('e') {
                    reading.runs(replacement);
                }
                after_flags
            }
            "r" | "R" | "w" | "W" | "e" => {
                let (operand, rest) = split_line(rest);
                match command {
                    "e" => reading.runs(operand),
                    "r" | "R" => reading.opens(operand, Access::Read),
                    _ => {
                        reading.verdict.raise(Verdict::WRITES);
                        reading.opens(operand, Access::Write);
                    }
                }
                rest
            }
            "a" | "i" | "c" => split_escaped(rest, "\n").1,
            "#" => split_line(rest).1,
            ":" | "b" | "t" | "T" => rest.trim_start_matches(|c| c != ';' && c != '\n'),
            _ if command.contains(|c: char| c.is_ascii_digit() || " \t\n;,!~+{}()=dDgGhHlnNpPqQxzFIM".contains(c)) => {
                rest
            }
            _ => {
                reading.verdict.raise(Verdict::CHANGES);
                rest
            }
        };
    }
    reading
}
