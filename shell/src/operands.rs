//! Follows each flag value and operand according to its role.

use crate::catalog::{Language, Role, Trait};
use crate::findings::Verdict;
use crate::invoke::Invocation;
use crate::options::Options;
use crate::paths::{Usage, is_stream};
use crate::sensitive::names_secrets;
use crate::value::{Arg, Origin, Stream};
use crate::walk::Walker;
use crate::{Access, Class, is_sensitive};

impl Walker {
    pub fn follow_arguments(&mut self, call: &mut Invocation, options: &Options) {
        let operands = options.operands.as_slice();
        let roles: Vec<_> = (0..operands.len()).map(|index| call.profile.role(index, operands.len())).collect();
        let with_role =
            |wanted| operands.iter().zip(&roles).filter(move |(_, role)| **role == wanted).map(|(arg, _)| arg);
        // Code and `-exec` commands use these, though they may be written before them.
        self.set_parameters(with_role(Role::Parameter).cloned().collect());
        with_role(Role::Select).for_each(|pattern| call.listed.add_value(pattern));
        let contents = with_role(Role::Name).map(|directory| format!("{}/*", directory.text.trim_end_matches('/')));
        contents.filter(|all| names_secrets(all, true, false)).for_each(|all| call.listed.add(&all));
        if call.profile.has(Trait::Feeds) {
            self.scope.placeholder = Some(Arg::computed("{}", call.input.names.clone()));
        }

        self.follow_flags(call, options, operands);
        for (index, &role) in roles.iter().enumerate() {
            let end = if role.takes_the_rest() { operands.len() } else { index + 1 };
            self.follow(call, role, &operands[index..end]);
            if role.takes_the_rest() {
                break;
            }
        }

        if call.profile.has(Trait::DefaultsToHere) && with_role(Role::Read).next().is_none() {
            self.follow(call, Role::Read, &[Arg::literal(".")]);
        }
        if call.profile.has(Trait::GoesHome) {
            self.change_directory(&Arg::literal("~"));
        }
        if call.profile.has(Trait::GoesBack) {
            self.change_directory(&Arg::literal("-"));
        }
        // Some database clients run both their arguments and their input.
        let has_more_sql = call.profile.language == Some(Language::Sql) && call.input.text.is_some();
        if call.profile.has(Trait::CodeOnInput) && (!call.has_code || has_more_sql) {
            self.code_on_input(call);
        }
    }

    /// `following` starts at the first operand.
    pub fn follow_flags(&mut self, call: &mut Invocation, options: &Options, following: &[Arg]) {
        for flag in &options.flags {
            match flag.role {
                Some(Role::GitSetting) => flag.values.iter().for_each(|value| self.git_setting(call, value, following)),
                Some(role) => self.follow(call, role, &flag.values),
                None if call.verdict.class == Class::ReadOnly => {}
                None => self.follow(call, Role::Unknown, &flag.values),
            }
        }
    }

    fn follow(&mut self, call: &mut Invocation, role: Role, values: &[Arg]) {
        let Some(value) = values.last() else { return };
        match role {
            Role::Text | Role::Optional | Role::Pair | Role::Rest | Role::Parameter | Role::GitSetting => {}
            Role::Name => self.use_file(call, value, Access::Exists),
            Role::Read | Role::NamedFile => self.use_file(call, value, Access::Read),
            Role::Write => self.use_file(call, value, Access::Write),
            Role::Unknown => self.use_file(call, value, Access::Unknown),
            Role::Filter if value.text.starts_with('!') => {}
            Role::Filter => self.use_file(call, &Arg { glob: true, ..value.clone() }, Access::Read),
            Role::Select => call.listed.add_value(value),
            Role::Pattern => {
                let plain = value.text.replace(['\\', '^', '$', '(', ')'], "");
                plain.split('|').filter(|name| is_sensitive(name)).for_each(|name| call.listed.add(name));
            }
            Role::Upload => {
                if let Some(file) = uploaded_file(&value.text) {
                    self.record(&value.with_text(file), Access::Read);
                }
            }
            Role::Directory => self.change_directory(value),
            Role::Variable => {
                self.assign(&value.text, vec![Arg::computed(&format!("${}", value.text), call.input.names.clone())]);
            }
            Role::Assignment => drop(self.assign_word(value)),
            Role::Placeholder => self.scope.placeholder = Some(Arg::computed(&value.text, call.input.names.clone())),
            Role::Code => self.code(call, call.profile.language.unwrap_or(Language::Foreign), value),
            Role::Shell => self.code(call, Language::Shell, value),
            Role::Tail => values.iter().for_each(|value| self.record(value, Access::Unknown)),
            Role::Script => self.script_file(call, values),
            Role::Command => self.inner_command(call, values),
            Role::CommandLine => self.command_line(call, values),
            Role::Exec => self.in_child(|walker| {
                walker.scope.placeholder = Some(Arg::computed("{}", call.listed.clone()));
                call.outputs.push(walker.run_fed(values));
            }),
        }
    }

    fn use_file(&mut self, call: &mut Invocation, file: &Arg, access: Access) {
        let access = if call.profile.has(Trait::NamesOnly) && access == Access::Read { Access::Exists } else { access };
        let mut usage = Usage::from(access);
        usage.recursive = access == Access::Read && call.profile.has(Trait::Recursive);
        usage.embedded |= call.profile.has(Trait::EmbeddedPaths);
        self.record(file, usage);
        if access == Access::Exists {
            call.listed.add_value(file);
        }
        if access == Access::Write && !is_stream(file) {
            call.verdict.raise(Verdict::WRITES);
        }
    }

    fn set_parameters(&mut self, parameters: Vec<Arg>) {
        let Some((_, arguments)) = parameters.split_first() else { return };
        for all in ["@", "*"] {
            self.variables.insert(all.to_owned(), arguments.to_vec());
        }
        for (index, parameter) in parameters.into_iter().enumerate() {
            self.variables.insert(index.to_string(), vec![parameter]);
        }
    }

    fn script_file(&mut self, call: &mut Invocation, words: &[Arg]) {
        let script = &words[0];
        if matches!(script.text.as_str(), "-" | "/dev/stdin") {
            self.code_on_input(call);
        } else if script.is_process() {
            call.verdict.raise(Verdict::opaque("runs code that another command prints"));
        } else {
            call.verdict.raise(Verdict::ordinary("runs a script"));
            self.record(script, Access::Read);
        }
        call.has_code = true;
        self.follow(call, Role::Tail, &words[1..]);
    }

    fn inner_command(&mut self, call: &mut Invocation, words: &[Arg]) {
        call.has_code = true;
        let output = if call.profile.has(Trait::Feeds) { self.run_fed(words) } else { self.run(words, call.input) };
        call.outputs.push(output);
    }

    /// Runs a command on the placeholder's files, which are appended unless it says where they go.
    fn run_fed(&mut self, words: &[Arg]) -> Stream {
        let mut words = words.to_vec();
        if let Some(placeholder) = &self.scope.placeholder
            && !words.iter().any(|word| word.text.contains(&placeholder.text))
        {
            words.push(Arg { origin: Origin::Appended, ..placeholder.with_text("") });
        }
        self.run(&words, &Stream::default())
    }

    fn command_line(&mut self, call: &mut Invocation, words: &[Arg]) {
        if !call.profile.has(Trait::Feeds) {
            return self.code(call, Language::Shell, &Arg::joined(words));
        }
        // GNU parallel takes its files after `:::`, and runs them as commands if it is given no other.
        let (command, files) =
            words.split_at(words.iter().position(|w| w.text.starts_with(":::")).unwrap_or(words.len()));
        let files = files.iter().filter(|file| !file.text.starts_with(":::"));
        if command.is_empty() {
            return files.for_each(|line| self.code(call, Language::Shell, line));
        }
        let mut names = call.input.names.clone();
        files.for_each(|file| names.add_value(file));
        self.scope.placeholder = Some(Arg::computed("{}", names));
        let mut line = Arg::joined(command);
        if !line.text.contains('{') {
            line.text.push_str(" {}");
        }
        self.code(call, Language::Shell, &line);
    }
}

/// The file in `@path`, `name=@path;type=...`, `name=<path` or `name@path`.
fn uploaded_file(value: &str) -> Option<&str> {
    let (name, file) = value.split_once(['@', '<'])?;
    let is_field = name.strip_suffix('=').unwrap_or(name).chars().all(|c| c.is_alphanumeric() || "_-[].".contains(c));
    file.split(';').next().filter(|_| is_field)
}
