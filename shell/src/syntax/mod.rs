//! Turns text into a syntax tree.
//!
//! brush-parser supplies the grammar but not the tokens. Its tokenizer recurses without limit and leaves words to be
//! parsed again, so the lexer here reads each word once, enforces the limits, and hands brush a numbered stand-in.

mod lexer;
mod words;

use brush_parser::ast;

/// Why text was not parsed, worded to follow the command in a sentence.
pub type Unreadable = &'static str;

pub const MALFORMED: Unreadable = "is not valid shell syntax";
pub const TOO_DEEP: Unreadable = "is nested too deeply to check";
pub const TOO_LARGE: Unreadable = "is too large to check";

pub struct Script {
    pub program: ast::Program,
    words: Vec<Word>,
}

impl Script {
    /// `depth` is how deeply nested the text already is.
    pub fn parse(text: &str, depth: usize) -> Result<Self, Unreadable> {
        if text.len() > crate::MAX_BYTES {
            return Err(TOO_LARGE);
        }
        lexer::Lexer { rest: text, depth }.script(false)
    }

    /// The word that a stand-in in the tree refers to.
    pub fn word(&self, stand_in: &str) -> &[Piece] {
        let index = stand_in.strip_prefix('w').and_then(|digits| digits.parse::<usize>().ok());
        index.and_then(|index| self.words.get(index)).map_or(&[], Vec::as_slice)
    }
}

pub type Word = Vec<Piece>;

pub enum Piece {
    /// Unquoted text, which may hold glob characters.
    Bare(String),
    Quoted(String),
    /// An unquoted `{`, `,` or `}`.
    Brace(char),
    Expansion {
        written: String,
        quoted: bool,
        kind: Expansion,
    },
}

pub enum Expansion {
    Variable(String),
    /// `$(...)` or backquotes.
    Output(Script),
    /// `<(...)` or `>(...)`.
    Process(Script),
    /// The elements of `name=(...)`.
    Array(Vec<Word>),
    /// Arithmetic or `${name...}` with an operator: not evaluated, but its contents can run commands.
    Other(Word),
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits `name=value`, `name+=value` or `name[index]=value`.
pub fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(|c| !is_name_char(c))?);
    let rest = if rest.starts_with('[') { rest.split_once(']')?.1 } else { rest };
    let value = rest.strip_prefix('=').or_else(|| rest.strip_prefix("+="))?;
    name.starts_with(|c: char| !c.is_ascii_digit()).then_some((name, value))
}
