//! Expands words as far as the text allows, and keeps track of variables.

use crate::catalog::LISTS;
use crate::findings::Verdict;
use crate::syntax::{Expansion, Piece, split_assignment};
use crate::value::{Arg, Names, Origin, Source, Stream};
use crate::walk::Walker;
use crate::wildcard;

/// The first brace group that has a comma, as the positions of its braces and commas.
fn brace_group(pieces: &[&Piece]) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        match (piece, open.last_mut()) {
            (Piece::Brace('{'), _) => open.push(vec![index]),
            (Piece::Brace(mark), Some(group)) => {
                group.push(index);
                if *mark == '}'
                    && let Some(group) = open.pop().filter(|group| group.len() > 2)
                {
                    return Some(group);
                }
            }
            _ => {}
        }
    }
    None
}

impl Walker {
    /// Expands a word into the arguments it becomes, judging any commands inside it.
    pub fn expand(&mut self, word: &[Piece]) -> Vec<Arg> {
        let mut args = Vec::new();
        let mut pending = vec![Vec::from_iter(word)];
        while let Some(pieces) = pending.pop() {
            let Some(marks) = brace_group(&pieces) else {
                args.extend(self.fields(&pieces, true));
                continue;
            };
            let (before, after) = (&pieces[..marks[0]], &pieces[marks[marks.len() - 1] + 1..]);
            for choice in marks.windows(2).rev() {
                if !self.spend(pieces.len() * size_of::<&Piece>()) {
                    return args;
                }
                pending.push([before, &pieces[choice[0] + 1..choice[1]], after].concat());
            }
        }
        args
    }

    /// Expands a word that the shell does not split, such as an assignment or a here-document.
    pub fn expand_whole(&mut self, word: &[Piece]) -> Arg {
        Arg::joined(&self.fields(&Vec::from_iter(word), false))
    }

    fn fields(&mut self, pieces: &[&Piece], splits: bool) -> Vec<Arg> {
        let mut fields = Vec::new();
        let mut field: Option<Arg> = None;
        for piece in pieces {
            match piece {
                Piece::Brace(brace) => field.get_or_insert_default().text.push(*brace),
                Piece::Quoted(text) => field.get_or_insert_default().text.push_str(text),
                Piece::Bare(text) => {
                    let field = field.get_or_insert_default();
                    field.text.push_str(text);
                    field.glob |= text.contains(['*', '?', '[']);
                }
                Piece::Expansion { written, quoted, kind } => {
                    let (values, is_resolved) = match self.nested(|walker| Some(walker.evaluate(kind))) {
                        Some(Ok(values)) => (values, true),
                        Some(Err(names)) => (vec![Arg::computed(written, names)], false),
                        None => return fields,
                    };
                    let splits = splits && !quoted && is_resolved;
                    for (index, value) in values.iter().enumerate() {
                        let is_split = splits && !value.text.starts_with(['$', '`']);
                        for (nth, text) in value.text.split(|c: char| is_split && c.is_ascii_whitespace()).enumerate() {
                            if !self.spend(text.len()) {
                                return fields;
                            }
                            if index + nth > 0 {
                                fields.extend(field.take());
                            }
                            if !(text.is_empty() && splits) {
                                let field = field.get_or_insert_default();
                                field.text.push_str(text);
                                field.inherit(value);
                            }
                        }
                    }
                }
            }
        }
        fields.extend(field);
        self.spend(fields.iter().map(|field| field.text.len()).sum());
        fields
    }

    /// The value of an expansion or, failing that, the file names it may stand for.
    fn evaluate(&mut self, expansion: &Expansion) -> Result<Vec<Arg>, Names> {
        match expansion {
            Expansion::Variable(name) => match self.variables.get(name) {
                Some(values) => Ok(values.clone()),
                None if name == "HOME" => Ok(vec![Arg::literal("~")]),
                None if name == "IFS" => Ok(vec![Arg::literal(" ")]),
                None => Err(Names::default()),
            },
            Expansion::Output(script) => {
                let output = self.in_child(|walker| walker.script(script, &Stream::default()));
                match output.text {
                    Some(text) if output.exact => {
                        Ok(vec![Arg { glob: true, ..Arg::computed(text.trim_end_matches('\n'), Names::default()) }])
                    }
                    _ => Err(output.names),
                }
            }
            Expansion::Process(script) => {
                let input = Stream { source: Source::Pipe, ..Stream::default() };
                Err(self.in_child(|walker| walker.script(script, &input)).names)
            }
            Expansion::Array(elements) => Ok(elements.iter().flat_map(|element| self.expand(element)).collect()),
            Expansion::Other(word) => {
                let inside = self.expand_whole(word);
                let mut names = inside.candidates;
                if let Some(Piece::Bare(name)) = word.first() {
                    let operation = &inside.text[name.len().min(inside.text.len())..];
                    let default = operation.trim_start_matches(':').strip_prefix(['-', '=']);
                    default.inspect(|default| names.add(default));
                    if default.is_some() || operation.starts_with(['[', '?']) || operation.starts_with(":?") {
                        let values = self.variables.get(name).map_or(&[][..], Vec::as_slice);
                        values.iter().for_each(|value| names.add_value(value));
                        self.spend(size_of_val(values) * 4);
                    }
                }
                Err(names)
            }
        }
    }

    /// Follows `name=value` standing alone.
    pub fn assignment(&mut self, word: &[Piece]) {
        if let [Piece::Bare(target), Piece::Expansion { kind: kind @ Expansion::Array(_), .. }] = word
            && let Some((name, _)) = split_assignment(target)
        {
            let mut values = self.variables.get(name).filter(|_| target.ends_with("+=")).cloned().unwrap_or_default();
            self.spend(values.iter().map(|value| size_of::<Arg>() + value.text.len()).sum());
            values.extend(self.evaluate(kind).unwrap_or_default());
            return self.assign(name, values);
        }
        let arg = self.expand_whole(word);
        self.assign_word(&arg);
    }

    /// Follows an expanded `name=value`, and returns the value. Any other word is left alone.
    pub fn assign_word(&mut self, word: &Arg) -> Option<Arg> {
        let (name, text) = split_assignment(&word.text)?;
        let mut value = word.with_text(text);
        if word.text[name.len()..].starts_with('+') {
            let earlier = self.variables.get(name).map(|values| Arg::joined(values));
            value = value.with_text(&(earlier.map_or(format!("${name}"), |earlier| earlier.text) + text));
            self.spend(value.text.len());
        }
        self.assign(name, vec![value.clone()]);
        Some(value)
    }

    pub fn assign(&mut self, name: &str, mut values: Vec<Arg>) {
        self.judge_setting(name, &values);
        // Arithmetic on such a value runs the command in the subscript.
        if values.iter().any(|value| !value.is_computed() && (value.text.contains("[$(") || value.text.contains("[`")))
        {
            self.give_up(name, "holds a command that arithmetic would run");
        }
        values.iter_mut().for_each(|value| value.origin = value.origin.max(Origin::Variable));
        if let Some(earlier) = self.variables.get(name).filter(|earlier| self.uncertain && **earlier != values) {
            let mut either = Names::default();
            earlier.iter().for_each(|value| either.add_value(value));
            for value in &mut values {
                value.inherit(&Arg::computed("", either.clone()));
            }
        }
        self.variables.insert(name.to_owned(), values);
    }

    /// Some variables choose what later commands run, so setting one is a part of its own.
    fn judge_setting(&mut self, name: &str, values: &[Arg]) {
        let is_command = wildcard::matches_any(&LISTS.command_variables, name);
        if !is_command && !wildcard::matches_any(&LISTS.steering_variables, name) {
            return;
        }
        let value = Arg::joined(values).text;
        let setting = format!("{name}={value}");
        if wildcard::matches_any(&LISTS.harmless_settings, &setting) {
            return;
        }
        self.findings.parts.push(Verdict::ordinary("changes what later commands run").part(vec![setting]));
        if is_command {
            self.suspected_shell(&value);
        }
    }
}
