//! Finds the parts of an awk program that reach beyond standard output: `system`, pipes and redirects.

use super::{Reading, split_escaped, split_line, split_regex, split_token};
use crate::Access;
use crate::findings::Verdict;

pub fn read(mut program: &str) -> Reading {
    let mut reading = Reading::new(Verdict::READS);
    let mut strings = Vec::new();
    let mut spawns = false;
    let mut previous = "";
    // `>` redirects only in a print statement, and only outside parentheses.
    let mut is_printing = false;
    let mut parentheses = 0_usize;
    while !program.is_empty() {
        let (mut token, mut rest) = split_token(program);
        let follows_value =
            previous.ends_with(|c: char| c.is_alphanumeric() || "_)]\"+".contains(c)) && previous != "print";
        match token {
            "\"" => {
                let string;
                (string, rest) = split_escaped(rest, "\"");
                match previous {
                    "<" => reading.opens(string, Access::Unknown),
                    ">" if is_printing && parentheses == 0 => reading.opens(string, Access::Write),
                    _ => strings.push(string),
                }
            }
            "/" if !follows_value => rest = split_regex(rest, "/").1,
            "#" => (token, rest) = (previous, split_line(rest).1),
            "\\" => (token, rest) = (previous, rest.strip_prefix('\n').unwrap_or(rest)),
            " " | "\t" => token = previous,
            "\n" if matches!(previous, "," | "&" | "|") => token = previous,
            "print" | "printf" => (is_printing, parentheses) = (true, 0),
            ";" | "\n" | "}" => is_printing = false,
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            ">" if is_printing && parentheses == 0 && !rest.trim_start().starts_with("\"/dev/std") => {
                reading.verdict.raise(Verdict::WRITES);
            }
            "|" if rest.starts_with('|') => rest = &rest[1..],
            "|" | "system" | "@" => spawns = true,
            _ => {}
        }
        (previous, program) = (token, rest);
    }
    if spawns {
        reading.verdict.raise(Verdict::CHANGES);
        strings.into_iter().for_each(|string| reading.runs(string));
    }
    reading
}
