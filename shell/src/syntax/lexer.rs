//! Splits text into tokens and here-documents, bounding nesting before the grammar sees them.

use brush_parser::{ParserOptions, SourceSpan, Token};

use super::{Expansion, MALFORMED, Piece, Script, TOO_DEEP, TOO_LARGE, Unreadable, Word};
use crate::MAX_DEPTH;

const MAX_TOKENS: usize = 50_000;

/// The grammar parses the last arm of a `case` twice, so each level doubles the cost.
const MAX_NESTED_CASES: usize = 3;

/// Longest first, so that the first match is the right one.
const OPERATORS: [&str; 23] = [
    "<<<", "<<-", "&>>", ";;&", "<<", ">>", "&&", "||", ";;", ";&", "|&", "&>", ">|", "<&", ">&", "<>", "<", ">", "|",
    "&", ";", "(", ")",
];

pub struct Lexer<'a> {
    pub rest: &'a str,
    pub depth: usize,
}

struct HereDocument {
    word: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

/// Where the next word stands, which decides whether it can be a keyword.
#[derive(Clone, Copy, PartialEq, Default)]
enum Position {
    #[default]
    Command,
    Argument,
    FunctionName,
    /// After `for` or `case`.
    Subject,
    AfterSubject,
    /// Inside `[[ ]]`, where operators are plain words.
    Test,
}

#[derive(Default)]
struct Tokens {
    tokens: Vec<Token>,
    words: Vec<Word>,
    /// What would close each construct that is open.
    closers: Vec<&'static str>,
    pending: Vec<HereDocument>,
    position: Position,
    span: SourceSpan,
}

impl Tokens {
    fn last_is(&self, text: &str) -> bool {
        self.tokens.last().is_some_and(|token| token.to_str() == text)
    }

    fn operator(&mut self, text: &str) {
        self.tokens.push(Token::Operator(text.to_owned(), self.span.clone()));
    }

    fn verbatim(&mut self, text: &str) {
        self.tokens.push(Token::Word(text.to_owned(), self.span.clone()));
    }

    fn stand_in(&mut self, word: Word) {
        self.verbatim(&format!("w{}", self.words.len()));
        self.words.push(word);
    }

    fn literal(&mut self, text: &str) {
        self.stand_in(vec![Piece::Quoted(text.to_owned())]);
    }

    fn word(&mut self, written: &str, word: Word) {
        use Position::{AfterSubject, Argument, Command, FunctionName, Subject, Test};
        let (is_keyword, closer, next) = match (self.position, written) {
            (Command, "if") => (true, Some("fi"), Command),
            (Command, "{") => (true, Some("}"), Command),
            (Command, "while" | "until") => (true, Some("done"), Command),
            (Command, "for" | "select") => (true, Some("done"), Subject),
            (Command, "case") => (true, Some("esac"), Subject),
            (Command, "function") => (true, None, FunctionName),
            (Command, "then" | "else" | "elif" | "do" | "!") | (AfterSubject, "do") => (true, None, Command),
            (Command, "time") if !self.last_is("|") => (true, None, Command),
            (Command, "-p") if self.last_is("time") => (true, None, Command),
            (Command, closer) if self.closers.last() == Some(&closer) => {
                self.closers.pop();
                (true, None, Command)
            }
            (Command, "fi" | "done" | "}") if self.closers.last() != Some(&"esac") => (true, None, Command),
            (AfterSubject, "in") => (true, None, Argument),
            (Test, "]]") => (false, None, Argument),
            (Command, "[[") | (Test, _) => (false, None, Test),
            (FunctionName, _) => (false, None, Command),
            (Subject, _) => (false, None, AfterSubject),
            (Command | Argument | AfterSubject, _) => (false, None, Argument),
        };
        self.closers.extend(closer);
        self.position = next;
        match (is_keyword, written) {
            (true, "select") => self.verbatim("for"),
            (true, _) => self.verbatim(written),
            (false, _) => self.stand_in(word),
        }
    }

    fn parse(self) -> Result<Script, Unreadable> {
        if !self.pending.is_empty() || !self.closers.is_empty() || self.position == Position::Test {
            return Err(MALFORMED);
        }
        let program = brush_parser::parse_tokens(&self.tokens, &ParserOptions::default()).map_err(|_| MALFORMED)?;
        Ok(Script { program, words: self.words })
    }
}

impl<'a> Lexer<'a> {
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// The text consumed since `rest` was `start`.
    pub fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    /// Skips blanks, continued lines and a comment.
    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    /// Reads commands up to the end of the text or, if `parenthesised`, the closing parenthesis.
    pub fn script(&mut self, parenthesised: bool) -> Result<Script, Unreadable> {
        let mut tokens = Tokens::default();
        let outer_depth = self.depth;
        loop {
            self.depth = outer_depth + tokens.closers.len();
            if self.depth > MAX_DEPTH || tokens.closers.iter().filter(|c| **c == "esac").count() > MAX_NESTED_CASES {
                return Err(TOO_DEEP);
            }
            if tokens.tokens.len() > MAX_TOKENS {
                return Err(TOO_LARGE);
            }
            self.skip_blanks();
            let outermost = tokens.closers.is_empty() && tokens.position != Position::Test;
            if if parenthesised { outermost && self.eat(")") } else { self.rest.is_empty() } {
                self.depth = outer_depth;
                return tokens.parse();
            }
            self.token(&mut tokens)?;
        }
    }

    fn token(&mut self, tokens: &mut Tokens) -> Result<(), Unreadable> {
        if self.eat("\n") {
            if tokens.position != Position::Test {
                tokens.operator("\n");
                tokens.position = Position::Command;
            }
            return self.here_documents(tokens);
        }
        if matches!(tokens.position, Position::Command | Position::Subject) && self.rest.starts_with("((") {
            return self.arithmetic_command(tokens);
        }
        if !self.at_process_substitution()
            && let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator))
        {
            return self.operator(operator, tokens);
        }
        let start = self.rest;
        let word = self.word()?;
        let written = self.since(start);
        let is_descriptor = written.len() < 5 && written.bytes().all(|byte| byte.is_ascii_digit());
        let is_target = tokens.last_is(">&") || tokens.last_is("<&");
        if is_descriptor && self.rest.starts_with(['<', '>']) && !is_target && tokens.position != Position::Test {
            tokens.verbatim(written);
        } else {
            tokens.word(written, word);
        }
        Ok(())
    }

    fn operator(&mut self, operator: &'static str, tokens: &mut Tokens) -> Result<(), Unreadable> {
        if tokens.position == Position::Test {
            tokens.literal(operator);
            return Ok(());
        }
        tokens.position = if operator.contains(['<', '>']) { Position::Argument } else { Position::Command };
        match operator {
            "<<" | "<<-" => return self.here_operator(operator == "<<-", tokens),
            "(" => {
                // The grammar would take two opening parentheses for arithmetic, even with a blank between them.
                if tokens.last_is("(") {
                    tokens.operator("\n");
                }
                tokens.closers.push(")");
            }
            ")" => drop(tokens.closers.pop_if(|closer| *closer == ")")),
            _ => {}
        }
        tokens.operator(operator);
        Ok(())
    }

    /// Presents `((...))` as `let ...`, and `for ((...))` as a loop over one unknown value.
    fn arithmetic_command(&mut self, tokens: &mut Tokens) -> Result<(), Unreadable> {
        let start = self.rest;
        self.eat("((");
        let kind = Expansion::Other(self.arithmetic()?);
        if tokens.position == Position::Subject {
            tokens.literal("_");
            tokens.verbatim("in");
        } else {
            tokens.literal("let");
        }
        tokens.stand_in(vec![Piece::Expansion { written: self.since(start).to_owned(), quoted: true, kind }]);
        tokens.position = Position::Argument;
        Ok(())
    }

    /// Presents a here-document as a here-string, whose text is filled in at the end of the line.
    fn here_operator(&mut self, strips_tabs: bool, tokens: &mut Tokens) -> Result<(), Unreadable> {
        self.skip_blanks();
        let mut delimiter = String::new();
        let mut expands = true;
        for piece in self.word()? {
            expands &= !matches!(piece, Piece::Quoted(_));
            match piece {
                Piece::Bare(text) | Piece::Quoted(text) => delimiter.push_str(&text),
                Piece::Brace(brace) => delimiter.push(brace),
                Piece::Expansion { .. } => return Err(MALFORMED),
            }
        }
        tokens.pending.push(HereDocument { word: tokens.words.len(), delimiter, expands, strips_tabs });
        tokens.operator("<<<");
        tokens.stand_in(Word::new());
        Ok(())
    }

    fn here_documents(&mut self, tokens: &mut Tokens) -> Result<(), Unreadable> {
        for document in std::mem::take(&mut tokens.pending) {
            let body = self.here_body(&document)?;
            tokens.words[document.word] = if document.expands {
                Lexer { rest: &body, depth: self.depth }.interpolated(None)?
            } else {
                vec![Piece::Quoted(body)]
            };
        }
        Ok(())
    }

    fn here_body(&mut self, document: &HereDocument) -> Result<String, Unreadable> {
        let mut body = String::new();
        while !self.rest.is_empty() {
            if document.strips_tabs {
                self.take_while(|c| c == '\t');
            }
            let line_start = body.len();
            loop {
                let line = self.take_while(|c| c != '\n');
                body.push_str(line);
                // Continued lines are joined before the search for the delimiter.
                let continued = line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
                if !(self.eat("\n") && continued && document.expands) {
                    break;
                }
                body.pop();
            }
            if body[line_start..] == document.delimiter {
                body.truncate(line_start);
                return Ok(body);
            }
            body.push('\n');
        }
        Err("has a here-document that never ends")
    }
}
