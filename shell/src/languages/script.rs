//! Looks in Python, JavaScript, Ruby, Perl and the like for bulk deletes, commands and file names.
//!
//! Such code is never read-only. This only catches what is written plainly.

use super::{Reading, split_escaped, split_line, split_token, sql};
use crate::catalog::LISTS;
use crate::findings::Verdict;
use crate::{Access, Class, wildcard};

/// How many tokens a pattern in the data, or the arguments of a call, can span.
const PATTERN_TOKENS: usize = 24;
const CALL_TOKENS: usize = 64;

enum Token<'a> {
    Code(&'a str),
    String(&'a str),
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut starts_word = true;
    while !code.is_empty() {
        let (token, mut rest) = split_token(code);
        if let Some(quote) = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| code.starts_with(quote)) {
            let string;
            (string, rest) = split_escaped(&code[quote.len()..], quote);
            tokens.push(Token::String(string));
        } else if starts_word && (code.starts_with("# ") || code.starts_with("// ")) {
            rest = split_line(code).1;
        } else if !token.trim().is_empty() {
            tokens.push(Token::Code(token));
        }
        (starts_word, code) = (token.trim().is_empty(), rest);
    }
    tokens
}

/// The strings among the arguments of a call, given the tokens after its name.
fn string_arguments<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let mut strings = Vec::new();
    let mut open = 0;
    for token in tokens.iter().take(CALL_TOKENS) {
        match token {
            Token::String(string) => strings.push(*string),
            Token::Code("(") => open += 1,
            Token::Code(")") if open > 1 => open -= 1,
            Token::Code(")" | ";") => break,
            Token::Code(_) if open == 0 => break,
            Token::Code(_) => {}
        }
    }
    strings
}

fn deletes_in_bulk(name: &str, tokens: &[Token]) -> bool {
    let mut patterns = LISTS.script_deletes.iter().filter(|pattern| split_token(pattern).0 == name).peekable();
    patterns.peek().is_some() && {
        let texts =
            tokens.iter().take(PATTERN_TOKENS).map(|token| if let Token::Code(code) = token { code } else { "''" });
        let call: String = texts.collect();
        patterns.any(|pattern| wildcard::matches(pattern, &call))
    }
}

pub fn read(code: &str) -> Reading {
    let mut reading = Reading::new(Verdict::ordinary("runs inline code"));
    let tokens = tokens(code);
    let opens_files =
        tokens.iter().any(|token| matches!(token, Token::Code(name) if LISTS.script_file_calls.contains(name)));
    // Calls can nest, and a string must be followed only once for the cost to stay linear.
    let mut followed_up_to = code.as_ptr();
    // For each open parenthesis, whether it belongs to a call that only handles text.
    let mut in_text_call = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            Token::Code("(") => in_text_call
                .push(matches!(tokens[..index], [.., Token::Code(name)] if LISTS.script_text_calls.contains(&name))),
            Token::Code(")") => drop(in_text_call.pop()),
            Token::String(_) if in_text_call.last() == Some(&true) => {}
            Token::String(_) if matches!(tokens.get(index + 1), Some(Token::Code("in" | "not"))) => {}
            Token::String(text) if opens_files && text.contains(['.', '/']) => reading.opens(text, Access::Unknown),
            Token::Code(name) if deletes_in_bulk(name, &tokens[index..]) => {
                reading.verdict.raise(Verdict::destructive("runs code that deletes in bulk"));
            }
            Token::Code(name) if LISTS.script_spawns.contains(&name) || LISTS.script_queries.contains(&name) => {
                let mut strings = string_arguments(&tokens[index + 1..]);
                strings.retain(|string| string.as_ptr() > followed_up_to);
                followed_up_to = strings.last().map_or(followed_up_to, |string| string.as_ptr());
                let text = strings.join(" ");
                if LISTS.script_spawns.contains(&name) {
                    reading.runs(&text);
                }
                let query = sql::read(&text).verdict;
                if LISTS.script_queries.contains(&name) && query.class == Class::Destructive {
                    reading.verdict.raise(query);
                }
            }
            Token::String(_) | Token::Code(_) => {}
        }
    }
    reading
}
