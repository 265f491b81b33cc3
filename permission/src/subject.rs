//! What a tool call would run and touch.

use std::path::{Path, PathBuf};

use reins_core::ToolCall;
use reins_shell::{Access, Analysis, Class, Part, PathUse};
use serde_json::Value;

use crate::place::{Place, Resolve};

/// Bounds on how much of the disk is looked at for one word.
const MOST_MATCHES: usize = 2000;
const MOST_WILD_FOLDERS: usize = 3;
/// In an unknown tool's input, an argument whose name holds one of these is taken for a file.
const FILE_WORDS: [&str; 7] = ["path", "file", "dir", "src", "source", "dest", "uri"];

#[derive(Clone, Debug)]
pub(crate) struct File {
    /// As the call has it.
    pub(crate) word: String,
    pub(crate) written: PathBuf,
    pub(crate) real: PathBuf,
    pub(crate) access: Access,
    pub(crate) redirect: bool,
    /// Everything below it is read.
    pub(crate) recursive: bool,
    /// Its contents are secret, and the call does more than look at its name.
    pub(crate) sensitive: bool,
}

impl File {
    pub(crate) fn is_changed(&self) -> bool {
        self.access == Access::Write
    }

    pub(crate) fn spellings(&self) -> [&Path; 2] {
        [&self.written, &self.real]
    }
}

pub(crate) struct Subject<'a> {
    pub(crate) call: &'a ToolCall,
    /// The command, and what it would do.
    pub(crate) shell: Option<(&'a str, Analysis)>,
    pub(crate) files: Vec<File>,
}

impl<'a> Subject<'a> {
    pub(crate) fn of(call: &'a ToolCall, place: &Place, resolve: Resolve) -> Self {
        let file = |word: &str, access, recursive| {
            let used = PathUse { path: word.into(), access, glob: false, redirect: false, recursive };
            file(&used, word, resolve(word), place)
        };
        let path = call.text("path").unwrap_or(".");
        let (shell, files) = match (call.tool.as_str(), call.text("command")) {
            ("bash", Some(command)) => {
                let analysis = reins_shell::analyse(command);
                let files = shell_files(&analysis, place, resolve);
                (Some((command, analysis)), files)
            }
            ("bash" | "powershell", command) => (Some((command.unwrap_or_default(), unreadable(call))), Vec::new()),
            ("read", _) => (None, vec![file(path, Access::Read, false)]),
            ("grep", _) => (None, vec![file(path, Access::Read, true)]),
            ("write" | "edit", _) => (None, vec![file(path, Access::Write, false)]),
            ("ls" | "find", _) => (None, vec![file(path, Access::Exists, false)]),
            // Our own tools. An `output_path` is judged as a write of its own, and a `plan_file` must be the plan.
            ("agent" | "agent_swarm" | "run_background" | "exit_plan_mode", _) => (None, Vec::new()),
            _ => (None, named_files(&call.input).map(|word| file(word, Access::Unknown, false)).collect()),
        };
        Self { call, shell, files }
    }

    pub(crate) fn tool(&self) -> &str {
        &self.call.tool
    }

    pub(crate) fn parts(&self) -> &[Part] {
        self.shell.as_ref().map_or(&[], |(_, analysis)| &analysis.parts)
    }

    /// The command's class, now that links and patterns have been followed.
    pub(crate) fn class(&self) -> Option<Class> {
        let class = self.shell.as_ref()?.1.class;
        Some(if self.files.iter().any(|file| file.sensitive) { class.max(Class::Sensitive) } else { class })
    }

    /// The one file of a tool that changes files.
    pub(crate) fn edited(&self) -> Option<&File> {
        self.files.first().filter(|_| matches!(self.tool(), "write" | "edit"))
    }
}

fn unreadable(call: &ToolCall) -> Analysis {
    let reason = format!("reins cannot read this {} command", call.tool);
    let words = vec![call.text("command").unwrap_or_default().into()];
    let part = Part { words, wrapper: false, effect: Class::Opaque, reason: reason.clone(), controls_harness: false };
    Analysis { class: Class::Opaque, reason, parts: vec![part], paths: Vec::new() }
}

fn named_files(input: &Value) -> impl Iterator<Item = &str> {
    let arguments = input.as_object().into_iter().flatten();
    let files = arguments.filter(|(name, value)| {
        FILE_WORDS.iter().any(|word| name.to_lowercase().contains(word))
            || value.as_str().is_some_and(|text| text.starts_with("file://"))
    });
    files
        .flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_str)
}

fn file(used: &PathUse, word: &str, real: PathBuf, place: &Place) -> File {
    let written = place.as_written(word);
    let is_secret = |path: &PathBuf| {
        place.is_sensitive(path)
            || reins_shell::names_secrets(&place.shorten(path).to_string_lossy(), used.glob, used.recursive)
    };
    let sensitive = used.access != Access::Exists && [&written, &real].into_iter().any(is_secret);
    File {
        word: used.path.clone(),
        written,
        real,
        access: used.access,
        redirect: used.redirect,
        recursive: used.recursive,
        sensitive,
    }
}

fn shell_files(analysis: &Analysis, place: &Place, resolve: Resolve) -> Vec<File> {
    // A search that prints no file names cannot have secrets taken out of its result afterwards.
    let nameless = analysis.parts.iter().any(searches_without_names);
    let mut files = Vec::new();
    for used in &analysis.paths {
        let named = file(used, &used.path, follow(&used.path, resolve), place);
        let matches =
            if used.glob && used.access != Access::Exists { expand(&named.written, place) } else { Vec::new() };
        let below = if nameless && used.recursive { secret_below(&named.real, place) } else { None };
        let literal = PathUse { glob: false, ..used.clone() };
        files.push(named);
        files.extend(matches.into_iter().chain(below).map(|path| {
            let path = path.to_string_lossy();
            file(&literal, &path, resolve(&path), place)
        }));
    }
    files
}

/// Unlike the file tools, a shell follows a link before the `..` that comes after it.
fn follow(path: &str, resolve: Resolve) -> PathBuf {
    let mut steps = path.split("/../");
    let first = resolve(steps.next().unwrap_or_default());
    steps.fold(first, |reached, step| resolve(&format!("{}/../{step}", reached.display())))
}

fn expand(pattern: &Path, place: &Place) -> Vec<PathBuf> {
    let (base, rest) = pattern.strip_prefix(&place.cwd).map_or((Path::new(""), pattern), |rest| (&place.cwd, rest));
    let mut rest = rest.to_string_lossy().into_owned();
    while rest.contains("**") {
        rest = rest.replace("**", "*");
    }
    if rest.split('/').filter(|name| name.contains(['*', '?', '['])).count() > MOST_WILD_FOLDERS {
        return Vec::new();
    }
    let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(&rest);
    // As in a shell, only a dot matches a leading dot. The library's own option for that also defeats `.e*`.
    let hides = !rest.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
    let found = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().take(MOST_MATCHES);
    found
        .filter(|path| !(hides && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))))
        .collect()
}

fn searches_without_names(part: &Part) -> bool {
    let Some((program, arguments)) = part.words.split_first() else { return false };
    let letter = match program.rsplit('/').next() {
        Some("grep" | "egrep" | "fgrep") => 'h',
        Some("rg") => 'I',
        _ => return false,
    };
    let is_cluster = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
    arguments.iter().any(|word| matches!(word.as_str(), "--no-filename" | "--heading" | "--json") || is_cluster(word))
        && !arguments.iter().any(|word| word.starts_with("--include") || word == "-g" || word == "-t")
}

/// The shallowest secret in `folder`, as far as a bounded look can tell.
fn secret_below(folder: &Path, place: &Place) -> Option<PathBuf> {
    let mut folders = std::collections::VecDeque::from([folder.to_path_buf()]);
    let mut seen = 0;
    while let Some(folder) = folders.pop_front().filter(|_| seen < MOST_MATCHES) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_MATCHES) {
            seen += 1;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders
                    .extend((entry.file_name() != ".git" && entry.file_name() != "node_modules").then(|| entry.path())),
                _ if place.is_sensitive(&entry.path()) => return Some(entry.path()),
                _ => {}
            }
        }
    }
    None
}
