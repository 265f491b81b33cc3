//! Runs `git`, out of reach of the settings that would make it ask, sign or run hooks.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use reins_core::text::one_line;
use reins_core::{Error, ErrorKind, Result};

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "merge.directoryRenames=false",
    "submodule.recurse=false",
];
/// Set for a program that a hook starts. They would point every command at one repository.
const INHERITED: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
const VARIABLES: [(&str, &str); 7] = [
    ("GIT_AUTHOR_NAME", "reins"),
    ("GIT_AUTHOR_EMAIL", "reins@localhost"),
    ("GIT_COMMITTER_NAME", "reins"),
    ("GIT_COMMITTER_EMAIL", "reins@localhost"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("LANGUAGE", "en"),
];

/// A git command that has yet to run.
#[must_use]
pub struct Git {
    command: Command,
    name: String,
    input: Vec<u8>,
}

impl Git {
    pub fn new(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        // In a group of its own, Ctrl-C cannot stop it halfway.
        command.current_dir(folder).envs(VARIABLES).process_group(0);
        for variable in INHERITED {
            command.env_remove(variable);
        }
        Self { command, name: arguments.first().copied().unwrap_or_default().into(), input: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.finish(&[0]).map(|output| output.stdout)
    }

    /// Its output as text, less the last line end.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').into())
    }

    /// The paths that it prints under `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(paths(&self.bytes()?).map(Into::into).collect())
    }

    /// For a command that says no by exiting with 1.
    pub(crate) fn answer(self) -> Result<(bool, Vec<u8>)> {
        self.finish(&[0, 1]).map(|output| (output.status.success(), output.stdout))
    }

    fn finish(mut self, expected: &[i32]) -> Result<Output> {
        let unusable = |error| Error::host(format!("cannot run git: {error}")).help("install git and put it on PATH");
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(unusable)?;
        let (stdin, input) = (child.stdin.take().filter(|_| !self.input.is_empty()), &self.input);
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit status says why.
                scope.spawn(move || drop(stdin.write_all(input)));
            }
            child.wait_with_output()
        });
        let output = output.map_err(unusable)?;
        if output.status.code().is_some_and(|code| expected.contains(&code)) {
            return Ok(output);
        }
        let why = one_line(&String::from_utf8_lossy(&output.stderr), 500);
        Err(Error::new(ErrorKind::Storage, format!("git {} failed ({}): {why}", self.name, output.status))
            .help("put right what git names, and try again"))
    }
}

/// The fields of what a command prints under `-z`.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn paths(output: &[u8]) -> impl Iterator<Item = &Path> {
    fields(output).map(path_of)
}

/// Runs both at once.
pub(crate) fn both<A: Send, B>(a: impl FnOnce() -> Result<A> + Send, b: impl FnOnce() -> Result<B>) -> Result<(A, B)> {
    std::thread::scope(|scope| {
        let (a, b) = (scope.spawn(a), b());
        Ok((a.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, b?))
    })
}
