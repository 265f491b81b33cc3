//! Reads one word: its quoting, and the expansions inside it.

use super::lexer::Lexer;
use super::{Expansion, MALFORMED, Piece, Script, TOO_DEEP, Unreadable, Word, is_name_char, split_assignment};
use crate::MAX_DEPTH;

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '|' | '&' | ';' | '(' | ')' | '<' | '>')
}

fn push_quoted(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Piece::Quoted(last)) => last.push_str(text),
        _ => word.push(Piece::Quoted(text.to_owned())),
    }
}

impl<'a> Lexer<'a> {
    fn next_char(&mut self) -> Result<&'a str, Unreadable> {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.chars().next().ok_or(MALFORMED)?.len_utf8());
        Ok(taken)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Unreadable>) -> Result<T, Unreadable> {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn at_process_substitution(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    /// Consumes at least one character, or fails.
    pub fn word(&mut self) -> Result<Word, Unreadable> {
        let start = self.rest;
        let mut word = Word::new();
        while let Some(c) = self.rest.chars().next() {
            match c {
                '\\' if self.eat("\\\n") => {}
                '\\' => {
                    self.eat("\\");
                    push_quoted(&mut word, self.next_char()?);
                }
                '\'' => push_quoted(&mut word, self.single_quoted()?),
                '$' if self.eat("$'") => push_quoted(&mut word, &self.ansi_quoted()?),
                '"' | '$' if self.eat("\"") || self.eat("$\"") => word.extend(self.interpolated(Some('"'))?),
                '$' | '`' => word.push(self.expansion(false)?),
                '<' | '>' if self.at_process_substitution() => word.push(self.expansion(false)?),
                '(' if split_assignment(self.since(start)).is_some_and(|(_, value)| value.is_empty()) => {
                    word.push(self.expansion(false)?);
                }
                '{' | ',' | '}' => {
                    self.next_char()?;
                    word.push(Piece::Brace(c));
                }
                _ if ends_word(c) => break,
                _ => {
                    let text = self.take_while(|c| !ends_word(c) && !"\\'\"$`{,}".contains(c));
                    word.push(Piece::Bare(text.to_owned()));
                }
            }
        }
        if word.is_empty() { Err(MALFORMED) } else { Ok(word) }
    }

    fn single_quoted(&mut self) -> Result<&'a str, Unreadable> {
        self.eat("'");
        let text = self.take_while(|c| c != '\'');
        self.next_char()?;
        Ok(text)
    }

    /// The rest of `$'...'`.
    fn ansi_quoted(&mut self) -> Result<String, Unreadable> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|c| c != '\'' && c != '\\'));
            if self.next_char()? == "'" {
                // Bash drops everything after a NUL.
                text.truncate(text.find('\0').unwrap_or(text.len()));
                return Ok(text);
            }
            let numeric = [("x", 16, 2), ("u", 16, 4), ("U", 16, 8)].into_iter().find(|(mark, ..)| self.eat(mark));
            let (_, radix, most) = numeric.unwrap_or(("", 8, 3));
            let digits = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
            if let Ok(code) = u32::from_str_radix(&self.rest[..digits], radix) {
                text.extend(char::from_u32(code));
                self.rest = &self.rest[digits..];
            } else if numeric.is_none() {
                match self.next_char()? {
                    "n" => text.push('\n'),
                    "t" => text.push('\t'),
                    "r" => text.push('\r'),
                    kept @ ("'" | "\"" | "\\") => text.push_str(kept),
                    other => text.extend(["\\", other]),
                }
            }
        }
    }

    /// The rest of a double-quoted string or, with no `closer`, all of a here-document.
    pub fn interpolated(&mut self, closer: Option<char>) -> Result<Word, Unreadable> {
        let mut word = Word::new();
        loop {
            push_quoted(&mut word, self.take_while(|c| !matches!(c, '\\' | '$' | '`') && Some(c) != closer));
            if self.rest.starts_with(['$', '`']) {
                word.push(self.expansion(true)?);
            } else if (self.rest.is_empty() && closer.is_none()) || self.next_char()? != "\\" {
                return Ok(word);
            } else if self.rest.starts_with(|c| matches!(c, '\\' | '$' | '`') || Some(c) == closer) {
                push_quoted(&mut word, self.next_char()?);
            } else if !self.eat("\n") {
                push_quoted(&mut word, "\\");
            }
        }
    }

    fn expansion(&mut self, quoted: bool) -> Result<Piece, Unreadable> {
        let start = self.rest;
        Ok(match self.nested(|lexer| lexer.expansion_kind(quoted))? {
            Some(kind) => Piece::Expansion { written: self.since(start).to_owned(), quoted, kind },
            None => Piece::Quoted("$".to_owned()),
        })
    }

    /// `None` for a dollar sign that starts nothing.
    fn expansion_kind(&mut self, quoted: bool) -> Result<Option<Expansion>, Unreadable> {
        let opener = self.next_char()?;
        while self.eat("\\\n") {}
        Ok(Some(match opener {
            "`" => Expansion::Output(self.backquoted(quoted)?),
            "(" => Expansion::Array(self.array()?),
            "<" | ">" if self.eat("(") => Expansion::Process(self.script(true)?),
            _ if self.eat("((") => Expansion::Other(self.arithmetic()?),
            _ if self.eat("(") => Expansion::Output(self.script(true)?),
            _ if self.eat("{") => self.parameter()?,
            _ if self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) => {
                Expansion::Variable(self.next_char()?.to_owned())
            }
            _ if self.rest.starts_with(is_name_char) => Expansion::Variable(self.take_while(is_name_char).to_owned()),
            _ => return Ok(None),
        }))
    }

    fn backquoted(&mut self, quoted: bool) -> Result<Script, Unreadable> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|c| c != '`' && c != '\\'));
            if self.next_char()? == "`" {
                return Script::parse(&text, self.depth);
            }
            let escaped = self.next_char()?;
            if !(matches!(escaped, "`" | "\\" | "$") || (quoted && escaped == "\"")) {
                text.push('\\');
            }
            text.push_str(escaped);
        }
    }

    fn array(&mut self) -> Result<Vec<Word>, Unreadable> {
        let mut elements = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Ok(elements);
            }
            if !self.eat("\n") {
                elements.push(self.word()?);
            }
        }
    }

    /// The rest of `${...}`.
    fn parameter(&mut self) -> Result<Expansion, Unreadable> {
        // `${ command; }` runs a command in newer shells.
        if self.rest.starts_with([' ', '\t', '\n', '|']) {
            return Err(MALFORMED);
        }
        let name = self.take_while(is_name_char);
        if self.eat("}") || self.eat("[@]}") || self.eat("[*]}") {
            return Ok(Expansion::Variable(name.to_owned()));
        }
        // So does `${name@P}`, which expands the value as a prompt.
        if self.rest.starts_with("@P") {
            return Err("expands a variable as code");
        }
        let mut word = vec![Piece::Bare(name.to_owned())];
        word.extend(self.enclosed(None, "}")?);
        Ok(Expansion::Other(word))
    }

    /// The rest of `((...))`.
    pub fn arithmetic(&mut self) -> Result<Word, Unreadable> {
        let word = self.enclosed(Some("("), ")")?;
        if self.eat(")") { Ok(word) } else { Err(MALFORMED) }
    }

    fn enclosed(&mut self, opener: Option<&str>, closer: &str) -> Result<Word, Unreadable> {
        let mut word = Word::new();
        let mut open = 0_usize;
        loop {
            if self.rest.starts_with(['$', '`']) || (opener.is_none() && self.at_process_substitution()) {
                word.push(self.expansion(true)?);
            } else if self.eat("\"") {
                word.extend(self.interpolated(Some('"'))?);
            } else if self.rest.starts_with('\'') {
                // Whether single quotes stop a substitution here depends on the context and the shell.
                let text = self.single_quoted()?;
                if text.contains("$(") || text.contains('`') {
                    return Err(MALFORMED);
                }
                push_quoted(&mut word, text);
            } else if self.eat("\\") {
                push_quoted(&mut word, self.next_char()?);
            } else {
                let c = self.next_char()?;
                if c == closer && open == 0 {
                    return Ok(word);
                }
                open = open + usize::from(Some(c) == opener) - usize::from(c == closer);
                push_quoted(&mut word, c);
            }
        }
    }
}
