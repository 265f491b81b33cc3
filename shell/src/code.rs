//! Judges code that is handed to a program, as an argument or on standard input.

use crate::catalog::{LISTS, Language, Trait};
use crate::findings::Verdict;
use crate::invoke::Invocation;
use crate::languages::{self, Reading};
use crate::value::{Arg, Origin, Source, Stream};
use crate::walk::Walker;
use crate::{Class, wildcard};

const COMPUTED: Verdict = Verdict::opaque("runs code that is only known at run time");

impl Walker {
    pub fn code(&mut self, call: &mut Invocation, language: Language, code: &Arg) {
        call.has_code = true;
        if !self.spend(code.text.len()) {
            return;
        }
        let reading = match language {
            Language::Shell => return self.shell(call, code, call.input),
            Language::Arguments => return self.lines_as_arguments(call, &code.text),
            Language::Foreign => return call.verdict.raise(Verdict::opaque("runs code that cannot be checked")),
            Language::Sed => languages::sed::read(&code.text),
            Language::Awk => languages::awk::read(&code.text),
            Language::Sql => languages::sql::read(&code.text),
            Language::Script => languages::script::read(&code.text),
        };
        let Reading { verdict, files, commands } = reading;
        call.verdict.raise(verdict);
        let is_unseen = code.is_computed() && (code.text.is_empty() || code.text.starts_with(['$', '`']));
        let is_line_range = language == Language::Sed && code.text.ends_with(['p', 'q', 'd']);
        if is_unseen && !is_line_range {
            call.verdict.raise(Verdict::CHANGES);
        }
        for (file, access) in files {
            self.record(&Arg::literal(&file), access);
        }
        for command in commands {
            self.suspected_shell(&command);
        }
    }

    fn shell(&mut self, call: &mut Invocation, code: &Arg, input: &Stream) {
        let is_eval = call.profile.has(Trait::SameShell);
        if code.is_computed() {
            // The unknown text is parsed again, so it could be anything; mostly it is a path.
            call.verdict.raise(if is_eval || code.origin == Origin::Appended { COMPUTED } else { Verdict::CHANGES });
        }
        let visit = |walker: &mut Self| walker.source(&code.text, input);
        call.outputs.push(if is_eval { visit(self) } else { self.in_child(visit) });
    }

    /// Judges text that is probably a command. It may be prose, so only its paths and grave parts are kept.
    pub fn suspected_shell(&mut self, text: &str) {
        self.suspected(|walker| walker.source(text, &Stream::default()));
    }

    /// An unknown program may be a wrapper, as in `vault exec -- command`.
    pub fn suspected_wrapper(&mut self, args: &[Arg], input: &Stream) {
        let starts_command =
            |index: &usize| args[index - 1].text == "--" || LISTS.often_wrapped.contains(&args[*index].text.as_str());
        if let Some(start) = (1..args.len()).find(starts_command) {
            self.suspected(|walker| walker.run(&args[start..], input));
        }
    }

    fn suspected(&mut self, visit: impl FnOnce(&mut Self) -> Stream) {
        let first = self.findings.parts.len();
        self.nested(|walker| walker.in_child(visit));
        // A walk that ran out of budget has to keep the part that says so.
        if self.spend(0) {
            let found = self.findings.parts.split_off(first);
            self.findings
                .parts
                .extend(found.into_iter().filter(|part| part.effect == Class::Destructive || part.controls_harness));
        }
    }

    pub fn code_on_input(&mut self, call: &mut Invocation) {
        let input = call.input;
        let language = call.profile.language.unwrap_or(Language::Foreign);
        let is_unseen_program = match language {
            Language::Shell | Language::Foreign => true,
            Language::Script => !input.exact,
            Language::Sed | Language::Awk | Language::Sql | Language::Arguments => false,
        };
        if input.source == Source::Pipe && is_unseen_program {
            call.verdict.raise(Verdict::opaque("runs whatever is piped into it"));
        } else if !input.exact {
            call.verdict.raise(Verdict::CHANGES);
        }
        match (input.text.as_deref().map(Arg::literal), language) {
            (Some(code), Language::Shell) => self.shell(call, &code, &Stream::default()),
            (Some(code), _) => self.code(call, language, &code),
            (None, _) => {}
        }
    }

    fn lines_as_arguments(&mut self, call: &Invocation, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let args: Vec<_> =
                call.args[..1].iter().cloned().chain(line.split_whitespace().map(Arg::literal)).collect();
            self.run(&args, &Stream::default());
        }
    }

    /// Follows `git -c key=value`, which can define an alias or name a program to run.
    pub fn git_setting(&mut self, call: &Invocation, setting: &Arg, following: &[Arg]) {
        let Some((key, value)) = setting.text.split_once('=') else { return };
        let key = key.to_ascii_lowercase();
        if wildcard::matches_any(&LISTS.git_command_settings, &key) {
            self.suspected_shell(value.trim_start_matches('!'));
        } else if let Some((name, arguments)) = following.split_first()
            && key.strip_prefix("alias.").is_some_and(|alias| alias.eq_ignore_ascii_case(&name.text))
            && self.spend(size_of_val(arguments))
        {
            let mut line = value.strip_prefix('!').map_or_else(|| format!("git {value}"), str::to_owned);
            line.extend(arguments.iter().map(|argument| format!(" '{}'", argument.text.replace('\'', r"'\''"))));
            self.in_child(|walker| walker.source(&line, call.input));
        }
    }
}
