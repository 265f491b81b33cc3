//! Judges one simple command against the catalog.

use crate::catalog::{Command, Facts, LISTS, Trait};
use crate::findings::Verdict;
use crate::options::{Options, Parser, Profile};
use crate::syntax::split_assignment;
use crate::value::{Arg, Names, Origin, Source, Stream};
use crate::walk::Walker;
use crate::{Access, Class, wildcard};

/// One simple command while it is being judged.
pub struct Invocation<'a> {
    pub args: &'a [Arg],
    pub input: &'a Stream,
    pub profile: Profile,
    pub verdict: Verdict,
    /// What the commands it runs print.
    pub outputs: Vec<Stream>,
    /// The file names that it may print.
    pub listed: Names,
    pub has_code: bool,
}

impl Walker {
    /// Judges a command and whatever it runs, and returns what is known of its output.
    pub fn run(&mut self, mut args: &[Arg], input: &Stream) -> Stream {
        while let Some((first, rest)) = args.split_first()
            && split_assignment(&first.text).is_some()
        {
            // It lasts only for this command, so an earlier value stays possible.
            if let Some(value) = self.in_child(|walker| walker.assign_word(first)) {
                self.record(&value, Access::Unknown);
            }
            args = rest;
        }
        if args.is_empty() || !self.spend(args.iter().map(|arg| size_of::<Arg>() + arg.text.len()).sum()) {
            return Stream::default();
        }
        self.nested(|walker| walker.invoke(args, input))
    }

    fn invoke(&mut self, args: &[Arg], input: &Stream) -> Stream {
        let position = self.findings.parts.len();
        let mut call = Invocation {
            args,
            input,
            profile: Profile::default(),
            verdict: self.judge_name(&args[0]),
            outputs: Vec::new(),
            listed: Names::default(),
            has_code: false,
        };
        let outer = self.saved_scope();
        let options = self.identify(&mut call);
        self.follow_arguments(&mut call, &options);
        if !call.profile.has(Trait::SameShell) {
            self.scope = outer;
        }

        let words = args.iter().filter(|arg| arg.origin != Origin::Appended).map(|arg| arg.text.clone());
        let mut part = call.verdict.part(words.collect());
        let runs_others = self.findings.parts.len() > position;
        part.wrapper = call.profile.has(Trait::Wrapper) && runs_others && part.effect == Class::ReadOnly;
        part.controls_harness = call.profile.has(Trait::ControlsHarness);
        self.findings.parts.insert(position, part);
        output(call)
    }

    /// What the way a program is named says, whichever program it is.
    fn judge_name(&mut self, name: &Arg) -> Verdict {
        let (directory, file) = name.text.rsplit_once('/').unwrap_or(("", &name.text));
        let is_placeholder = self.scope.placeholder.as_ref().is_some_and(|placeholder| placeholder.text == file);
        let has_plain_file = !directory.is_empty() && !file.contains(['$', '`', ')', '}']);
        if is_placeholder || (name.is_computed() && !has_plain_file) || (name.glob && wildcard::is_pattern(file)) {
            Verdict::opaque("runs a command that is only known at run time")
        } else if name.text.contains('/') && !LISTS.system_directories.contains(&directory) {
            self.record(name, Access::Read);
            Verdict::ordinary("runs a local program")
        } else if name.origin == Origin::Literal {
            Verdict::READS
        } else {
            Verdict::CHANGES
        }
    }

    /// Finds the program's entry, going down through its subcommands, and sorts the arguments by it.
    fn identify(&mut self, call: &mut Invocation) -> Options {
        let mut command = Command::program(call.args[0].text.rsplit('/').next().unwrap_or_default());
        if command.is_none() {
            self.suspected_wrapper(call.args, call.input);
        }
        let mut args = &call.args[1..];
        loop {
            let entries = command.as_ref().map(Command::entries).unwrap_or_default();
            let mut parser = Parser::new(&entries, args);
            let mut subcommand = None;
            if let Some(command) = command.as_ref().filter(|command| command.has_subcommands()) {
                parser.read_flags();
                let word = parser.rest.first().filter(|_| parser.options.separator.is_none());
                subcommand = word.and_then(|word| command.subcommand(&word.text));
            }
            let rest = parser.rest;
            let options = if subcommand.is_some() { parser.options } else { parser.finish() };
            let is_fed = self.scope.placeholder.is_some();
            let facts = Facts { options: &options, has_input: call.input.source != Source::Terminal, is_fed };
            call.profile = Profile::new(&entries, Some(&facts));
            let effect = call.profile.effect.unwrap_or(Verdict::CHANGES);
            if subcommand.is_none() {
                let asks_about_itself = matches!(args, [only] if only.text == "--help" || only.text == "--version");
                if asks_about_itself && command.is_some() {
                    call.profile = Profile::default();
                } else {
                    call.verdict.raise(effect);
                }
                return options;
            }
            if call.profile.effect_is_conditional {
                call.verdict.raise(effect);
            }
            self.follow_flags(call, &options, rest);
            (command, args) = (subcommand, &rest[1..]);
        }
    }
}

fn output(mut call: Invocation) -> Stream {
    if call.profile.has(Trait::Prints) {
        let flags = call.args[1..].iter().take_while(|arg| matches!(arg.text.as_str(), "-n" | "-e" | "-ne" | "-en"));
        let printed = Arg::joined(&call.args[1 + flags.count()..]);
        let text = printed.text.replace("\\n", "\n");
        let stream = Stream::of(Source::Pipe, &printed.with_text(&text));
        return Stream { exact: stream.exact && !printed.text.contains(['%', '\\']), ..stream };
    }
    if call.profile.has(Trait::Copies) && call.args.len() == 1 {
        return call.input.clone();
    }
    if call.outputs.is_empty() {
        // Any program may be a filter that lets its input through.
        call.outputs.push(call.input.clone());
    }
    let mut output = Stream { exact: false, ..Stream::concatenated(call.outputs) };
    output.names.merge(&call.listed);
    output
}
