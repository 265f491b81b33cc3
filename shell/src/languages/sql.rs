//! Tells SQL that only queries from SQL that changes or destroys data.

use super::{Reading, split_escaped, split_line, split_token};
use crate::catalog::LISTS;
use crate::findings::Verdict;
use crate::{Access, wildcard};

pub fn read(sql: &str) -> Reading {
    let mut reading = Reading::new(Verdict::READS);
    // Databases disagree on whether a backslash escapes a quote, so both readings count.
    for backslash_escapes in [false, true] {
        if !backslash_escapes || sql.contains("\\'") {
            scan(sql, backslash_escapes, &mut reading);
        }
    }
    reading
}

fn scan(mut sql: &str, backslash_escapes: bool, reading: &mut Reading) {
    let mut statement: Vec<String> = Vec::new();
    while !sql.is_empty() {
        let (token, rest) = split_token(sql);
        sql = match token {
            "'" | "\"" | "`" => {
                let (text, rest) = if backslash_escapes {
                    split_escaped(rest, token)
                } else {
                    rest.split_once(token).unwrap_or((rest, ""))
                };
                if statement.iter().rev().take(2).any(|word| word.contains("file") || word == "copy") {
                    reading.opens(text, Access::Unknown);
                }
                statement.push(token.to_owned());
                rest
            }
            "-" if rest.starts_with('-') => split_line(rest).1,
            // MySQL runs what is inside `/*! ... */`.
            "/" if rest.starts_with('*') && !rest.starts_with("*!") => {
                rest.split_once("*/").map_or("", |(_, rest)| rest)
            }
            "\\" | "." if token == "\\" || statement.is_empty() => {
                let (line, rest) = rest.split_at(rest.find([';', '\n']).unwrap_or(rest.len()));
                client_command(line, reading);
                rest
            }
            ";" => {
                reading.verdict.raise(judge(&std::mem::take(&mut statement)));
                rest
            }
            _ => {
                statement.extend((!token.trim().is_empty()).then(|| token.to_ascii_lowercase()));
                rest
            }
        };
    }
    reading.verdict.raise(judge(&statement));
}

/// A line such as `\dt` or `.schema`, without its first character.
fn client_command(line: &str, reading: &mut Reading) {
    let (name, operands) = split_token(line);
    if matches!(name, "!" | "shell" | "system") {
        reading.runs(operands);
    } else if !wildcard::matches_any(&LISTS.sql_client_queries, name) {
        reading.verdict.raise(Verdict::CHANGES);
        operands.split_whitespace().for_each(|word| reading.opens(word.trim_matches(['\'', '"']), Access::Unknown));
    }
}

fn judge(statement: &[String]) -> Verdict {
    let words: Vec<_> = statement.iter().map(String::as_str).collect();
    let Some(&verb) = words.first() else { return Verdict::READS };
    let is_limited = words.contains(&"where") || words.contains(&"limit");
    let is_only_planned = verb == "explain" && !words.contains(&"analyze");
    let mut is_query = LISTS.sql_queries.contains(&verb) && !(verb == "pragma" && words.contains(&"="));
    for (index, &word) in words.iter().enumerate() {
        let next = words.get(index + 1).copied().unwrap_or_default();
        match word {
            _ if is_only_planned || matches!(verb, "grant" | "revoke" | "show") => {}
            "drop" if LISTS.sql_droppable_data.contains(&next) => return Verdict::destructive("drops stored data"),
            "truncate" if !matches!(next, "(" | ")" | "," | "" | "on" | "from") => {
                return Verdict::destructive("empties a table");
            }
            "delete" if next == "from" && !is_limited => return Verdict::destructive("deletes every row of a table"),
            "update" if index == 0 && !is_limited => return Verdict::destructive("overwrites every row of a table"),
            _ => {
                let is_call = next == "(" && word.starts_with(char::is_alphabetic);
                is_query &= !LISTS.sql_changes.contains(&word);
                is_query &= !is_call || wildcard::matches_any(&LISTS.sql_pure_calls, word);
            }
        }
    }
    if is_query { Verdict::READS } else { Verdict::ordinary("may change the database") }
}
