//! Visits every command in a syntax tree, in the order the shell would run them.

use std::collections::HashMap;

use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ForClauseCommand,
    FunctionDefinition, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, Pipeline, RedirectList,
    SeparatorOperator, SimpleCommand,
};

use crate::findings::{Findings, Verdict};
use crate::paths::Usage;
use crate::syntax::{MALFORMED, Piece, Script, TOO_DEEP, TOO_LARGE, Unreadable, split_assignment};
use crate::value::{Arg, Names, Source, Stream};
use crate::{Access, MAX_BYTES, MAX_DEPTH};

/// Loops, variables and braces multiply text, so the total handled is bounded as well as the input.
const MAX_WORK: usize = 16 * MAX_BYTES;
const WORK_PER_STEP: usize = 128;

/// The state that a child process cannot change for its parent.
#[derive(Clone, Default)]
pub struct Scope {
    pub directory: Arg,
    pub previous_directory: Arg,
    /// The word, such as `{}`, that `find` or `xargs` replaces with a file name.
    pub placeholder: Option<Arg>,
}

#[derive(Default)]
pub struct Walker {
    pub findings: Findings,
    pub scope: Scope,
    pub variables: HashMap<String, Vec<Arg>>,
    /// The current command may be skipped, or run in a child, so its assignments may not hold afterwards.
    pub uncertain: bool,
    depth: usize,
    work: usize,
}

impl Walker {
    pub fn give_up(&mut self, text: &str, why: Unreadable) {
        self.findings.parts.push(Verdict::opaque(why).part(vec![text.to_owned()]));
    }

    /// Accounts for one step over `bytes` of text, and says whether the walk may go on.
    pub fn spend(&mut self, bytes: usize) -> bool {
        if self.work <= MAX_WORK {
            self.work += WORK_PER_STEP + bytes;
            if self.work > MAX_WORK {
                self.give_up("…", TOO_LARGE);
            }
        }
        self.work <= MAX_WORK
    }

    pub fn nested<T: Default>(&mut self, visit: impl FnOnce(&mut Self) -> T) -> T {
        if !self.spend(0) {
            return T::default();
        }
        if self.depth >= MAX_DEPTH {
            self.give_up("…", TOO_DEEP);
            return T::default();
        }
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }

    fn perhaps<T>(&mut self, visit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.uncertain, true);
        let result = visit(self);
        self.uncertain = outer;
        result
    }

    pub fn saved_scope(&mut self) -> Scope {
        let Scope { directory, previous_directory, placeholder } = &self.scope;
        self.spend([directory, previous_directory].into_iter().chain(placeholder).map(|arg| arg.text.len()).sum());
        self.scope.clone()
    }

    pub fn in_child<T>(&mut self, visit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.saved_scope();
        let result = self.perhaps(visit);
        self.scope = outer;
        result
    }

    pub fn source(&mut self, text: &str, input: &Stream) -> Stream {
        if text.len() <= MAX_BYTES && !self.spend(text.len()) {
            return Stream::default();
        }
        match Script::parse(text, self.depth) {
            Ok(script) => self.script(&script, input),
            Err(why) => {
                self.give_up(text, why);
                Stream::default()
            }
        }
    }

    pub fn script(&mut self, script: &Script, input: &Stream) -> Stream {
        self.lists(script, &script.program.complete_commands, input)
    }

    fn lists<'a>(
        &mut self,
        script: &Script,
        lists: impl IntoIterator<Item = &'a CompoundList>,
        input: &Stream,
    ) -> Stream {
        let mut outputs = Vec::new();
        for item in lists.into_iter().flat_map(|list| &list.0) {
            let mut visit = |walker: &mut Self| {
                outputs.push(walker.pipeline(script, &item.0.first, input));
                for AndOr::And(pipeline) | AndOr::Or(pipeline) in &item.0.additional {
                    outputs.push(walker.perhaps(|walker| walker.pipeline(script, pipeline, input)));
                }
            };
            match item.1 {
                SeparatorOperator::Async => self.in_child(visit),
                SeparatorOperator::Sequence => visit(self),
            }
        }
        Stream::concatenated(outputs)
    }

    fn pipeline(&mut self, script: &Script, pipeline: &Pipeline, input: &Stream) -> Stream {
        let output = match pipeline.seq.as_slice() {
            [command] => self.command(script, command, input),
            commands => commands.iter().fold(input.clone(), |input, command| Stream {
                source: Source::Pipe,
                ..self.in_child(|walker| walker.command(script, command, &input))
            }),
        };
        if self.spend(output.len()) { output } else { Stream::default() }
    }

    fn command(&mut self, script: &Script, command: &Command, input: &Stream) -> Stream {
        match command {
            Command::Simple(simple) => return self.simple(script, simple, input),
            Command::Compound(compound, redirects) => return self.redirected(script, compound, redirects, input),
            Command::Function(function) => self.function(script, function),
        }
        Stream::default()
    }

    /// A body is judged where it is defined, whether or not it is called.
    fn function(&mut self, script: &Script, function: &FunctionDefinition) {
        let name = self.expand_whole(script.word(&function.fname.value)).text;
        let first = self.findings.parts.len();
        self.in_child(|walker| walker.redirected(script, &function.body.0, &function.body.1, &Stream::default()));
        if self.findings.parts[first..].iter().any(|part| part.words.first() == Some(&name)) {
            self.give_up(&name, "is a function that calls itself");
        }
    }

    fn redirected(
        &mut self,
        script: &Script,
        compound: &CompoundCommand,
        redirects: &Option<RedirectList>,
        input: &Stream,
    ) -> Stream {
        let mut input = input.clone();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(script, redirect, &mut input);
        }
        self.nested(|walker| walker.compound(script, compound, &input))
    }

    fn compound(&mut self, script: &Script, compound: &CompoundCommand, input: &Stream) -> Stream {
        let branches = match compound {
            CompoundCommand::BraceGroup(group) => return self.lists(script, [&group.list], input),
            CompoundCommand::Subshell(group) => {
                return self.in_child(|walker| walker.lists(script, [&group.list], input));
            }
            CompoundCommand::ForClause(clause) => return self.for_loop(script, clause, input),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).collect()
            }
            CompoundCommand::CaseClause(clause) => {
                for word in clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]) {
                    self.expand_whole(script.word(&word.value));
                }
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).collect()
            }
            // The lexer presents these in other forms.
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::ExtendedTest(_)
            | CompoundCommand::Coprocess(_) => {
                self.give_up("((", MALFORMED);
                Vec::new()
            }
        };
        Stream { exact: false, ..self.perhaps(|walker| walker.lists(script, branches, input)) }
    }

    fn for_loop(&mut self, script: &Script, clause: &ForClauseCommand, input: &Stream) -> Stream {
        let name = self.expand_whole(script.word(&clause.variable_name)).text;
        let mut values: Vec<_> =
            clause.values.iter().flatten().flat_map(|w| self.expand(script.word(&w.value))).collect();
        if values.is_empty() {
            values.push(Arg::computed(&format!("${name}"), Names::default()));
        }
        let mut outputs = Vec::new();
        for value in values {
            if !self.spend(value.text.len()) {
                break;
            }
            self.variables.remove(&name);
            self.assign(&name, vec![value]);
            outputs.push(self.perhaps(|walker| walker.lists(script, [&clause.body.list], input)));
        }
        Stream { exact: false, ..Stream::concatenated(outputs) }
    }

    fn simple(&mut self, script: &Script, command: &SimpleCommand, input: &Stream) -> Stream {
        let mut input = input.clone();
        let mut words = Vec::from_iter(command.word_or_name.iter().map(|word| script.word(&word.value)));
        let (prefix, suffix) = (command.prefix.iter().flat_map(|p| &p.0), command.suffix.iter().flat_map(|s| &s.0));
        for item in prefix.chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => self.redirect(script, redirect, &mut input),
                Item::Word(word) | Item::AssignmentWord(_, word) => words.push(script.word(&word.value)),
                Item::ProcessSubstitution(..) => self.give_up("<(", MALFORMED),
            }
        }
        let assignments = words.iter().take_while(|word| is_assignment(word)).count();
        if assignments == words.len() {
            words.into_iter().for_each(|word| self.assignment(word));
            return Stream::default();
        }
        let mut args = Vec::new();
        for word in words {
            if is_assignment(word) { args.push(self.expand_whole(word)) } else { args.extend(self.expand(word)) }
        }
        self.run(&args, &input)
    }

    fn redirect(&mut self, script: &Script, redirect: &IoRedirect, input: &mut Stream) {
        let (word, access, duplicates) = match redirect {
            IoRedirect::HereString(_, word) => {
                *input = Stream::of(Source::HereDocument, &self.expand_whole(script.word(&word.value)));
                return;
            }
            IoRedirect::OutputAndError(word, _) => (word, Access::Write, false),
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let access =
                    if matches!(kind, Kind::Read | Kind::DuplicateInput) { Access::Read } else { Access::Write };
                (word, access, matches!(kind, Kind::DuplicateInput | Kind::DuplicateOutput))
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return,
            IoRedirect::File(_, _, Target::ProcessSubstitution(..)) | IoRedirect::HereDocument(..) => {
                return self.give_up("<", MALFORMED);
            }
        };
        for target in self.expand(script.word(&word.value)) {
            if duplicates && target.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
                continue;
            }
            self.record(&target, Usage { redirect: true, ..access.into() });
            if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                self.findings.parts.push(Verdict::ordinary("opens a connection").part(vec![target.text]));
            } else if access == Access::Read && matches!(redirect, IoRedirect::File(None | Some(0), ..)) {
                *input = if target.is_process() {
                    Stream { source: Source::Pipe, names: target.candidates, ..Stream::default() }
                } else {
                    Stream { source: Source::File, ..Stream::default() }
                };
            }
        }
    }
}

fn is_assignment(word: &[Piece]) -> bool {
    matches!(word.first(), Some(Piece::Bare(text)) if split_assignment(text).is_some())
}
